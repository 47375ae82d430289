"""Turns an examination into results: one for the whole model, and one for each part tried."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec import structs

from opconform.model.dtypes import HALVES
from opconform.model.result import (
    FAILING,
    MODEL,
    Blame,
    Detail,
    ModelFacts,
    NotableNodes,
    Result,
    Role,
)
from opconform.spec.source_text import name_as_text
from opconform.whole_models.conclusion import Conclusion, conclusion_of
from opconform.whole_models.depth import depth_of, growing_steps, rounded
from opconform.whole_models.examination import TELLING, Examination
from opconform.whole_models.network import Step
from opconform.whole_models.searching import SEARCH_SECONDS


def rows_of(exam: Examination, facts: ModelFacts, is_default_precision: bool) -> list[Result]:
    """`facts` has those that hold for every backend."""
    network, outcome, conclusion = exam.trace.network, exam.outcome, conclusion_of(exam)
    path, stored = facts.file, exam.trace.values.stored
    ends = (name for name in (*network.inputs, *network.outputs) if name in stored)
    depth, on_depth = depth_of(exam)
    whole = Result(
        case=exam.case_id,
        op=MODEL,
        opset=network.opsets.get("", 0),
        digest="",
        backend=exam.subject.backend.label,
        status=conclusion.status,
        kind=conclusion.kind,
        route="composed",
        message=conclusion.message,
        suite=path,
        dtypes=tuple(dict.fromkeys(stored[name].dtype for name in ends)),
        relative_error=rounded(outcome.error) if outcome.errors else None,
        severity="ordinary" if conclusion.status in FAILING else None,
        note=outcome.note,
        device=outcome.device,
        detail=Detail(stderr=outcome.stderr) if conclusion.status in FAILING else None,
        ops=tuple(dict.fromkeys(step.op for step in network.steps)),
        blame=_blame(conclusion),
        culprits=[[step.name for step in each.steps] for each in conclusion.culprits],
        model=structs.replace(
            facts,
            precision=_precision(exam, is_default_precision),
            rounding=rounded(exam.moved_by_rounding) if outcome.errors else None,
            remarks=[*facts.remarks, *_remarks(exam), *on_depth],
            depth=depth,
            notable=sorted(_notable(exam), key=lambda nodes: nodes.position),
            operators=_operators(exam),
        ),
    )
    parts = (structs.replace(x.result, suite=name_as_text(x.file) or path) for x in exam.findings)
    return [whole, *parts]


def _blame(conclusion: Conclusion) -> Blame | None:
    failing = [each for each in conclusion.culprits if each.result.status in FAILING]
    if not failing or conclusion.status not in FAILING:
        return None
    is_kernel = any(len(x.part.steps) == 1 or x.result.blame == "kernel" for x in failing)
    return "kernel" if is_kernel else "combination"


def _precision(exam: Examination, is_default: bool) -> str:
    if precision := exam.subject.backend.options.get("precision"):
        return f"{precision} for float32" + (", the runtime's default here" if is_default else "")
    dtypes = {stored.dtype for stored in exam.trace.values.stored.values()}
    floats = [dtype for dtype in (*HALVES, "float32", "float64") if dtype in dtypes]
    return " and ".join(floats) + ", as in the model" if floats else "no floats"


def _remarks(exam: Examination) -> Iterator[str]:
    label = exam.subject.backend.label
    if not exam.subject.takes_onnx:
        yield f"{label} doesn't take ONNX, so this tests our lowering and not your converter."
    if exam.outcome.stops and not exam.outside:
        yield f"On the whole model, {label} says: {exam.outcome.message}"
    if exam.outcome.note:
        yield f"On {label}: {exam.outcome.note}."
    if exam.search and exam.search.ran_out_of_time:
        yield f"The search stopped after {SEARCH_SECONDS} s, and may have missed culprits."


def _nodes(role: Role, steps: Sequence[Step], message: str) -> NotableNodes:
    names, ops = [step.name for step in steps], [step.op for step in steps]
    return NotableNodes(role=role, position=steps[-1].at + 1, names=names, ops=ops, message=message)


def _notable(exam: Examination) -> Iterator[NotableNodes]:
    for finding in exam.findings:
        if finding.role:
            nodes = _nodes(finding.role, finding.steps, finding.result.message)
            yield structs.replace(nodes, case=finding.result.case, file=name_as_text(finding.file))
    if exam.moved_by_rounding > TELLING:
        for step, before, after in growing_steps(exam):
            size = f"to {after:.2g}" if rounded(after) else "without bound"
            yield _nodes("sensitive", [step], f"rounding grows here from {before:.2g} {size}")
    for at, why in exam.trace.borrowed.items():
        source = f"come from {why.donor}" if why.donor else "are stand-ins, as no backend gave any"
        yield _nodes(
            "unjudged", [exam.trace.network.steps[at]], f"{why.cause}; its values {source}"
        )


def _operators(exam: Examination) -> dict[str, dict[str, int]]:
    states = dict.fromkeys(exam.trace.folded, "folded")
    # A node that several units share counts by its best result, and one to blame by that.
    for finding in sorted(exam.alone, key=lambda finding: finding.result.status == "pass"):
        states |= dict.fromkeys(finding.part.positions, finding.result.status)
    for finding in exam.findings:
        if finding.role and len(finding.steps) == 1:
            states[finding.steps[0].at] = finding.result.status
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for step in exam.trace.network.steps:
        counts[step.op][states.get(step.at, "skip" if exam.outcome.status else "ran")] += 1
    return {op: dict(counts[op]) for op in sorted(counts)}
