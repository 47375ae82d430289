"""Quantised cases on PyTorch's engines and on ExecuTorch's quantised kernels."""

from dataclasses import replace

import numpy as np
import pytest
from small_cases import case, quantised_conv, ramp, scaled

import opconform
from opconform.adapters.limits import Failure, executorch, torch, torch_quantised
from opconform.adapters.lowerings.aten import lower, lower_for_engines, lower_for_executorch
from opconform.model.case import Tensor
from opconform.suites.selection import find_case

IN_FLOATS = "computed in float32, so no quantised kernel ran"
TORCH = pytest.mark.runtime("torch")


def of(dtype, values):
    return Tensor.of(np.array(values, dtype))


def stored(*shape, const=False):
    return ramp(shape, "uint8", const=const, quant=scaled(0.25, zero_point=3))


def result(*shape, scale=0.5, zero_point=7):
    return Tensor("uint8", shape, quant=scaled(scale, zero_point=zero_point))


def kernels(program):
    names = (call["op"] for call in program.meta["calls"])
    return [name for name in names if not name.startswith(("_make_per_", "int_repr"))]


ADD = case("Add", stored(2, 3), stored(2, 3), out=result(2, 3))
VECTOR_PRODUCT = case("MatMul", stored(3), stored(3, 2, const=True), out=result(2))
MOVED_TIE = case("QuantizeLinear", of("float32", [37.5]), of("float32", 15))
SIGMOID = case("Sigmoid", stored(5), out=result(5, scale=1 / 256, zero_point=0))
ON_THE_ENGINE = [
    (ADD, ["quantized::add"]),
    (replace(ADD, activation="relu"), ["quantized::add_relu"]),
    (replace(ADD, activation="relu6"), ["quantized::add", "clamp"]),
    (SIGMOID, ["sigmoid"]),
    (
        replace(VECTOR_PRODUCT, activation="relu"),
        ["quantized::linear_prepack", "view_copy", "quantized::linear", "view_copy", "relu"],
    ),
]


@pytest.mark.parametrize(("tried", "wanted"), ON_THE_ENGINE)
def test_pytorch_gets_its_quantised_kernel(tried, wanted):
    program = lower_for_engines(tried)
    assert (kernels(program), program.note) == (wanted, "")


@pytest.mark.parametrize(
    "tried", [replace(SIGMOID, outputs=(result(5),)), replace(ADD, op="Sub")], ids=["scale", "Sub"]
)
def test_what_no_quantised_kernel_gives_is_computed_in_floats_and_says_so(tried):
    program = lower_for_engines(tried)
    assert (kernels(program)[-1], program.route) == ("quantize_per_tensor", "composed")
    assert program.note == IN_FLOATS


def test_the_plain_form_dequantises_the_weights_and_holds_the_bias_as_floats():
    program = lower(quantised_conv())
    assert [name.removeprefix("quantized_decomposed::") for name in kernels(program)] == [
        *("dequantize_per_tensor", "dequantize_per_channel"),
        *("convolution", "clamp", "quantize_per_tensor"),
    ]
    bias = program.meta["calls"][2]["args"][2]["tensor"]
    assert (program.meta["values"][bias][0], bias in program.meta["constants"]) == ("float32", True)


def test_only_executorch_gets_its_quantised_add():
    assert kernels(lower_for_executorch(ADD)) == ["quantized_decomposed::add"]
    assert "add.Tensor" in kernels(lower(ADD))
    assert lower_for_executorch(replace(ADD, activation="relu")).note == IN_FLOATS


def outcomes(session, *ids):
    return [(made.status, made.route) for made in map(session.run, map(find_case, ids))]


@TORCH
def test_the_default_engine_runs_natively_and_its_limits_are_stated():
    with opconform.Session("torch") as session:
        assert {session.run(tried).status for tried, _ in ON_THE_ENGINE} == {"pass"}
        native = ["ops/q_linear_conv/per_channel_scale_and_bias", "ops/q_linear_mat_mul/rescales"]
        native += ["generated/Conv/uint8/1x1,maps=9", "onnx/dequantizelinear_axis"]
        assert set(outcomes(session, *native)) == {("pass", "native")}
        assert outcomes(session, "onnx/matmulinteger") == [("pass", "composed")]
        signed = session.run(quantised_conv())
        assert (signed.status, "qnnpack" in signed.message) == ("unsupported", True)
        tie = session.run(find_case("ops/quantize_linear/quantizelinear_25045"))
        assert (tie.status, "before it rounds" in tie.message) == ("skip", True)


@TORCH
@pytest.mark.slow
@pytest.mark.parametrize("engine", ["fbgemm", "onednn"])
def test_the_engine_that_is_named_is_the_one_that_answers(engine):
    with opconform.Session(f"torch:engine={engine}") as session:
        refused = session.run(quantised_conv())
    assert (refused.status, engine in refused.message.lower()) == ("unsupported", True)


@pytest.mark.runtime("executorch")
def test_executorchs_quantised_kernels_run():
    with opconform.Session("executorch") as session:
        added, convolved = session.run(ADD), session.run(quantised_conv())
        assert (added.status, added.route) == ("pass", "native")
        assert (convolved.status, convolved.note) == ("pass", IN_FLOATS)
        native = ["ops/quantize_linear/quantizelinear_25045", "onnx/dequantizelinear_axis"]
        assert set(outcomes(session, *native)) == {("pass", "native")}
        assert "reciprocal" in session.run(MOVED_TIE).message
        assert session.run(find_case("ops/q_linear_mat_mul/rescales")).note == IN_FLOATS


def failure_of(tried, op, got, wanted, **more):
    got, wanted = np.array(got), np.array(wanted)
    fields = {"got": [got], "wanted": [wanted], "wrong": [got != wanted], "message": ""}
    meta = {"calls": [{"op": op}]}
    return Failure(case=tried, status="fail", kind="value", meta=meta, **fields, **more)


@pytest.mark.parametrize(
    ("op", "got", "is_excused"),
    [
        ("quantize_per_tensor", [2, 2], True),
        ("quantize_per_tensor", [0, 2], False),  # not beside the tie
        ("quantize_per_tensor", [2, 3], False),  # the second is no tie
        ("quantized_decomposed::quantize_per_tensor", [2, 2], False),  # which adds it afterwards
    ],
)
def test_only_a_tie_may_go_the_other_way(op, got, is_excused):
    tried = case("QuantizeLinear", of("float32", [0.5, 1.4]), of("float32", 1), of("uint8", 1))
    excuse = torch.LIMITS.excuse_for(failure_of(tried, op, got, [1, 2]), "2.13.0")
    assert bool(excuse) == is_excused


@pytest.mark.parametrize("limits", [torch.LIMITS, executorch.LIMITS])
@pytest.mark.parametrize(("got", "is_excused"), [(3, True), (1, False)])
def test_a_tie_may_go_where_the_reciprocal_takes_it(limits, got, is_excused):
    """37.5 / 15 is 2.5, but 37.5 times the float32 nearest to 1 / 15 is more."""
    failure = failure_of(MOVED_TIE, "quantized_decomposed::quantize_per_tensor", [got], [2])
    assert bool(limits.excuse_for(failure, "1.5.1")) == is_excused


@pytest.mark.parametrize(
    ("engine", "flags", "twin_passes", "is_excused"),
    [
        ("fbgemm", "avx2 avx_vnni", True, True),
        ("fbgemm", "avx2", False, False),
        ("fbgemm", "avx2 avx512_vnni", True, False),
        ("qnnpack", "avx2", True, False),
    ],
)
def test_saturation_needs_the_engine_the_cpu_and_a_pass_in_seven_bits(
    engine, flags, twin_passes, is_excused, monkeypatch, tmp_path
):
    (tmp_path / "cpuinfo").write_text(flags)
    monkeypatch.setattr(torch_quantised, "Path", lambda _: tmp_path / "cpuinfo")
    x = Tensor.of(np.full(3, 255, np.uint8), quant=scaled(0.25))
    tried = replace(VECTOR_PRODUCT, inputs=(x, VECTOR_PRODUCT.inputs[1]))
    failure = failure_of(tried, "quantized::linear", [1], [9], options={"engine": engine})
    excuse = torch.LIMITS.excuse_for(failure, "2.13.0", lambda twin: twin_passes)
    assert bool(excuse) == is_excused
