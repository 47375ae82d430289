"""Several nodes in one JAX program: a graph, or an operator that was expanded."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from small_cases import case, ramp, results_on

from opconform.adapters.lowerings.core import lower_graph
from opconform.adapters.lowerings.jax import lower
from opconform.adapters.lowerings.jax.program import TARGET
from opconform.backend import parse_backend
from opconform.model.case import Tensor
from opconform.model.graph import Graph, Node, Value, integers
from opconform.running.settings import Settings
from opconform.running.worker import Worker


def tensor(values, dtype="float32"):
    return Value.of(np.asarray(values, dtype), const=False)


@pytest.mark.runtime("jax")
def test_later_nodes_work_on_what_jax_computed():
    x, w = tensor([[1, -2, 3], [-4, 5, 6]]), tensor([[1, 2, 0], [0, -1, 1], [2, 0, -3]])
    product = tensor(np.maximum(x.values @ w.values, 0))
    best = tensor(product.values.argmax(1), "int64")
    picked = tensor(product.values[:, best.values])
    halves = tensor(picked.values, "float16")
    norms = tensor(np.linalg.norm(picked.values, axis=1), "float16")
    nodes = [
        Node("MatMul", [x, w], [product], opset=18, activation="relu"),
        Node("ArgMax", [product], [best], {"axis": 1, "keepdims": 0}, opset=18),
        Node("Gather", [product, best], [picked], {"axis": -1}, opset=18),
        Node("Cast", [picked], [halves], {"to": 10}, opset=18),
        Node("ReduceL2", [halves, integers(1)], [norms], {"keepdims": 0}, opset=18),
    ]
    program = lower_graph(Graph(nodes, [picked, norms]), TARGET)
    assert [values.shape for _, values in program.inputs] == [x.shape, w.shape]

    with closing(Worker(parse_backend("jax"), Settings())) as worker:
        worker.wait_until_ready()
        answer = worker.run(program)
    assert (answer.status, answer.route) == (None, "composed"), answer.message
    np.testing.assert_array_equal(answer.outputs[0], picked.values, strict=True)
    np.testing.assert_array_equal(answer.outputs[1], norms.values, strict=True)


def test_the_route_and_the_widening_are_left_to_the_runner():
    halves = ramp((2, 2), "float16")
    program = lower(case("LpNormalization", halves, out=replace(halves, data=None)))
    assert (program.route, program.note) == ("unknown", "")


@pytest.mark.runtime("jax")
def test_the_result_says_that_an_operator_was_expanded():
    (result,) = results_on("jax", case("CenterCropPad", ramp((4, 2)), Tensor.of(np.int64([2, 4]))))
    assert (result.status, result.route) == ("pass", "composed"), result.message
    assert result.note == "CenterCropPad was expanded into other operators"
