"""A case as a short list of functional ATen calls, which PyTorch and ExecuTorch both take.

The program's `meta` holds:

- `values`: the dtype and shape of each tensor, by name;
- `calls`: each with `op` ("add.Tensor"), `args`, `kwargs`, and the names of its `results`. An
  argument is plain JSON, `{"tensor": name}`, `{"dtype": name}` or `{"float": "inf"}`;
- `constants`: the inputs that are weights;
- `invalid`: whether the runtime is meant to refuse it.
"""

import inspect
from functools import cache

from opconform.adapters.adapter import NoLowering, Program
from opconform.adapters.lowerings.aten import (
    activations,
    elementwise,
    indexing,
    linear,
    movement,
    normalisation,
    reductions,
    sampling,
    sequences,
    windows,
)
from opconform.adapters.lowerings.aten.graph import Graph, Rule, Value, need
from opconform.model.case import ACTIVATION_RANGES, Case, integer_activation_range
from opconform.model.dtypes import is_integer

__all__ = ["RULES", "lower"]

RULES: dict[str, Rule] = {
    op: rule
    for family in (
        activations,
        elementwise,
        indexing,
        linear,
        movement,
        normalisation,
        reductions,
        sampling,
        sequences,
        windows,
    )
    for op, rule in family.RULES.items()
}

_signature = cache(inspect.signature)


def lower(case: Case) -> Program:
    need(not case.domain, f"operators of the domain {case.domain} have no ATen form here")
    need(case.op in RULES, f"{case.op} has no ATen form here")
    need(not case.is_quantised, "plain ATen operators take no quantised tensors")
    # Elsewhere ATen allows more than ONNX does, or the call needs a result's shape to be written.
    may_be_refused = case.op in indexing.RULES and indexing.has_index_out_of_range(case)
    need(may_be_refused or not case.expect_error, "only an index out of range reaches a kernel")
    graph, rule = Graph(case), RULES[case.op]
    inputs = [tensor and graph.input(tensor) for tensor in case.inputs]
    try:
        _signature(rule).bind(graph, *inputs, **case.attrs)
    except TypeError as error:
        raise NoLowering(f"this form of {case.op} has no ATen form here: {error}") from error
    made = rule(graph, *inputs, **case.attrs)
    results = [made] if isinstance(made, Value) else list(made)
    if case.activation:
        low, high = ACTIVATION_RANGES[case.activation]
        if is_integer(results[0].dtype):  # a float limit would promote the result
            low, high = integer_activation_range(case.activation, results[0].dtype)
        results[0] = graph.like(
            results[0], "clamp", low, None if case.activation == "relu" else high
        )
    wanted = [position for position, output in enumerate(case.outputs) if output]
    need(wanted[-1] < len(results), f"ATen's {case.op} lacks output {wanted[-1]}")
    return graph.program([results[position] for position in wanted])
