"""Puts the bodies of a model's own functions in place of the calls to them."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

import onnx
import onnx.inliner

from opconform.suites.onnx_parts import domain_of, opset_for, opsets_of

_Key = tuple[str, str, str]  # domain, name and overload
_MOST_NODES = 100_000


def inlined(model: onnx.ModelProto) -> onnx.ModelProto:
    """Raises ValueError where the result would compute something else. `model` is altered."""
    if not model.functions:
        return model
    functions = {(body.domain, body.name, body.overload): body for body in model.functions}
    used = _used(model, functions)
    for body in used:
        _share_opsets(model, body)
    for caller in (None, *used):
        for call in (caller or model.graph).node:
            if callee := functions.get(_key(call)):
                _pass_defaults(call, callee, caller)
    try:
        result = onnx.inliner.inline_local_functions(model)
    except (RuntimeError, onnx.checker.ValidationError) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"its functions can't be inlined: {cause}") from None
    if left := [node.op_type for node in result.graph.node if _key(node) in functions]:
        raise ValueError(f"the installed onnx doesn't inline its function {left[0]!r}")
    return result


def _key(node: onnx.NodeProto) -> _Key:
    return node.domain, node.op_type, node.overload


def _used(
    model: onnx.ModelProto, functions: dict[_Key, onnx.FunctionProto]
) -> list[onnx.FunctionProto]:
    """Those that the graph calls, directly or not."""
    calls = {key: list(map(_key, body.node)) for key, body in functions.items()}
    try:
        callees_first = [key for key in TopologicalSorter(calls).static_order() if key in calls]
    except CycleError:
        raise ValueError("one of its functions calls itself") from None
    sizes: dict[_Key, int] = {}

    def size(keys: Iterable[_Key]) -> int:
        return sum(1 + sizes.get(key, 0) for key in keys)

    for key in callees_first:
        sizes[key] = size(calls[key])
    called = list(map(_key, model.graph.node))
    if size(called) > _MOST_NODES:
        raise ValueError(f"with its functions inlined, it has over {_MOST_NODES:,} nodes")
    reached = set(called)
    for key in reversed(callees_first):
        reached.update(calls[key] if key in reached else ())
    return [functions[key] for key in callees_first if key in reached]


def _share_opsets(model: onnx.ModelProto, body: onnx.FunctionProto) -> None:
    """The inliner neither imports a body's domains, nor takes a body of another opset."""
    own, shared = opsets_of(body.opset_import), opsets_of(model.opset_import)
    for domain in sorted(own.keys() - shared.keys()):
        model.opset_import.add(domain=domain, version=own[domain])
    shared = own | shared
    for node in body.node:
        opset, models = opset_for(node, own), opset_for(node, shared)
        if _defined_at(node, opset) != _defined_at(node, models):
            raise ValueError(
                f"its function {body.name!r} has {node.op_type} of opset {opset}, "
                f"which may mean something else at the model's, {models}"
            )
    for imported in body.opset_import:
        imported.version = shared[domain_of(imported.domain)]


def _defined_at(node: onnx.NodeProto, opset: int) -> int:
    operator = node.op_type, opset, domain_of(node.domain)
    return int(onnx.defs.get_schema(*operator).since_version) if onnx.defs.has(*operator) else opset


def _pass_defaults(
    call: onnx.NodeProto, callee: onnx.FunctionProto, caller: onnx.FunctionProto | None
) -> None:
    """The inliner ignores the defaults of a function's attributes."""
    passed = {attribute.name: attribute.ref_attr_name for attribute in call.attribute}
    for default in callee.attribute_proto:
        if default.name not in passed:
            call.attribute.append(default)
        elif caller and passed[default.name] in caller.attribute:
            raise ValueError(
                f"its function {caller.name!r} passes an attribute that may be absent "
                f"to {callee.name!r}, whose default the installed onnx would lose"
            )
