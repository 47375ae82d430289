"""ONNX Runtime's plugins, custom operators and other providers."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest

import opconform
from opconform import BackendError, Case, Tensor
from opconform.adapters.limits import Failure
from opconform.adapters.limits.onnxruntime import LIMITS
from opconform.adapters.lowerings.onnx_model import lower
from opconform.adapters.runners import onnxruntime_runner, onnxruntime_sessions, protocol
from opconform.backend import parse_backend
from opconform.cli import main
from opconform.repro.plain import onnx_runtimes
from opconform.repro.plain.draft import Draft
from opconform.running.prepared import Prepared
from opconform.suites.selection import find_case

# A Vulkan device in software. Debian 12's lavapipe is too old for WebGPU.
SWIFTSHADER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")
NEG_POS = """
format: 1
cases:
  - name: neg_pos
    domain: ai.onnx.contrib
    op: NegPos
    opset: 1
    inputs: [{dtype: float32, shape: [2], data: [-1, 2]}]
    outputs:
      - {dtype: float32, shape: [2], data: [-1, 0]}
      - {dtype: float32, shape: [2], data: [0, 2]}
"""

on_webgpu = pytest.mark.runtime("onnxruntime_ep_webgpu")


def library_of(package):
    (library,) = Path(find_spec(package).origin).parent.glob("*.so")
    return library


def program_of(case):
    return Prepared(case).program(f"{lower.__module__}:lower")


def plain_script(case, backend, folder):
    assert main(["repro", *case, "-b", backend, "--out", str(folder)]) == 0
    return subprocess.run([sys.executable, folder / "plain.py"], capture_output=True, text=True)


@pytest.fixture(scope="module")
def plugin():
    assert SWIFTSHADER.exists(), "Debian's chromium is not installed"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VK_ICD_FILENAMES", str(SWIFTSHADER))
        patch.setenv("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
        yield f"onnxruntime:plugin={library_of('onnxruntime_ep_webgpu')}"


@on_webgpu
def test_a_plugins_own_kernels_are_judged(plugin):
    wanted = {
        "onnx/abs": "pass",
        "onnx/det_2d": "unsupported",  # left to the CPU
        "ops/swiglu/default": "unsupported",  # no provider has it
        "ops/max_pool/column_major_indices": "unsupported",
        "ops/reduce_max/empty_set": "unsupported",
        "onnx/max_float16": "unsupported",  # by this device
        "ops/constant/tensor": "skip",
        "ops/softmax/rows_start_at_axis_before_13": "error",
    }
    with opconform.Session(f"{plugin},provider=WebGpu") as session:
        results = {name: session.run(find_case(name)) for name in wanted}
    assert {name: result.status for name, result in results.items()} == wanted
    passed = results["onnx/abs"]
    assert (passed.device, passed.route) == ("WebGpuExecutionProvider", "native")


@on_webgpu
def test_the_plain_script_loads_the_plugin(plugin, tmp_path):
    case = "ops/reduce_l1/noop_still_takes_magnitudes"  # the CPU gets it right
    ran = plain_script([case], f"{plugin},provider=WebGpu", tmp_path / "repro")
    assert "AssertionError: wrong values" in ran.stderr


@on_webgpu
@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("", "set provider= to one of WebGpuExecutionProvider"),
        (",provider=WebGpu,plugin_device=99", "no device 99, only 0"),
    ],
)
def test_a_plugin_names_what_it_has(plugin, more, said):
    with pytest.raises(BackendError, match=said):
        opconform.Session(plugin + more)


@pytest.mark.runtime("onnxruntime_extensions")
def test_a_custom_operator_runs_from_its_library(tmp_path, monkeypatch):
    (spec := tmp_path / "custom.yaml").write_text(NEG_POS)
    library = library_of("onnxruntime_extensions")
    monkeypatch.chdir(library.parent)
    backend = f"onnxruntime:custom_ops={library.name},label=with"
    run = opconform.run(spec, [backend, "onnxruntime"], jobs=1)
    assert {r.backend: r.status for r in run} == {"with": "pass", "onnxruntime": "unsupported"}
    assert (
        main(["repro", "custom/neg_pos", str(spec), "-b", backend, "--out", str(tmp_path / "r")])
        == 0
    )
    assert subprocess.run([sys.executable, "r/plain.py"], cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("option", "said"),
    [
        ("plugin=absent.so", "can't load the plugin /.*absent.so"),
        ("custom_ops=absent.so", "Failed to load library /.*absent.so"),
        ("plugin_device=1", "needs plugin="),
    ],
)
def test_a_bad_library_stops_the_backend(option, said):
    with pytest.raises(BackendError, match=said):
        opconform.Session(f"onnxruntime:{option}")


@pytest.fixture
def reply_when_unlisted(monkeypatch, tmp_path):
    """The CPU stands in for a provider whose nodes are missing from the list of assignments."""

    def reply(case, listed=(), compiles=False):
        options = parse_backend("onnxruntime:provider=Azure,fallback=true").runner_options
        runner, program = onnxruntime_runner.Runner(options), program_of(find_case(case))
        runner._final_graph = str(tmp_path / ("absent" if compiles else "") / "final.onnx")
        monkeypatch.setattr(onnxruntime_runner, "_assignments", lambda _: list(listed))
        inputs = [protocol.Tensor.of(values, name) for name, values in program.inputs]
        request = protocol.Request("onnx", program.payload, program.meta, inputs, program.outputs)
        return runner.load(request)(inputs)

    return reply


def test_only_the_saved_graph_shows_that_a_node_was_folded(reply_when_unlisted):
    reply = reply_when_unlisted("onnx/abs")
    assert (reply.route, reply.no_kernel) == ("native", "")
    assert reply_when_unlisted("onnx/abs", [("Other", "Transpose")] * 2).route == "native"
    assert "folded the graph away" in reply_when_unlisted("onnx/constant").no_kernel


def test_a_graph_that_cannot_be_saved_has_no_known_route(reply_when_unlisted):
    reply = reply_when_unlisted("onnx/abs", compiles=True)
    assert (reply.route, reply.no_kernel) == ("unknown", "")
    assert reply_when_unlisted("onnx/shape", [("Other", "Shape")], compiles=True).no_kernel


def test_with_fallback_an_unlisted_node_is_the_providers(reply_when_unlisted):
    graph, cpu = "ops/graphs/zero_pad_before_maxpool", "CPUExecutionProvider"
    assert reply_when_unlisted(graph, [(cpu, "Pad")]).note == "the CPU ran 1 of the nodes: Pad"
    with pytest.raises(protocol.Unsupported, match="takes none of its nodes"):
        reply_when_unlisted(graph, [(cpu, "Pad"), (cpu, "MaxPool")])


@pytest.mark.parametrize(
    ("version", "option", "settings", "override"),
    [
        ("1.18.0", "", {"use_tf32": "0"}, None),
        ("1.17.1", "", {}, "0"),
        ("1.17.1", ",provider.use_tf32=1", {}, None),
    ],
)
def test_use_tf32_goes_only_to_a_release_that_knows_it(
    monkeypatch, version, option, settings, override
):
    cuda, given = "CUDAExecutionProvider", []
    options = parse_backend(f"onnxruntime:provider=CUDA{option}").runner_options

    def session(model, options, providers, **_):
        given.append((providers, os.environ.pop("NVIDIA_TF32_OVERRIDE", None)))
        return SimpleNamespace(get_providers=lambda: [cuda])

    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(onnxruntime, "__version__", version)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [cuda])
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    onnxruntime_sessions.Sessions(options)
    draft = Draft(program_of(find_case("onnx/abs")), options, cuda, sys.executable)
    onnx_runtimes.onnxruntime(draft)
    exec(draft.source(draft.loading), {})
    assert given == [([(cuda, settings)], override)] * 2


def is_excused(op, x, got, wanted, device, **options):
    case = Case(id="t", op=op, opset=18, inputs=(Tensor.of(x),))
    outputs = {"got": [got], "wanted": [wanted], "wrong": [got != wanted]}
    about = {"device": f"{device}ExecutionProvider", "options": options}
    failure = Failure(case=case, status="fail", kind="value", message="", **about, **outputs)
    return LIMITS.excuse_for(failure, "1.24.1") is not None


def test_wgsls_accuracy_excuses_only_webgpu_and_only_that_much():
    x = np.array([0.5], np.float32)
    y = np.arcsin(x)
    assert is_excused("Asin", x, y + np.float32(5e-5), y, "WebGpu")
    assert not is_excused("Asin", x, y + np.float32(5e-4), y, "WebGpu")
    assert not is_excused("Asin", x, y + np.float32(5e-5), y, "CPU")


def test_int32_excuses_only_openvinos_cpu():
    x, got = np.array([2**40]), np.array([0])
    assert is_excused("Abs", x, got, x, "OpenVINO")
    assert not is_excused("Abs", x, got, x, "OpenVINO", **{"provider.device_type": "GPU"})
    assert not is_excused("Abs", x >> 20, got, x >> 20, "OpenVINO")
    assert not is_excused("Abs", x, got, x, "CPU")
