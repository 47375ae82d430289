"""Reads the JAX lowering's program, and looks at the primitives that JAX makes of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import attrgetter, getitem
from typing import Any

import jax
import numpy as np

from .protocol import Raised, Skip, Unsupported, runtime_call

_CONVERSION = "convert_element_type"
_LAYOUT_CHANGES = frozenset({"broadcast_in_dim", "reshape", "squeeze", "transpose"})
_PLUMBING: dict[str, Callable[..., Any]] = {
    "apply": lambda function, *args: function(*args),
    "item": getitem,
    "scalar": np.array,
}


@contextmanager
def jax_call() -> Iterator[None]:
    """A `runtime_call` that knows JAX's exception and XLA's status code for what they lack."""
    try:
        with runtime_call():
            yield
    except Raised as raised:
        cause = raised.__cause__
        if isinstance(cause, NotImplementedError) or str(cause).startswith("UNIMPLEMENTED"):
            raise Unsupported(str(cause).partition("\n")[0]) from cause
        raise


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
        readers: dict[str, Any] = {
            "value": values.__getitem__,
            "function": _function,
            "float": float,
        }

        def read(each: Any) -> Any:
            if isinstance(each, dict):
                ((kind, text),) = each.items()
                return readers[kind](text)
            return tuple(map(read, each)) if isinstance(each, list) else each

        for call in calls:
            kwargs = {key: read(each) for key, each in call["kwargs"].items()}
            function, args = _function(call["function"]), read(call["args"])
            with jax_call():
                result = function(*args, **kwargs)
            values[call["result"]] = result
        return [values[name] for name in outputs]

    return evaluate


def _equations(jaxpr: Any) -> Iterator[Any]:
    for equation in jaxpr.eqns:
        # jit and custom_jvp only wrap other equations.
        inner = equation.params.get("jaxpr") or equation.params.get("call_jaxpr")
        if hasattr(inner, "eqns") and equation.primitive.name != "scan":
            yield from _equations(inner)
        elif not _types_a_scalar(equation):
            yield equation


def _types_a_scalar(equation: Any) -> bool:
    """Whether it only gives a dtype to one of the program's Python numbers."""
    return bool(equation.primitive.name == _CONVERSION and equation.invars[0].aval.weak_type)


def route_of(jaxpr: Any) -> str:
    primitives = [equation.primitive.name for equation in _equations(jaxpr)]
    if not primitives:
        raise Skip("JAX traces this to nothing, so no kernel runs")
    kernels = [name for name in primitives if name not in _LAYOUT_CHANGES]
    return "native" if len(kernels or primitives) == 1 else "composed"


def _dtypes(variables: Any) -> list[str]:
    return [each.aval.dtype.name for each in variables]


def widening_note(jaxpr: Any) -> str:
    """It sees the lowering's conversions, and those within functions such as jax.numpy.mean."""
    equations = [each for each in _equations(jaxpr) if each.primitive.name not in _LAYOUT_CHANGES]
    kernels = [each for each in equations if each.primitive.name != _CONVERSION]
    for conversion in (each for each in equations if each.primitive.name == _CONVERSION):
        (narrow,), (wide,) = _dtypes(conversion.invars), _dtypes(conversion.outvars)
        if narrow not in ("float16", "bfloat16") or wide not in ("float32", "float64"):
            continue
        if wide == _dtypes(jaxpr.outvars)[0]:  # the operator itself widens, as Cast does
            continue
        if any(narrow in _dtypes(each.invars) for each in kernels):
            return f"partly computed in {wide}"
        return f"computed in {wide}, so no {narrow} kernel ran"
    return ""
