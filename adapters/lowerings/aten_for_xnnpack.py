"""The ATen lowering, with its calls spelled as the authors of a model write them.

ExecuTorch's XNNPACK partitioner matches calls by name. It takes `max_pool2d`, which is what
`nn.MaxPool2d` exports, and not the core operator `max_pool2d_with_indices`.
"""

from dataclasses import replace
from math import inf

import numpy as np

from opconform.adapters.adapter import Program
from opconform.adapters.lowerings.aten.program import TARGET
from opconform.adapters.lowerings.core import Call, Lowered, Value, lowering_to, producer

_ARITHMETIC_WITH_A_NUMBER = ("add.Scalar", "sub.Scalar", "mul.Scalar", "div.Scalar")


def _as_activation(call: Call) -> None:
    """Only `relu` and `hardtanh` are fused into the operator before them."""
    x, low, high = call.args
    if producer(x) is None:
        return
    if low == 0 and high in (None, inf):
        call.op, call.args = "relu", [x]
    elif low is not None and high is not None and low <= high:
        call.op = "hardtanh"


def _as_square(call: Call) -> None:
    x, exponent = call.args
    is_one_number = exponent.const and exponent.size == 1 and exponent.rank <= x.rank
    if is_one_number and exponent.item == 2:
        call.op, call.args = "pow.Tensor_Scalar", [x, 2]


def _as_prelu(call: Call) -> None:
    """It takes one slope, or a vector of them along axis 1."""
    x, slopes = call.args
    lengths = (1,) * (x.rank - slopes.rank) + slopes.shape
    if slopes.const and slopes.rank <= x.rank and set(lengths[:1] + lengths[2:]) <= {1}:
        call.op, call.args = "prelu", [x, Value.of(slopes.values.reshape(-1))]


def _rows_of(weights: Value) -> Value | None:
    """A product's weights as `nn.Linear` holds them, if they are transposed or quantised."""
    maker = producer(weights)
    if maker and maker.op == "permute_copy":
        return maker.operands[0]
    if not (maker and _is_conversion(maker) and maker.args[0].const):
        return None
    # The quantiser quantises `linear`, and never `mm`.
    stored, *settings = maker.args
    if maker.op.endswith("per_channel"):
        settings[2] = 1 - settings[2]
    rows = weights.like(weights.shape[::-1])
    transposed = Value.of(np.ascontiguousarray(stored.values.T))
    rows.made_by = replace(maker, args=[transposed, *settings], results=[rows])
    return rows


def _as_linear(call: Call) -> None:
    *bias, x, weights = call.args
    is_scaled = any(factor != 1 for factor in call.kwargs.values())
    if is_scaled or any(addend.shape != weights.shape[1:] for addend in bias):
        return
    if rows := _rows_of(weights):
        call.op, call.args, call.kwargs = "linear", [x, rows, *bias], {}


def _as_batched_linear(call: Call) -> None:
    """`linear` takes a batch itself. Views around it would part it from its quantisation."""
    linear = producer(call.args[0])
    flattening = linear and linear.op == "linear" and producer(linear.args[0])
    if linear and flattening and flattening.op == "view_copy":
        x = flattening.args[0]
        if x.shape == (*call.results[0].shape[:-1], linear.args[0].shape[-1]):
            call.op, call.args, call.role = "linear", [x, *linear.args[1:]], linear.role


def _with_float32_scales(call: Call) -> None:
    """As the quantiser gives them. The delegate reads their bytes as float32, whatever they are."""
    x, scales, *others = call.args
    if scales.const:
        call.args = [x, Value.of(scales.values.astype(np.float32)), *others]


_RESPELLINGS = {
    "quantized_decomposed::dequantize_per_channel": _with_float32_scales,
    "clamp": _as_activation,
    "pow.Tensor_Tensor": _as_square,
    "_prelu_kernel": _as_prelu,
    "mm": _as_linear,
    "addmm": _as_linear,
    "view_copy": _as_batched_linear,
}


def _is_conversion(call: Call) -> bool:
    return call.op.startswith("quantized_decomposed::")


def _is_quantised_operator(lowered: Lowered) -> bool:
    """One operator from integers to integers, written as dequantise, operate, quantise."""
    conversions = filter(_is_conversion, lowered.calls)
    directions = {call.results[0].is_float for call in conversions}
    return len(lowered.source.nodes) == 1 and len(directions) == 2


def _has_asymmetric_weights(call: Call) -> bool:
    """Quantised ones that are unsigned, or have a zero point."""
    dequantising = call.op in ("linear", "convolution") and producer(call.args[1])
    if not (dequantising and _is_conversion(dequantising)):
        return False
    stored, _, zero_point, *_ = dequantising.args
    zero_points = zero_point.data if isinstance(zero_point, Value) else zero_point
    return bool(stored.dtype != "int8" or np.any(zero_points))


def _write(lowered: Lowered) -> Program:
    used = {*lowered.outputs, *(value for call in lowered.calls for value in call.operands)}
    for call in lowered.calls:
        if call.op in _RESPELLINGS:
            _RESPELLINGS[call.op](call)
        elif call.op in _ARITHMETIC_WITH_A_NUMBER:  # `x * 2` exports as `mul.Tensor`
            call.op = call.op.replace("Scalar", "Tensor")
        elif call.op == "max_pool2d_with_indices" and call.results[1] not in used:
            call.op, call.results = "max_pool2d", call.results[:1]
    lowered = Lowered(lowered.source, lowered.outputs, lowered.notes)
    is_quantised = _is_quantised_operator(lowered)
    notes = lowered.notes
    if is_quantised:  # the runner sees whether these steps are fused into an int8 kernel
        notes = [note for note in notes if "no quantised kernel" not in note]
        for call in filter(_is_conversion, lowered.calls):
            call.role = "layout"
    program = TARGET.write(Lowered(lowered.source, lowered.outputs, notes))
    facts = {
        "is_quantised_operator": is_quantised,
        "has_asymmetric_weights": any(map(_has_asymmetric_weights, lowered.calls)),
    }
    return replace(program, meta={**program.meta, **facts})


lower = lowering_to(replace(TARGET, write=_write))
