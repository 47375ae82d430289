"""What rules are written with: calls of TFLite's builtin operators, and their parameters."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.core import Node, NoIntegerKernel, Rules, Value, need, record
from opconform.model.dtypes import integer_range, to_numpy

rule = Rules("opconform.adapters.lowerings.tflite")


def apply(
    node: Node, builtin: str, *inputs: Value, shape: Sequence[int] | None = None, **options: Any
) -> Value:
    """Its result has the type of the node's, and the same shape unless another is given."""
    if shape is None:
        shape = node.result.known_shape or ()  # invalid input gives none, but the model needs one
    return record(builtin, inputs, options, [node.result.like(shape)])[0]


def call(builtin: str, *inputs: Value, gives: Value, **options: Any) -> Value:
    return record(builtin, inputs, options, [gives])[0]


def bridge(builtin: str, *inputs: Value, gives: Value, **options: Any) -> Value:
    return record(builtin, inputs, options, [gives], "bridge")[0]


def parameter(values: Any, *sources: Value | None, dtype: str = "int32") -> Value:
    """A tensor that restates `sources` in TFLite's terms. It is fed unless they are constants."""
    try:
        data = np.array(values, to_numpy(dtype))
    except OverflowError as error:
        raise NoLowering(f"TFLite holds this parameter in {dtype}") from error
    return Value.of(data, const=all(source.const for source in sources if source))


def scalar(number: float, like: Value) -> Value:
    if like.quant:
        raise NoIntegerKernel("a quantised kernel takes no plain constant")
    return parameter(number, dtype=like.dtype)


def stored(number: float, like: Value) -> Value:
    """A scalar that holds `number` itself, whatever that stands for under the scale of `like`."""
    return replace(parameter(number, dtype=like.dtype), quant=like.quant)


def has_opposites(x: Value) -> bool:
    """Whether its dtype holds the negation of every element."""
    if x.is_float:
        return True
    least = integer_range(x.dtype)[0]
    return least < 0 and bool((x.values > least).all())


def need_moderate(node: Node) -> None:
    """For formulas whose steps could overflow, underflow or mistreat a special value."""
    for x in node.inputs:
        if x and x.is_float:
            size = np.abs(x.values.astype(np.float64))
            is_moderate = ((size == 0) | ((size > 1e-12) & (size < 1e12))).all()
            need(
                x.dtype == "float32" and is_moderate,
                f"TFLite has no such {node.op}, and the formula that stands in for it "
                "is accurate only for float32 of moderate size",
            )
