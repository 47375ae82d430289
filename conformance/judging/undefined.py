"""What ONNX leaves open, beyond the elements that the reference marks as undefined."""

from collections.abc import Iterable

from opconform.model.case import Case
from opconform.model.dtypes import is_integer
from opconform.reference import Expected

RANDOM_DRAW = "the golden is one random draw, and ONNX doesn't define the generator"

_RANDOM_OPS = frozenset(
    {
        "Bernoulli",
        "Multinomial",
        "RandomNormal",
        "RandomNormalLike",
        "RandomUniform",
        "RandomUniformLike",
    }
)
_TRAPPING_OPS = frozenset({"Div", "Mod", "Pow"})
_CHOOSING_OPS = frozenset(
    {"Max", "Min", "Relu", "Clip", "ReduceMax", "ReduceMin", "MaxPool", "GlobalMaxPool"}
)


def is_random(case: Case) -> bool:
    return not case.domain and (case.op in _RANDOM_OPS or _drops_at_random(case))


def _drops_at_random(case: Case) -> bool:
    if case.op != "Dropout" or len(case.inputs) != 3:
        return False
    _, ratio, training = case.inputs
    is_training = training is not None and bool(training.values.any())
    return is_training and (ratio is None or bool(ratio.values.any()))


def may_trap(case: Case, outputs: Iterable[Expected | None]) -> bool:
    """Whether it has integer arithmetic with no result, on which a runtime may raise or die."""
    return case.op in _TRAPPING_OPS and any(
        is_integer(each.dtype) and not each.judged.all() for each in outputs if each
    )


def may_give_either_zero(case: Case) -> bool:
    """0.0 and -0.0 are equal, so the greater or lesser of them is either."""
    return case.activation is not None or (not case.domain and case.op in _CHOOSING_OPS)
