"""What PyTorch and ExecuTorch are excused for, and the near misses that stay failures."""

import numpy as np
import pytest
from small_cases import case, ramp

from opconform.adapters.limits import Failure, executorch, torch
from opconform.model.case import Tensor


def of(dtype, *values):
    return Tensor.of(np.array(values, dtype))


def excuse_for_values(limits, tried, got, wanted):
    got, wanted = np.array(got), np.array(wanted)
    wrong = (got != wanted) | (np.signbit(got) != np.signbit(wanted))
    failure = Failure(
        case=tried,
        status="fail",
        kind="value",
        message="",
        wanted=[wanted],
        got=[got],
        wrong=[wrong],
    )
    excuse = limits.excuse_for(failure, "1.5.1")
    return excuse and excuse.status


@pytest.mark.parametrize("limits", [torch.LIMITS, executorch.LIMITS])
@pytest.mark.parametrize(("got", "status"), [([1, 9, 9], "skip"), ([9, 9, 9], None)])
def test_only_a_shift_out_of_range_is_undefined(limits, got, status):
    shift = case("BitShift", of("uint8", 128), of("uint8", 7, 8, 200), direction="RIGHT")
    assert excuse_for_values(limits, shift, got, [1, 0, 0]) == status


@pytest.mark.parametrize(
    ("limits", "fmod", "got", "wanted", "status"),
    [
        (executorch.LIMITS, 0, [-0.0, 1], [0.0, 1], "skip"),
        (executorch.LIMITS, 0, [-0.0, -1], [0.0, 1], None),
        (executorch.LIMITS, 0, [-0.0, -0.0], [0.0, 1], None),
        (executorch.LIMITS, 1, [0.0, -1], [-0.0, -1], None),
        # PyTorch documents Python's result.
        (torch.LIMITS, 0, [-0.0, 1], [0.0, 1], None),
    ],
)
def test_executorch_may_give_a_zero_the_sign_that_aten_does(limits, fmod, got, wanted, status):
    mod = case("Mod", of("float32", -4, -1), of("float32", 2), fmod=fmod)
    assert excuse_for_values(limits, mod, got, wanted) == status


@pytest.mark.parametrize(
    ("op", "dtype", "log", "is_excused"),
    [
        ("LogSoftmax", "float64", "[op_log_softmax.cpp:171] Check failed (false):", True),
        ("LogSoftmax", "float32", "[op_log_softmax.cpp:171] Check failed (false):", False),
        ("LogSoftmax", "float64", "[op_log_softmax.cpp:137] Check failed (check_args):", False),
        ("Pow", "float32", "promoteTypes not valid for barebone unsigned dtypes", True),
        ("Pow", "float32", "Input tensor must be nonempty", False),
    ],
)
def test_a_lack_needs_executorchs_own_log(op, dtype, log, is_excused):
    tried = case(op, ramp((3,), dtype))
    failure = Failure(case=tried, status="error", kind=None, message=log, stderr=log)
    assert bool(executorch.LIMITS.excuse_for(failure, "1.5.1")) == is_excused
