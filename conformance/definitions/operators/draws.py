"""Operators that draw at random. ONNX doesn't define the generator."""

from opconform.definitions.definition import Variants
from opconform.definitions.registry import define
from opconform.model.case import Case


def _drops_some(case: Case) -> bool:
    if len(case.inputs) != 3:
        return False
    _, ratio, training = case.inputs
    is_training = training is not None and bool(training.values.any())
    return is_training and (ratio is None or bool(ratio.values.any()))


define("Bernoulli", "Multinomial", is_random=lambda _: True)
define("RandomNormal", "RandomNormalLike", is_random=lambda _: True)
define("RandomUniform", "RandomUniformLike", is_random=lambda _: True)
define("Dropout", is_random=_drops_some, variants=Variants(states_defaults=False))
