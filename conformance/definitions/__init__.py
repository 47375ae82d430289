"""What opconform knows of each operator, apart from how to compute it.

The spec reader, the judge, the recipes and the lowerings ask here, and name no operator themselves.
"""

from opconform.definitions.definition import Definition, Variants
from opconform.definitions.registry import define, definition_of, operator_names, steering_inputs

__all__ = ["Definition", "Variants", "define", "definition_of", "operator_names", "steering_inputs"]
