"""Cases made on demand from operators' recipes: the suite `generated`, and most of `contrib`."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache, partial

from opconform.definitions import definition_of
from opconform.definitions.checks import default_opset, first_valid_opset
from opconform.definitions.names import split_name
from opconform.definitions.tags import form_tags
from opconform.model.case import Case, Tensor
from opconform.model.errors import UsageError
from opconform.reference.recipes.draft import Draft
from opconform.reference.recipes.fills import converted
from opconform.reference.recipes.randomness import Random
from opconform.reference.registry import drafts, operators, operators_from
from opconform.spec.built_cases import as_stored
from opconform.suites.case_ref import CaseRef


@lru_cache(maxsize=4)
def drafts_by_id(name: str) -> dict[str, Draft]:
    is_contrib = operators()[name].origin == "contrib"
    start = f"contrib/{split_name(name)[0]}" if is_contrib else f"generated/{name}"
    by_id: dict[str, Draft] = {}
    for draft in drafts(name):
        case_id = f"{start}/{draft.dtype}/{draft.name}"
        if by_id.setdefault(case_id, draft) is not draft:
            raise UsageError(f"two drafts are named {case_id}")
    return by_id


def _tags(draft: Draft, steering: Collection[int]) -> tuple[str, ...]:
    implied = form_tags(draft.inputs, steering, draft.expect_error)
    return tuple(dict.fromkeys((*draft.tags, *implied)))


def generated_cases(seed: int = 0, ops: Collection[str] | None = None) -> Iterator[CaseRef]:
    """Of the operators with these full names, or else the suite `generated`.

    Their tags may lack those that follow from values, which aren't drawn until `load`.
    """
    wanted = operators_from("bundled", "user") if ops is None else ops
    for name in (known for known in operators() if known in wanted):
        op, domain = split_name(name)
        steering = definition_of(op, domain).steering
        for case_id, draft in drafts_by_id(name).items():
            fed = (fill.dtype for fill in draft.inputs if fill)
            dtypes = tuple(dict.fromkeys((*fed, *filter(None, draft.gives or [draft.dtype]))))
            load = partial(_build, name, case_id, seed)
            yield CaseRef(case_id, op, dtypes, _tags(draft, steering), load)


def _build(name: str, case_id: str, seed: int) -> Case:
    draft, (op, domain) = drafts_by_id(name)[case_id], split_name(name)
    steering = definition_of(op, domain).steering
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
        domain=domain,
        opset=draft.opset or default_opset(op, domain),
        attrs=draft.attrs and {key: as_stored(value) for key, value in draft.attrs.items()},
        inputs=tuple(inputs),
        outputs=tuple(
            None if dtype is None else Tensor(dtype, None, quant=None if at else draft.quant)
            for at, dtype in enumerate(draft.gives or [draft.dtype])
        ),
        activation=draft.activation,
        expect_error=draft.expect_error,
        tags=_tags(draft, steering),
        golden_from_reference=True,
    )
    opset = first_valid_opset(case) or case.opset
    return case if opset == case.opset else replace(case, opset=opset)
