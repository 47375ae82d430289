"""What ONNX leaves open, beyond the elements that the reference marks as undefined."""

from collections.abc import Iterable

import numpy as np

from opconform.definitions import definition_of
from opconform.model.case import Case, Tensor
from opconform.model.dtypes import is_integer
from opconform.reference import Expected

RANDOM_DRAW = "the golden is one random draw, and ONNX doesn't define the generator"


def is_random(case: Case) -> bool:
    if not case.graph:
        return definition_of(case.op, case.domain).is_random(case)
    known = {tensor.name: tensor for tensor in case.inputs if tensor} | {"": None}
    computed = Tensor.of(np.array(0.5))  # it may well switch the drawing on
    return any(
        is_random(case.of_node(node, [known.get(name, computed) for name in node.inputs]))
        for node in case.graph
    )


def may_trap(case: Case, outputs: Iterable[Expected | None]) -> bool:
    """Whether it has integer arithmetic with no result, on which a runtime may raise or die."""
    return definition_of(case.op, case.domain).may_trap and any(
        is_integer(each.dtype) and not each.judged.all() for each in outputs if each
    )


def may_give_either_zero(case: Case) -> bool:
    """0.0 and -0.0 are equal, so the greater or lesser of them is either."""
    picks_either = definition_of(case.op, case.domain).picks_either_zero
    return picks_either or case.activation is not None or bool(case.graph)
