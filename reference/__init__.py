"""Pure NumPy operators and their error bounds. docs/numerics.md has the derivations."""

from opconform.reference.errors import Invalid, NoReference, ReferenceRefusal, TooLarge
from opconform.reference.evaluation import evaluate
from opconform.reference.expected import Expected

__all__ = ["Expected", "Invalid", "NoReference", "ReferenceRefusal", "TooLarge", "evaluate"]
