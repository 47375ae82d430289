"""OpenCV's stated limits on graphs, beside true bugs of fusion that it must not excuse."""

import numpy as np
import pytest

import opconform
from opconform.adapters.limits import Failure
from opconform.adapters.limits.opencv import LIMITS
from opconform.suites.selection import find_case

pytestmark = pytest.mark.runtime("opencv")


@pytest.fixture(scope="module")
def run():
    with opconform.Session("opencv") as session:
        yield lambda name: session.run(find_case(f"graphs/{name}"))


def test_a_residual_that_broadcasts_is_unsupported(run):
    result = run("blocked/two_convs/channels=16-and-1")
    assert result.status == "unsupported"
    assert "the only solution for now is to edit the model" in result.message


def test_a_residual_of_the_same_shape_passes(run):
    assert run("blocked/two_convs/plain").status == "pass"


def test_scales_for_one_spatial_axis_are_unsupported(run):
    result = run("refeeds/parameter/fed=scales")
    assert result.status == "unsupported"
    assert "only constant sizes" in result.message


def test_the_same_assertion_for_two_spatial_axes_is_an_error(run):
    assert run("transposes/through_resize/to=axes").status == "error"


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("convolution/conv_then_operand/Add,operand=higher-rank-scalar", "fail"),
        # These are worded like refusals, but of something that the fusion itself made.
        ("products/matmul_then_bias/bias=1x1x3", "error"),
        ("attention/multi_head/mask=late", "error"),
    ],
)
def test_a_wrong_fusion_is_not_excused(run, name, status):
    result = run(name)
    assert (result.status, result.blame) == (status, "combination")


def test_an_output_that_a_fusion_loses_is_a_failure(run):
    result = run("gelu/silu/shown=t1")
    assert (result.status, result.blame) == ("error", "combination")
    assert "it gave None for the output t1" in result.message


@pytest.mark.parametrize(("shape", "is_excused"), [((2, 0), True), ((2, 1), False)])
def test_none_is_excused_only_for_an_empty_output(shape, is_excused):
    case, message = find_case("graphs/gelu/silu/shown=t1"), "it gave None for the output t1"
    failure = Failure(
        case=case, status="error", kind=None, message=message, wanted=[np.ones(shape)]
    )
    assert bool(LIMITS.excuse_for(failure, "5.1.0")) == is_excused


def test_a_node_that_fails_in_another_way_is_not_said_to_explain_a_crash():
    (result,) = opconform.run(find_case("onnx/celu_expanded"), "opencv", jobs=1)
    assert result.status == "crash"
    assert "though in another way" in result.message
