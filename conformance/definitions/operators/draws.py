"""Operators that draw at random. ONNX doesn't define the generator."""

from collections.abc import Callable

import numpy as np

from opconform.definitions.definition import Variants
from opconform.definitions.registry import define
from opconform.model.case import Case
from opconform.model.dtypes import Array, is_float


def _drops_some(case: Case) -> bool:
    if len(case.inputs) != 3:
        return False
    _, ratio, training = case.inputs
    is_training = training is not None and bool(training.values.any())
    return is_training and (ratio is None or bool(ratio.values.any()))


def are_certain_chances(chances: Array) -> bool:
    return bool(((chances == 0) | (chances == 1)).all())


def are_certain_classes(logits: Array) -> bool:
    """Whether each row gives one class a finite log-probability, and the others minus infinity."""
    if logits.ndim != 2 or not logits.shape[1]:
        return False
    is_finite = np.isfinite(logits)
    return bool((is_finite | (logits == -np.inf)).all() and (is_finite.sum(1) == 1).all())


def _random_unless(is_certain: Callable[[Array], bool]) -> Callable[[Case], bool]:
    def is_random(case: Case) -> bool:
        given = case.inputs[0] if case.inputs else None
        return not (given and is_float(given.dtype) and is_certain(given.values))

    return is_random


define("Bernoulli", is_random=_random_unless(are_certain_chances))
define("Multinomial", is_random=_random_unless(are_certain_classes))
define("RandomNormal", "RandomNormalLike", is_random=lambda _: True)
define("RandomUniform", "RandomUniformLike", is_random=lambda _: True)
define("Dropout", is_random=_drops_some, variants=Variants(states_defaults=False))
