"""Which of JAX's results are failures, and what a result says about what ran."""

from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest
from small_cases import case, ramp

import opconform
from opconform.adapters import NoLowering
from opconform.adapters.lowerings.jax import lower
from opconform.adapters.lowerings.jax.calls import lax, rule
from opconform.model.case import Tensor
from opconform.suites.selection import find_case

needs_jax = pytest.mark.runtime("jax")
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
WIDENED = "computed in float32, so no float16 kernel ran"


def tensor(values, dtype="float32"):
    return Tensor.of(np.array(values, dtype))


def halves(*shape):
    return ramp(shape, "float16")


@pytest.fixture(scope="module")
def session():
    with opconform.Session("jax") as opened:
        yield opened


def test_a_namesake_in_another_domain_is_not_lowered():
    with pytest.raises(NoLowering, match=r"my\.ops"):
        lower(replace(case("Relu", ramp((2,)), out=ramp((2,))), domain="my.ops"))


@needs_jax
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


@needs_jax
@pytest.mark.parametrize(
    ("given", "route", "note"),
    [
        (case("ReduceL2", halves(4)), "composed", WIDENED),  # by the lowering
        (case("ReduceMean", halves(4)), "composed", WIDENED),  # by jax.numpy
        (
            case("ReduceMean", ramp((4,), ml_dtypes.bfloat16)),
            "composed",
            "computed in float32, so no bfloat16 kernel ran",
        ),
        (case("Softmax", halves(4)), "composed", "partly computed in float32"),
        (case("ReduceSum", halves(4)), "native", ""),
        (case("Cast", halves(4), to=1), "native", ""),
        (case("ReduceMean", ramp((4,))), "composed", ""),
    ],
    ids=lambda each: getattr(each, "op", ""),
)
def test_the_note_says_what_was_widened(session, given, route, note):
    result = session.run(given)
    assert (result.status, result.route, result.note) == ("pass", route, note)


@needs_jax
def test_log_sum_exp_is_widened_only_where_its_sum_may_overflow(session):
    long = session.run(find_case("onnx/reduce_log_sum_exp_float16_large_sum"))
    short = session.run(case("ReduceLogSumExp", halves(4)))
    assert (long.status, long.note) == ("pass", WIDENED)
    assert (short.status, short.note) == ("pass", "partly computed in float32")


@needs_jax
@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("generated/Mod/float32/negative-zero,opset=28", "fail"),
        ("generated/Cast/float4_e2m1fn/typical,to=uint8", "fail"),
        ("generated/Cast/float32/typical,to=float6_e2m3fn", "unsupported"),
        ("generated/Cast/float6_e2m3fn/typical,to=float32", "unsupported"),
        ("generated/BitCast/uint8/typical,to=bool", "unsupported"),
        ("onnx/cast_FLOAT16_to_DOUBLE", "pass"),  # it has an infinity, which float64 holds
    ],
)
def test_only_a_broken_promise_fails(session, name, status):
    assert session.run(find_case(name)).status == status


@needs_jax
@pytest.mark.parametrize(
    ("function", "status", "is_ours"),
    [
        (lambda _, x: lax.population_count(x), "unsupported", False),  # it takes no floats
        (lambda _, x: lax.reshape(x, [7]), "error", False),
        (lambda _, x: lax.neg({"value": "absent"}), "skip", True),
    ],
    ids=["dtype", "shape", "program"],
)
def test_an_error_is_laid_at_the_right_door(session, monkeypatch, function, status, is_ours):
    monkeypatch.setitem(rule.table, ("", "Neg"), replace(rule.table["", "Neg"], function=function))
    result = session.run(case("Neg", ramp((3,))))
    assert (result.status, bool(result.own_fault)) == (status, is_ours), result.message
