"""Turns a test's assertions into goldens, whichever framework spells them."""

from opconform.importers.evaluator.arguments import items
from opconform.importers.evaluator.trace import Approximately, Claim, Observed
from opconform.importers.evaluator.values import Braces, Pointer, Unknown, Value, Vec
from opconform.model.case import Tolerance


def expect_close(first: Value, second: Value, tolerance: Tolerance) -> None:
    """Two numbers, or two sequences, are asserted to agree. Either may be the result."""
    for actual, wanted in ((first, second), (second, first)):
        if isinstance(wanted, Approximately):
            expect_close(actual, wanted.value, wanted.tolerance)
            return
        if isinstance(actual, Observed):
            actual.expect(wanted, tolerance)
        elif isinstance(actual, Vec | Pointer):
            _expect_sequence(actual, wanted, tolerance)


def _expect_sequence(actual: Vec | Pointer, wanted: Value, tolerance: Tolerance) -> None:
    observed = items(actual)
    if not observed or not isinstance(observed[0], Observed):
        return
    result = observed[0].result
    if isinstance(wanted, Vec) and wanted.doubt:
        wanted = wanted.doubt
    if isinstance(wanted, Unknown):
        result.flaw = result.flaw or wanted.reason
    if not isinstance(wanted, Vec | Pointer | Braces):
        return
    golden = items(wanted)
    if len(golden) > result.size and not isinstance(golden[0], Observed):
        result.flaw = f"its golden does not fit its output: {len(golden)} values for {result.size}"
    for element, value in zip(observed, golden, strict=False):
        if isinstance(element, Observed):
            expect_close(element, value, tolerance)


def expect_true(claim: Value) -> None:
    if isinstance(claim, Claim):
        expect_close(claim.left, claim.right, claim.tolerance)
