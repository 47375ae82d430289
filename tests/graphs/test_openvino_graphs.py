"""OpenVINO's limits for graphs, each beside a fault that it must not excuse."""

import numpy as np
import pytest

import opconform
from opconform import Case, Rerun, Tensor
from opconform.adapters.limits import Failure
from opconform.adapters.limits.openvino import LIMITS
from opconform.graphs.builder import Builder, Setting
from opconform.graphs.patterns._grids import UNSIGNED, Grid
from opconform.reference import evaluate
from opconform.suites.selection import find_case

pytestmark = pytest.mark.runtime("openvino")


@pytest.fixture(scope="module")
def run():
    with opconform.Session("openvino") as session:
        yield lambda case: session.run(find_case(case) if isinstance(case, str) else built(case))


def built(function):
    g = Builder(Setting(key="limits", opset=19))
    return g.case(function.__name__, function(g))


def pooled(g, grid=UNSIGNED, **attrs):
    return g.AveragePool(grid.rounded(g.input([1, 2, 4, 4])), kernel_shape=[2, 2], **attrs)


def average(g):
    return -pooled(g)


def average_by_channel(g):
    return -pooled(g, Grid([0.0173, 0.0419], [121, 133], axis=1))


def one_average_of_two(g):
    return [-pooled(g), g.Tanh(pooled(g))]


def padded_average(g):
    return -pooled(g, pads=[1, 1, 1, 1], count_include_pad=1)


def float64_within(g):
    x, offset = (g.Cast(each, to="float64") for each in (g.input([6]), g.fed([1e3])))
    return g.Cast(x + 1e3 - offset, to="float32")


def float64_filled(g):
    x = g.Cast(g.input([6]), to="float64")
    filled = g.ConstantOfShape([6], value=np.array([1e3]))
    return g.Cast(x + filled - g.Cast(g.fed([1e3]), to="float64"), to="float32")


def uint32_within(g):
    return g.Cast(g.Cast(g.fed([-1, 1], "int32"), to="uint32"), to="float32")


def fed_end(g):
    return g.Slice(g.input([3]), [0], g.fed([2**63 - 1], "int64"))


def long_reflection(g):
    return -g.Pad(g.input([2]), [2, 0], mode="reflect")


def fault_beside_uint32(g):
    return [uint32_within(g), g.Cast(g.Cast(g.fed([65537], "int32"), to="int16"), to="int32")]


def fault_beside_float64(g):
    powers = g.Exp(g.input([6, 6]))
    return float64_within(g) + powers / g.ReduceSum(powers, axes=[1], keepdims=0)


@pytest.mark.parametrize(
    ("graph", "status", "words"),
    [
        (average, "skip", "rounds an AveragePool"),
        (average_by_channel, "skip", "rounds an AveragePool"),
        (one_average_of_two, "skip", "rounds an AveragePool"),
        ("graphs/quantised_operators/average_pool/shared=t2", "skip", "rounds an AveragePool"),
        (float64_within, "unsupported", "float64 values in float32"),
        (float64_filled, "unsupported", "float64 values in float32"),
        (uint32_within, "unsupported", "in int32"),
        (fed_end, "unsupported", "in int32"),
        (long_reflection, "unsupported", "REFLECT padding mode requires"),
    ],
)
def test_a_stated_limit_is_no_failure(run, graph, status, words):
    result = run(graph)
    assert result.status == status
    assert words in result.message


@pytest.mark.parametrize("graph", [padded_average, fault_beside_uint32, fault_beside_float64])
def test_a_fault_beside_a_limit_stands(run, graph):
    assert run(graph).status == "fail"


def test_a_global_norm_with_a_symbolic_batch_is_unsupported():
    first, second = (Tensor.of(np.ones((n, 2, 3), np.float32)) for n in (1, 2))
    case = Case(id="t", op="GlobalLpPool", opset=18, inputs=(first,), then=(Rerun((second,)),))
    with opconform.Session("openvino") as session:
        result = session.run(case)
    assert result.status == "unsupported"
    assert "must be static" in result.message


def test_narrowed_values_within_a_graph_are_judged_on_request():
    with opconform.Session("openvino:narrowed=judge") as session:
        for graph in (float64_within, uint32_within):
            assert session.run(built(graph)).status == "fail"


def test_an_average_must_not_be_rounded_where_nothing_reads_it():
    for graph, is_excused in ((average, True), (pooled, False)):
        case, step = built(graph), np.float32(UNSIGNED.scale)
        got = np.rint(evaluate(case)[0].want / step) * step
        failure = Failure(case=case, status="fail", kind="value", message="", got=[got])
        assert bool(LIMITS.excuse_for(failure, "2026.5.1")) == is_excused


def test_an_input_that_loses_its_name_is_fed_by_its_place(run):
    def dropped(g):
        return g.input([3]) - g.Dropout(g.input([3])) * g.input([3])

    assert run(dropped).status == "pass"
