"""Keeps the definitions, by domain and name."""

from collections.abc import Collection, Iterable
from functools import cache
from typing import Any

from opconform.definitions.definition import Definition
from opconform.definitions.loading import callers_origin, load_entry_points, load_package
from opconform.definitions.names import full_name, split_name
from opconform.definitions.schemas import latest_opsets, onnx_operator_names
from opconform.model.case import Case, GraphNode

_ONNXS_DOMAINS = ("", "ai.onnx.ml", "ai.onnx.preview", "ai.onnx.preview.training")
_CONTRIB_DOMAIN = "com.microsoft"

# The facts that were stated, by an operator's full name.
_ours: dict[str, dict[str, Any]] = {}
_users: dict[str, dict[str, Any]] = {}


def define(*names: str, **facts: Any) -> None:
    """Gives each of these operators these fields of `Definition`. None may be stated twice."""
    origin = callers_origin()
    for name in names:
        Definition(name=name, **facts)  # refuses a misspelt field
        stated = (_users if origin == "user" else _ours).setdefault(name, {})
        if twice := stated.keys() & facts.keys() - {"origin"}:
            raise ValueError(f"{name}'s {min(twice)} is defined twice")
        stated |= facts | ({"origin": origin} if "signature" in facts else {})
    definition_of.cache_clear()


def _load(op: str, domain: str) -> None:
    load_package("opconform.definitions.operators")
    load_entry_points()
    # Loading `contrib` loads the reference, so it waits until one of its operators is met.
    if domain == _CONTRIB_DOMAIN or _ours.get(op, {}).get("origin") == "contrib":
        load_package("opconform.contrib")


@cache
def definition_of(op: str, domain: str = "") -> Definition:
    """There is one for any name. That of an unknown operator has no `history`."""
    _load(op, domain)
    name = full_name(op, domain)
    users = _users.get(name, {})
    facts = users if "signature" in users else _ours.get(name, {}) | users
    if domain and "signature" not in users:
        # Which inputs default to const is part of a case's digest, in other domains too.
        facts = {"steering": definition_of(op).steering} | facts
    return Definition(name=op, domain=domain, **facts)


def operator_names(domain: str) -> frozenset[str]:
    _load("", domain)
    written = map(split_name, _ours | _users)
    return onnx_operator_names(domain) | {op for op, home in written if home == domain}


def known_domains() -> list[str]:
    _load("", _CONTRIB_DOMAIN)
    return [*latest_opsets(), *(split_name(name)[1] for name in _users | _ours)]


def shown_name(op: str, domain: str) -> str:
    """With its domain only where reports would otherwise mix it up with one of ONNX's."""
    may_clash = domain not in _ONNXS_DOMAINS  # asking costs the import of onnx
    return full_name(op, domain) if may_clash and op in onnx_operator_names("") else op


def steering_names(graph: Iterable[GraphNode]) -> set[str]:
    """The values that set some node's shape or layout."""
    return {
        name
        for node in graph
        for at, name in enumerate(node.inputs)
        if at in definition_of(node.op, node.domain).steering
    }


def steering_inputs(case: Case) -> Collection[int]:
    """By position."""
    if not case.graph:
        return definition_of(case.op, case.domain).steering
    names = steering_names(case.graph)
    return [at for at, tensor in enumerate(case.inputs) if tensor and tensor.name in names]
