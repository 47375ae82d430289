"""Each rule of a graph's bound admits an honest rewrite, and no more than it must."""

import numpy as np
import pytest

from opconform.graphs.builder import Builder, Setting
from opconform.judging.compare import compare
from opconform.judging.expectation import Unjudgeable, expect
from opconform.reference import Invalid, NoReference, Undefined


def expected_of(build, narrowing=None):
    g = Builder(Setting(key="test"))
    return expect(g.case("test", build(g)), narrowing).outputs[0]


def admits(expected, values):
    return not compare(np.asarray(values, expected.want.dtype), expected).wrong.any()


def test_moved_data_is_exact():
    expected = expected_of(lambda g: g.Relu(g.Transpose(g.input([3, 4]))))
    assert not expected.allowed.any()


def test_a_deep_network_keeps_a_tight_bound():
    def network(g):
        x = g.input([2, 32])
        for _ in range(8):
            x = g.Tanh(x @ g.weight([32, 32], -0.3, 0.3))
        return x

    expected = expected_of(network)
    assert expected.judged.all()
    assert not admits(expected, expected.want * 1.001)


def test_a_rounding_cast_may_be_left_out_but_not_one_to_a_byte():
    def through(dtype):
        return expected_of(lambda g: g.Cast(g.Cast(g.fed([0.1, 3.3]), to=dtype), to="float32"))

    assert admits(through("float16"), [0.1, 3.3])
    assert not admits(through("int8"), [0.1, 3.3])


def test_sums_may_be_regrouped():
    expected = expected_of(lambda g: (g.fed([0.1]) + 1000.0) - 1000.0)
    assert expected.want[0] != np.float32(0.1)
    assert admits(expected, [0.1])
    assert not admits(expected, [0.11])


def test_an_exact_product_may_take_a_scale_into_its_weights():
    expected = expected_of(lambda g: (g.fed([[3.0, -1.0]]) @ g.const([[1.0], [3.0]])) * 0.1)
    folded = np.float32(3) * np.float32(0.1) - np.float32(0.3)
    assert (expected.want[0, 0], admits(expected, [[folded + 3e-8]])) == (0, True)


def nearly(g, values):
    return g.fed(values) * 1.0


@pytest.mark.parametrize(
    ("build", "judged"),
    [
        (lambda g: g.Less(nearly(g, [1, 2]), g.const([1.0000001, 3])), [False, True]),
        (lambda g: g.Equal(nearly(g, [1, 2, 3]), g.const([1, 2.0000002, 4])), [False, False, True]),
        (lambda g: g.Cast(nearly(g, [1, 2]) - 1.0000001, to="bool"), [False, True]),
        (lambda g: g.ArgMax(nearly(g, [[5, 1, 5], [1, 5, 2]]), axis=1, keepdims=0), [False, True]),
        (lambda g: g.ArgMax(nearly(g, [[5, 5, 1], [1, 5, 2]]), axis=1, keepdims=0), [False, True]),
        (lambda g: 1.0 / (nearly(g, [1, 2]) - 1.0000005), [False, True]),
        (lambda g: g.Tanh(g.Exp(g.fed([100, 1]))), [False, True]),
        (lambda g: g.Less(g.Sqrt(g.fed([-1, 4])), 3.0), [False, True]),
        (lambda g: g.Less(g.Cast(g.fed([1e10, 4]), to="int32"), 5), [False, True]),
        (lambda g: g.ReduceSum(g.Log(g.fed([[0, 1], [2, 3]])), [1], keepdims=0), [False, True]),
        (lambda g: g.Softmax(g.fed([1, 2]) + g.const([0, -np.inf])), [True, True]),
        (lambda g: g.Less(g.fed([1, 2]), g.const([1, 3])), [True, True]),
    ],
)
def test_only_what_can_flip_or_is_undefined_goes_unjudged(build, judged):
    assert expected_of(build).judged.tolist() == judged


def test_a_flip_is_carried_on_and_the_rest_stays_tight():
    expected = expected_of(lambda g: g.Floor(nearly(g, [3, 3.5])) * 10.0)
    assert admits(expected, [20, 30])
    assert not admits(expected, [30, 30.01])


def test_a_rounded_integer_is_one_step_off_only_near_a_tie():
    expected = expected_of(lambda g: g.QuantizeLinear(nearly(g, [2.5, 2.25]), 1.0))
    assert expected.allowed.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda g: g.NonZero(nearly(g, [1, 2]) - 1.0), "depends on rounding"),
        (lambda g: g.Div(g.fed([1], "int32"), g.Neg(g.fed([0], "int32"))), "is undefined"),
        (lambda g: g.Gather(g.input([3]), g.Cast(nearly(g, [2.9999998]), to="int64")), "uncertain"),
    ],
)
def test_a_graph_that_may_do_anything_is_not_judged(build, words):
    with pytest.raises(Unjudgeable, match=words):
        expected_of(build)


def test_a_narrower_device_gets_a_wider_bound():
    def build(g):
        return g.Sigmoid(g.input([8]) * g.weight([8]))

    exact = expected_of(build)
    in_half = exact.want.astype(np.float16)
    assert not admits(exact, in_half)
    assert admits(expected_of(build, {"float32": "float16"}), in_half)


def test_a_value_that_underflows_may_live_on_in_a_wider_intermediate():
    def weighted(g):
        x = g.fed([34, 0, 15], "float16")
        return x * g.Softmax(x)

    expected = expected_of(weighted)
    assert admits(expected, [34, 0, 8.4e-8])
    assert not admits(expected, [34, 0, 1e-4])


def test_one_hot_of_a_scalar_is_invalid_as_onnx_infers():
    with pytest.raises(Invalid, match="scalar"):
        expected_of(lambda g: g.OneHot(g.fed(1, "int64"), np.int64(3), np.float32([0, 1])))


@pytest.mark.parametrize(
    "build",
    [
        lambda g: g.Clip(g.input([2]), np.float32("nan")),
        lambda g: g.Einsum(g.input([2, 1]), g.input([2, 3]), equation="ab,ab->a"),
    ],
)
def test_what_onnx_leaves_open_is_never_drawn(build):
    with pytest.raises((Undefined, NoReference)):
        expected_of(build)
