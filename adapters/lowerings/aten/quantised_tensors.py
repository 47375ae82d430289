"""PyTorch's own quantised tensors, which carry their scale and which its CPU engines take."""

from typing import Any

from opconform.adapters.lowerings.aten.calls import DType, like
from opconform.adapters.lowerings.aten.quantisation import (
    DECOMPOSED,
    convert_linear,
    need_plain_form,
    parameters,
    quant_of,
    stated_quant,
)
from opconform.adapters.lowerings.core import (
    Node,
    Quantisation,
    Role,
    Rules,
    Value,
    producer,
    record,
)
from opconform.model.case import Quant

engine_rule = Rules("opconform.adapters.lowerings.aten")

QUANTISED_TYPES = {"uint8": "quint8", "int8": "qint8", "int32": "qint32"}
_STORED_TYPES = {quantised: stored for stored, quantised in QUANTISED_TYPES.items()}
_WITH_RELU = ("add", "mul", "linear", "conv1d", "conv2d", "conv3d")


def giving(kind: Value, op: str, *args: Any, role: Role = "operator") -> Value:
    """A call whose result, which may be quantised, is like `kind`."""
    return record(op, args, {}, [kind], role)[0]


def _kind(stored: Value, quant: Quant) -> Value:
    return Value(QUANTISED_TYPES[stored.dtype], stored.shape, quant=quant)


def _granularity(quant: Quant) -> str:
    return "tensor" if quant.axis is None else "channel"


def wrapped(x: Value, quant: Quant) -> Value:
    """Stored integers as a quantised tensor."""
    op = f"_make_per_{_granularity(quant)}_quantized_tensor"
    return giving(_kind(x, quant), op, x, *parameters(quant), role="layout")


def unwrapped(x: Value) -> Value:
    return giving(Value(_STORED_TYPES[x.dtype], x.shape), "int_repr", x, role="layout")


def _to_floats(x: Value, quant: Quant) -> Value:
    return giving(Value("float32", x.shape), "dequantize.self", wrapped(x, quant))


def _to_integers(x: Value, stored: Value, quant: Quant) -> Value:
    kind, op = _kind(stored, quant), f"quantize_per_{_granularity(quant)}"
    return unwrapped(giving(kind, op, x, *parameters(quant), DType(kind.dtype)))


def _dequantise(x: Value) -> Value:
    return _to_floats(x, quant_of(x)) if x.dtype in ("uint8", "int8") else DECOMPOSED.dequantise(x)


def _quantise(x: Value, wanted: Value) -> Value:
    if wanted.dtype in QUANTISED_TYPES:
        return _to_integers(x, wanted, quant_of(wanted))
    return DECOMPOSED.quantise(x, wanted)


QUANTISED_TENSORS = Quantisation(_dequantise, _quantise)


@engine_rule("QuantizeLinear", "DequantizeLinear", ignoring=["saturate"])  # which is for float8
def convert(node: Node, x: Value, scale: Value, zero_point: Value | None = None) -> Value:
    need_plain_form(node, x, scale)
    real, stored = (x, node.result) if x.is_float else (node.result, x)
    is_computed = any(value and producer(value) for value in (scale, zero_point))
    if real.dtype != "float32" or stored.dtype not in QUANTISED_TYPES or is_computed:
        return convert_linear(node, x, scale, zero_point)
    quant = stated_quant(scale, zero_point, x.axis(node["axis"]))
    return _to_integers(x, stored, quant) if x.is_float else _to_floats(x, quant)


def activate(node: Node, y: Value, low: float, high: float) -> Value:
    """A quantised kernel applies a ReLU itself, where it has such a form."""
    limits = low, None if node.activation == "relu" else high
    if not (node.result.quant and (unwrapping := producer(y))):
        return like(y, "clamp", *limits)
    (quantised,) = unwrapping.operands
    kernel = producer(quantised)
    if node.activation != "relu":
        return unwrapped(giving(quantised, "clamp", quantised, *limits))
    base, dot, overload = kernel.op.partition(".") if kernel else ("", "", "")
    if kernel and base in (f"quantized::{name}" for name in _WITH_RELU):
        return unwrapped(giving(quantised, f"{base}_relu{dot}{overload}", *kernel.args))
    return unwrapped(giving(quantised, "relu", quantised))
