"""Narrows a run to the cases that failed the one before it."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from opconform.model.errors import UsageError
from opconform.model.result import fails_run
from opconform.model.results_file import RESULTS_NAME, ResultsFile
from opconform.reports.wording import count_of
from opconform.suites.selection import FROM_PYTHON, Filter


class LastRun:
    def __init__(self, out: Path | None) -> None:
        if out is None:
            raise UsageError("`last_failed` needs the folder of the earlier run, as `out`")
        if not (out / RESULTS_NAME).is_file():
            raise UsageError(f"--last-failed needs an earlier run, and {out} holds none")
        self._results = ResultsFile(out)
        self.header = self._results.header

    @property
    def backends(self) -> list[str]:
        return [each.spec or each.label for each in self.header.backends]

    @property
    def suites(self) -> list[str]:
        if FROM_PYTHON in self.header.suites:
            raise UsageError("that run's cases were built in Python, so give them again")
        return self.header.suites

    def narrow(
        self, wanted: Filter, labels: Collection[str], require_support: bool
    ) -> tuple[Filter, str]:
        """To what failed on these backends; or, if it ran none of them, on any. With a note."""
        shared = {each.label for each in self.header.backends} & set(labels)
        results = [each for each in self._results if not shared or each.backend in shared]
        ids = {each.case for each in results if fails_run(each, require_support)}
        note = f"only the {count_of(len(ids), 'case')} that failed the run before"
        if not ids:
            ids, note = {each.case for each in results}, "nothing failed before, so all ran again"
        ids &= ids if wanted.ids is None else set(wanted.ids)
        return replace(wanted, ids=ids, seed=wanted.seed or self.header.seed), note
