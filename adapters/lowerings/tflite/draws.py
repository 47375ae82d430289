"""Operators that draw at random, where the draw has only one outcome."""

from typing import Any

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.tflite.calls import apply, call, parameter, rule
from opconform.adapters.lowerings.tflite.conversions import cast_to
from opconform.definitions.operators.draws import are_certain_chances, are_certain_classes

_OWN_GENERATOR = "it draws at random, and TFLite has a generator of its own"
_SEEDS: dict[str, Any] = {"seed": 1, "seed2": 1}  # with zeros, each run would draw other numbers


@rule("Bernoulli", ignoring=["seed", "dtype"])
def bernoulli(node: Node, chances: Value) -> Value:
    need(are_certain_chances(chances.values), _OWN_GENERATOR)
    shape = chances.shape
    draws = call("RANDOM_UNIFORM", parameter(shape), gives=Value("float32", shape), **_SEEDS)
    hits = call("LESS", draws, cast_to(chances, "float32"), gives=Value("bool", shape))
    return cast_to(hits, node.result.dtype)


@rule("Multinomial", ignoring=["seed", "dtype"])
def multinomial(node: Node, logits: Value) -> Value:
    need(are_certain_classes(logits.values), _OWN_GENERATOR)
    return apply(node, "MULTINOMIAL", logits, parameter(node["sample_size"]), **_SEEDS)
