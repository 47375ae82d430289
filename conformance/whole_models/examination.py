"""Runs a model on one backend and, unless it is plainly right, looks for the nodes to blame."""

from collections.abc import Iterable
from dataclasses import replace

from opconform.whole_models.findings import Finding, Judge
from opconform.whole_models.network import Step
from opconform.whole_models.outside_profile import steps_outside
from opconform.whole_models.parts import SLICE, Part, cut, slices, units
from opconform.whole_models.rounding import NO_GAP, WorstRounding, usual_loss
from opconform.whole_models.searching import Search
from opconform.whole_models.subject import Outcome, Subject
from opconform.whole_models.trace import OnProgress, Trace

# Where rounding alone moves the outputs further, they could hide a fault, so parts are tried too.
TELLING = 1e-4
_HIDING = 30  # times what one node loses
_LEAST_REPLAYS, _MOST_REPLAYS = 2, 3


class Examination:
    def __init__(
        self, subject: Subject, judge: Judge, trace: Trace, case_id: str, on_progress: OnProgress
    ) -> None:
        self.subject, self.trace, self.case_id = subject, trace, case_id
        self._judge, self._on_progress = judge, on_progress
        drawn = {at for at, why in trace.borrowed.items() if why.kind == "random"}
        # What can be compared: random draws are fed, and a converter would fold the rest.
        left_out = drawn if subject.takes_onnx else drawn | trace.folded
        self.comparable = cut(trace, set(range(len(trace.network.steps))) - left_out)
        self.rounding = subject.rounding_of(self.comparable)
        self.outcome = Outcome("skip", "all that it computes is constant or random")
        self.alone: list[Finding] = []  # each node or quantised unit
        self.search: Search | None = None
        self.outside = dict(steps_outside(trace, subject.backend))  # the reasons, by position
        self.excess = 0.0  # of the outputs' errors over usual rounding
        self.is_accounted_for = True  # whether the rest is right, without the nodes found

    @property
    def findings(self) -> list[Finding]:
        return [*self.alone, *(self.search.groups if self.search else ())]

    @property
    def moved_by_rounding(self) -> float:
        gaps = (self.rounding.gaps.get(name, NO_GAP) for name in self.outcome.errors)
        return max((gap.l2 for gap in gaps), default=0.0)

    def carry_out(self) -> None:
        self._progress("the whole model", 0, 1)
        self.outcome = Outcome("unsupported") if self.outside else self._run_whole()
        if self.outcome.status is None:
            while self.rounding.replays < _LEAST_REPLAYS:
                self.rounding.replay(self._on_progress)
            errors = self.outcome.errors
            self.excess = self.rounding.excess_within(errors, _MOST_REPLAYS, self._on_progress)
            if self.excess <= 1 and self.moved_by_rounding <= TELLING:
                return
        found = self._units_beside_the_excluded() if self.outside else units(self.trace)
        for done, unit in enumerate(found):
            self._progress("nodes alone", done, len(found))
            self.alone.append(self._try_alone(unit))
        if self.outside:
            return
        self.search = Search(
            self.subject, self._judge, self.trace, self.case_id, self._excess_of, self._progress
        )
        if self.outcome.stops:
            self._search_for_what_stops_it(self.search)
        elif self.outcome.status is None:
            self._search_for_wrong_groups(self.search)

    def _units_beside_the_excluded(self) -> list[Part]:
        """Each excluded node is in one. Conversions of the model's inputs and outputs are not."""

        def counts(step: Step) -> bool:
            converts = step.definition.quantises or step.definition.dequantises
            return step.at in self.outside or not converts

        found = [unit for unit in units(self.trace) if any(map(counts, unit.steps))]
        left = self.outside.keys() - {at for unit in found for at in unit.positions}
        return found + [Part((self.trace.network.steps[at],), ()) for at in sorted(left)]

    def _progress(self, what: str, done: int, total: int) -> None:
        self._on_progress(f"{self.subject.backend.label}: {what}", done, total)

    def _run_whole(self) -> Outcome:
        subject, trace = self.subject, self.trace
        if subject.takes_onnx:
            outcome = subject.run_file()
            if outcome.status or len(self.comparable.steps) == len(trace.network.steps):
                return outcome
        if not self.comparable.steps:
            return self.outcome
        return subject.run(self.comparable)

    def _try_alone(self, part: Part) -> Finding:
        working = [step for step in part.steps if step.at not in self.trace.fixed_steps]
        if outside := [step for step in part.steps if step.at in self.outside]:
            return self._excluded(part, outside[0])
        main = next((x for x in working if not x.definition.dequantises), working[0])
        case_id, outcome = f"{self.case_id}/{main.name}", self.subject.run(part)
        if outcome.stops and self.outcome.status is None:
            message = f"it runs within the model, but not alone: {outcome.message}"
            return self._judge.plain(part, case_id, outcome, "skip", message)
        if outcome.stops:
            return self._judge.of_stopping(part, case_id, outcome)
        if outcome.status:
            return self._judge.plain(part, case_id, outcome, outcome.status)
        if why := next(filter(None, map(self.trace.borrowed.get, part.positions)), None):
            return self._judge.plain(part, case_id, outcome, "skip", f"it runs, but {why.cause}")
        if self._excess_of(part, outcome) > 1:
            return self._judge.of_differing(part, case_id, outcome)
        return self._judge.plain(part, case_id, outcome, "pass")

    def _excluded(self, part: Part, step: Step) -> Finding:
        case_id, outcome = f"{self.case_id}/{step.name}", Outcome(None, self.outside[step.at])
        return replace(self._judge.plain(part, case_id, outcome, "unsupported"), role="lacking")

    def _excess_of(self, part: Part, outcome: Outcome) -> float:
        """A large part is held to the whole model's replays, which move it at least as far."""
        if len(set(part.positions) - self.trace.fixed_steps) > SLICE:
            return self.rounding.excess(outcome.errors)
        return self.subject.rounding_of(part).excess_within(outcome.errors, _MOST_REPLAYS)

    def _unsettled(self, positions: Iterable[int]) -> list[int]:
        """Without the nodes that have had a verdict for differing, or for stopping it."""
        settled = (finding for finding in self.findings if finding.role or finding.differs)
        found = {at for finding in settled for at in finding.part.positions} - self.trace.folded
        return [at for at in positions if at not in found]

    @property
    def _has_open_dimensions(self) -> bool:
        shapes = (value.type.tensor_type.shape for value in self.trace.network.inputs.values())
        return self.subject.takes_onnx and any(x.dim_value <= 0 for s in shapes for x in s.dim)

    def _search_for_what_stops_it(self, search: Search) -> None:
        """Fixed shapes come first, since a spec can hold them."""
        trace = self.trace
        whole = (
            range(len(trace.network.steps))
            if self.subject.takes_onnx
            else self.comparable.positions
        )
        unrunnable = {at for at, why in trace.borrowed.items() if not why.donor}
        self.is_accounted_for = search.for_stops(self._unsettled(sorted(set(whole) - unrunnable)))
        stopping = [x.result for x in self.findings if x.role and x.role != "wrong"]
        if self._has_open_dimensions and not any(
            x.status == "unsupported" or search.are_alike(x.message, self.outcome.message)
            for x in stopping
        ):
            self.is_accounted_for &= search.for_stops(whole, is_symbolic=True)

    def _search_for_wrong_groups(self, search: Search) -> None:
        borrowed = self.trace.borrowed
        if self.excess > 1:
            judged = [at for at in self.comparable.positions if at not in borrowed]
            search.for_wrong_values(self._unsettled(judged))
            if self._has_open_dimensions and self._unsettled(judged) == judged and not borrowed:
                search.for_wrong_values(judged, is_symbolic=True)
        if self.moved_by_rounding > TELLING:
            stretches = list(slices(self.trace))
            for done, stretch in enumerate(stretches):
                self._progress("stretches of nodes", done, len(stretches))
                while stretch := self._unsettled(at for at in stretch if at not in borrowed):
                    search.for_wrong_values(stretch)
                    stretch = self._after_the_first_growth(stretch)

    def _after_the_first_growth(self, stretch: list[int]) -> list[int]:
        """Even within a stretch, rounding may grow enough to hide a fault in what follows."""
        part, stored = cut(self.trace, stretch), self.trace.values.stored
        gaps, narrowing = self.subject.rounding_of(part).gaps, self.subject.backend.narrowing
        floats = (stored[name].dtype for name in gaps)
        most = max((_HIDING * usual_loss(dtype, narrowing) for dtype in floats), default=0.0)
        for step in part.steps:
            if any(gaps.get(name, NO_GAP).l2 > max(most, TELLING) for name in step.gives):
                return [at for at in stretch if at > step.at or at in self.trace.fixed_steps]
        return []

    def is_within_the_worst_rounding(self) -> bool:
        worst = WorstRounding(self.trace, self.comparable, self.subject.backend.narrowing)
        return worst.excess_within(self.outcome.errors, _MOST_REPLAYS, self._on_progress) <= 1
