import json
import platform
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import create_autospec

import ml_dtypes
import numpy as np
import pytest
from small_cases import case, ramp, results_on

import opconform
from opconform.adapters import NoLowering
from opconform.adapters.lowerings.tensorflow import lower
from opconform.adapters.runners import protocol, tensorflow_runner
from opconform.adapters.runners.protocol import Request, Skip, Unsupported
from opconform.model.case import Tensor
from opconform.model.result import FAILING

needs_tensorflow = pytest.mark.runtime("tensorflow")
both_modes = pytest.mark.parametrize("backend", ["tensorflow", "tensorflow:async=true"])

NEG = case("Neg", ramp((2, 3)), out=Tensor("float32", (2, 3)))
ANY_FLOATS = Tensor("float32", None)
PAST_THE_END = case(
    "Gather", ramp((3,)), Tensor.of(np.array([3])), out=ANY_FLOATS, expect_error=True
)
ON_CPU = "/job:localhost/replica:0/task:0/device:CPU:0"


def ops_of(program):
    return [call["op"] for call in program.meta["calls"]]


def test_layout_changes_keep_a_route_native_and_a_bias_does_not():
    image, weights, out = ramp((1, 2, 4, 4)), ramp((3, 2, 2, 2)), Tensor("float32", (1, 3, 3, 3))
    plain = lower(case("Conv", image, weights, out=out))
    biased = lower(case("Conv", image, weights, ramp((3,)), out=out))
    assert ops_of(plain) == ["Transpose", "Transpose", "Conv2D", "Transpose"]
    assert (plain.route, biased.route) == ("native", "composed")
    assert json.loads(json.dumps(biased.meta)) == biased.meta


def test_negative_indices_are_wrapped_by_the_runtime():
    indices = Tensor.of(np.array([-1, 0]))
    program = lower(case("Gather", ramp((3,)), indices, out=Tensor("float32", (2,))))
    assert ops_of(program) == ["FloorMod", "GatherV2"]
    assert program.inputs[0][1].tolist() == [-1, 0]


def test_only_a_bad_index_needs_the_cpu():
    bad_axis = replace(PAST_THE_END, attrs={"axis": 1})
    valid = case("Gather", ramp((4,)), Tensor.of(np.array([3])), out=Tensor("float32", (1,)))
    needs_cpu = [bool(lower(each).meta["cpu_only"]) for each in (PAST_THE_END, bad_axis, valid)]
    assert needs_cpu == [True, False, False]


@pytest.mark.parametrize(
    ("skipped", "reason"),
    [
        (case("Max", ramp((3,)), out=Tensor("float32", (3,))), "no TensorFlow op would run"),
        (case("Add", *[ramp((3,))] * 2, out=ANY_FLOATS, broadcast=1), "the attribute broadcast"),
        (case("Div", ramp((11,), "int32"), ramp((11,), "int32")), "division by zero"),
        (case("MatMul", ramp((3,)), ramp((4,)), out=ANY_FLOATS, expect_error=True), "another op"),
    ],
)
def test_a_case_without_a_faithful_form_is_skipped(skipped, reason):
    with pytest.raises(NoLowering, match=reason):
        lower(skipped)


def test_a_device_earns_nothing_for_what_it_did_not_run_or_check(monkeypatch):
    context = create_autospec(tensorflow_runner.Context)
    context.return_value.configure_mock(version="0", is_async=False)
    context.return_value.devices.return_value = [ON_CPU, ON_CPU.replace("CPU", "GPU")]
    context.return_value.execute.return_value = [1]
    context.return_value.device_of.return_value = ON_CPU
    monkeypatch.setattr(tensorflow_runner, "Context", context)
    monkeypatch.setenv("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    options = {"async": "false", "onednn": "auto", "tf32": "true", "threads": "1", "library": "x"}
    runner = tensorflow_runner.Runner({**options, "device": "/gpu:0"})

    def run(each):
        program = lower(each)
        inputs = [protocol.Tensor.of(values, name) for name, values in program.inputs]
        runner.load(Request(program.form, b"", program.meta, inputs, program.outputs))(inputs)

    with pytest.raises(Unsupported, match="ran Neg on CPU:0"):
        run(NEG)
    with pytest.raises(Skip, match="only on the CPU"):
        run(PAST_THE_END)


@needs_tensorflow
@pytest.mark.parametrize(
    ("backend", "device"), [("tensorflow", "CPU:0"), ("tensorflow:async=true", "CPU:0, async")]
)
def test_the_source_test_of_tensorflow_net_passes_natively(backend, device):
    (result,) = opconform.run(
        "upstream", backend, opconform.Filter(keyword="tensorflow-net/matmul"), jobs=1
    )
    assert (result.status, result.route, result.device) == ("pass", "native", device)


@needs_tensorflow
@both_modes
def test_each_refusal_gets_its_verdict_and_spoils_no_later_case(backend):
    apart = ramp((2, 1, 2, 1, 2, 1)), ramp((2, 1, 2, 1, 2))
    eighths = Tensor.of(np.ones(2, ml_dtypes.float8_e5m2))
    refusals = [
        (PAST_THE_END, "pass", "is not in [0, 3)"),
        (case("Abs", ramp((2,), "uint32")), "unsupported", "not in the list of allowed values"),
        (case("MatMul", *[ramp((2, 2), "uint32")] * 2), "unsupported", "NOT_FOUND"),
        (case("Sum", *apart, apart[0]), "unsupported", "UNIMPLEMENTED"),
        (replace(case("Cast", ramp((2,)), to=24), opset=24), "unsupported", "no float8_e8m0fnu"),
        (replace(case("IsInf", eighths, detect_negative=0), opset=20), "skip", "needs Greater"),
    ]
    results = results_on(backend, *(each for refused, *_ in refusals for each in (refused, NEG)))
    for (_, status, words), result in zip(refusals, results[::2], strict=True):
        assert result.status == status
        assert words in result.message
    assert {(each.status, each.incident) for each in results[1::2]} == {("pass", "")}


@needs_tensorflow
def test_unusual_tensors_cross_the_c_api():
    words = Tensor.of(np.array(["", "größe", "a\0b", "too long to be held inline " * 9], object))
    cases = [
        case("Gather", words, Tensor.of(np.array([3, -2, 0, 1]))),
        case("Cast", ramp((3,), ml_dtypes.bfloat16), to=1),
        case("Transpose", ramp((0, 2), "complex128")),
        case("Neg", ramp(())),
        case("Neg", Tensor.of(ramp((2, 3)).values.T)),
        case("Neg", ramp((11,)), activation="relu_n1_to_1"),
        case("Abs", ramp((11,)), activation="relu6"),
    ]
    assert [each.status for each in results_on("tensorflow:threads=2", *cases)] == ["pass"] * 7


@needs_tensorflow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="oneDNN's kernels differ elsewhere")
@pytest.mark.parametrize(("onednn", "status"), [("false", "unsupported"), ("true", "pass")])
def test_the_option_decides_on_onednn_whatever_the_environment_says(onednn, status, monkeypatch):
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "0" if onednn == "true" else "1")
    only_in_onednn = case("ConvTranspose", ramp((1, 1, 3, 3)), ramp((1, 1, 2, 2)), dilations=[2, 2])
    (result,) = results_on(f"tensorflow:onednn={onednn}", only_in_onednn)
    assert result.status == status


@needs_tensorflow
@pytest.mark.skipif(platform.system() != "Linux", reason="the library's name is Linux's")
def test_a_library_can_be_named():
    library = Path(find_spec("tensorflow").origin).with_name("libtensorflow_cc.so.2")
    (result,) = results_on(f'tensorflow:library="{library}",device=cpu', NEG)
    assert (result.status, result.backend) == ("pass", "tensorflow:device=cpu")


@needs_tensorflow
@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("device=GPU:99", "no device GPU:99, only CPU:0"),
        ("library=./absent.so", "absent.so"),
    ],
)
def test_a_backend_that_cannot_start_says_why(option, cause):
    with pytest.raises(opconform.UsageError, match=cause):
        opconform.Session(f"tensorflow:{option}")


@needs_tensorflow
@pytest.mark.slow
def test_the_operator_count_holds_and_both_modes_agree():
    run = opconform.run(
        ["upstream", "ops", "onnx"], ["tensorflow", "tensorflow:async=true"], jobs=1
    )
    sync, queued = ({it.case: it.status for it in run if it.backend == name} for name in run.counts)
    assert sync == queued
    assert len({each.op for each in run if each.status == "pass"}) >= 145
    known_faults = {"LogCumSumExp", "LRN", "QuantizeLinear", "StringSplit"}
    assert {each.op for each in run if each.status in FAILING} <= known_faults
    assert not [each.case for each in run if "a fault in opconform" in each.message]


def test_an_einsum_that_stretches_a_lettered_axis_is_not_lowered():
    stretched = case("Einsum", ramp((2, 1)), ramp((2, 2)), equation="ij,jk->ik")
    with pytest.raises(NoLowering, match="ellipsis"):
        lower(replace(stretched, outputs=(Tensor("float32", (2, 2)),)))
