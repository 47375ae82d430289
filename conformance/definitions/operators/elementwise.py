"""Arithmetic, activations and casts."""

from collections.abc import Sequence
from dataclasses import replace

from opconform.definitions.definition import Variants
from opconform.definitions.registry import define, definition_of
from opconform.definitions.rewrites import attributes_become_inputs
from opconform.model.graph import Node


def _with_limits_as_inputs(node: Node) -> Sequence[Node]:
    """Opset 6's defaults are float32's limits, which stand for none."""
    stated = definition_of(node.op).stated(node.opset, node.attrs)
    return attributes_become_inputs(min=1, max=2)(replace(node, attrs=stated))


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
