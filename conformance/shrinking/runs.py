"""Moves on a case of several runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from opconform.model.case import Case, Rerun
from opconform.shrinking.search import spans


def joined(runs: Sequence[Case]) -> Case:
    """The program of the first, fed as each of them is."""
    first, *later = runs
    then = []
    for run in later:
        fed = [None if tensor and tensor.const else tensor for tensor in run.inputs]
        # Only a tensor without a name is known by its position.
        is_named = all(tensor.name for tensor in fed if tensor)
        then.append(Rerun(tuple(filter(None, fed) if is_named else fed)))
    return replace(first, then=tuple(then))


def with_run(runs: Sequence[Case], at: int, changed: Case) -> Case:
    """One run has other inputs. Its constants are the program's, so the others get those too."""

    def adjusted(run: Case) -> Case:
        pairs = zip(changed.inputs, run.inputs, strict=False)
        return replace(changed, inputs=tuple(n and (n if n.const else old) for n, old in pairs))

    return joined([changed if number == at else adjusted(run) for number, run in enumerate(runs)])


def fewer(case: Case) -> Iterator[Case]:
    runs = case.runs()
    for span in spans(len(runs)):
        yield joined([run for at, run in enumerate(runs) if at not in span])
