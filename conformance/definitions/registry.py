"""Keeps the definitions, by domain and name."""

import pkgutil
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Any

from opconform.definitions.definition import Definition
from opconform.definitions.schemas import onnx_operator_names
from opconform.model.case import Case, GraphNode

_written: dict[tuple[str, str], Definition] = {}
_stated: dict[tuple[str, str], set[str]] = {}


def define(*names: str, **facts: Any) -> None:
    """Gives each of these operators these fields of `Definition`. None may be stated twice."""
    for name in names:
        key = facts.get("domain", ""), name
        if twice := _stated.setdefault(key, set()) & facts.keys() - {"domain"}:
            raise ValueError(f"{name}'s {min(twice)} is defined twice")
        _stated[key] |= facts.keys()
        _written[key] = replace(_written.get(key, Definition(name=name)), **facts)


@cache
def _all_written() -> dict[tuple[str, str], Definition]:
    package = import_module("opconform.definitions.operators")
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")
    return _written


@cache
def definition_of(op: str, domain: str = "") -> Definition:
    """There is one for any name. That of an unknown operator has no `history`."""
    if written := _all_written().get((domain, op)):
        return written
    # Which inputs default to const is part of a case's digest, in other domains too.
    steering = definition_of(op).steering if domain else ()
    return Definition(name=op, domain=domain, steering=steering)


def operator_names(domain: str) -> frozenset[str]:
    return onnx_operator_names(domain) | {op for home, op in _all_written() if home == domain}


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
