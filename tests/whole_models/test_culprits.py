"""A fault in a model is traced to its nodes, and honest rounding to nobody."""

import subprocess
import sys

import numpy as np
import pytest
from small_models import convnet, notable, saved, whole_of

import opconform
from opconform.cli import main
from opconform.model.results_file import ResultsFile


def test_a_healthy_model_passes_with_no_culprit(net):
    run = opconform.run_model(net)
    (whole,) = run
    assert (whole.case, whole.status, whole.culprits, run.exit_code) == ("model/net", "pass", [], 0)
    assert whole.relative_error < 4 * whole.model.rounding < 1e-4
    assert whole.model.operators["Shape"] == {"folded": 1}
    assert whole.model.operators["Conv"] == {"ran": 3}
    assert [point.node for point in whole.model.depth][:3] == ["conv1", "relu1", "conv2"]
    assert all(0 < point.error < 1e-5 for point in whole.model.depth)


@pytest.mark.parametrize(
    ("fault", "kind", "blame", "culprits"),
    [
        ("kernel-Tanh-1.0001", "precision", "kernel", [["tanh"]]),
        ("fusion-Conv-Relu-1.1", "value", "combination", [["conv1", "relu1"], ["conv3", "relu3"]]),
        ("fusion-Conv-Add-1.002", "precision", "combination", [["conv2", "skip"]]),
        ("tf32", "precision", "kernel", [["conv1"], ["conv2"], ["conv3"]]),
    ],
)
def test_wrong_values_are_traced_and_their_specs_fail_too(
    net, tmp_path, miscompiling, fault, kind, blame, culprits
):
    run = opconform.run_model(net, miscompiling(fault), out=tmp_path / "out")
    whole = whole_of(run)
    assert (whole.status, whole.kind, whole.blame) == ("fail", kind, blame)
    assert (whole.culprits, run.exit_code) == (culprits, 1)
    again = opconform.run(tmp_path / "out/culprits", [miscompiling(fault), "onnxruntime"], jobs=1)
    assert again.counts == {
        "faulty": {"fail": len(culprits)},
        "onnxruntime": {"pass": len(culprits)},
    }
    assert {result.case for result in again} == {nodes.case for nodes in whole.model.notable}


@pytest.mark.parametrize(
    ("fault", "status"), [("raises", "error"), ("flaky", "error"), ("dies", "crash")]
)
def test_what_stops_it_only_when_fused_is_cut_to_that_pair(net, miscompiling, fault, status):
    whole = whole_of(opconform.run_model(net, miscompiling(f"{fault}-Add-Tanh")))
    assert (whole.status, whole.culprits) == (status, [["skip", "tanh"]])


def test_a_fault_that_needs_open_dimensions_is_kept_as_a_model(tmp_path, miscompiling):
    backend, model = miscompiling("symbolic-Tanh"), convnet(tmp_path / "net.onnx", batch="N")
    whole = whole_of(opconform.run_model(model, backend, out=tmp_path / "out"))
    assert (whole.status, whole.culprits) == ("error", [["tanh"]])
    assert "dimensions are fixed" in whole.message
    (part,) = (tmp_path / "out/culprits").glob("*.onnx")
    again = whole_of(opconform.run_model(part, backend, inputs=part.with_suffix(".npz")))
    assert (again.status, again.model.nodes) == ("error", 5)


def test_a_real_fusion_fault_is_found_among_healthy_nodes(file):
    text = """g (float[3,3] x) => (float[3,3] y) {
        a = MatMul(x, w)
        [turn] t = Transpose(a)
        [product] p = MatMul(t, v)
        y = Add(a, p)
    }"""
    whole = whole_of(opconform.run_model(saved(file, text, w=(3, 3), v=(3,))))
    assert (whole.status, whole.culprits) == ("fail", [["turn", "product"]])


def test_every_lacking_node_is_listed_and_folded_shapes_are_not(file):
    text = """g (float[2,4] x) => (float[2,4] y) {
        [first] a = my.ops.Foo(x)
        s = Shape(a)
        ones = ConstantOfShape<value=float[1] {1}>(s)
        b = Add(a, ones)
        [second] c = my.ops.Bar(b)
        [third] y = my.ops.Foo(c)
    }"""
    run = opconform.run_model(saved(file, text, domains=', "my.ops": 1'))
    whole = whole_of(run)
    assert (whole.status, whole.culprits) == ("unsupported", [["first"], ["second"], ["third"]])
    assert whole.model.operators["Add"] == {"pass": 1}
    assert whole.model.operators["ConstantOfShape"] == {"folded": 1}
    assert run.exit_code == 1


QUANTISED = """g (float[4,16] x) => (float[4,8] y) {
    [q] xq = QuantizeLinear(x, s, z)
    [dq] xd = DequantizeLinear(xq, s, z)
    [weight] wd = DequantizeLinear(w, s)
    [gemm] a = Gemm(xd, wd)
    [relu] b = Relu(a)
    [out] bq = QuantizeLinear(b, s, z)
    [end] y = DequantizeLinear(bq, s, z)
}"""


@pytest.fixture
def quantised(file):
    weight = np.random.default_rng(1).integers(-30, 30, (16, 8), np.int8)
    return saved(file, QUANTISED, s=np.float32(0.01), z=np.uint8(128), w=weight)


def test_a_quantised_operator_is_tried_as_one_unit(quantised, miscompiling):
    run = opconform.run_model(
        quantised, [miscompiling("raises-DequantizeLinear-Gemm"), "onnxruntime"]
    )
    whole = whole_of(run, "faulty")
    assert whole.culprits == [["dq", "weight", "gemm", "relu", "out"]]
    assert whole_of(run, "onnxruntime").status == "pass"


def amplifier(file, gain):
    text = """g (float[8,64] x) => (float[8,64] y) {
        [mix] a = MatMul(x, w)
        [phase] b = Mul(a, gain)
        [wave] c = Sin(b)
        [back] e = Sub(c, x)
        [squash] y = Tanh(e)
    }"""
    return saved(file, text, w=(64, 64), gain=np.float32(gain))


@pytest.mark.parametrize(("gain", "status"), [(1e4, "pass"), (1e8, "skip")])
def test_a_sensitive_model_is_nobodys_fault(file, gain, status):
    run = opconform.run_model(amplifier(file, gain))
    whole = whole_of(run)
    assert (whole.status, whole.culprits, run.exit_code) == (status, [], 0)
    assert whole.relative_error > 1e-4
    assert notable(whole, "sensitive") == [["wave"]]
    assert "sensitive" in whole.message


@pytest.mark.parametrize(
    ("fault", "culprits"),
    [("kernel-Tanh-1.001", [["squash"]]), ("fusion-Sub-Tanh-1.001", [["back", "squash"]])],
)
def test_a_sensitive_model_hides_no_fault(file, miscompiling, fault, culprits):
    whole = whole_of(opconform.run_model(amplifier(file, 1e8), miscompiling(fault)))
    assert (whole.status, whole.culprits) == ("fail", culprits)


def test_a_declared_precision_is_named_and_no_fault(net, miscompiling):
    whole = whole_of(opconform.run_model(net, miscompiling("tf32") + ",precision=tf32"))
    assert (whole.status, whole.culprits) == ("pass", [])
    assert whole.model.precision.startswith("tf32")


def test_a_rewrite_that_rounds_on_purpose_is_not_blamed(file):
    text = """g (float[16,64] x) => (float[16,64] y) {
        t = Tanh(x)
        a = QuantizeLinear(t, s, z)
        b = DequantizeLinear(a, s, z)
        c = QuantizeLinear(b, r, z)
        y = DequantizeLinear(c, r, z)
    }"""
    model = saved(file, text, s=np.float32(0.0173), r=np.float32(0.0071), z=np.uint8(128))
    run = opconform.run_model(model)
    assert (whole_of(run).status, whole_of(run).culprits, run.exit_code) == ("skip", [], 0)
    assert notable(whole_of(run), "excused") == [["a", "b", "c", "y"]]
    assert "DoubleQDQPairsRemover" in whole_of(run).message


def test_the_terminal_ends_on_a_line_for_each_backend(net, tmp_path, miscompiling, capsys):
    out, faulty = tmp_path / "out", miscompiling("kernel-Tanh-2")
    assert main(["model", str(net), "-b", "onnxruntime", "-b", faulty, "--out", str(out)]) == 1
    *earlier, right, wrong = capsys.readouterr().out.splitlines()
    assert right.startswith("onnxruntime: pass. It runs and is right")
    assert wrong.startswith("faulty: fail.")
    assert wrong.endswith("the Tanh 'tanh'.")
    assert "made up" in " ".join(earlier)
    assert whole_of(ResultsFile(out), "faulty").culprits == [["tanh"]]
    assert (out / "index.html").exists()

    spec, bug = out / "culprits/tanh.yaml", tmp_path / "bug"
    main(["repro", "model/net/tanh", "--suite", str(spec), "-b", faulty, "--out", str(bug)])
    assert subprocess.run([sys.executable, bug / "repro.py"], capture_output=True).returncode == 1


def test_earlier_culprits_are_kept_and_a_users_own_folder_is_not_touched(
    net, tmp_path, miscompiling
):
    opconform.run_model(net, miscompiling("kernel-Tanh-2"), out=tmp_path / "out")
    opconform.run_model(net, out=tmp_path / "out")
    assert [path.parent.name for path in tmp_path.glob("out/*/*.yaml")] == ["culprits.previous"]
    (tmp_path / "culprits").mkdir()
    with pytest.raises(opconform.UsageError, match="would be lost"):
        opconform.run_model(net, out=tmp_path)


@pytest.mark.parametrize(
    "backend",
    [
        pytest.param(name, marks=pytest.mark.runtime(name))
        for name in ("openvino", "opencv", "tract", "torch", "jax", "litert")
    ],
)
def test_other_runtimes_pass_a_healthy_model(net, backend):
    whole = whole_of(opconform.run_model(net, backend))
    assert (whole.status, whole.culprits) == ("pass", [])
    is_lowered = backend in ("torch", "jax", "litert")
    assert any("not your converter" in remark for remark in whole.model.remarks) == is_lowered


def test_refusing_a_node_that_breaks_the_definition_is_no_fault(file, miscompiling):
    text = """g (float[N,32] x) => (float[N,7,5,2] y) {
        [spectrum] y = STFT(x, step, window)
    }"""
    model = saved(file, text, step=np.int64(4), window=(8,))
    whole = whole_of(opconform.run_model(model, miscompiling("refuses-STFT")))
    assert (whole.status, whole.culprits) == ("unsupported", [["spectrum"]])
    assert "It refuses the STFT 'spectrum', which breaks ONNX's definition" in whole.message


def test_a_node_like_a_culprit_is_named_but_not_blamed_within_its_bounds(file, miscompiling):
    text = """g (float[1,8,3,3] x, float[1,128,3,3] v) => (float[1,8,1,1] y) {
        [short] a = Conv(x, w)
        [long] b = Conv(v, u)
        y = Add(a, b)
    }"""
    positive = np.random.default_rng(0).random((9, 128, 3, 3), np.float32)
    model = saved(file, text, w=(8, 8, 3, 3), u=positive[1:])
    inputs = {"x": np.ones((1, 8, 3, 3)), "v": positive[:1]}
    whole = whole_of(opconform.run_model(model, miscompiling("tf32"), inputs=inputs))
    assert whole.culprits == [["short"]]
    assert whole.message.endswith("within bounds: the Conv 'long'.")


def test_an_empty_plot_is_explained(net, miscompiling):
    whole = whole_of(opconform.run_model(net, miscompiling("single")))
    assert whole.status == "pass"
    assert [point.node for point in whole.model.depth if point.error] == ["classify"]
    assert whole.model.remarks[-1].endswith("only one output")
