"""JAX calls as data: `lax.add(a, b)` records the call, and gives its result."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from opconform.adapters.lowerings.core import Rules, Value, record
from opconform.model.dtypes import HALVES, to_numpy

rule = Rules("opconform.adapters.lowerings.jax")


@dataclass(frozen=True)
class Name:
    """A module or function below `jax`."""

    path: str

    def __getattr__(self, member: str) -> "Name":
        if member.startswith("_"):
            raise AttributeError(member)
        return Name(f"{self.path}.{member}")

    def __call__(self, *args: Any, **kwargs: Any) -> Value:
        """JAX works out the result's dtype and shape, so they aren't known here."""
        return record(self.path, args, kwargs, [Value("")])[0]


lax, jnp, nn, image = Name("lax"), Name("numpy"), Name("nn"), Name("image")
# The runner's own: `at.add(x, index, y)` stands for `x.at[index].add(y)`, `item(results, 0)` for
# `results[0]`, `apply(f, x)` for `f(x)`, and `scalar(1, dtype)` for NumPy data that is no argument
# of the function.
at, item, apply, scalar = Name("at"), Name("item"), Name("apply"), Name("scalar")


def constant(element: float | str, dtype: str) -> Value:
    return Value.of(np.full((), element, to_numpy(dtype)))


def cast(x: Value, dtype: str) -> Value:
    return x if x.dtype == dtype else lax.convert_element_type(x, dtype)


def widened(x: Value) -> Value:
    """For the steps of a composition, so that only its result is rounded to 16 bits."""
    return cast(x, "float32") if x.dtype in HALVES else x


def along(x: Value, axis: int, rank: int) -> Value:
    """A vector, laid along one axis."""
    return lax.expand_dims(x, [other for other in range(rank) if other != axis])
