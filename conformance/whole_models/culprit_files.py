"""The folder that holds each culprit as a spec, or else as a small model with its inputs."""

import shutil
import zipfile
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from opconform.adapters import Program
from opconform.export.names import FileNames
from opconform.export.specs import write_cases
from opconform.model.case import Case
from opconform.model.errors import UsageError

_MARK = ".written-by-opconform"


class CulpritFiles:
    """Those of the run before are kept beside it, as its results are. Without `out`, none is."""

    def __init__(self, out: Path | None) -> None:
        self.folder = out and out / "culprits"
        self._names = FileNames()
        self._contents: dict[str, object] = {}
        for folder in self._folders():
            if folder.exists() and not (folder / _MARK).exists():
                raise UsageError(
                    f"{folder} is not from a run, and would be lost; use another --out"
                )

    def _folders(self) -> tuple[Path, ...]:
        return (self.folder, self.folder.with_suffix(".previous")) if self.folder else ()

    def set_earlier_aside(self) -> None:
        if self.folder and self.folder.exists():
            shutil.rmtree(self._folders()[1], ignore_errors=True)
            self.folder.rename(self._folders()[1])

    def keep_spec(self, case: Case) -> tuple[str, str]:
        """The id that it got, and its file."""
        case_id, path = self._place(case.id, case.digest(), ".yaml")
        if path and not path.exists():
            write_cases(path, [replace(case, id=case_id)], overwrite=True)
        return case_id, str(path or "")

    def keep_model(self, case_id: str, program: Program) -> tuple[str, str]:
        case_id, path = self._place(case_id, hash(program.payload), ".onnx")
        if path:
            path.write_bytes(program.payload)
            # np.savez would take an input called "file" for its own argument.
            with zipfile.ZipFile(path.with_suffix(".npz"), "w") as archive:
                for name, values in program.inputs:
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                        np.save(file, values.astype(str) if values.dtype == object else values)
        return case_id, str(path or "")

    def _place(self, case_id: str, content: object, suffix: str) -> tuple[str, Path | None]:
        """Two backends may need different forms of the same nodes."""
        ids = (f"{case_id}-{number}" if number > 1 else case_id for number in count(1))
        case_id = next(x for x in ids if self._contents.setdefault(x, content) == content)
        if self.folder is None:
            return case_id, None
        self.folder.mkdir(exist_ok=True)
        (self.folder / _MARK).touch()
        stem = self._names.of(case_id.split("/", 2)[2].lstrip("/"))
        return case_id, self.folder / f"{stem}{suffix}"
