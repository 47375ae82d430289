"""Where reports file a graph, and what they say of it and of a case with several runs."""

import re
from collections.abc import Sequence

from opconform.model.case import GRAPH
from opconform.model.result import Blame, NodeSketch, Result

OTHER_GRAPHS = "other graphs"
BLAME_WORDS: dict[Blame, str] = {
    "kernel": "a kernel is wrong",
    "combination": "only the combination is wrong",
    "rerun": "right as the only run",
}

_IN_THE_SUITE = re.compile(r"(?P<pattern>(?P<family>graphs/[^/]+)(/[^/]+)?)/")
_RUN = re.compile(r"(run \d+ of \d+): ")
_LAST_REMARK = re.compile(r" \((?:[^()]|\([^()]*\))*\)\Z")


def ops_of(result: Result) -> tuple[str, ...]:
    """The results of earlier releases have only `op`."""
    return result.ops if result.ops or result.model else (result.op,)


def _place_in_the_suite(result: Result) -> re.Match[str] | None:
    """A user's folder called `graphs` gives such ids too, with a file in place of the family."""
    return _IN_THE_SUITE.match(result.case) if result.suite == "graphs" else None


def family_of(result: Result) -> str:
    """The row of a graph or a whole model, which counts for none of its operators. Else empty."""
    if result.model:
        return result.case
    if result.op != GRAPH:
        return ""
    place = _place_in_the_suite(result)
    return place["family"] if place else OTHER_GRAPHS


def culprits_of(result: Result) -> list[NodeSketch]:
    names = {name for group in result.culprits for name in group}
    return [node for node in (result.detail.graph if result.detail else ()) if node.name in names]


def suspect_of(result: Result) -> str:
    """The narrowest thing that a failure can be put down to: an operator, a pattern, or neither."""
    if result.model:
        return result.case
    if result.op != GRAPH:
        return result.op
    if result.blame == "kernel" and (culprits := culprits_of(result)):
        return culprits[0].op
    place = _place_in_the_suite(result)
    return place["pattern"] if place else " + ".join(sorted(ops_of(result)))


def failing_run(result: Result) -> str:
    """Such as "run 2 of 3". Empty for a case that has one run."""
    run = _RUN.match(result.message)
    return run[1] if run else ""


def bare_message(result: Result) -> str:
    """Without the number of the run, and the remark on what its parts did alone."""
    message = result.message.removeprefix(f"{failing_run(result)}: ")
    return _LAST_REMARK.sub("", message) if result.blame else message


def _titles(nodes: Sequence[NodeSketch]) -> str:
    return " and ".join(f"the {node.op} {node.name!r}" for node in nodes)


def describe_place(result: Result) -> str:
    """In a few words, which run fails and what is to blame."""
    blame = BLAME_WORDS[result.blame] if result.blame else ""
    if result.blame == "kernel" and (culprits := culprits_of(result)):
        blame = f"wrong alone: {_titles(culprits)}"
    return "; ".join(filter(None, [failing_run(result), blame]))


def explain_blame(result: Result) -> str:
    """What running its parts alone showed, in sentences. Empty if that showed nothing."""
    if result.blame is None:
        return ""
    if result.blame == "rerun":
        is_first = failing_run(result).startswith("run 1 ")
        earlier = "" if is_first else "an earlier run of the loaded program, or "
        return (
            "This run is right when it is the only one and its shapes are fixed. So the fault "
            f"takes {earlier}symbolic dimensions."
        )
    sentences = ["This run fails as the only one too."] if failing_run(result) else []
    if result.blame == "combination":
        sentences.append(
            "No node fails when it is run alone. That points to their combination, "
            "such as an optimiser's rewrite."
        )
    elif culprits := culprits_of(result):
        verb = "fails" if len(culprits) == 1 else "fail"
        sentences.append(f"A kernel is wrong: run alone, {_titles(culprits)} {verb} too.")
    return " ".join(sentences)


def node_line(node: NodeSketch) -> str:
    """Such as `y = MaxPool(padded, kernel_shape=[2, 2])`. An omitted value is a dash."""
    inputs, outputs = ([name or "-" for name in side] for side in (node.inputs, node.outputs))
    arguments = inputs + [f"{key}={value}" for key, value in node.attrs.items()]
    return f"{', '.join(outputs)} = {node.op}({', '.join(arguments)})"


def graph_lines(nodes: Sequence[NodeSketch], culprits: Sequence[NodeSketch]) -> list[str]:
    return [node_line(node) + ("  <- to blame" if node in culprits else "") for node in nodes]
