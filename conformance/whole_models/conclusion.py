"""The verdict on a whole model, in plain words."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from opconform.model.result import FAILING, Kind, Status
from opconform.profiles.exclusions import BY_DECLARATION
from opconform.reports.wording import count_of, shorten
from opconform.whole_models.depth import growing_steps
from opconform.whole_models.examination import TELLING, Examination
from opconform.whole_models.findings import BREAKS_DEFINITION, Finding

_MOST_LISTED = 3
_LONGEST_QUOTE = 200


@dataclass(frozen=True)
class Conclusion:
    status: Status
    message: str
    culprits: Sequence[Finding] = ()
    kind: Kind | None = None


def conclusion_of(exam: Examination) -> Conclusion:
    if exam.outside:
        return _of_excluded(exam)
    if exam.outcome.stops:
        return _of_stopping(exam)
    if exam.outcome.status:
        return Conclusion("skip", f"It wasn't judged as a whole: {exam.outcome.message}")
    if wrong := [finding for finding in exam.findings if finding.role == "wrong"]:
        kinds = {finding.result.kind for finding in wrong}
        kind = "precision" if kinds == {"precision"} else exam.outcome.kind
        message = f"It is wrong: {_difference(exam)}. To blame: {_listed(wrong)}."
        if kind == "precision":
            message += " A coarser float would give errors of that size."
        ops = {finding.result.ops for finding in wrong}
        # A long sum's bound can admit the fault that shorter ones show.
        if alike := [x for x in exam.findings if x.differs and x.result.ops in ops]:
            message += f" Also off, but within bounds: {_listed(alike)}."
        return Conclusion("fail", message, wrong, kind)
    return _of_blameless(exam)


def _of_excluded(exam: Examination) -> Conclusion:
    outside = [x for x in exam.alone if not exam.outside.keys().isdisjoint(x.part.positions)]
    inside = [x for x in exam.alone if exam.outside.keys().isdisjoint(x.part.positions)]
    message = (
        f"It is {BY_DECLARATION}, and wasn't compiled. Its profile excludes {_listed(outside)}."
    )
    if inside:
        passed = sum(finding.result.status == "pass" for finding in inside)
        message += f" Of {count_of(len(inside), 'other node')} tried alone, {passed} passed."
    if failing := [finding for finding in inside if finding.result.status in FAILING]:
        message += f" These fail: {_listed(failing)}."
    return Conclusion("unsupported", message, outside)


def _of_stopping(exam: Examination) -> Conclusion:
    status = exam.outcome.status
    assert status
    lacking = [finding for finding in exam.findings if finding.role in ("lacking", "excused")]
    stopping = [finding for finding in exam.findings if finding.role == "stops"]
    stopping.sort(key=lambda finding: not finding.part.is_symbolic)  # that one comes up first
    verb = {"crash": "crashes", "timeout": "hangs"}.get(status, "doesn't run")
    invalid = [finding for finding in lacking if BREAKS_DEFINITION in finding.result.message]
    valid = [finding for finding in lacking if BREAKS_DEFINITION not in finding.result.message]
    causes = [f"The runtime doesn't support {_listed(valid)}."] if valid else []
    causes += [f"It refuses {_listed(invalid)}, which {BREAKS_DEFINITION}."] if invalid else []
    causes += [f"To blame: {_listed(stopping)}."] if stopping else []
    if not (lacking or stopping):
        if status == "error" and (cause := exam.trace.network.irregularity()):
            return Conclusion(
                "unsupported", f"It {verb}, and the file breaks ONNX's rules: {cause}."
            )
        causes.append(f"No smaller part shows it: {shorten(exam.outcome.message, _LONGEST_QUOTE)}")
    if status == "error" and lacking and not stopping and exam.is_accounted_for:
        status = "unsupported"
    return Conclusion(status, f"It {verb}. {' '.join(causes)}", [*stopping, *lacking])


def _of_blameless(exam: Examination) -> Conclusion:
    difference, moved = _difference(exam), exam.moved_by_rounding
    if exam.trace.guessed.intersection(exam.outcome.errors):
        return Conclusion("skip", "It runs, but no backend gave values for some nodes to judge by.")
    if excused := [finding for finding in exam.findings if finding.role]:
        limit = excused[0].result.message.partition(" (")[0]
        start = f"It runs, but {difference}, and a limit that the runtime states holds"
        return Conclusion("skip", f"{start} for {_listed(excused)}: {limit}.")
    if exam.excess > 1:
        return _of_unusual(exam, difference)
    if moved <= TELLING:
        message = f"It runs and is right: {difference}, which is only rounding."
        if unjudged := sum(why.kind != "random" for why in exam.trace.borrowed.values()):
            message += f" That leaves {count_of(unjudged, 'node')} unjudged."
        return Conclusion("pass", message)
    cause = "rounding decides their shape or whether they are finite"
    if math.isfinite(moved):
        cause = f"rounding alone moves them by {moved:.2g}"
    if growths := growing_steps(exam):
        places = ", then ".join(step.title for step, _, _ in growths)
        cause = f"the model is sensitive: {cause}, growing at {places}"
    # Beyond that, zeros would pass.
    if exam.rounding.margin * moved < 1:
        return Conclusion("pass", f"It runs, and no node is to blame: {difference}, and {cause}.")
    message = f"It runs and no node is to blame, but its outputs can't be judged, since {cause}"
    return Conclusion("skip", f"{message}. Here {difference}.")


def _of_unusual(exam: Examination, difference: str) -> Conclusion:
    start = f"It runs, and no node is to blame, but {difference}"
    differing = [finding for finding in exam.findings if finding.differs]
    loose = [finding for finding in differing if finding.result.status == "pass"]
    if loose and exam.is_within_the_worst_rounding() and exam.outcome.error < 0.1:
        return Conclusion("pass", f"{start}, which is within the bounds of {_listed(loose)}.")
    if differing:
        cause = "where rounding decides the result or ONNX leaves it open"
        return Conclusion("skip", f"{start}. It starts at {_listed(differing)}, {cause}.")
    if any(why.kind != "random" for why in exam.trace.borrowed.values()):
        return Conclusion("skip", f"{start}. That may come from the nodes that are not judged.")
    if not exam.is_within_the_worst_rounding():
        message = f"It is wrong: {difference}. No part of it shows that, only the whole file."
        return Conclusion("fail", message, kind=exam.outcome.kind)
    return Conclusion("pass", f"{start}, which is within the bounds of its nodes.")


def _difference(exam: Examination) -> str:
    outcome = exam.outcome
    if outcome.message or not math.isfinite(outcome.error):
        return outcome.message or "the outputs have NaN or infinities where the reference has none"
    return f"the outputs differ from the reference by {outcome.error:.2g}"


def _title(finding: Finding) -> str:
    steps = finding.steps
    if len(steps) == 1:
        return steps[0].title + (
            ", unless the inputs' dimensions are fixed" * finding.part.is_symbolic
        )
    if any(step.definition.dequantises for step in steps):
        inner = [x for x in steps if not (x.definition.dequantises or x.definition.quantises)]
        if len(inner) == 1:
            return f"the quantised {inner[0].op} {inner[0].name!r}"
    ops = " + ".join(step.op for step in steps) if len(steps) <= 6 else f"{len(steps)} nodes"
    return f"{ops} together, up to {steps[-1].name!r}"


def _listed(findings: Sequence[Finding]) -> str:
    """Each kind once, by its first."""
    kinds = [tuple(step.op for step in finding.steps) for finding in findings]
    counts, firsts = Counter(kinds), dict(reversed(list(zip(kinds, findings, strict=True))))
    titles = [
        _title(firsts[ops]) + (f" and {count - 1} like it" if count > 1 else "")
        for ops, count in counts.items()
    ]
    if len(titles) > _MOST_LISTED + 1:
        titles[_MOST_LISTED:] = [count_of(len(titles) - _MOST_LISTED, "other kind")]
    return "; ".join(titles)
