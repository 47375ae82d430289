"""Graphs that open with given nodes, a pattern's or a recipe's, and may go on at random."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from opconform.definitions.checks import case_faults
from opconform.graphs.builder import Builder, Setting, Wire
from opconform.graphs.drawing.growing import finished, grow
from opconform.graphs.drawing.sketch import Sketch, as_wires
from opconform.graphs.drawing.step import ANY
from opconform.graphs.drawing.values import is_tame
from opconform.graphs.editing import as_runs_of_one_program, pruned
from opconform.model.case import Case
from opconform.reference.errors import require
from opconform.reference.tracing import trace, values_of

Opening = Callable[[Builder], Wire | Sequence[Wire]]


def opened_with(
    opening: Opening, case_id: str, setting: Setting, *, runs: int = 1, further_nodes: int = 0
) -> Case:
    """Raises a `ReferenceRefusal` if it is not valid."""
    g = Sketch(setting)
    outputs = as_wires(opening(g))
    later = (Builder(replace(setting, run=run)) for run in range(1, runs))
    case = as_runs_of_one_program(
        [g.case(case_id, outputs), *(other.case(case_id, opening(other)) for other in later)]
    )
    g.pool = [w for w in outputs if w.dtype in ANY and w.is_defined and is_tame(w.values)]
    if further_nodes and g.pool:
        kept = tuple(wire for wire in outputs if wire not in g.pool)
        grow(g, len(g.calls) + further_nodes)
        case = pruned(replace(finished(g, case_id, kept), then=case.then))
    return checked(case)


def checked(case: Case) -> Case:
    """Raises a `ReferenceRefusal` if its form is wrong, or a later run doesn't fit the first."""
    faults = case_faults(case)
    require(not faults, "; ".join(faults))
    if case.then:
        ranks = {tuple(v.ndim for v in values_of(trace(run)).values()) for run in case.runs()}
        require(len(ranks) == 1, "a rank differs between its runs")
    return case
