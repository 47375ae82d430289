"""QLinearConv and QLinearMatMul, which are Conv and MatMul of quantised tensors."""

from dataclasses import replace

import numpy as np

from opconform.adapters.lowerings.aten.calls import rule
from opconform.adapters.lowerings.aten.linear import matmul
from opconform.adapters.lowerings.aten.quantisation import (
    dequantise,
    quant_of,
    quantise,
    real_values,
    stated_quant,
)
from opconform.adapters.lowerings.aten.quantised_kernels import quantised_kernels
from opconform.adapters.lowerings.aten.quantised_tensors import engine_rule
from opconform.adapters.lowerings.aten.windows import conv
from opconform.adapters.lowerings.core import Node, Value, need, producer
from opconform.adapters.lowerings.core.target import RuleFunction
from opconform.adapters.lowerings.geometry import WINDOW
from opconform.model.case import Quant

_PLAIN: dict[str, tuple[str, RuleFunction]] = {
    "QLinearConv": ("Conv", conv),
    "QLinearMatMul": ("MatMul", matmul),
}
# While a sum's terms together span fewer of the output's steps, float32 is far within one step.
_MOST_STEPS = 2**16


def _with_quantised_tensors(node: Node) -> tuple[Node, RuleFunction]:
    given = [value for value in node.inputs if value]
    x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, *biases = given
    need(not any(map(producer, given)), "only a product of the case's own inputs is written so")
    need(not any(value.is_float for value in (x, w, y_zero)), "ATen quantises to integers only")
    need(x_scale.size == y_scale.size == 1, "only ATen's weights have a scale for each channel")
    op, for_floats = _PLAIN[node.op]
    x_quant = stated_quant(x_scale, x_zero, 0)
    w_quant = stated_quant(w_scale, w_zero, 0 if op == "Conv" else w.rank - 1)
    scales = tuple(x_quant.scale[0] * scale for scale in w_quant.scale)
    b_quant = Quant(scales, (0,) * len(scales), None if w_quant.axis is None else 0)
    inputs = [replace(x, quant=x_quant), replace(w, quant=w_quant)]
    inputs += [replace(b, quant=b_quant) for b in biases]
    y = replace(node.result, quant=stated_quant(y_scale, y_zero, 0))
    return replace(node, op=op, inputs=inputs, outputs=[y]), for_floats


@rule(*_PLAIN, ignoring=WINDOW)
def in_floats(node: Node, *_inputs: Value) -> Value:
    """The form in which exporting hands it to a delegate or a compiler."""
    plain, for_floats = _with_quantised_tensors(node)
    x, w, *biases, y = plain.values
    terms = w.size // max(w.shape[0], 1) if plain.op == "Conv" else x.shape[-1]
    largest = [float(np.abs(real_values(value).values).max(initial=0)) for value in (x, w, *biases)]
    span = terms * largest[0] * largest[1] + sum(largest[2:])
    need(span < _MOST_STEPS * quant_of(y).scale[0], "float32 is too coarse for these sums")
    inputs = [dequantise(value) for value in (x, w, *biases)]
    made = for_floats(replace(plain, inputs=inputs, outputs=[Value("float32", y.shape)]), *inputs)
    assert isinstance(made, Value)
    return quantise(made, y)


@engine_rule(*_PLAIN, ignoring=WINDOW)
def on_the_engine(node: Node, *_inputs: Value) -> Value:
    made = quantised_kernels(*_with_quantised_tensors(node))
    need(made, "PyTorch's quantised kernels give the dtype that they take")
    assert made
    return made[0]
