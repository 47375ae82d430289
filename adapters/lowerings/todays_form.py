"""Says a case of an older opset as today's definition of its operator would."""

from dataclasses import replace

import numpy as np

from opconform.definitions import Definition, definition_of
from opconform.definitions.checks import case_faults
from opconform.definitions.names import full_name
from opconform.judging.compare import compare
from opconform.model.case import Case, Tensor
from opconform.model.graph import Graph, NotKnown
from opconform.reference import Expected, Invalid, ReferenceRefusal, evaluate
from opconform.reference.registry import NEWEST_OPSET, operators


def todays_opset(definition: Definition, opset: int) -> int:
    """`opset` itself, unless the operator has been defined again since."""
    later = (
        schema.since
        for schema in definition.history
        if opset < schema.since <= NEWEST_OPSET and not schema.deprecated
    )
    return max(later, default=opset)


def depends_on_values(definition: Definition) -> bool:
    """Whether `in_todays_form` looks at the inputs of a valid case."""
    return definition.modernise is not Definition.modernise or _changed_meaning(definition)


def _changed_meaning(definition: Definition) -> bool:
    operator = operators().get(full_name(definition.name, definition.domain))
    return operator is not None and "opset" in operator.keywords


def in_todays_form(old: Case) -> Case | None:
    """None if today's operator alone can't say the same. An input that is added has no name."""
    definition = definition_of(old.op, old.domain)
    opset = todays_opset(definition, old.opset)
    if opset == old.opset:
        return old
    today = _respelt(old, definition, opset)
    if today is None:
        return None
    if old.expect_error:
        return today if _is_invalid(today) else None
    return today if not _changed_meaning(definition) or _means_the_same(old, today) else None


def _respelt(old: Case, definition: Definition, opset: int) -> Case | None:
    if old.opset < definition.oldest_rewritten:
        return None
    (node,) = Graph.of(old).nodes
    originals = dict(zip(node.inputs, old.inputs, strict=True))
    try:
        modern, *others = definition.modernise(
            replace(node, attrs=definition.defaults_at(old.opset) | dict(old.attrs))
        )
    except NotKnown:
        return None
    schema = definition.schema_at(opset)
    assert schema
    if others or definition.stated(old.opset, modern.attrs).keys() - schema.attributes.keys():
        return None
    attrs = {name: modern.attrs.get(name) for name in schema.attributes}
    inputs = (x and (originals.get(x) or Tensor.of(x.values)) for x in modern.inputs)
    return replace(
        old,
        opset=opset,
        inputs=tuple(inputs),
        attrs=definition.stated(opset, {name: x for name, x in attrs.items() if x is not None}),
    )


def _is_invalid(case: Case) -> bool:
    case = replace(case, expect_error=False)
    try:
        if case_faults(case):
            return True
        evaluate(case)
    except ReferenceRefusal as refusal:
        return isinstance(refusal, Invalid)
    return False


def _means_the_same(old: Case, today: Case) -> bool:
    try:
        pairs = zip(evaluate(old), evaluate(today), strict=True)
    except ReferenceRefusal:
        return False
    return all(_admits(before, now) for before, now in pairs if before and now)


def _admits(before: Expected, now: Expected) -> bool:
    """Whether what is right today was right before."""
    return (
        (before.dtype, before.want.shape) == (now.dtype, now.want.shape)
        and not compare(now.want, before).wrong.any()
        and not np.any(before.judged & ~now.judged)
    )
