"""The suite `generated`: cases made on demand from the recipes beside the reference's operators."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache, partial

from opconform.definitions import definition_of
from opconform.definitions.checks import default_opset, first_valid_opset
from opconform.definitions.tags import form_tags
from opconform.model.case import Case, Tensor
from opconform.reference.recipes.draft import Draft
from opconform.reference.recipes.fills import converted
from opconform.reference.recipes.randomness import Random
from opconform.reference.registry import drafts, operators
from opconform.spec.built_cases import as_stored
from opconform.suites.case_ref import CaseRef


@lru_cache(maxsize=4)
def _drafts_by_id(op: str) -> dict[str, Draft]:
    by_id: dict[str, Draft] = {}
    for draft in drafts(op):
        case_id = f"generated/{op}/{draft.dtype}/{draft.name}"
        if by_id.setdefault(case_id, draft) is not draft:
            raise ValueError(f"two drafts are named {case_id}")
    return by_id


def _tags(op: str, draft: Draft) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*draft.tags, *form_tags(op, draft.inputs, draft.expect_error))))


def generated_cases(seed: int = 0, ops: Collection[str] | None = None) -> Iterator[CaseRef]:
    """Their tags may lack those that follow from values, which aren't drawn until `load`."""
    for op in operators():
        if ops is not None and op not in ops:
            continue
        for case_id, draft in _drafts_by_id(op).items():
            fed = (fill.dtype for fill in draft.inputs if fill)
            dtypes = tuple(dict.fromkeys((*fed, *filter(None, draft.gives or [draft.dtype]))))
            yield CaseRef(case_id, op, dtypes, _tags(op, draft), partial(_build, op, case_id, seed))


def _build(op: str, case_id: str, seed: int) -> Case:
    draft = _drafts_by_id(op)[case_id]
    steering = definition_of(op).steering
    inputs: list[Tensor | None] = []
    for position, fill in enumerate(draft.inputs):
        if fill is None:
            inputs.append(None)
            continue
        drawn = fill.draw(Random(f"{seed}/{case_id}/{position}"))
        values = converted(drawn, fill.dtype).reshape(fill.shape)
        const = position in steering if fill.const is None else fill.const
        inputs.append(Tensor.of(values, const=const, quant=fill.quant))
    if inputs and inputs[0] and all(tensor.const for tensor in inputs if tensor):
        inputs[0] = replace(inputs[0], const=False)
    case = Case(
        id=case_id,
        op=op,
        opset=draft.opset or default_opset(op),
        attrs=draft.attrs and {name: as_stored(value) for name, value in draft.attrs.items()},
        inputs=tuple(inputs),
        outputs=tuple(
            None if dtype is None else Tensor(dtype, None, quant=None if at else draft.quant)
            for at, dtype in enumerate(draft.gives or [draft.dtype])
        ),
        activation=draft.activation,
        expect_error=draft.expect_error,
        tags=_tags(op, draft),
        golden_from_reference=True,
    )
    opset = first_valid_opset(case) or case.opset
    return case if opset == case.opset else replace(case, opset=opset)
