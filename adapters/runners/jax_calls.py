"""Reads the JAX lowering's program, and counts the primitives that JAX makes of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from operator import attrgetter, getitem
from typing import Any

import jax
import numpy as np

from .protocol import Skip, Unsupported

_LAYOUT_CHANGES = frozenset({"broadcast_in_dim", "reshape", "squeeze", "transpose"})
_PLUMBING: dict[str, Callable[..., Any]] = {"item": getitem, "scalar": np.array}


def _function(path: str) -> Any:
    if path in _PLUMBING:
        return _PLUMBING[path]
    if path.startswith("at."):
        return lambda x, index, *args: getattr(x.at[index], path[len("at.") :])(*args)
    try:
        return attrgetter(path)(jax)
    except AttributeError as error:
        raise Unsupported(f"this JAX has no jax.{path}") from error


def function_of(calls: list[dict[str, Any]], inputs: list[str], outputs: list[str]) -> Any:
    def evaluate(*arguments: Any) -> list[Any]:
        values = dict(zip(inputs, arguments))
        readers: dict[str, Any] = {"value": values.get, "function": _function, "float": float}

        def read(each: Any) -> Any:
            if isinstance(each, dict):
                ((kind, text),) = each.items()
                return readers[kind](text)
            return tuple(map(read, each)) if isinstance(each, list) else each

        for call in calls:
            kwargs = {key: read(each) for key, each in call["kwargs"].items()}
            values[call["result"]] = _function(call["function"])(*read(call["args"]), **kwargs)
        return [values[name] for name in outputs]

    return evaluate


def _primitives(jaxpr: Any) -> Iterator[str]:
    for equation in jaxpr.eqns:
        # jit and custom_jvp only wrap other equations.
        inner = equation.params.get("jaxpr") or equation.params.get("call_jaxpr")
        if hasattr(inner, "eqns") and equation.primitive.name != "scan":
            yield from _primitives(inner)
        elif not _types_a_scalar(equation):
            yield equation.primitive.name


def _types_a_scalar(equation: Any) -> bool:
    """Whether it only gives a dtype to one of the program's Python numbers."""
    is_conversion = equation.primitive.name == "convert_element_type"
    return bool(is_conversion and equation.invars[0].aval.weak_type)


def route_of(jaxpr: Any) -> str:
    primitives = list(_primitives(jaxpr))
    if not primitives:
        raise Skip("JAX traces this to nothing, so no kernel runs")
    kernels = [name for name in primitives if name not in _LAYOUT_CHANGES]
    return "native" if len(kernels or primitives) == 1 else "composed"
