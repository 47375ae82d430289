"""The core drops a composition whose answer is wrong, so a slip in one shows only as skips."""

from dataclasses import replace

import pytest

import opconform
from opconform.adapters import NoLowering
from opconform.adapters.lowerings.core.expansion import expansions_of
from opconform.adapters.lowerings.core.target import COMPOSITIONS
from opconform.definitions import definition_of
from opconform.judging.expectation import Unjudgeable
from opconform.model.graph import Graph
from opconform.running.prepared import Prepared

OPS = sorted(op for _, op in COMPOSITIONS.table)


def outcome(case):
    """The reason why it is not composed, if there is one."""
    try:
        (node,) = Graph.of(Prepared(case).without_answers).nodes
        defaults = definition_of(node.op).defaults_at(node.opset)
        compose, _ = expansions_of(node := replace(node, attrs=defaults | dict(node.attrs)))
        assert compose().nodes
    except (NoLowering, Unjudgeable) as reason:
        return str(reason)
    return ""


@pytest.mark.slow
def test_each_composition_is_used_and_none_is_wrong_on_the_published_cases():
    cases = opconform.cases(["upstream", "ops", "onnx"], opconform.Filter(ops=OPS))
    plain = (case for case in cases if not (case.graph or case.then or case.expect_error))
    outcomes = {
        (case.op, case.id): outcome(case)
        for case in plain
        if not case.activation and not any(tensor and tensor.quant for tensor in case.inputs)
    }
    assert sorted({op for (op, _), reason in outcomes.items() if not reason}) == OPS
    assert [name for (_, name), reason in outcomes.items() if "another answer" in reason] == []
