"""Cases from a file or a folder: YAML specs, and tests in ONNX's layout."""

from collections.abc import Iterator
from pathlib import Path

from opconform.model.case import Case, CaseRef
from opconform.model.errors import Fault, SpecError
from opconform.spec.reader import read_spec_lines

MODEL_NAME = "model.onnx"
# A spec beside a model stands for it: it says what ONNX's layout can't.
SIDECAR_NAME = "opconform.yaml"
_SPEC_SUFFIXES = (".yaml", ".yml")


def file_cases(path: Path, prefix: str | None = None) -> Iterator[CaseRef]:
    """Yields the well-formed cases, then raises one `SpecError` with the faults of all files.

    `prefix` starts the ids, in place of the folder's name.
    """
    faults: list[Fault] = []
    if path.is_dir():
        own_name = path.resolve().name if path.name in ("", "..") else path.name
        files = list(_walk(path, own_name if prefix is None else prefix, set(), faults))
        if not files and not faults:
            cause = f"the folder holds no .yaml or .yml spec, nor a {MODEL_NAME} with test data"
            faults.append(Fault(str(path), None, cause))
    elif path.suffix.lower() == ".onnx":
        files = [(_test_file(path), prefix or path.resolve().parent.name)]
    else:
        files = [(path, prefix or "")]
    homes: dict[str, Path] = {}
    for file, file_prefix in files:
        try:
            for line, case in _read(file, file_prefix):
                # The reader has already refused an id that repeats within one file.
                home = homes.setdefault(case.id, file) if len(files) > 1 else file
                if home is file:
                    yield CaseRef.of(case)
                else:
                    faults.append(Fault(str(file), line, f"the id {case.id!r} is taken in {home}"))
        except SpecError as error:
            faults += error.faults
    if faults:
        raise SpecError(faults)


def _read(file: Path, prefix: str) -> Iterator[tuple[int | None, Case]]:
    if file.suffix.lower() != ".onnx":
        return read_spec_lines(file, prefix)
    from opconform.suites.onnx_layout import layout_cases

    return ((None, case) for case in layout_cases(file, prefix))


def _test_file(model: Path) -> Path:
    sidecar = model.with_name(SIDECAR_NAME)
    return sidecar if sidecar.is_file() else model


def _walk(
    folder: Path, prefix: str, above: set[Path], faults: list[Fault]
) -> Iterator[tuple[Path, str]]:
    """Each file to read, with its ids' prefix. Hidden files and folders are passed over."""
    if folder.resolve() in above:
        return
    try:
        names = sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        faults.append(Fault(str(folder), None, f"can't be read: {error.strerror}"))
        return
    if MODEL_NAME in names and any(name.startswith("test_data_set_") for name in names):
        yield _test_file(folder / MODEL_NAME), prefix
        return
    for name in names:
        path = folder / name
        if path.is_dir():
            below = f"{prefix}/{name}".lstrip("/")
            yield from _walk(path, below, above | {folder.resolve()}, faults)
        elif path.suffix.lower() in _SPEC_SUFFIXES:
            yield path, prefix
