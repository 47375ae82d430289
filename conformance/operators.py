"""The interface for an operator of your own, on which `opconform.contrib` is built too.

docs/own-operators.md describes each name.
"""

from opconform.definitions.definition import magnitudes
from opconform.definitions.loading import load_operators
from opconform.definitions.registry import define
from opconform.definitions.schemas import signature
from opconform.model.dtypes import Array
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.expected import Expected, Output, exact
from opconform.reference.functions import erf, exp, log, sigmoid, tanh
from opconform.reference.quantisation import quantise
from opconform.reference.real import Accuracy, Real, either, joined, real, where
from opconform.reference.recipes.coverage import FLOATS, in_pairs
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.elementwise import Sweep
from opconform.reference.recipes.fills import (
    away_from_zero,
    choice,
    integers,
    literal,
    planted,
    sparse,
    typical,
    uniform,
)
from opconform.reference.registry import operator, recipe, reference_of
from opconform.reference.shapes import require_shape
from opconform.reference.statistics import (
    coefficient,
    mean_over,
    normalised_over,
    rms_normalised_over,
    softmax_over,
)
from opconform.reference.sums import sum_over, summed
from opconform.reference.typical import wants_typical

__all__ = [
    "FLOATS",
    "Accuracy",
    "Array",
    "Draft",
    "Expected",
    "Fill",
    "NoReference",
    "Output",
    "Real",
    "Sweep",
    "Tag",
    "away_from_zero",
    "choice",
    "coefficient",
    "define",
    "either",
    "erf",
    "exact",
    "exp",
    "in_pairs",
    "integers",
    "joined",
    "literal",
    "load_operators",
    "log",
    "magnitudes",
    "mean_over",
    "normalised_over",
    "operator",
    "planted",
    "quantise",
    "real",
    "recipe",
    "reference_of",
    "require",
    "require_room",
    "require_shape",
    "rms_normalised_over",
    "sigmoid",
    "signature",
    "softmax_over",
    "sparse",
    "sum_over",
    "summed",
    "tanh",
    "typical",
    "uniform",
    "wants_typical",
    "where",
    "words",
]
