"""IREE's plumbing, its stated limits, and the faults beside them that must stay failures."""

import numpy as np
import onnx.parser
import pytest

import opconform
from opconform import Case, Tensor
from opconform.adapters.limits import Failure
from opconform.adapters.limits.iree import LIMITS
from opconform.adapters.runners.iree_model import raised_opset
from opconform.adapters.runners.iree_settings import compiler_flags, driver_of
from opconform.cli import main
from opconform.model.errors import BackendError
from opconform.suites.selection import find_case

iree = pytest.mark.runtime("iree")
X = np.array([[1, -2, 3], [4, 5, -6]], np.float32)


@pytest.fixture(scope="module")
def run():
    with opconform.Session(["iree"]) as session:
        yield lambda case: session.run(find_case(case) if isinstance(case, str) else case)


def case_of(op, *inputs, **attrs):
    tensors = tuple(Tensor.of(np.asarray(values)) for values in inputs)
    return Case(id="t", op=op, opset=21, inputs=tensors, attrs=attrs)


def model_of(opset, node):
    header = f'<ir_version: 7, opset_import: ["": {opset}]>'
    return onnx.parser.parse_model(f"{header} g (float[2,3,4] x) => (float[2,3,4] y) {{{node}}}")


@iree
@pytest.mark.parametrize(
    "case",
    [
        case_of("Add", np.array([200, 1], np.uint8), np.array([55, 2], np.uint8)),
        case_of("Add", np.array([1.0]), np.array([1e-12])),
        case_of("Concat", X, X, axis=0),
    ],
    ids=["unsigned", "float64 is not demoted", "a copy without a kernel"],
)
def test_it_passes_natively(run, case):
    result = run(case)
    assert (result.status, result.route, result.device) == ("pass", "native", "local-sync")


@iree
def test_several_kernels_are_a_composition(run):
    result = run("ops/group_normalization/one_group")
    assert (result.status, result.route) == ("pass", "composed")


@iree
@pytest.mark.parametrize("case", [case_of("Shape", X), case_of("Flatten", X, axis=0)])
def test_a_constant_or_a_view_is_no_pass(run, case):
    result = run(case)
    assert result.status == "skip"
    assert "no kernel ran" in result.message


@iree
def test_an_operator_that_is_too_old_is_imported_at_a_later_opset(run):
    result = run("ops/softsign/values")
    assert result.status == "pass"
    assert "--opset-version 22" in result.note


@pytest.mark.parametrize(
    ("opset", "node", "raised"),
    [
        (7, "y = Softsign(x)", 22),
        (22, "y = Softsign(x)", None),
        (7, "y = Abs(x)", None),
        (11, "y = Softmax<axis = 1>(x)", None),  # the converter would flatten it
    ],
)
def test_an_opset_is_raised_only_if_needed_and_no_node_changes(opset, node, raised):
    assert raised_opset(model_of(opset, node)) == raised


@iree
def test_an_invalid_model_earns_no_pass_for_lacking_an_outputs_rank(run):
    result = run("generated/MatMul/float32/mismatched,2x3,4x2")
    assert result.status == "skip"
    assert "output's rank" in result.message


@iree
def test_a_model_of_another_domain_reaches_its_conversion(run):
    case = Case(id="t", op="Gelu", domain="com.microsoft", opset=1, inputs=(Tensor.of(X),))
    assert run(case).status == "pass"


@iree
@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("onnx/adam", "onnx.Adam"),
        ("ops/pad/wrap", "'torch.constant"),
        ("onnx/cast_FLOAT16_to_FLOAT4E2M1", "Unknown ONNX tensor element type"),
        ("onnx/cast_INT4_to_FLOAT", "integral number of total bytes"),
        ("onnx/castlike_FLOAT_to_FLOAT8E4M3FN", "doesn't saturate"),
        ("onnx/sce_none_expanded", "can't infer the rank"),
        ("onnx/nonmaxsuppression_scalar_inputs", "unimplemented: score_threshold"),
        ("generated/Sin/float64/typical", "lacks this arithmetic"),
        ("generated/Erf/float64/typical", "lacks this arithmetic"),
        ("ops/hamming_window/coefficients_from_29", "up to opset 22"),
        (case_of("Transpose", np.array([["a", "b"]], object)), "no tensors of strings"),
    ],
)
def test_what_it_says_it_lacks_is_unsupported(run, case, words):
    result = run(case)
    assert result.status == "unsupported"
    assert words in result.message


@iree
@pytest.mark.parametrize(
    ("case", "status", "words"),
    [
        ("ops/neg/beyond_float64", "fail", "got -9007199254740992"),
        ("ops/pad/negative_pad_removes", "error", "'tensor.pad' op padding must be non-negative"),
        ("onnx/groupedmatmul_zero_tokens_expanded", "error", "tensor_static_info_cast"),
        ("ops/tf_idf_vectorizer/no_pair_spans_two_rows", "error", "legalize operation 'arith."),
    ],
)
def test_its_faults_stay_failures(run, case, status, words):
    result = run(case)
    assert result.status == status
    assert words in result.message


@pytest.mark.parametrize(
    ("dtype", "stderr", "is_excused"),
    [
        (np.float64, "undefined symbol: sin", True),
        (np.float32, "undefined symbol: sinf", False),
        (np.float64, "No space left on device", False),
    ],
)
def test_only_a_missing_function_of_another_dtype_excuses_the_linker(dtype, stderr, is_excused):
    case = case_of("Sin", X.astype(dtype))
    failure = Failure(case=case, status="error", kind=None, message="failed to link", stderr=stderr)
    assert bool(LIMITS.excuse_for(failure, "3.14.0")) == is_excused


def test_a_target_brings_its_device_and_driver_and_the_users_flags_win():
    options = {"target": "rocm", "flag.iree-input-demote-f64-to-f32": "true"}
    assert driver_of(options) == "hip"
    flags = ["--iree-hal-target-device=hip", "--iree-input-demote-f64-to-f32=true"]
    assert compiler_flags(options) == flags


@iree
@pytest.mark.slow
def test_another_target_driver_and_flag_run():
    backend = "iree:target=vmvx,driver=local-task,flag.iree-opt-level=O2"
    with opconform.Session([backend]) as session:
        result = session.run(case_of("Mul", X, X))
    assert (result.status, result.device) == ("pass", "local-task")


@iree
@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("driver=vulkan", "needs the driver local-sync or local-task"),
        ("flag.no-such-flag=1", "no-such-flag"),
        ("flag.iree-input-demote-f32-to-f16=true", "can't run a float32 Neg"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_the_start(options, words):
    with (
        pytest.raises(BackendError, match=words),
        opconform.Session([f"iree:{options}"]) as session,
    ):
        session.run(case_of("Abs", X))


@iree
@pytest.mark.slow
@pytest.mark.parametrize(
    ("case_id", "words"),
    [
        ("ops/neg/beyond_float64", "shows the same fault"),
        ("ops/pad/negative_pad_removes", "shows the same fault"),
        ("ops/reshape/allowzero", "shows the same fault"),
        ("onnx/add_uint8", "passes too"),
    ],
)
def test_the_plain_script_agrees_with_the_runner(case_id, words, tmp_path, capsys):
    assert main(["repro", case_id, "-b", "iree", "--out", str(tmp_path / "repro")]) == 0
    assert words in capsys.readouterr().out
