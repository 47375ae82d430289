"""Sends a node with quantised tensors to its quantised rule, or else around the float op."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, wraps

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.core import Node, NoIntegerKernel, Quantisation, Rules, Value
from opconform.adapters.lowerings.core.target import Rule
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow import stored
from opconform.adapters.lowerings.tensorflow.stored import Stored

# Far beyond any stored range, yet within the int32 through which UniformQuantize passes.
_MOST_STEPS = 2**30


def _in_integers(node: Node) -> list[Value]:
    rule = tf.quantised_rule.table.get((node.domain, node.op))
    if rule is None or node.is_invalid:
        raise NoIntegerKernel(f"TensorFlow has no quantised {node.op} for this")
    try:
        results = rule.apply(node, f"the quantised lowering of {node.op}")
    except NoLowering as declined:
        raise NoIntegerKernel(str(declined)) from declined
    for result, wanted in zip(results, node.outputs, strict=True):
        if result and wanted:
            result.quant = wanted.quant
    return [result or Value("") for result in results]


def _either(ordinary: Rule) -> Rule:
    @wraps(ordinary.function)  # which keeps the count of inputs that it takes
    def function(node: Node, *inputs: Value | None) -> Value | Sequence[Value]:
        return _in_integers(node) if node.is_quantised else ordinary.function(node, *inputs)

    return replace(ordinary, function=function)


class EitherRules(Rules):
    """The ordinary rules, each of which hands a quantised node over."""

    @cached_property
    def table(self) -> dict[tuple[str, str], Rule]:
        return {key: _either(rule) for key, rule in tf.rule.table.items()}


def _dequantise(x: Value) -> Value:
    return stored.dequantised(Stored.of(x))


def _quantise(y: Value, like: Value) -> Value:
    wanted = Stored.of(like)
    reach = min(_MOST_STEPS * min(wanted.quant.scale), float(np.finfo(np.float32).max))
    return stored.quantised(tf.bridge("ClipByValue", y, -reach, reach), wanted)


AROUND_FLOATS = Quantisation(_dequantise, _quantise)
