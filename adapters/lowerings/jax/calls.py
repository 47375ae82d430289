"""JAX calls as data: `lax.add(a, b)` records the call, and `program` lists what a result needs."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from opconform.adapters.adapter import Program
from opconform.adapters.lowerings.rules import RuleTable, Value
from opconform.model.case import Case, Tensor
from opconform.model.dtypes import Array


@dataclass(frozen=True, eq=False)
class Call:
    function: str
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any] = field(default_factory=dict)

    def item(self, position: int) -> "Call":
        """One of several results."""
        return Call("item", (self, position))


@dataclass(frozen=True)
class Name:
    """A module or function below `jax`."""

    path: str

    def __getattr__(self, member: str) -> "Name":
        if member.startswith("_"):
            raise AttributeError(member)
        return Name(f"{self.path}.{member}")

    def __call__(self, *args: Any, **kwargs: Any) -> Call:
        return Call(self.path, args, kwargs)


lax, jnp, nn, image = Name("lax"), Name("numpy"), Name("nn"), Name("image")
# `at.add(x, index, y)` stands for `x.at[index].add(y)`.
at = Name("at")

Term: TypeAlias = Value | Call
# A rule's context is the case.
Rules = RuleTable[Callable[..., Term | Sequence[Term]]]


def argument(data: Array) -> Value:
    """A tensor that the compiled function is called with."""
    tensor = Tensor.of(data)
    return Value("", tensor.dtype, tensor.dims, data)


def cast(x: Term, dtype: str) -> Term:
    if isinstance(x, Value) and x.dtype == dtype:
        return x
    return lax.convert_element_type(x, dtype)


def widened(x: Value) -> Term:
    """For the steps of a composition, so that only its result is rounded to 16 bits."""
    return cast(x, "float32") if x.dtype in ("float16", "bfloat16") else x


def along(x: Term, axis: int, rank: int) -> Call:
    """A vector, laid along one axis."""
    return lax.expand_dims(x, [other for other in range(rank) if other != axis])


def program(case: Case, results: Sequence[Term]) -> Program:
    names: dict[Term, str] = {}
    inputs: list[tuple[str, Array]] = []
    calls: list[dict[str, Any]] = []

    def name_of(term: Term) -> str:
        if term in names:
            return names[term]
        if isinstance(term, Value):
            names[term] = f"x{len(inputs)}"
            inputs.append((names[term], term.values))
        else:
            args = encoded(term.args)
            kwargs = {key: encoded(each) for key, each in term.kwargs.items()}
            names[term] = f"v{len(calls)}"
            calls.append(
                {"result": names[term], "function": term.function, "args": args, "kwargs": kwargs}
            )
        return names[term]

    def encoded(each: Any) -> Any:
        if isinstance(each, Value | Call):
            return {"value": name_of(each)}
        if isinstance(each, Name):
            return {"function": each.path}
        if isinstance(each, list | tuple | range):
            return [encoded(part) for part in each]
        if isinstance(each, float) and not math.isfinite(each):
            return {"float": str(each)}
        return each

    outputs = [
        (name_of(result), output.dtype)
        for result, output in zip(results, case.outputs, strict=False)
        if output
    ]
    # One call may be many primitives, so only the runner can tell the route.
    return Program(
        form="jax", meta={"calls": calls}, inputs=inputs, outputs=outputs, route="unknown"
    )


def result_of(case: Case) -> Tensor:
    """The first output, as declared."""
    return next(output for output in case.outputs if output)
