"""Integers that stand for real numbers, in the two forms in which TensorFlow's ops take them.

The `Uniform` ops take scales and zero points, as ONNX does. The older `Quantized` ops take the
least and the greatest real number of a quint8 tensor, from which they work those two out again.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from opconform.adapters.lowerings.core import Value, need, producer
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow.calls import constant
from opconform.model.case import Quant
from opconform.model.dtypes import integer_range

BYTES = ("int8", "uint8")
_HELD = (*BYTES, "int32")  # those with a quantised counterpart
_WIDER = (*_HELD, "int16", "uint16")  # those whose values qint32 holds
UNSCALED = Quant((1.0,), (0,))


@dataclass(frozen=True)
class Stored:
    """A tensor, or only the type of one that is to be made, with the meaning of its integers."""

    value: Value
    quant: Quant

    @classmethod
    def of(cls, value: Value) -> "Stored":
        need(value.quant and value.dtype in _WIDER, "TensorFlow has no such quantised tensor")
        assert value.quant
        return cls(value, value.quant)

    @classmethod
    def described(
        cls, value: Value, scale: Value | None, zero: Value | None, axis: int | None = None
    ) -> "Stored":
        """By the inputs of one of ONNX's operators. A list of several lies along `axis`."""
        need(value.dtype in _WIDER, f"TensorFlow has no quantised counterpart of {value.dtype}")
        given = [part for part in (scale, zero) if part]
        need(not any(map(producer, given)), "only a given scale and zero point are lowered")
        is_single = all(part.size == 1 for part in given)
        is_listed = axis is not None and all(part.rank <= 1 and part.size for part in given)
        need(is_single or is_listed, "TensorFlow's op has no scales or zero points along this axis")
        scales, zeros = np.broadcast_arrays(
            scale.values.astype(np.float64).ravel() if scale else [1.0], zero.ints if zero else [0]
        )
        need(((scales > 0) & np.isfinite(scales)).all(), "TensorFlow's scales are positive")
        along = None if is_single else axis
        return cls(value, Quant(tuple(scales.tolist()), tuple(zeros.tolist()), along))

    @property
    def dtype(self) -> str:
        return self.value.dtype

    @property
    def axis(self) -> int | None:
        return None if len(self.quant.scale) == 1 else self.quant.axis

    @property
    def in_steps(self) -> "Stored":
        """With a scale of one, so that products and sums are exact."""
        return replace(self, quant=replace(self.quant, scale=(1.0,) * len(self.quant.scale)))

    @property
    def typed(self) -> Value:
        """As qint8, quint8 or qint32."""
        held = self.value if self.dtype in _HELD else retyped(self.value, "int32")
        return tf.layout("Bitcast", held, gives=f"q{held.dtype}", type=f"q{held.dtype}")

    @property
    def parameters(self) -> tuple[Value, Value]:
        """The scales and zero points, for a `Uniform` op."""
        at = 0 if self.axis is None else slice(None)
        return constant(self.quant.scale[at], "float32"), constant(self.quant.zero_point[at])

    def attributes(self, prefix: str = "") -> dict[str, Any]:
        low, high = integer_range(self.dtype)
        axis = -1 if self.axis is None else self.axis
        fields = {"axis": axis, "min_val": low, "max_val": high}
        return {f"{prefix}quantization_{name}": number for name, number in fields.items()}

    @property
    def ends(self) -> tuple[Value, Value]:
        """Its range, for a `Quantized` op. Zero lies on a step, so the op finds our zero point."""
        (scale,), (zero,) = self.quant.scale, self.quant.zero_point
        low, high = (constant((end - zero) * scale, "float32") for end in integer_range(self.dtype))
        return low, high

    def along(self, axis: int | None, count: int) -> "Stored":
        """With a single scale repeated, for an op that takes either only lists or none."""
        if axis is None or self.axis is not None:
            return self
        quant = Quant(self.quant.scale * count, self.quant.zero_point * count, axis)
        return replace(self, quant=quant)


def retyped(x: Value, dtype: str) -> Value:
    """The same integers in another width, which holds them all."""
    return x if x.dtype == dtype else tf.layout("Cast", x, gives=dtype, DstT=dtype)


def plain(y: Value, dtype: str) -> Value:
    """An op's quantised result as ordinary integers."""
    held = y.dtype.removeprefix("q")
    return retyped(tf.layout("Bitcast", y, gives=held, type=held), dtype)


def signed(x: Stored) -> Stored:
    """The same real numbers in int8, for the ops that take nothing else."""
    if x.dtype == "int8":
        return x
    shifted = tf.layout("Bitcast", tf.bridge("BitwiseXor", x.value, 128), gives="int8", type="int8")
    return Stored(shifted, _lowered(x.quant))


def _lowered(quant: Quant) -> Quant:
    return replace(quant, zero_point=tuple(zero - 128 for zero in quant.zero_point))


def as_int32(x: Stored) -> Stored:
    return replace(x, value=retyped(x.value, "int32"))


def requantised(x: Stored, wanted: Stored) -> Value:
    if (x.dtype, x.quant) == (wanted.dtype, wanted.quant):
        return x.value
    need(wanted.dtype in BYTES, "UniformRequantize narrows only to qint8")
    source, listed = as_int32(x), wanted.along(x.axis, len(x.quant.scale))
    need(x.axis in (None, listed.axis), "UniformRequantize keeps the axis of its scales")
    narrow = Stored(Value("int8"), _lowered(listed.quant)) if wanted.dtype == "uint8" else listed
    y = tf.op(
        "UniformRequantize",
        source.typed,
        *source.parameters,
        *narrow.parameters,
        gives="qint8",
        Tout="qint8",
        **source.attributes("input_"),
        **narrow.attributes("output_"),
    )
    if wanted.dtype == "int8":
        return plain(y, "int8")
    return retyped(tf.bridge("AddV2", plain(y, "int32"), 128), "uint8")


def dequantised(x: Stored) -> Value:
    arguments = {"gives": "float32", "Tout": "float32", **x.attributes()}
    return tf.op("UniformDequantize", x.typed, *x.parameters, **arguments)


def quantised(x: Value, wanted: Stored) -> Value:
    held = f"q{wanted.dtype}" if wanted.dtype in _HELD else "qint32"
    y = tf.op(
        "UniformQuantize", x, *wanted.parameters, gives=held, Tout=held, **wanted.attributes()
    )
    return plain(y, wanted.dtype)


def clipped(x: Stored, low: float, high: float) -> Value:
    """To the steps that lie nearest to two real numbers."""
    scale, zero = (part.values for part in x.parameters)
    steps = (np.rint(end / scale.astype(np.float64)) + zero for end in (low, high))
    limits = (Stored(constant(np.clip(end, *integer_range(x.dtype))), x.quant) for end in steps)
    operands = (part.typed for part in (as_int32(x), *limits))
    y = tf.op("UniformQuantizedClipByValue", *operands, *x.parameters, **x.attributes())
    return plain(y, x.dtype)


def ranged(op: str, *inputs: tf.Operand, gives: str, **attrs: Any) -> list[Value]:
    """Calls a `Quantized` op, whose result is followed by the two ends of its range."""
    return tf.several(op, *inputs, dtypes=[gives, "float32", "float32"], **attrs)


def uniform(op: str, a: Stored, b: Stored, wanted: Stored, **attrs: Any) -> Value:
    """Calls a `Uniform` op of two tensors. It gives qint32, held to the range of `wanted`."""
    parameters = (*a.parameters, *b.parameters, *wanted.parameters)
    attrs |= a.attributes("lhs_") | b.attributes("rhs_") | wanted.attributes("output_")
    return plain(tf.op(op, a.typed, b.typed, *parameters, gives="qint32", **attrs), wanted.dtype)
