"""Arithmetic, activations and casts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opconform.definitions.definition import Operands, Variants, magnitudes
from opconform.definitions.registry import define, definition_of
from opconform.definitions.rewrites import attributes_become_inputs
from opconform.model.dtypes import Array, integer_range, is_integer, name_of
from opconform.model.graph import Node


def _with_limits_as_inputs(node: Node) -> Sequence[Node]:
    """Opset 6's defaults are float32's limits, which stand for none."""
    stated = definition_of(node.op).stated(node.opset, node.attrs)
    return attributes_become_inputs(min=1, max=2)(replace(node, attrs=stated))


def _as_a_sum(inputs: Sequence[Array | None], attrs: Mapping[str, Any]) -> Operands:
    (a, b), _ = magnitudes(inputs, attrs)
    return [a, None if b is None else np.asarray(-b)], attrs


def _at_the_end_of_its_range(inputs: Sequence[Array | None], attrs: Mapping[str, Any]) -> Operands:
    """A fused kernel takes the zero point off last. An int32 bias has none."""
    stored, scale = magnitudes(inputs[:2], attrs)[0]
    if stored is not None and is_integer(dtype := name_of(stored.dtype)) and dtype != "int32":
        stored = np.full_like(stored, integer_range(dtype)[1])
    return [stored, scale], attrs


define("Div", "Mod", "Pow", may_trap=True)
define("Max", "Min", "Relu", picks_either_zero=True)
define("Sigmoid", "Tanh", variants=Variants(saturates=False))
define("PRelu", oldest_rewritten=7)  # until then, ONNX doesn't say how the slope broadcasts
define("Cast", "Identity", only_converts=True)
define("CastLike", only_converts=True, shape_only=[1])
define(
    "Clip",
    picks_either_zero=True,
    modernise=_with_limits_as_inputs,
    variants=Variants(states_defaults=False),
)

define("Add", "Sum", "Mean", term_sizes=magnitudes)
define("Sub", term_sizes=_as_a_sum)
define("DequantizeLinear", term_sizes=_at_the_end_of_its_range)

define("Floor", "Ceil", "Round", "Sign", "Shrink", "ThresholdedRelu", "Mod", jumps="values")
define("Less", "LessOrEqual", "Greater", "GreaterOrEqual", "IsInf", "IsNaN", jumps="values")
define("Cast", "CastLike", "BitCast", "QuantizeLinear", "DynamicQuantizeLinear", jumps="values")
define("QuantizeLinear", "DequantizeLinear", scales=[1])
define("QLinearConv", "QLinearMatMul", scales=[1, 4, 6])
define("Div", "Reciprocal", "Pow", "Sqrt", "Log", "Log1p", "Tan", jumps="values")
define("Acos", "Asin", "Acosh", "Atanh", jumps="values")
define("Equal", jumps="equality")

define("DequantizeLinear", dequantises=True)
define("Relu", "Clip", clamps=True)
define("QuantizeLinear", quantises=True)
