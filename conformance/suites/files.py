"""Cases from a file or a folder: specs, and tests in ONNX's layout."""

from collections.abc import Iterator
from pathlib import Path

from opconform.model.case import Case
from opconform.model.errors import Fault, SpecError
from opconform.spec.reader import read_spec_lines
from opconform.spec.source_text import name_as_text
from opconform.suites.case_ref import CaseRef
from opconform.suites.folders import OnnxTest, Search, SpecFile, is_model, named_test
from opconform.suites.onnx_data_sets import damage_in

_SHOWN = 3


def file_cases(
    path: Path, prefix: str | None = None, notes: list[str] | None = None
) -> Iterator[CaseRef]:
    """Yields the well-formed cases, then raises one `SpecError` with the faults of all specs.

    `prefix` starts the ids, in place of the folder's name. `notes` gains a line for each kind of
    file that was passed over, and for ONNX tests that are damaged.
    """
    notes = [] if notes is None else notes
    faults: list[Fault] = []
    found = _find(path, prefix, notes, faults)
    homes: dict[str, Path] = {}
    damage: list[str] = []
    for each in found:
        try:
            for line, case in _read(each):
                if cause := damage_in(case):
                    damage.append(cause)
                # The reader has already refused an id that repeats within one file.
                home = homes.setdefault(case.id, each.path) if len(found) > 1 else each.path
                if home is each.path:
                    yield CaseRef.of(case)
                else:
                    cause = f"the id {case.id!r} is taken in {home}"
                    faults.append(Fault(str(each.path), line, cause))
        except SpecError as error:
            faults += error.faults
    notes += [f"skipped a damaged test: {cause}" for cause in damage[:_SHOWN]]
    if len(damage) > _SHOWN:
        notes.append(f"and {len(damage) - _SHOWN:,} more, which `opconform check` lists")
    if faults:
        raise SpecError(faults)


def _find(
    path: Path, prefix: str | None, notes: list[str], faults: list[Fault]
) -> list[SpecFile | OnnxTest]:
    if path.is_dir():
        own_name = path.resolve().name if path.name in ("", "..") else path.name
        search = Search(path, own_name if prefix is None else prefix)
        faults += search.faults
        if search.found or faults:
            notes += [name_as_text(f"{path}: {note}") for note in search.notes()]
        else:
            causes = ["the folder holds no spec, nor an ONNX model with test data", *search.notes()]
            faults += [Fault(str(path), None, cause) for cause in causes]
        return search.found
    if not is_model(path):
        return [SpecFile(path, prefix or "")]
    try:
        path.stat()
        return [named_test(path, prefix)]
    except OSError as error:
        raise SpecError([Fault(str(path), None, f"can't be read: {error.strerror}")]) from None


def _read(found: SpecFile | OnnxTest) -> Iterator[tuple[int | None, Case]]:
    if isinstance(found, SpecFile):
        return read_spec_lines(found.path, found.prefix)
    from opconform.suites.onnx_layout import layout_cases

    return ((None, case) for case in layout_cases(found))
