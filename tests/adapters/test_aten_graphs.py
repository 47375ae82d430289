"""Several nodes in one ATen program: a graph, or an operator that was expanded."""

from contextlib import closing

import numpy as np
import pytest
from small_cases import case, ramp, results_on

from opconform.adapters import NoLowering
from opconform.adapters.lowerings.aten.program import TARGET
from opconform.adapters.lowerings.core import lower_graph
from opconform.backend import parse_backend
from opconform.model.case import Tensor
from opconform.model.graph import Graph, Node, Value, integers
from opconform.running.settings import Settings
from opconform.running.worker import Worker

BOTH = [pytest.param(name, marks=pytest.mark.runtime(name)) for name in ("torch", "executorch")]


def known(values, dtype="float32"):
    return Value.of(np.asarray(values, dtype), const=False)


@pytest.mark.parametrize("backend", BOTH)
def test_later_nodes_work_on_what_the_runtime_computed(backend):
    x, w = known([[1, -2, 3], [-4, 5, 6]]), known([[1, 2, 0], [0, -1, 1], [2, 0, -3]])
    product = known(np.maximum(x.values @ w.values, 0))
    best = known(product.values.argmax(1, keepdims=True), "int64")
    from_the_end = known(-1 - best.values, "int64")
    picked = known(np.take_along_axis(product.values, from_the_end.values, 1))
    limit = known(product.values.sum() - 17)
    total, clipped, copied = Value("float32", ()), product.like(), x.like()
    nodes = [
        Node("MatMul", [x, w], [product], opset=18, activation="relu"),
        Node("ArgMax", [product], [best], {"axis": 1}, opset=18),
        Node("Sub", [integers(-1), best], [from_the_end], opset=18),
        Node("GatherElements", [product, from_the_end], [picked], {"axis": 1}, opset=18),
        Node("ReduceSum", [product], [total], {"axes": [1, 0], "keepdims": 0}, opset=11),
        Node("Sub", [total, Value.of(np.array(17, np.float32))], [limit], opset=18),
        Node("Clip", [product, limit], [clipped], opset=18),
        Node("Max", [x], [copied], opset=18),
    ]
    program = lower_graph(Graph(nodes, [picked, clipped, copied]), TARGET)
    fed = [name for name, _ in program.inputs if name not in program.meta["constants"]]
    assert (len(fed), len(program.inputs), program.route) == (2, 4, "composed")
    with closing(Worker(parse_backend(backend), Settings())) as worker:
        worker.wait_until_ready()
        answer = worker.run(program)
    assert answer.status is None, answer.message
    wanted = [picked.values, np.maximum(product.values, limit.values), x.values]
    for got, values in zip(answer.outputs, wanted, strict=True):
        np.testing.assert_array_equal(got, values, strict=True)


def test_a_computed_fill_is_not_folded_into_a_pad():
    fill, y = known(-1), Value("float32", (3,))
    nodes = [
        Node("Neg", [known(1)], [fill], opset=18),
        Node("Pad", [known([1, 2]), integers(0, 1), fill], [y], opset=18),
    ]
    with pytest.raises(NoLowering, match="computed tensor"):
        lower_graph(Graph(nodes, [y]), TARGET)


@pytest.mark.parametrize("backend", BOTH)
def test_the_result_says_that_an_operator_was_expanded(backend):
    crop = case("CenterCropPad", ramp((5, 2)), Tensor.of(np.int64([2, 5]), const=True))
    (result,) = results_on(backend, crop)
    assert (result.status, result.route) == ("pass", "composed"), result.message
    assert result.note == "CenterCropPad was expanded into other operators"
