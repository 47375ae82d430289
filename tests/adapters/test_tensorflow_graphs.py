"""Several nodes in one TensorFlow program: a graph, or an operator that was expanded."""

from contextlib import closing

import numpy as np
import pytest
from small_cases import case, ramp, results_on

from opconform.adapters.lowerings.core import lower_graph
from opconform.adapters.lowerings.tensorflow.program import TARGET
from opconform.backend import parse_backend
from opconform.model.case import Tensor
from opconform.model.graph import Graph, Node, Value, integers
from opconform.running.settings import Settings
from opconform.running.worker import Worker

pytestmark = pytest.mark.runtime("tensorflow")


def tensor(values, dtype="float32"):
    return Value.of(np.asarray(values, dtype), const=False)


@pytest.fixture(scope="module")
def worker():
    with closing(Worker(parse_backend("tensorflow"), Settings())) as started:
        started.wait_until_ready()
        yield started


def outputs_of(worker, nodes, outputs):
    answer = worker.run(lower_graph(Graph(nodes, outputs), TARGET))
    assert answer.status is None, answer.message
    return answer.outputs


def test_later_nodes_work_on_what_tensorflow_computed(worker):
    x, w = tensor([[1, -2, 3], [-4, 5, 6]]), tensor([[1, 2, 0], [0, -1, 1], [2, 0, -3]])
    product = tensor(np.maximum(x.values @ w.values, 0))
    best = tensor(product.values.argmax(1), "int64")
    negated = tensor(-best.values - 1, "int64")
    picked = tensor(product.values[:, negated.values])
    sums = tensor(picked.values.sum(1))
    nodes = [
        Node("MatMul", [x, w], [product], opset=18, activation="relu"),
        Node("ArgMax", [product], [best], {"axis": 1, "keepdims": 0}, opset=18),
        Node("Sub", [integers(-1), best], [negated], opset=18),
        Node("Gather", [product, negated], [picked], {"axis": -1}, opset=18),
        Node("ReduceSum", [picked], [sums], {"axes": [1], "keepdims": 0}, opset=11),
    ]
    for got, wanted in zip(outputs_of(worker, nodes, [picked, sums]), [picked, sums], strict=True):
        np.testing.assert_array_equal(got, wanted.values, strict=True)


def test_the_values_of_one_hot_may_be_known_only_to_the_runtime(worker):
    pair, y = Value("float32", (2,)), Value("float32", (2, 3))
    nodes = [
        Node("Neg", [tensor([2, -5])], [pair], opset=18),
        Node("OneHot", [tensor([2, 0], "int64"), integers(3), pair], [y], opset=18),
    ]
    (got,) = outputs_of(worker, nodes, [y])
    assert got.tolist() == [[-2, -2, 5], [5, -2, -2]]


def test_so_may_a_zero_point(worker):
    zero, y = Value("int8", ()), Value("float32", (2,))
    nodes = [
        Node("Neg", [tensor(3, "int8")], [zero], opset=18),
        Node("DequantizeLinear", [tensor([1, -7], "int8"), tensor(0.5), zero], [y], opset=18),
    ]
    (got,) = outputs_of(worker, nodes, [y])
    assert got.tolist() == [2, -2]


def test_the_result_says_that_an_operator_was_expanded():
    loss = case("NegativeLogLikelihoodLoss", ramp((2, 3)), Tensor.of(np.int64([2, 0])))
    (result,) = results_on("tensorflow", loss)
    assert (result.status, result.route) == ("pass", "composed"), result.message
    assert result.note == "NegativeLogLikelihoodLoss was expanded into other operators"
