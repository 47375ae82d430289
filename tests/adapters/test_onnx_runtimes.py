"""OpenVINO, OpenCV, tract and onnx.reference, which all take the ONNX lowering."""

from contextlib import ExitStack
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

import opconform
from opconform import Case, Tensor
from opconform.model.errors import BackendError
from opconform.suites.selection import find_case

openvino, opencv, tract = map(pytest.mark.runtime, ("openvino", "opencv", "tract"))
on_each = pytest.mark.parametrize(
    "backend",
    [pytest.param(each.args[0], marks=each) for each in (openvino, opencv, tract)],
)


@pytest.fixture(scope="module")
def run():
    sessions = {}

    def run_on(backend, case):
        if backend not in sessions:
            sessions[backend] = stack.enter_context(opconform.Session([backend]))
        return sessions[backend].run(find_case(case) if isinstance(case, str) else case, backend)

    with ExitStack() as stack:
        yield run_on


def case_of(op, *inputs, opset=18, **attrs):
    return Case(id="t", op=op, opset=opset, inputs=tuple(map(Tensor.of, inputs)), attrs=attrs)


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


@on_each
@pytest.mark.parametrize("shape", [(), (5,), (2, 3, 4)])
def test_tensors_keep_their_rank(run, backend, shape):
    result = run(backend, case_of("Abs", noise(*shape)))
    assert (result.status, result.route) == ("pass", "native")


@on_each
def test_a_missing_operator_is_unsupported(run, backend):
    assert run(backend, "onnx/adam").status == "unsupported"


@on_each
def test_a_graph_of_constants_is_skipped(run, backend):
    assert run(backend, "onnx/constant").status == "skip"


@on_each
def test_a_refusal_of_bad_input_is_not_taken_for_unsupported(run, backend):
    case = case_of("MatMul", noise(2, 3), noise(4, 2))
    assert run(backend, replace(case, expect_error=True)).status == "pass"


@pytest.mark.parametrize(
    "backend", [pytest.param("openvino", marks=openvino), pytest.param("tract", marks=tract)]
)
def test_the_compiled_graph_shows_folding_and_decomposing(run, backend):
    assert run(backend, "onnx/shape").status == "skip"
    result = run(backend, case_of("ReduceLogSumExp", noise(2, 3)))
    assert (result.status, result.route) == ("pass", "composed")


@openvino
@pytest.mark.parametrize("device", ["NPU.7", "AUTO", "HETERO:GPU"])
def test_openvino_refuses_a_device_that_is_absent_or_falls_back(device):
    with pytest.raises(BackendError, match=f"no device {device}, only CPU"):
        opconform.run("upstream", [f"openvino:device={device}"])


@openvino
def test_openvino_refuses_an_unknown_property():
    with pytest.raises(BackendError, match="NO_SUCH"):
        opconform.run("upstream", ["openvino:config.NO_SUCH=1"])


@openvino
def test_openvino_computes_float32_in_full(run):
    assert run("openvino", case_of("MatMul", noise(8, 16), noise(16, 8))).status == "pass"


@openvino
def test_openvinos_own_precision_is_judged_by_the_bounds_of_bfloat16(run):
    case = case_of("MatMul", noise(8, 16), noise(16, 8))
    assert run("openvino:mode=default,precision=bfloat16", case).status == "pass"


@openvino
def test_openvino_lacks_what_it_narrows_unless_asked_to_judge_it(run):
    double = case_of("Exp", noise(8, dtype=np.float64))
    large, small = (case_of("Neg", np.array([each], np.int64)) for each in (2**40, 7))
    statuses = [run("openvino", case).status for case in (double, large, small)]
    assert statuses == ["unsupported", "unsupported", "pass"]
    kinds = [run("openvino:narrowed=judge", case).kind for case in (double, large)]
    assert kinds == ["precision", "value"]


@openvino
@pytest.mark.parametrize("name", ["cast_INT4_to_FLOAT", "cast_FLOAT_to_UINT4", "not_2d"])
def test_openvino_takes_and_gives_packed_and_boolean_tensors(run, name):
    assert run("openvino", f"onnx/{name}").status == "pass"


@opencv
def test_opencv_gives_float8_unwidened_and_int4_is_not_fed(run):
    assert run("opencv", "onnx/cast_FLOAT_to_FLOAT8E4M3FN").status == "pass"
    assert run("opencv", "onnx/cast_FLOAT_to_INT4").status == "skip"


@opencv
def test_opencv_tells_why_its_importer_refused(run):
    result = run("opencv", "ops/lrn/even_size_looks_ahead")
    assert result.status == "unsupported"
    assert "odd values" in result.message


@tract
def test_tract_gives_its_symbolic_integers_as_int64(run):
    assert run("tract", case_of("Cast", np.array([-3, 7], np.int32), to=7)).status == "pass"


@tract
def test_tract_lacks_bfloat16(run):
    assert run("tract", case_of("Abs", noise(3, dtype=ml_dtypes.bfloat16))).status == "unsupported"


@tract
@pytest.mark.slow
def test_a_panic_is_a_crash_that_keeps_its_message(run):
    result = run("tract", "ops/gather_nd/elements")
    assert result.status == "crash"
    assert "panicked at" in result.detail.stderr


def test_onnx_reference_lacks_the_activations_that_it_does_not_know(run):
    assert run("onnx-reference", "ops/rnn/reverse_keeps_time_order").status == "unsupported"


def test_a_number_in_a_string_tensor_is_a_wrong_value(run):
    case = case_of("Pad", np.array(["a"], object), np.array([1, 0]))
    assert run("onnx-reference", case).kind == "value"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("backend", "least"),
    [
        pytest.param("openvino", 140, marks=openvino),
        pytest.param("opencv", 140, marks=opencv),
        pytest.param("tract", 120, marks=tract),
    ],
)
def test_operator_counts_hold(backend, least):
    results = opconform.run(["upstream", "ops"], [backend], jobs=1)
    assert len({result.op for result in results if result.status == "pass"}) >= least
