"""Operators of which only a part is judged: random draws, Scatter and Upsample."""

from math import inf, nan

import numpy as np
import pytest

from opconform import Case, Tensor
from opconform.judging.expectation import Unjudgeable, expect
from opconform.judging.undefined import is_random
from opconform.model.case import GRAPH, GraphNode
from opconform.reference import Undefined, evaluate


def case_of(op, opset, *inputs, outputs=(), **attrs):
    tensors = tuple(map(Tensor.of, inputs))
    return Case(id="t", op=op, opset=opset, inputs=tensors, outputs=outputs, attrs=attrs)


@pytest.mark.parametrize(
    ("op", "values"),
    [
        ("Bernoulli", [0, 1, 0.999]),
        ("Bernoulli", [1e-30]),
        ("Bernoulli", [nan]),
        ("Multinomial", [[0, -inf], [0, -1e30]]),
        ("Multinomial", [[-inf, -inf]]),
        ("Multinomial", [[inf, 0]]),
        ("Multinomial", [[nan, 0]]),
    ],
)
def test_an_uncertain_draw_is_not_held_to_a_golden(op, values):
    golden = Tensor.of(np.zeros(1, np.float32))
    with pytest.raises(Unjudgeable, match="random draw"):
        expect(case_of(op, 22, np.float32(values), outputs=(golden,)))


def test_a_certain_draw_is_not_random_unless_a_graph_computes_its_chances():
    chances = np.float32([0, 1])
    assert not is_random(case_of("Bernoulli", 22, chances))
    nodes = (GraphNode("Sigmoid", ["x"], ["p"]), GraphNode("Bernoulli", ["p"], ["y"]))
    inputs = (Tensor.of(chances, name="x"),)
    assert is_random(Case(id="t", op=GRAPH, opset=22, graph=nodes, inputs=inputs))


@pytest.mark.parametrize("index", [-1, 2])
def test_scatter_leaves_open_an_index_outside_the_axis(index):
    with pytest.raises(Undefined):
        evaluate(case_of("Scatter", 10, np.ones(2), np.int64([index]), np.ones(1)))


@pytest.mark.parametrize(
    ("mode", "scales", "judged_rows"),
    [
        ("nearest", [2, 3], [True] * 4),
        ("nearest", [2, 2.5], [False, False, True, True]),
        ("nearest", [1.5, 1], [False] * 3),
        ("linear", [1, 2], [False, True]),
        ("linear", [1, 1], [True, True]),
    ],
)
def test_upsample_is_judged_only_where_the_samples_places_make_no_difference(
    mode, scales, judged_rows
):
    x = np.float32([[1, 2], [5, 5]])
    (expected,) = evaluate(case_of("Upsample", 9, x, np.float32(scales), mode=mode))
    assert expected.judged.any(1).tolist() == judged_rows
