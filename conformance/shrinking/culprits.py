"""Takes out of a failure the run or the node that fails by itself."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from opconform.model.case import Case
from opconform.profiles.cases import quantised_operators_alone
from opconform.reference import ReferenceRefusal
from opconform.running.blame import nodes_alone
from opconform.shrinking.search import Failure, Run


def failing_run(failure: Failure) -> Case:
    case, result = failure
    return case.runs()[result.detail.run - 1 if result.detail else 0]


def culprits_alone(failure: Failure) -> Iterator[Case]:
    """Each kernel that is to blame, as a case of one operator and one run."""
    if failure.result.blame != "kernel":
        return
    case = failing_run(failure)
    labels = {label for group in failure.result.culprits for label in group}
    if not case.graph:
        yield case
        return
    with suppress(ReferenceRefusal):
        for node, _, alone in nodes_alone(case):
            if node.label in labels:
                yield replace(alone, id=case.id)
        for node, alone in quantised_operators_alone(case):  # all that a profile may allow
            if node.label in labels:
                yield replace(alone, id=case.id)


def isolated(failure: Failure, run: Run) -> Failure:
    """The first such case that ends as the whole did, or else the whole."""
    for case in culprits_alone(failure):
        if (result := run(case)).status == failure.result.status:
            return Failure(case, result)
    return failure
