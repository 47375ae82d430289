"""Counts a run in one pass, keeping only a few results of each sort."""

from bisect import insort
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from opconform.model.result import FAILING, SEVERITIES, STATUSES, Result, fails_run
from opconform.reports.causes import Cause, cause_of
from opconform.reports.graphs import family_of
from opconform.reports.merge import StoredRun
from opconform.reports.scores import Score
from opconform.reports.wording import CHANGES, SEVERITY_WORDS, count_of

NOT_RUN = "not run"


def result_order(result: Result) -> tuple[str, str]:
    return result.case, result.backend


def severity_rank(result: Result) -> int:
    """The worst come first, and with them those that have no severity."""
    return SEVERITIES.index(result.severity) if result.severity else 0


@dataclass
class Sample:
    """How many results there were, and the first few by severity and id, however they came in."""

    limit: int
    count: int = 0
    first: list[Result] = field(default_factory=list)

    def add(self, result: Result) -> None:
        self.count += 1
        insort(self.first, result, key=lambda each: (severity_rank(each), result_order(each)))
        del self.first[self.limit :]


@dataclass
class Cell:
    """The results of one operator, family of graphs or whole model, on one backend."""

    cases: int = 0  # with those that have no result here
    tried_alone: int = 0  # those that are nodes of a model, which other backends need not run
    statuses: Counter[str] = field(default_factory=Counter)
    composed: int = 0  # passes by way of several of the runtime's operators
    by_dtype: Counter[tuple[str, str]] = field(default_factory=Counter)  # (dtype, status)

    @property
    def score(self) -> Score:
        return Score.of(self.statuses, self.cases)


class Tally:
    def __init__(self, run: StoredRun, *, limit: int, require_support: bool = False) -> None:
        self._planned = run.header.cases
        self.labels = run.labels
        self.cells: dict[tuple[str, str], Cell] = defaultdict(Cell)  # by (row, label)
        self.changes = {change: Sample(limit) for change in CHANGES}
        self.causes: dict[Cause, Sample] = defaultdict(lambda: Sample(1))
        self.unjudged = Sample(limit)  # only those that fail the run
        self.incidents = Sample(limit)
        self.flaky = Sample(limit)
        self.own_faults = Sample(limit)
        self.model_verdicts = Sample(limit)
        self.expected = 0
        self._severities: Counter[tuple[str, str]] = Counter()  # by (label, severity)
        self._partly_judged: Counter[str] = Counter()  # passes, by label
        self._unjudged_elements: Counter[str] = Counter()  # in those passes
        self._families: set[str] = set()
        for result in run:
            self._add(result, require_support, is_listed=run.lists(result))
            if run.model_of(result):
                self._cell_of(result).tried_alone += 1
        self.ops = sorted({row for row, _ in self.cells} - self._families, key=str.casefold)
        self.families = sorted(self._families - run.models.keys())
        self.models = sorted(self._families & run.models.keys())
        for row in map(self.row, [*self.ops, *self._families]):
            shared = max(cell.statuses.total() - cell.tried_alone for cell in row)
            for cell in row:
                cell.cases = shared + cell.tried_alone

    def _cell_of(self, result: Result) -> Cell:
        return self.cells[family_of(result) or result.op, result.backend]

    def _add(self, result: Result, require_support: bool, *, is_listed: bool) -> None:
        if family := family_of(result):
            self._families.add(family)
        cell = self._cell_of(result)
        cell.statuses[result.status] += 1
        cell.by_dtype[result.dtypes[0] if result.dtypes else "any", result.status] += 1
        if result.status == "pass" and result.route == "composed" and not family:
            cell.composed += 1
        if result.model:
            self.model_verdicts.add(result)
        if result.incident:
            self.incidents.add(result)
        if result.flaky:
            self.flaky.add(result)
        if result.severity:
            self._severities[result.backend, result.severity] += 1
        if result.status == "pass" and result.unjudged:
            self._partly_judged[result.backend] += 1
            self._unjudged_elements[result.backend] += result.unjudged
        if result.own_fault:
            self.own_faults.add(result)
        elif result.change == "expected":
            self.expected += 1
        elif result.change:
            self.changes[result.change].add(result)
        elif result.status in FAILING:
            if is_listed:
                self.causes[cause_of(result)].add(result)
        elif fails_run(result, require_support):
            self.unjudged.add(result)

    def row(self, name: str) -> list[Cell]:
        """`name` is one of `ops`, `families` or `models`."""
        return [self.cells[name, label] for label in self.labels]

    def totals(self, label: str) -> dict[str, int]:
        """Every status, then the cases without a result; they add up to the backend's cases."""
        cells = [self.cells[name, label] for name in (*self.ops, *self._families)]
        totals: dict[str, int] = {
            status: sum(cell.statuses[status] for cell in cells) for status in STATUSES
        }
        cases = self._planned + sum(cell.tried_alone for cell in cells)
        totals[NOT_RUN] = cases - sum(totals.values())
        return totals

    def score(self, label: str) -> Score:
        totals = self.totals(label)
        return Score.of(totals, sum(totals.values()))

    @property
    def changed(self) -> int:
        return sum(sample.count for sample in self.changes.values())

    def ranked_causes(self) -> list[Sample]:
        ranked = sorted(
            self.causes.items(),
            key=lambda item: (severity_rank(item[1].first[0]), -item[1].count, item[0]),
        )
        return [sample for _, sample in ranked]

    def remarks(self, label: str) -> list[str]:
        """What a backend's totals don't say: how bad its failures are, and how whole its passes."""
        counts = {words: self._severities[label, key] for key, words in SEVERITY_WORDS.items()}
        failures = "; ".join(f"{count:,} {words}" for words, count in counts.items() if count)
        remarks = [f"Failures: {failures}"] if failures else []
        if passes := self._partly_judged[label]:
            elements = count_of(self._unjudged_elements[label], "element")
            remarks.append(f"Unjudged: {elements}, in {count_of(passes, 'passing case')}")
        return remarks
