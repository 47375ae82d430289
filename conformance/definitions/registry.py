"""Keeps the definitions, by domain and name."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

from opconform.definitions.definition import Definition
from opconform.definitions.schemas import onnx_operator_names

_written: dict[tuple[str, str], Definition] = {}


def define(*names: str, **facts: Any) -> None:
    """Gives each of these operators a `Definition` with these fields."""
    for name in names:
        definition = Definition(name=name, **facts)
        if _written.setdefault((definition.domain, name), definition) is not definition:
            raise ValueError(f"{name} is defined twice")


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
