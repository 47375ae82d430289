import os
from dataclasses import replace

import numpy as np
import onnx
import pytest

import opconform
from opconform import Case, Filter, Tensor
from opconform.adapters.lowerings.onnx_model import lower
from opconform.adapters.runners import onnx_bytes, protocol
from opconform.model.dtypes import NAMES, ONNX_NUMBERS, to_numpy
from opconform.running.prepared import Prepared
from opconform.suites.selection import find_case

LOWERING = f"{lower.__module__}:lower"


@pytest.fixture(scope="module")
def session():
    backends = [
        "onnxruntime",
        "onnxruntime:optimization=all,label=optimised",
        "onnxruntime:provider=Azure,label=elsewhere",
        "onnx-backend:module=onnxruntime.backend,label=standard",
        "onnx-reference",
    ]
    with opconform.Session(backends) as started:
        yield started


def model_of(case):
    return onnx.load_from_string(Prepared(case).program(LOWERING).payload)


def test_a_model_has_the_opset_of_the_definition_in_force_and_the_lowest_ir_version():
    model = model_of(replace(find_case("onnx/add"), opset=25))
    assert (model.opset_import[0].version, model.ir_version) == (14, 7)
    assert not model.graph.initializer


def test_a_value_that_a_later_opset_added_is_sent_at_that_opset():
    case = replace(find_case("onnx/resize_upsample_scales_linear_half_pixel_symmetric"), opset=18)
    assert model_of(case).opset_import[0].version == 19


def test_lowered_models_satisfy_onnxs_checker():
    for case in opconform.cases(["upstream", "generated"], Filter(shard=(1, 16))):
        if not case.expect_error and "model-size" not in case.tags:
            onnx.checker.check_model(model_of(case))


@pytest.mark.parametrize("dtype", [name for name in NAMES if name != "string"])
def test_raw_bytes_are_laid_out_as_onnx_does(dtype):
    values = np.array([1, 0, 1, 1, 0], np.float32).astype(to_numpy(dtype))
    tensor = protocol.Tensor.of(values)
    raw = onnx_bytes.to_raw(tensor)
    assert raw == onnx.numpy_helper.from_array(values).raw_data
    assert onnx_bytes.from_raw(dtype, (5,), raw).array.tobytes() == values.tobytes()
    assert onnx_bytes.DTYPES.index(dtype) + 1 == ONNX_NUMBERS[dtype]


@pytest.mark.parametrize(
    "name",
    [
        "cast_BFLOAT16_to_FLOAT",
        "cast_FLOAT_to_FLOAT8E4M3FN",
        "cast_INT4_to_FLOAT",
        "quantizelinear_int4",
        "string_concat_utf8",
    ],
)
def test_dtypes_that_numpy_lacks_get_in_and_out(session, name):
    case = find_case(f"onnx/{name}")
    assert session.run(replace(case, opset=min(case.opset, 25)), "onnxruntime").status == "pass"


def test_a_node_left_to_the_cpu_by_another_provider_is_unsupported(session):
    assert session.run(find_case("onnx/abs"), "elsewhere").status == "unsupported"


def test_a_folded_graph_is_skipped(session):
    case = find_case("onnx/shape")
    assert [session.run(case, b).status for b in ("onnxruntime", "optimised")] == ["pass", "skip"]


def test_the_runner_corrects_the_route(session):
    def route(dtype):
        case = Case(id="t", op="Sin", opset=18, inputs=(Tensor.of(np.ones(3, dtype)),))
        return session.run(case, "onnxruntime").route

    assert (route("float32"), route("float16")) == ("native", "composed")


@pytest.mark.parametrize("backend", ["standard", "onnx-reference"])
def test_the_other_onnx_backends_pass_upstream(session, backend):
    assert {session.run(case, backend).status for case in opconform.cases("upstream")} == {"pass"}


def gather(dtype, index):
    inputs = Tensor.of(np.zeros(3, dtype)), Tensor.of(np.array([index]))
    return Case(id="t", op="Gather", opset=18, inputs=inputs, expect_error=True)


def test_a_refusal_passes_and_taking_the_input_fails(session):
    assert session.run(gather("float32", 7), "onnxruntime").status == "pass"
    assert session.run(gather("float32", 1), "onnxruntime").kind == "accepted"


def test_a_runtime_that_refuses_everything_earns_no_pass(tmp_path, monkeypatch):
    (tmp_path / "refuser.py").write_text("def prepare(model, device): raise ValueError('no')")
    monkeypatch.chdir(tmp_path)
    with opconform.Session("onnx-backend:module=refuser") as refusing:
        result = refusing.run(gather("float32", 7))
    assert result.status == "error"
    assert "valid twin" in result.message


@pytest.mark.slow
def test_onnx_runtime_passes_most_of_onnxs_tests_and_so_does_the_reference():
    counts = opconform.run("onnx", ["onnxruntime", "reference"]).counts
    assert counts["onnxruntime"]["pass"] >= 1200
    assert counts["reference"]["pass"] >= 1150
    assert counts["reference"].keys() <= {"pass", "unsupported", "skip"}


@pytest.mark.slow
def test_an_old_release_runs_from_an_environment_that_holds_only_it_and_numpy():
    old = f"onnxruntime:python={os.environ['OLD_ONNXRUNTIME_PYTHON']},label=old"
    run = opconform.run("ops", ["onnxruntime", old], Filter(keyword="prelu_28732"))
    assert run.header.backends[1].version == "1.17.3"
    assert {result.backend: result.status for result in run} == {
        "onnxruntime": "pass",
        "old": "fail",
    }
