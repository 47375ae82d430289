"""Which of TensorFlow's results are failures, and what a result says about what ran."""

from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest
from small_cases import case, ramp

import opconform
from opconform.adapters import NoLowering
from opconform.adapters.limits import Failure
from opconform.adapters.limits.tensorflow import LIMITS
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow import lower
from opconform.adapters.lowerings.tensorflow.program import TARGET
from opconform.model.case import Tensor
from opconform.suites.selection import find_case

needs_tensorflow = pytest.mark.runtime("tensorflow")
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def tensor(values, dtype="float32"):
    return Tensor.of(np.array(values, dtype))


def halves(*shape):
    return ramp(shape, "float16")


@pytest.fixture(scope="module")
def session():
    with opconform.Session("tensorflow") as opened:
        yield opened


def test_a_namesake_in_another_domain_is_not_lowered():
    with pytest.raises(NoLowering, match=r"my\.ops"):
        lower(replace(case("Relu", ramp((2,)), out=ramp((2,))), domain="my.ops"))


@needs_tensorflow
@pytest.mark.parametrize("dtype", INTEGERS)
def test_an_activation_clips_integers(session, dtype):
    least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    addends = tensor([least, 2, greatest - 1], dtype), tensor([1], dtype)
    low = 0 if least else 1
    for activation, clipped in {
        "relu": [low, 3, greatest],
        "relu6": [low, 3, 6],
        "relu_n1_to_1": [-1 if least else 1, 1, 1],
    }.items():
        added = case("Add", *addends, out=tensor(clipped, dtype), activation=activation)
        assert session.run(added).status == "pass", activation


@pytest.mark.parametrize(
    ("op", "inputs", "note"),
    [
        ("LogCumSumExp", [halves(4)], "computed in float32, so no float16 kernel ran"),
        (
            "GeGLU",
            [ramp((4,), ml_dtypes.bfloat16)] * 2,
            "computed in float32, so no bfloat16 kernel ran",
        ),
        ("LayerNormalization", [halves(2, 4), halves(4)], "partly computed in float32"),
        ("BatchNormalization", [halves(1, 4, 2, 2), *[halves(4)] * 4], ""),
        ("LogCumSumExp", [ramp((4,))], ""),
        ("Softmax", [halves(4)], ""),
    ],
)
def test_the_note_says_what_was_widened(op, inputs, note):
    program = lower(case(op, *inputs, out=inputs[0]))
    assert program.note == note
    assert program.route == "composed" or not note


def test_a_cast_that_is_the_operator_widens_nothing():
    program = lower(case("Cast", halves(4), out=ramp((4,)), to=1))
    assert (program.route, program.note) == ("native", "")


@needs_tensorflow
@pytest.mark.parametrize(
    ("given", "words"),
    [
        (case("Abs", ramp((2,), "uint32")), "list of allowed values"),
        (
            case("ConvTranspose", ramp((1, 1, 3, 3)), ramp((1, 1, 2, 2)), dilations=[2, 2]),
            "dilation rates",
        ),
        (
            case("Conv", ramp((1, 1, 3, 3, 3)), ramp((1, 1, 2, 2, 2)), dilations=[2, 2, 2]),
            "dilated rates",
        ),
        (case("NonZero", ramp(())), "Unhandled input dimensions"),
    ],
    ids=lambda each: getattr(each, "op", ""),
)
def test_a_refusal_in_words_is_unsupported(session, given, words):
    result = session.run(given)
    assert result.status == "unsupported"
    assert words in result.message


@needs_tensorflow
def test_a_slip_of_ours_is_no_refusal(session, monkeypatch):
    def with_a_number_for_text(node, x, y):
        return tf.op("Einsum", [x, y], equation=1)

    slip = replace(TARGET.rules.table["", "MatMul"], function=with_a_number_for_text)
    monkeypatch.setitem(TARGET.rules.table, ("", "MatMul"), slip)
    result = session.run(find_case("generated/MatMul/float32/mismatched,2x3,4x2"))
    assert result.own_fault
    assert result.status != "pass"


@needs_tensorflow
@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("generated/Mod/float32/negative-zero,opset=28", "skip"),
        ("generated/Gelu/float64/large", "pass"),
        ("generated/Erf/float64/large", "fail"),
    ],
)
def test_only_a_broken_promise_fails(session, name, status):
    assert session.run(find_case(name)).status == status


@pytest.mark.parametrize(
    ("got", "fmod", "is_excused"),
    [([-0.0, 1], 0, True), ([-0.0, 2], 0, False), ([3, 1], 0, False), ([-0.0, 1], 1, False)],
)
def test_floor_mod_is_excused_the_sign_of_zero_alone(got, fmod, is_excused):
    got, wanted = np.array(got, np.float32), np.array([0, 1], np.float32)
    failure = Failure(
        case=case("Mod", tensor([-3, 4]), tensor([3]), fmod=fmod),
        status="fail",
        kind="value",
        message="",
        wanted=[wanted],
        got=[got],
        wrong=[got.view(np.uint32) != wanted.view(np.uint32)],
    )
    assert bool(LIMITS.excuse_for(failure, "2.22.0")) == is_excused
