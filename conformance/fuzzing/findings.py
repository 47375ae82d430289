"""The folder of findings: one spec for each cause."""

from dataclasses import replace
from pathlib import Path

from opconform.export.specs import with_goldens, write_cases
from opconform.fuzzing.causes import Cause
from opconform.judging.expectation import expect
from opconform.model.errors import UsageError
from opconform.reports.output import check_can_be_written
from opconform.running.interrupts import interrupts_deferred
from opconform.shrinking.search import Failure


def finding_id(cause: Cause, label: str) -> str:
    return f"fuzz/{cause.name(label)}"


class Findings:
    """A file that an earlier run left stays as it is, since its user may have edited it."""

    def __init__(self, out: Path, label: str) -> None:
        self.folder = out / "findings"
        self.by_cause: dict[Cause, Failure] = {}
        self._label = label
        for folder in (out, self.folder):
            if folder.exists() and not folder.is_dir():
                raise UsageError(f"{folder} is a file; findings need a folder")
        self.folder.mkdir(parents=True, exist_ok=True)
        check_can_be_written(self.folder / "finding.yaml")
        self._earlier = set(self.folder.iterdir())

    def path_of(self, cause: Cause) -> Path:
        return self.folder / f"{cause.name(self._label)}.yaml"

    def is_old(self, cause: Cause) -> bool:
        return self.path_of(cause) in self._earlier

    def keep(self, cause: Cause, failure: Failure) -> None:
        """It takes the place of one that this run has kept for that cause."""
        case = replace(failure.case.without_goldens(), id=finding_id(cause, self._label))
        case = with_goldens(case, [expect(run).outputs for run in case.runs()])
        with interrupts_deferred():
            if not self.is_old(cause):
                write_cases(self.path_of(cause), [case], overwrite=True)
            self.by_cause[cause] = Failure(case, failure.result)
