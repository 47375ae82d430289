"""What ONNX Runtime and onnx.reference are blamed for, and by which route they pass."""

import os
from dataclasses import replace

import numpy as np
import pytest

import opconform
from opconform import Case, Tensor
from opconform.adapters.limits import Failure
from opconform.adapters.limits.onnxruntime import LIMITS
from opconform.suites.selection import find_case

WRAPPED = "onnx-backend:module=onnxruntime.backend,label=wrapped"
IN_FLOAT = "computed in float32, so no quantised kernel ran"


@pytest.fixture(scope="module")
def session():
    with opconform.Session(["onnxruntime", WRAPPED, "onnx-reference"]) as started:
        yield started


@pytest.mark.parametrize("backend", ["onnxruntime", "wrapped"])
@pytest.mark.parametrize(
    ("case", "status"),
    [
        ("generated/LessOrEqual/bfloat16/inf", "unsupported"),  # NOT_IMPLEMENTED
        ("ops/lrn/even_size_looks_ahead", "unsupported"),
        ("generated/LRN/float32/shape,2x5x7,size=5,alpha=1", "unsupported"),
        ("generated/Attention/float32/empty,batch=0", "unsupported"),
        ("onnx/reduce_max_empty_set_bool", "unsupported"),
        ("generated/MeanVarianceNormalization/float64/length,2x2x7", "unsupported"),
        # A type error in a function body, but in a dtype that it has kernels for.
        ("generated/CenterCropPad/float32/4x5,to=3_6,int32", "error"),
        # Assertions that take valid input for invalid.
        ("generated/Attention/float32/optional,mask=bool-short,opset=24", "error"),
        ("generated/Einsum/float32/implicit-upper-case", "error"),
    ],
)
def test_only_a_stated_lack_is_unsupported(session, backend, case, status):
    assert session.run(find_case(case), backend).status == status


@pytest.mark.parametrize(
    ("case", "backend", "status"),
    [
        ("generated/Clip/bfloat16/inf", "onnxruntime", "unsupported"),
        ("generated/Slice/float32/2x9,starts=5,ends=max,axes=-1,steps=-1", "onnxruntime", "skip"),
        ("ops/reduce_sum/int64_beyond_float64", "onnxruntime", "fail"),
        ("ops/rnn/reverse_keeps_time_order", "onnx-reference", "unsupported"),
        ("ops/dequantize_linear/wide_difference", "onnx-reference", "unsupported"),
        ("ops/max_pool/padding_never_wins", "onnx-reference", "error"),
    ],
)
def test_verdicts(session, case, backend, status):
    result = session.run(find_case(case), backend)
    assert (result.status, result.own_fault) == (status, False)


@pytest.mark.parametrize(
    ("mark", "status"),
    [("[ONNXRuntimeError] : 10 : INVALID_GRAPH :", "unsupported"), ("", "error")],
)
def test_a_module_refuses_in_onnx_runtimes_words_only_by_passing_on_its_error(
    tmp_path, monkeypatch, mark, status
):
    said = f"{mark} Error Unrecognized attribute: left_window_size for operator Attention"
    (tmp_path / "wrapper.py").write_text(f"def prepare(model, device): raise ValueError({said!r})")
    monkeypatch.chdir(tmp_path)
    with opconform.Session("onnx-backend:module=wrapper") as wrapper:
        assert wrapper.run(find_case("onnx/attention_local_window")).status == status


def test_another_wrong_shape_from_slice_is_not_excused():
    case = find_case("generated/Slice/float32/2x9,starts=-100,ends=-100,axes=-1,steps=-1")
    failure = Failure(case=case, status="fail", kind="shape", message="")
    assert LIMITS.excuse_for(failure, "1.32.0") is None


@pytest.mark.parametrize(
    ("dtype", "version", "got", "is_excused"),
    [
        ("float64", "1.30.0", np.nan, True),
        ("float64", "1.30.0", 1.0, False),
        ("float64", "1.32.0", np.nan, False),
        ("float32", "1.30.0", np.nan, False),
    ],
)
def test_a_hidden_row_may_be_nan_only_in_the_function_body_from_before_the_errata(
    dtype, version, got, is_excused
):
    failure = Failure(
        case=find_case(f"generated/Attention/{dtype}/inf,mask=bool-empty-row"),
        status="fail",
        kind="value",
        message="",
        wanted=[np.zeros(1)],
        got=[np.array([got])],
        wrong=[np.array([True])],
    )
    assert (LIMITS.excuse_for(failure, version) is not None) == is_excused


@pytest.mark.slow
def test_what_an_old_release_lacks_is_told_from_its_bugs():
    wanted = {
        "onnx/dft_irfft": "unsupported",
        "ops/reduce_max/empty_set": "unsupported",
        "ops/reduce_sum/noop_with_empty_axes": "error",
    }
    with opconform.Session(f"onnxruntime:python={os.environ['OLD_ONNXRUNTIME_PYTHON']}") as old:
        assert {case: old.run(find_case(case)).status for case in wanted} == wanted


def quantised(op, activation=None):
    cases = opconform.cases("generated", opconform.Filter(ops=[op]))
    return [each for each in cases if each.is_quantised and each.activation == activation]


@pytest.mark.parametrize(
    ("op", "activation", "routes"),
    [
        ("Add", None, {("native", "")}),
        ("Transpose", None, {("native", "")}),
        ("Abs", None, {("composed", IN_FLOAT)}),
        ("Less", None, {("composed", IN_FLOAT)}),
        ("Relu", None, {("composed", IN_FLOAT)}),
        ("HardSwish", None, {("composed", IN_FLOAT)}),
        # In one of them the pooling is quantised, and only the activation is not.
        ("MaxPool", "relu", {("composed", ""), ("composed", IN_FLOAT)}),
    ],
)
def test_a_quantised_pass_is_native_only_if_a_quantised_kernel_ran(session, op, activation, routes):
    results = [session.run(case, "onnxruntime") for case in quantised(op, activation)]
    assert {(each.route, each.note) for each in results if each.status == "pass"} == routes


@pytest.mark.parametrize(
    ("case", "route", "note"),
    [
        ("generated/Sin/float16/inf", "composed", "float32, so no float16"),
        ("onnx/reduce_log_sum_exp_float16_large_sum", "composed", "float64, so no float16"),
        ("onnx/cast_FLOAT16_to_FLOAT", "native", ""),
        ("generated/Clip/float16/inf", "native", ""),
    ],
)
def test_widened_float16_is_noted(session, case, route, note):
    result = session.run(find_case(case), "onnxruntime")
    assert (result.route, result.note) == (route, note and f"computed in {note} kernel ran")


def test_the_widening_of_a_constant_is_seen(session):
    exponent = replace(Tensor.of(np.full(3, 2, np.float16)), const=True)
    case = Case(id="t", op="Pow", opset=15, inputs=(Tensor.of(np.ones(3, np.float32)), exponent))
    assert session.run(case, "onnxruntime").route == "composed"


def test_the_evaluator_is_composed_where_it_expands_a_function_body(session):
    cases = map(find_case, ["onnx/abs", "onnx/mish"])
    assert [session.run(case, "onnx-reference").route for case in cases] == ["native", "composed"]


@pytest.mark.parametrize("backend", ["onnxruntime", "wrapped", "onnx-reference"])
def test_an_operator_of_another_domain_is_not_taken_for_the_standard_one(session, backend):
    x = Tensor.of(np.array([-1, 2], np.float32))
    case = Case(id="t", op="Relu", domain="my.ops", opset=1, inputs=(x,), outputs=(x,))
    assert session.run(case, backend).status == "unsupported"
