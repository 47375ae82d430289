"""Looks into the failure of a graph, or of one among several runs, by running its parts alone."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from opconform.definitions import definition_of
from opconform.judging.expectation import Unjudgeable
from opconform.judging.verdict import Verdict
from opconform.model.case import GRAPH, Case, GraphNode, Tensor
from opconform.profiles.cases import nodes_of_graph, quantised_operators_alone
from opconform.reference import ReferenceRefusal
from opconform.reference.tracing import trace
from opconform.running.prepared import Prepared
from opconform.running.supervisor import Attempt
from opconform.running.worker import Answer
from opconform.spec.built_cases import with_const_settled

Try = Callable[[Prepared], Attempt]


def with_blame(failure: Attempt, prepared: Prepared, attempt: Try, has_profile: bool) -> Attempt:
    """It may turn out to be within the runtime's limits, since those are stated for one node."""
    if prepared.case.then:
        return _by_run(failure, _tried(prepared.runs[failure.run - 1], attempt))
    if not prepared.case.graph:
        return failure
    try:
        nodes = list((_as_a_profile_sees if has_profile else nodes_alone)(prepared.case))
    except ReferenceRefusal as cause:
        return _remarked(failure, f"its nodes can't be run alone: {cause}")
    tried = []
    for node, is_fed, case in nodes:
        alone = _tried(Prepared(case), attempt)
        if not (is_fed or alone.failed or case.is_quantised) and len(nodes) > 1:
            folded = _tried(Prepared(_with_constant_inputs(node, case)), attempt)
            alone = folded if folded.verdict.status == failure.verdict.status else alone
        tried.append((node, is_fed, alone))
    return _by_nodes(failure, tried)


def _with_constant_inputs(node: GraphNode, alone: Case) -> Case:
    """A case of one operator has a fed input, so it never reaches the code that folds constants."""
    given = dict(zip(node.inputs, alone.inputs, strict=True))
    inputs = (replace(x, name=name, const=True) for name, x in given.items() if x)
    outputs = (
        replace(x, name=name) for name, x in zip(node.outputs, alone.outputs, strict=True) if x
    )
    return replace(
        alone,
        op=GRAPH,
        domain="",
        attrs={},
        graph=(node,),
        inputs=tuple(inputs),
        outputs=tuple(outputs),
    )


def nodes_alone(case: Case) -> Iterator[tuple[GraphNode, bool, Case]]:
    """Each on the values that reach it, and whether any of those depends on a fed one."""
    fed = {tensor.name for tensor in case.inputs if tensor and not tensor.const}
    given = {tensor.name for tensor in case.inputs if tensor}
    for step in trace(case):
        node, shape_only = step.node, definition_of(step.node.op, step.node.domain).shape_only
        is_fed = any(name in fed for at, name in enumerate(node.inputs) if at not in shape_only)
        stated = [
            name not in fed if name in given or name not in fed else None for name in node.inputs
        ]
        outputs = tuple(output and Tensor(output.dtype, None) for output in step.outputs)
        yield node, is_fed, with_const_settled(replace(step.alone, outputs=outputs), stated)
        fed.update(filter(None, node.outputs) if is_fed else ())


def _as_a_profile_sees(case: Case) -> Iterator[tuple[GraphNode, bool, Case]]:
    """A device may take a quantised operator, and none of the nodes that spell it out."""
    quantised, seen = dict(quantised_operators_alone(case)), nodes_of_graph(case)
    for at, (node, is_fed, alone) in enumerate(nodes_alone(case)):
        if at in seen:
            yield node, is_fed, quantised.get(node, alone)


def _tried(prepared: Prepared, attempt: Try) -> Attempt:
    try:
        return attempt(prepared)
    except Unjudgeable as reason:
        return Attempt(Verdict("skip", str(reason)), Answer("skip"))


def _explains(alone: Attempt, failure: Attempt) -> bool:
    """That a runtime refuses a part explains why it raises, but not why it gives wrong values."""
    is_refused = alone.verdict.status == "unsupported" and failure.verdict.status != "fail"
    return alone.is_excused or is_refused


def _excused(failure: Attempt, part: str, alone: Attempt) -> Attempt:
    verdict = Verdict(alone.verdict.status, f"{part}: {alone.verdict.message}")
    return replace(failure, verdict=verdict, is_excused=True)


def _remarked(failure: Attempt, remark: str) -> Attempt:
    verdict = replace(failure.verdict, message=f"{failure.verdict.message} ({remark})")
    return replace(failure, verdict=verdict)


def _by_run(failure: Attempt, alone: Attempt) -> Attempt:
    if alone.failed:
        remark = "it fails as the only run too"
        remark += f", in {', '.join(map(repr, alone.culprits))}" if alone.culprits else ""
        return replace(
            _remarked(failure, remark), blame=alone.blame or "kernel", culprits=alone.culprits
        )
    if _explains(alone, failure):
        return _excused(failure, "as the only run", alone)
    if alone.verdict.status != "pass":
        return failure
    return replace(
        _remarked(failure, "it is right as the only run, with fixed shapes"), blame="rerun"
    )


def _by_nodes(failure: Attempt, nodes: list[tuple[GraphNode, bool, Attempt]]) -> Attempt:
    if wrong := [node for node, _, alone in nodes if alone.failed]:
        titles = " and ".join(f"the {node.op} {node.label!r}" for node in wrong[:3])
        remark = f"one kernel is wrong: run alone, {titles} fails too"
        if len(wrong) > 1:
            remark = f"kernels are wrong: run alone, {titles} fail too"
        if all(alone.verdict.status != failure.verdict.status for _, _, alone in nodes):
            remark += ", though in another way, so there may be a second fault"
        remarked = _remarked(failure, remark)
        return replace(remarked, blame="kernel", culprits=[node.label for node in wrong])
    for node, is_fed, alone in nodes:
        # Alone, a constant node needs a kernel; in the graph it may be folded without one.
        if _explains(alone, failure) and (is_fed or alone.is_excused):
            return _excused(failure, f"its {node.op} {node.label!r}", alone)
    unjudged = sum(is_fed and alone.verdict.status != "pass" for _, is_fed, alone in nodes)
    remark = "only the combination is wrong: no node fails alone"
    remark += f", though {unjudged} of {len(nodes)} can't be judged so" if unjudged else ""
    return replace(_remarked(failure, remark), blame="combination")
