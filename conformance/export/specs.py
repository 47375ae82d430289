"""Cases as YAML specs: a folder for each suite, and in it a file for each operator, or graphs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from opconform.export.names import FileNames
from opconform.judging.expectation import Unjudgeable, expect
from opconform.judging.golden import has_goldens
from opconform.model.case import GRAPH, Case, Rerun, Tensor
from opconform.model.errors import UsageError
from opconform.reference import Expected
from opconform.spec.built_cases import as_if_read
from opconform.spec.writer import spec_files
from opconform.suites.case_ref import CaseRef

_CASES_PER_FILE = 200


def yaml_files(refs: Iterable[CaseRef], notes: Counter[str]) -> Iterator[tuple[str, bytes]]:
    """Each file's path and content. `notes` counts the cases of which there is something to say."""
    groups: defaultdict[tuple[str, str], list[CaseRef]] = defaultdict(list)
    for ref in refs:
        suite = ref.id.partition("/")[0] if "/" in ref.id else "cases"
        groups[suite, "graphs" if ref.op == GRAPH else ref.op].append(ref)
    folders, stems = FileNames(), FileNames()
    for (suite, op), group in groups.items():
        for part, start in enumerate(range(0, len(group), _CASES_PER_FILE)):
            cases = [_frozen(ref.load(), notes) for ref in group[start : start + _CASES_PER_FILE]]
            stem = stems.of(f"{op}.{part + 1}" if part else op)
            for name, content in spec_files(f"{stem}.yaml", cases, pin_ids=True).items():
                yield f"{folders.of(suite)}/{name}", content


def write_cases(path: Path, cases: Sequence[Case], overwrite: bool) -> None:
    if not cases or not all(isinstance(case, Case) for case in cases):
        raise UsageError("a spec is written from one Case or more")
    for case_id, count in Counter(case.id for case in cases).items():
        if count > 1:
            raise UsageError(f"two cases have the id {case_id}")
    files = spec_files(path.name, [as_if_read(case) for case in cases], pin_ids=True)
    if not overwrite and path.exists() and path.read_bytes() != files[path.name]:
        raise UsageError(f"{path} would be lost; pass overwrite=True to replace it")
    for name, content in files.items():
        (path.parent / name).parent.mkdir(parents=True, exist_ok=True)
        (path.parent / name).write_bytes(content)


def _frozen(case: Case, notes: Counter[str]) -> Case:
    """The case with the reference's values as its goldens, where that keeps its digest."""
    is_complete = case.outputs and not _lacks_values(case)
    if is_complete or case.expect_error or case.skip:
        return case
    if not can_take_goldens(case):
        notes["lack goldens, since adding them would change the digest"] += 1
        return case
    try:
        expected = [expect(run).outputs for run in case.runs()]
    except Unjudgeable:
        notes["have no goldens, since the reference has no answer"] += 1
        return case
    return with_goldens(case, expected)


def with_goldens(case: Case, expected: Sequence[Sequence[Expected | None]]) -> Case:
    """`expected` has the outputs of each run."""
    first, *later = map(_filled, case.runs(), expected)
    then = tuple(
        Rerun(rerun.inputs, outputs) for rerun, outputs in zip(case.then, later, strict=True)
    )
    return replace(case, outputs=first, then=then, golden_from_reference=True)


def _filled(run: Case, expected: Sequence[Expected | None]) -> tuple[Tensor | None, ...]:
    if not run.outputs:
        return ()
    return tuple(
        replace(tensor, shape=output.want.shape, data=output.want) if tensor and output else None
        for tensor, output in zip(run.outputs, expected, strict=True)
    )


def _lacks_values(case: Case) -> bool:
    return any(tensor.data is None for run in case.runs() for tensor in run.outputs if tensor)


def can_take_goldens(case: Case) -> bool:
    """Whether outputs lack values that can be filled in without changing the digest."""
    has_own = not case.golden_from_reference and any(map(has_goldens, case.runs()))
    return _lacks_values(case) and not has_own
