"""Whether a case means the same at another of ONNX's opsets.

A new version of an operator counts as a change, unless it is worded like the last one, or is known
to leave the case untouched.
"""

from itertools import pairwise

from opconform.definitions import definition_of
from opconform.definitions.operator_checks import signature_faults
from opconform.definitions.operators.revisions import UNTOUCHED
from opconform.definitions.schemas import Schema, is_worded_alike
from opconform.model.case import Case


def difference_at(case: Case, opset: int) -> str | None:
    """Why this case of one operator may mean something else there, if it may."""
    definition = definition_of(case.op, case.domain)
    own = case.opset
    for (attribute, word), since in definition.opsets_of_values.items():
        if case.attrs.get(attribute) == word:
            own = max(own, since)
    low, high = sorted((own, opset))
    crossed = [pair for pair in pairwise(definition.history) if low < pair[1].since <= high]
    if not crossed and definition.schema_at(opset):
        return None
    for _, cause in signature_faults(case, opset):
        return cause
    for old, new in crossed:
        if not _is_same(case, old, new):
            return f"opset {new.since} revised the definition of {case.op}"
    return None


def _is_same(case: Case, old: Schema, new: Schema) -> bool:
    # What one version refuses another may take, and a value that is unknown may be any.
    if case.expect_error or any(x.data is None for x in case.inputs if x):
        return False
    if is_untouched := UNTOUCHED.get((case.op, new.since)):
        return is_untouched(case)
    is_alike = (old.attributes, old.defaults) == (new.attributes, new.defaults)
    return is_alike and is_worded_alike(case.op, old.since, new.since)
