"""Makes a failing case smaller and plainer for as long as it fails in the same way."""

from opconform.model.case import Case
from opconform.model.result import Result
from opconform.shrinking import nodes, runs, tensors
from opconform.shrinking.culprits import isolated
from opconform.shrinking.search import Failure, Run, Search

MOST_SECONDS = 120
# The first decide which operators are left, and the second only make a case easier to read.
STRUCTURE = (runs.fewer, nodes.fewer_outputs, nodes.fewer, nodes.bypassed)
DETAILS = (tensors.smaller, tensors.barer, nodes.barer, tensors.plainer, nodes.as_one_operator)


def shrink(case: Case, result: Result, run: Run) -> Failure:
    """Gives `case` itself back if nothing smaller fails alike. Goldens come from the reference."""
    if case.expect_error:
        return Failure(case, result)
    search = Search(isolated(Failure(case, result), run), run, seconds=MOST_SECONDS)
    search.exhaust(*STRUCTURE)
    search.exhaust(*DETAILS)
    return search.best
