"""What ONNX Runtime says that it does to a graph is excused, and nothing else is."""

from dataclasses import replace

import numpy as np
import pytest

import opconform
from opconform.adapters.limits import Failure
from opconform.adapters.limits.onnxruntime import LIMITS
from opconform.graphs.builder import Builder, Setting
from opconform.graphs.patterns._grids import UNSIGNED, WIDE, Grid
from opconform.reference import evaluate

PAIRS, WEIGHTS, DATA = "DoubleQDQPairsRemover", "WeightBiasQuantization", "MatMulNBits"
FINE = Grid(0.00731, 133)
WEIGHT = Grid(0.0113, 0, "int8")


def built(function):
    g = Builder(Setting(key="limits", opset=19))
    return g.case(function.__name__, function(g))


def two_pairs(g):
    return WIDE.rounded(UNSIGNED.rounded(g.input([4, 8], -3, 3)))


def pairs_within_a_graph(g):
    x = UNSIGNED.rounded(g.Tanh(g.input([4, 8])) * 3.0)
    return g.Softmax(FINE.rounded(WIDE.rounded(g.Identity(x))) @ g.weight([8, 3]))


def small_data(g, shape):
    """At most 7 bits, so that no x86 kernel saturates on a weight of 8."""
    return Grid(0.0173, 60).dequantised(g.input(shape, 0, 120, "uint8"))


def float_weight(g):
    return FINE.quantised(
        g.Conv(small_data(g, [1, 3, 4, 4]), g.weight([3, 3, 2, 2]), g.weight([3]))
    )


def float_weight_with_a_norm(g):
    y = g.Conv(small_data(g, [1, 3, 4, 4]), g.weight([3, 3, 2, 2]))
    y = g.BatchNormalization(y, *(g.weight([3], 0.3, 1) for _ in range(4)))
    return FINE.quantised(g.Relu(y))


def float_weight_of_a_matmul(g):
    return FINE.quantised(small_data(g, [8, 6]) @ g.weight([6, 6]) + g.weight([6]))


def float_bias(g):
    x = Grid(0.173, 2).dequantised(g.input([8, 2], 0, 4, "uint8"))
    weight = Grid(0.113, 0, "int8").dequantised(g.weight([2, 6], -3, 3, "int8"))
    return FINE.quantised(g.Gemm(x, weight, g.weight([6], -0.5, 0.5)))


def weight_only(g):
    return g.input([3, 40]) @ WEIGHT.weight(g, [40, 4])


def two_rewrites(g):
    return WIDE.rounded(UNSIGNED.rounded(g.input([3, 8]))) * 0.3 @ WEIGHT.weight(g, [8, 4])


def negative_pairs(g):
    """The merged grid spans both ranges, and not what they share."""
    return Grid(-0.0087, 133).rounded(Grid(-0.0173, 121).rounded(g.input([4, 8], -3, 3)))


def overflowing_bias(g):
    weight = replace(WEIGHT, scale=1e-9).weight(g, [3, 3])
    return WIDE.quantised(g.Gemm(small_data(g, [2, 3]), weight, g.weight([3], 0.5, 2)))


@pytest.fixture(scope="module")
def session():
    with opconform.Session(["onnxruntime"]) as started:
        yield started


@pytest.mark.parametrize(
    ("graph", "rewrite"),
    [
        (two_pairs, PAIRS),
        (pairs_within_a_graph, PAIRS),
        (float_weight, WEIGHTS),
        (float_weight_with_a_norm, WEIGHTS),
        (float_weight_of_a_matmul, WEIGHTS),
        (float_bias, WEIGHTS),
        (weight_only, DATA),
        (two_rewrites, PAIRS),
    ],
)
def test_rounding_on_purpose_is_a_skip(session, graph, rewrite):
    result = session.run(built(graph), "onnxruntime")
    assert result.status == "skip"
    assert rewrite in result.message


@pytest.mark.parametrize("graph", [negative_pairs, overflowing_bias])
def test_a_fault_of_the_same_rewrite_stands(session, graph):
    assert session.run(built(graph), "onnxruntime").status == "fail"


def dilated_pool(g):
    pooled = g.AveragePool(small_data(g, [1, 1, 3, 3]), kernel_shape=[2, 2], dilations=[2, 2])
    return WIDE.quantised(pooled)


def per_axis_data(g):
    x = Grid([0.0173, 0.0087], [121, 90], axis=1).input(g, [2, 2])
    return x @ WEIGHT.weight(g, [2, 2])


@pytest.mark.parametrize("graph", [dilated_pool, per_axis_data])
def test_refusing_a_node_of_its_own_making_is_an_error(session, graph):
    assert session.run(built(graph), "onnxruntime").status == "error"


def merged_by_hand(case):
    """The ranges are -2.0933 to 2.3182 and -5.57 to 5.11, so the first grid is what they share."""
    x, scale = case.inputs[0].values, np.float32(UNSIGNED.scale)
    return np.clip(np.rint(x / scale), -121, 134) * scale


def is_excused(case, got, **changes):
    failure = Failure(case=case, status="fail", kind="value", message="", got=got)
    return LIMITS.excuse_for(replace(failure, **changes), "1.32.0") is not None


def test_only_the_rewritten_graphs_values_are_excused():
    case = built(two_pairs)
    got = merged_by_hand(case)
    assert is_excused(case, [got])
    assert not is_excused(case, [got * np.float32(1.001)])
    got[0, 0] += UNSIGNED.scale
    assert not is_excused(case, [got])


@pytest.mark.parametrize(
    "changes",
    [
        {"options": {"optimization": "none"}},
        {"options": {"session.disable_double_qdq_remover": "1"}},
        {"kind": "overwrite"},
        {"status": "crash", "kind": None},
    ],
)
def test_only_wrong_values_with_the_rewrite_on_are_excused(changes):
    case = built(two_pairs)
    assert not is_excused(case, [merged_by_hand(case)], **changes)


def test_pairs_whose_middle_is_read_must_not_be_merged():
    def shown(g):
        middle = UNSIGNED.rounded(g.input([4, 8], -3, 3))
        return [WIDE.rounded(middle), middle]

    case = built(shown)
    assert not is_excused(case, [merged_by_hand(case)] * 2)


@pytest.mark.parametrize("graph", [float_weight, float_bias, weight_only])
def test_another_small_error_beside_the_pattern_stands(graph):
    case = built(graph)
    got = evaluate(case)[0].want.copy()
    got.flat[0] = got.flat[0] ^ 8 if got.dtype == np.uint8 else got.flat[0] + 0.01
    assert not is_excused(case, [got])


def test_a_weight_must_not_be_rounded_where_no_quantiser_follows():
    def unquantised(g):
        return g.Gemm(small_data(g, [2, 2]), g.const([[1.27, 0.123], [-1.28, 0.456]]))

    def rounded(g):
        return g.Gemm(small_data(g, [2, 2]), g.const([[1.27, 0.12], [-1.28, 0.46]]))

    assert not is_excused(built(unquantised), [evaluate(built(rounded))[0].want])


@pytest.mark.parametrize(("length", "pads"), [(1, [1, 0]), (2, [2, 0]), (2, [0, 2])])
def test_reflecting_past_the_other_end_is_unsupported(session, length, pads):
    def reflected(g):
        return g.Neg(g.Pad(g.input([length]), pads, mode="reflect"))

    assert session.run(built(reflected), "onnxruntime").status == "unsupported"


def test_a_reflection_that_its_optimiser_moved_to_a_short_axis_is_an_error(session):
    def moved(g):
        x = g.Transpose(g.input([1, 3, 4]), perm=[1, 2, 0])
        padded = g.Pad(x, [1, 0, 0, 0, 0, 0], axes=[1, 0, 2], mode="reflect")
        return g.Transpose(padded, perm=[2, 0, 1])

    result = session.run(built(moved), "onnxruntime")
    assert result.status == "error"
    assert "Pad reflect" in result.message


def training(g):
    rest = (g.input([2], 0.5, 2) for _ in range(4))
    return g.several("BatchNormalization", 3, g.input([3, 2]), *rest, training_mode=1)[0]


def test_updating_running_statistics_in_place_is_a_skip(session):
    result = session.run(built(training), "onnxruntime")
    assert result.status == "skip"
    assert "in place" in result.message


def test_no_other_input_of_a_batch_norm_may_change():
    case = built(training)
    messages = [f"it changed its input {name}" for name in case.graph[0].inputs]
    excused = [is_excused(case, [], kind="overwrite", message=each) for each in messages]
    assert excused == [False, False, False, True, True]
