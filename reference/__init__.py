"""Pure NumPy operators and their error bounds. docs/numerics.md has the derivations."""

from collections.abc import Mapping

from opconform.model.case import Case
from opconform.reference.errors import Invalid, NoReference, ReferenceRefusal, TooLarge, Undefined
from opconform.reference.evaluation import evaluate_operator
from opconform.reference.expected import Expected
from opconform.reference.replaying import evaluate_graph

__all__ = [
    "Expected",
    "Invalid",
    "NoReference",
    "ReferenceRefusal",
    "TooLarge",
    "Undefined",
    "evaluate",
]


def evaluate(case: Case, narrowing: Mapping[str, str] | None = None) -> list[Expected | None]:
    """What each output of the case's first run must be, whatever goldens it has.

    `narrowing` maps a dtype to the coarser format in which the device computes it.
    Raises a `ReferenceRefusal`. Any other exception is a fault of the reference's own.
    """
    return (evaluate_graph if case.graph else evaluate_operator)(case, narrowing or {})
