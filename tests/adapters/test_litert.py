import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from small_cases import case, quantised_conv, ramp, results_on

import opconform
from opconform.adapters.lowerings.tflite.schema import BUILTINS
from opconform.model.case import Tensor
from opconform.model.errors import UsageError
from opconform.suites.selection import find_case

pytestmark = pytest.mark.runtime("litert")

NEG = case("Neg", ramp((2, 3)))
ABS = case("Abs", ramp((2, 3)))
SOFTMAX_OF_COLUMNS = case("Softmax", ramp((2, 3)), axis=0)  # between two TRANSPOSE nodes


def statuses(backend, *cases):
    return [result.status for result in results_on(backend, *cases)]


def test_the_source_tests_of_tim_vx_and_arm_nn_pass_natively():
    run = opconform.run("upstream", "litert", opconform.Filter(ops=("BatchGather", "Cast")), jobs=1)
    assert [(each.status, each.route) for each in run] == [("pass", "native")] * 3


@pytest.mark.parametrize("kernels", ["reference", "optimized", "xnnpack"])
def test_a_quantised_layer_passes_natively_on_each_set_of_kernels(kernels):
    (result,) = results_on(f"litert:kernels={kernels}", quantised_conv())
    assert (result.status, result.route) == ("pass", "native")


def test_unusual_tensors_cross_the_binding():
    words = Tensor.of(np.array(["a", "", "größe"], object), const=True)
    cases = [
        case("Gather", words, Tensor.of(np.array([2, -2, 0]))),
        case("Cast", ramp((3,), ml_dtypes.bfloat16), to=1),
        case("Cast", ramp((3,)), to=16),
        case("Shape", ramp(())),
        case("Gemm", ramp((2, 3)), ramp((3, 4)), ramp((2, 1)), alpha=2.0),
        quantised_conv(weights_zero_point=3),
    ]
    assert statuses("litert", *cases) == ["pass"] * len(cases)


def test_a_missing_dtype_is_unsupported_and_a_bad_index_is_refused():
    past_the_end = case("Gather", ramp((3,)), Tensor.of(np.array([3])), expect_error=True)
    doubles = ramp((3,), "float64")
    spoken, tacit, refused = results_on(
        "litert", case("Neg", doubles), case("ReduceSum", doubles), past_the_end
    )
    assert (spoken.status, tacit.status, refused.status) == ("unsupported", "unsupported", "pass")
    assert "out of bounds" in refused.message


def test_xnnpack_earns_nothing_for_a_node_that_it_left():
    (result,) = results_on("litert:kernels=xnnpack", case("Sign", ramp((3,))))
    assert (result.status, result.message) == ("unsupported", "the delegate did not take SIGN")


@pytest.fixture(scope="module")
def delegate(tmp_path_factory):
    library = tmp_path_factory.mktemp("a folder") / "libnegating.so"
    source = Path(__file__).with_name("negating_delegate.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


@pytest.mark.runtime("cc")
class TestExternalDelegate:
    @pytest.mark.parametrize("name", ["litert", "tim-vx", "armnn"])
    def test_it_is_judged_only_on_the_nodes_that_it_takes(self, delegate, name):
        assert statuses(f"{name}:delegate={delegate}", NEG, ABS) == ["pass", "unsupported"]

    def test_the_limits_of_arm_nns_parser_do_not_excuse_it(self, delegate):
        backend = f"armnn:delegate={delegate},delegate.takes={BUILTINS['QUANTIZE'].code}"
        assert statuses(backend, find_case("ops/quantize_linear/per_axis")) == ["fail"]

    def test_the_answer_is_its_own_and_its_options_reach_it(self, delegate):
        assert statuses(f"litert:delegate={delegate},delegate.offset=1", NEG) == ["fail"]

    @pytest.mark.parametrize(
        ("takes", "status"), [("TRANSPOSE", "unsupported"), ("SOFTMAX", "fail")]
    )
    def test_only_the_operators_node_counts(self, delegate, takes, status):
        backend = f"litert:delegate={delegate},delegate.takes={BUILTINS[takes].code}"
        assert statuses(backend, SOFTMAX_OF_COLUMNS) == [status]

    def test_its_failure_is_an_error(self, delegate):
        (result,) = results_on(f"litert:delegate={delegate},delegate.broken=1", NEG)
        assert result.status == "error"
        assert "on fire" in result.message

    def test_a_bare_file_name_is_found_in_the_current_folder(self, delegate, monkeypatch):
        monkeypatch.chdir(delegate.parent)
        assert statuses(f"litert:delegate={delegate.name}", NEG) == ["pass"]

    @pytest.mark.parametrize(
        ("backend", "cause"),
        [
            ("armnn:delegate={},compute=GpuAcc", "unknown setting GpuAcc"),
            ("armnn:delegate={},delegate.backends=CpuRef", "compute="),
            ("litert:delegate={},kernels=xnnpack", "compete"),
            ("tim-vx:delegate={}.absent", "can't load the delegate"),
            ("tim-vx", "needs delegate="),
            ("litert:delegate.offset=1", "needs delegate="),
        ],
    )
    def test_a_backend_that_cannot_start_names_the_cause(self, delegate, backend, cause):
        with pytest.raises(UsageError, match=cause):
            results_on(backend.format(delegate), NEG)
