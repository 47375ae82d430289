"""Makes each of a profile's statements a limit, in the form of the backends' own."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from opconform.adapters.limits import Exclusion
from opconform.definitions import definition_of
from opconform.definitions.names import full_name
from opconform.definitions.schemas import DTYPE_ATTRIBUTES
from opconform.model.dtypes import BY_ONNX_NUMBER, integer_range
from opconform.model.graph import Node
from opconform.profiles.operands import Operand, operands_of
from opconform.profiles.statements import Numbers, Profile, Statement

BY_DECLARATION = "unsupported by declaration"

# What is wrong with a tensor under a statement. The profile tells which others replace that one.
_Check = Callable[[Statement, Operand, Callable[..., Any]], str | None]


def _listed(values: Iterable[Any]) -> str:
    if isinstance(values, Numbers):
        return str(values)
    return ", ".join(f"{x:g}" if isinstance(x, float) else str(x) for x in values)


def _is_held(x: Operand) -> bool:
    """To what is said of dtypes in general. Within a graph, a dtype may be unknown."""
    is_exempt = x.role == "setting" or (x.role == "bias" and x.value.dtype == "int32")
    return bool(x.value.dtype) and not (is_exempt or x.has_set_dtype)


def _dtypes(statement: Statement, x: Operand, is_stated: Callable[..., bool]) -> str | None:
    match statement.key:
        case ["inputs", name, _]:
            applies = x.at is not None and x.name == name and bool(x.value.dtype)
        case _ if not _is_held(x) or is_stated("inputs", x.name, "dtypes"):
            applies = False
        case [scheme, _]:
            applies = bool(x.quant) and x.scheme == scheme
        case _:
            applies = not (x.quant and is_stated(x.scheme, "dtypes"))
    return f"is {x.value.dtype}" if applies and x.value.dtype not in statement.value else None


def _ranks(statement: Statement, x: Operand, is_stated: Callable[..., bool]) -> str | None:
    if statement.key[0] == "inputs":
        applies = x.at is not None and x.name == statement.key[1]
    else:
        applies = x.role == "data" and not is_stated("inputs", x.name, "ranks")
    if applies and x.value.known_shape is not None and x.value.rank not in statement.value:
        return f"has rank {x.value.rank}"
    return None


def _longest_axis(statement: Statement, x: Operand, _: object) -> str | None:
    longest = max(x.value.known_shape or [0])
    is_long = x.role != "setting" and longest > statement.value
    return f"has an axis of length {longest}" if is_long else None


def _quantised(statement: Statement, x: Operand, is_stated: Callable[..., bool]) -> str | None:
    if not statement.value:
        return "is quantised" if x.quant else None
    is_plain = _is_held(x) and not x.quant and not is_stated("inputs", x.name, "dtypes")
    return f"is plain {x.value.dtype}" if is_plain else None


def _constant(statement: Statement, x: Operand, _: object) -> str | None:
    return "is fed" if x.is_among(statement.value) and not x.value.const else None


def _symmetric(statement: Statement, x: Operand, _: object) -> str | None:
    if not (x.quant and _is_held(x) and x.scheme == statement.key[0]):
        return None
    middle = (sum(integer_range(x.value.dtype)) + 1) // 2
    return next((f"has the zero point {z}" for z in x.quant.zero_point if z != middle), None)


def _per_channel(statement: Statement, x: Operand, _: object) -> str | None:
    applies = x.quant and _is_held(x) and x.scheme == statement.key[0]
    return "has a scale for each channel" if applies and x.quant and x.quant.scale[1:] else None


_CHECKS: dict[str, _Check] = {
    "dtypes": _dtypes,
    "ranks": _ranks,
    "longest_axis": _longest_axis,
    "quantised": _quantised,
    "constant": _constant,
    "symmetric": _symmetric,
    "per_channel": _per_channel,
}


def _unlisted(listed: tuple[str, ...], node: Node) -> str | None:
    if full_name(node.op, node.domain) not in listed:
        return "is not among them"
    fused = "Relu" if node.activation == "relu" else "Clip"
    if node.activation and fused not in listed:
        return f"has a fused {fused}, which is not among them"
    return None


def _attribute(name: str, allowed: Any, node: Node) -> str | None:
    value = node.attrs.get(name, definition_of(node.op, node.domain).defaults_at(node.opset)[name])
    if value is None and name == "kernel_shape":
        weights = (x.value.known_shape for x in operands_of(node) if x.role == "weight")
        value = list((next(weights, None) or ())[2:])
    parts = [] if value is None else np.ravel(value).tolist()
    return None if all(part in allowed for part in parts) else f"has {name} {_shown(name, parts)}"


def _shown(attribute: str, values: Iterable[Any]) -> str:
    if attribute in DTYPE_ATTRIBUTES:
        return _listed(BY_ONNX_NUMBER.get(number, number) for number in values)
    return _listed(values)


def _objection(profile: Profile, statement: Statement, node: Node) -> str | None:
    in_force = profile.in_force(full_name(node.op, node.domain))
    if in_force.get(statement.key) is not statement:
        return None
    match statement.key:
        case ["operators"]:
            return _unlisted(statement.value, node)
        case ["opsets"]:
            is_outside = not node.domain and node.opset not in statement.value
            return f"is at opset {node.opset}" if is_outside else None
        case ["attributes", name]:
            has_it = name in definition_of(node.op, node.domain).defaults_at(node.opset)
            return _attribute(name, statement.value, node) if has_it else None
    for operand in operands_of(node):
        if fault := _CHECKS[statement.key[-1]](statement, operand, lambda *key: key in in_force):
            return f"has an {operand.title} that {fault}"
    return None


def _reason(statement: Statement) -> str:
    value, whose = statement.value, statement.op or "the device"
    match statement.key:
        case ["operators"]:
            taken = f"the {len(value)} operators listed" if value[3:] else _listed(value)
        case ["dtypes"]:
            taken = _listed(value)
        case ["ranks" | "opsets" as what]:
            taken = f"{what[:-1]} {value}"
        case ["longest_axis"]:
            taken = f"axes up to a length of {value}"
        case ["quantised"]:
            taken = f"tensors that are {'quantised' if value else 'not quantised'}"
        case ["constant"]:
            taken = f"constant {_listed(value)}"
        case ["attributes", name]:
            taken = f"{name} {_shown(name, value)}"
        case ["inputs", name, what]:
            taken = f"{'rank ' * (what == 'ranks')}{_listed(value)} for {name}"
        case [scheme, "dtypes"]:
            taken = f"{_listed(value)} for quantised {scheme}"
        case [scheme, "symmetric"]:
            taken = f"symmetric quantisation of {scheme}"
        case _:
            taken = f"one scale for each tensor of {statement.key[0]}"
    return f"{whose} takes only {taken}"


def exclusion_of(profile: Profile, statement: Statement) -> Exclusion:
    objection = partial(_objection, profile, statement)
    source = profile.source_of(statement)
    return Exclusion(reason=_reason(statement), source=source, objection=objection)


def exclusions_of(profile: Profile, *, without: Iterable[str] = ()) -> Iterator[Exclusion]:
    """Those on operators first and on opsets last. `without` names the last words of keys."""
    order = {"operators": -1, "opsets": 1}
    for statement in sorted(profile.statements, key=lambda x: order.get(x.key[0], 0)):
        if statement.value is not None and statement.key[-1] not in without:
            yield exclusion_of(profile, statement)


def declared(exclusion: Exclusion, what: str) -> str:
    return f"{BY_DECLARATION}: {exclusion.reason} ({exclusion.source}), and {what}"


def first_objection(
    exclusions: Iterable[Exclusion], nodes: Iterable[tuple[str, Node]]
) -> str | None:
    """The message of a result. Each node comes with its title."""
    nodes = list(nodes)
    for exclusion in exclusions:
        for title, node in nodes:
            if objection := exclusion.objection(node):
                return declared(exclusion, f"{title} {objection}")
    return None
