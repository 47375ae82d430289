"""A case as a short list of JAX calls.

The program's `meta` holds `calls`, each with `function` (its path below `jax`), `args`, `kwargs`
and the name of its `result`. An argument is plain JSON, where a list stands for a tuple, or
`{"value": name}`, `{"function": path}` or `{"float": "inf"}`. Weights are inputs too.
"""

import inspect

import numpy as np

from opconform.adapters.adapter import NoLowering, Program
from opconform.adapters.lowerings.jax import (
    activations,
    conversions,
    elementwise,
    indexing,
    linear,
    movement,
    normalisation,
    reductions,
    windows,
)
from opconform.adapters.lowerings.jax.calls import Call, Term, argument, jnp, program, result_of
from opconform.adapters.lowerings.rules import Value, need
from opconform.model.case import ACTIVATION_RANGES, Activation, Case, integer_activation_range
from opconform.model.dtypes import is_integer, to_numpy

__all__ = ["RULES", "lower"]

RULES = {
    **activations.RULES,
    **conversions.RULES,
    **elementwise.RULES,
    **indexing.RULES,
    **linear.RULES,
    **movement.RULES,
    **normalisation.RULES,
    **reductions.RULES,
    **windows.RULES,
}


def lower(case: Case) -> Program:
    need(not case.domain, f"the domain {case.domain} has no JAX form here")
    need(case.op in RULES, f"{case.op} has no JAX form here")
    need(not case.is_quantised, "JAX has no quantised tensors")
    need(not case.expect_error, "a compiled JAX function refuses nothing, not even a bad index")
    inputs = [tensor and argument(tensor.values) for tensor in case.inputs]
    try:
        bound = inspect.signature(RULES[case.op]).bind(case, *inputs, **case.attrs)
    except TypeError as error:
        raise NoLowering(f"this form of {case.op} has no JAX form here: {error}") from error
    made = RULES[case.op](*bound.args, **bound.kwargs)
    first, *others = [made] if isinstance(made, Value | Call) else made
    need(not any(case.outputs[1 + len(others) :]), f"JAX's form of {case.op} lacks an output")
    if case.activation:
        first = _activated(first, result_of(case).dtype, case.activation)
    return program(case, [first, *others])


def _activated(y: Term, dtype: str, activation: Activation) -> Term:
    if is_integer(dtype):
        ends = integer_activation_range(activation, dtype)
        return jnp.clip(y, *(argument(np.array(each, to_numpy(dtype))) for each in ends))
    low, high = ACTIVATION_RANGES[activation]
    return jnp.clip(y, int(low), None if activation == "relu" else int(high))
