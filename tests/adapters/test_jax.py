import json
import os
import subprocess
import sys
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest
from small_cases import case, ramp, results_on

import opconform
from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.jax import lower
from opconform.model.case import Tensor
from opconform.model.errors import UsageError

needs_jax = pytest.mark.runtime("jax")


def tensor(values, dtype="float32"):
    return Tensor.of(np.array(values, dtype))


def test_weights_are_inputs_and_steering_inputs_are_plain_arguments():
    out = Tensor("float32", (4,))
    pad = case("Pad", ramp((2,)), tensor([1, 1], "int64"), ramp((), const=True), out=out)
    program = lower(pad)
    assert sorted(values.shape for _, values in program.inputs) == [(), (2,)]
    assert program.meta["calls"][-1]["args"][-1] == [[1, 1, 0]]


def test_the_program_is_strict_json():
    pool = case("MaxPool", ramp((1, 1, 4)), out=Tensor("float32", (1, 1, 3)), kernel_shape=[2])
    assert '{"float": "-inf"}' in json.dumps(lower(pool).meta, allow_nan=False)


def test_a_bad_index_is_skipped_because_jax_documents_clamping():
    out = Tensor("float32", None)
    with pytest.raises(NoLowering, match="would not reach a kernel"):
        lower(case("Gather", ramp((3,)), tensor([3], "int64"), out=out, expect_error=True))


@pytest.fixture(scope="module")
def session():
    with opconform.Session("jax") as opened:
        yield opened


@needs_jax
@pytest.mark.parametrize(
    ("given", "status", "route"),
    [
        (case("Add", ramp((2, 3)), ramp((3,))), "pass", "native"),
        (case("Relu", ramp((3,))), "pass", "native"),
        (case("Softmax", ramp((3,))), "pass", "composed"),
        (case("Exp", ramp((3,), "float64")), "pass", "native"),
        (case("Neg", tensor([2**60 + 1], "int64")), "pass", "native"),
        (replace(case("Cast", tensor([-8, 7], ml_dtypes.int4), to=1), opset=21), "pass", "native"),
        (case("Div", tensor([-7, 7], "int32"), tensor(2, "int32")), "pass", "native"),
        (case("Round", tensor([0.5, 2.5])), "pass", "native"),
        (case("Gather", ramp((3,)), tensor([-1], "int64")), "pass", "composed"),
        (case("Identity", tensor(["a"], object)), "unsupported", "unknown"),
        (case("Det", ramp((4, 4), "float16")), "unsupported", "unknown"),
        (case("Cast", ramp((3,)), to=1), "skip", "unknown"),
    ],
    ids=lambda each: getattr(each, "op", each),
)
def test_verdict_and_route(session, given, status, route):
    result = session.run(given)
    assert (result.status, result.route) == (status, route), result.message


@needs_jax
def test_cases_that_share_an_executable_keep_their_own_values(session):
    scaled = [
        case("LeakyRelu", tensor(values), alpha=alpha)
        for values, alpha in (([-1, 2], 0.5), ([-3, 4], 0.5), ([-3, 4], 0.25))
    ]
    assert [session.run(each).status for each in scaled] == ["pass"] * 3


@needs_jax
def test_with_its_own_defaults_jax_lacks_64_bits():
    narrow, wide = results_on(
        "jax:math=default", case("Neg", ramp((3,))), case("Neg", ramp((3,), "float64"))
    )
    assert (narrow.status, wide.status) == ("pass", "unsupported")
    assert "narrows float64 to float32" in wide.message


@needs_jax
@pytest.mark.slow
@pytest.mark.parametrize("device", ["abacus", "cpu:7", "cpu:first"])
def test_an_absent_device_refuses_to_start(device):
    with pytest.raises(UsageError, match=device):
        opconform.Session(f"jax:device={device}")


_DRIVE_THE_RUNNER = """
import jax, numpy as np
from opconform.adapters.runners import jax_runner
from opconform.adapters.runners.protocol import Request, Tensor

def add(*lengths):
    inputs = [Tensor.of(np.ones(n, np.float32), name) for n, name in zip(lengths, "ab")]
    call = {"result": "y", "function": "lax.add", "args": [{"value": "a"}, {"value": "b"}]}
    request = Request("jax", b"", {"calls": [call | {"kwargs": {}}]}, inputs, [("y", "float32")])
    runner.load(request)(inputs)

jax_runner._MOST_EXECUTABLES = 3
runner = jax_runner.Runner({"device": "cpu", "math": "full"})
for length in range(2, 12):
    add(length, length)
print(len(jax.devices()[0].client.live_executables()))
try:
    add(2, 3)
except Exception as error:
    print(type(error).__name__, type(error.__cause__).__name__)
"""


@needs_jax
@pytest.mark.slow
def test_executables_are_freed_and_a_bad_shape_is_no_lack_of_support():
    command = [sys.executable, "-c", _DRIVE_THE_RUNNER]
    printed = subprocess.check_output(command, env={**os.environ, "JAX_PLATFORMS": "cpu"})
    alive, *raised = printed.decode().split()
    assert 1 <= int(alive) <= 3
    assert raised == ["Raised", "TypeError"]
