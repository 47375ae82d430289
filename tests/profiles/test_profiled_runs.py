from pathlib import Path

import numpy as np
import pytest
from small_cases import case, ramp
from small_models import convnet, notable, saved, whole_of

import opconform
from opconform.backend import parse_backend
from opconform.cli import main
from opconform.fuzzing.confinement import Confinement
from opconform.graphs.builder import Builder, Setting
from opconform.graphs.patterns._grids import SIGNED
from opconform.model.errors import UsageError
from opconform.shrinking import shrink

pytestmark = pytest.mark.runtime("onnxruntime")
DECLARED = "unsupported by declaration"


def quantised_chain():
    g = Builder(Setting(key="k"))
    x = SIGNED.rounded(g.Relu(SIGNED.input(g, [1, 2, 3, 3])))
    return g.case("chain", SIGNED.quantised(g.Sigmoid(SIGNED.rounded(x * x))))


def test_the_example_gives_the_same_verdicts_in_one_job_and_in_two(npu):
    where = opconform.Filter(ops=["GlobalAveragePool"])
    runs = [opconform.run("generated", f"onnxruntime:profile={npu}", where, jobs=n) for n in (1, 2)]
    one, two = ({x.case: (x.status, x.message) for x in run} for run in runs)
    assert one == two
    assert {status for status, _ in one.values()} == {"pass", "unsupported"}


def test_a_case_outside_never_reaches_the_runtime(profile):
    Path("k.py").write_text("import os\ndef Abs(x):\n    os.abort()\n")
    backends = [f"./k.py:profile={profile('ranks: 4')}", "reference:profile=p.yaml"]
    with opconform.Session(backends) as session:
        for backend in session.backends:
            result = session.run(case("Abs", ramp((3,))), backend.label)
            reason = "the device takes only rank 4 (p.yaml:2), and this Abs has an input X that has"
            assert (result.status, result.message) == (
                "unsupported",
                f"{DECLARED}: {reason} rank 1",
            )
        assert session.run(case("Abs", ramp((1, 1, 1, 3))), "k.py:profile=p.yaml").status == "crash"


def test_a_refusal_is_earned_with_a_twin_inside_the_profile(profile):
    invalid = case("Add", ramp((2, 3)), ramp((2, 4)), expect_error=True)
    with opconform.Session(f"onnxruntime:profile={profile('ranks: 2')}") as session:
        assert session.run(invalid).status == "pass"


def test_resume_notices_a_changed_profile(profile, spec):
    def run(**more):
        return opconform.run(spec, "reference:profile=p.yaml", out="out", **more)

    profile("ranks: 4")
    run()
    assert [result.status for result in run(resume=True)] == ["unsupported"]
    profile("ranks: 3")
    with pytest.raises(UsageError, match="profile changed"):
        run(resume=True)


def test_float_nodes_that_the_profile_excludes_excuse_no_error(npu, miscompiling):
    with opconform.Session(miscompiling("refuses-Mul", f"profile={npu}")) as session:
        result = session.run(quantised_chain())
    assert (result.status, result.blame, result.culprits) == ("error", "kernel", [["t5"]])


def test_a_shrunk_case_stays_inside(npu, miscompiling):
    with opconform.Session(miscompiling("kernel-Mul-0.5", f"profile={npu}")) as session:
        whole = quantised_chain()
        small, result = shrink(whole, session.run(whole), session.run)
    assert (result.status, small.op, small.dtypes) == ("fail", "Mul", ("int8",))
    assert [(x.shape, bool(x.quant)) for x in small.inputs] == [((1, 1, 1, 1), True)] * 2


def test_drawn_cases_are_inside_and_varied(npu):
    confinement = Confinement(parse_backend(f"onnxruntime:profile={npu}"), [])
    drawn = [confinement.case("case", str(number)) for number in range(16)]
    assert {x.dtype for each in drawn for x in each.outputs} == {"int8"}
    assert {each.opset for each in drawn} <= set(range(13, 18))
    ops = {op for each in drawn for op in each.ops} - {"QuantizeLinear", "DequantizeLinear"}
    assert len(ops) >= 8
    assert ops <= set(confinement.listed)
    assert any(not each.graph and each.is_quantised for each in drawn)
    assert any(sum(n.op == "QuantizeLinear" for n in each.graph) > 2 for each in drawn)


@pytest.mark.slow
def test_fuzz_finds_a_fault_inside_the_profile_and_repro_takes_it(npu, miscompiling, capsys):
    backend = miscompiling("kernel-Conv-1.2", f"profile={npu}")
    assert main(["fuzz", "-b", backend, "--cases", "30", "--jobs", "1", "--out", "out"]) == 1
    assert "unsupported" not in capsys.readouterr().out
    found = list(opconform.cases("out/findings"))
    assert {(x.op, x.dtypes[0], len(x.inputs[0].shape)) for x in found} == {("Conv", "int8", 4)}
    assert main(["repro", found[0].id, "out/findings", "-b", backend, "--out", "bug"]) == 0


@pytest.mark.parametrize(
    ("text", "more", "message"),
    [
        ("operators: [Conv]\nranks: 1", [], "Conv is not drawn in any rank that is allowed"),
        ("operators: [Conv]", ["--op", "Abs"], "Abs is not among the operators in p.yaml"),
    ],
)
def test_fuzz_says_why_nothing_can_be_drawn(profile, capsys, text, more, message):
    assert main(["fuzz", "-b", f"onnxruntime:profile={profile(text)}", *more]) == 2
    assert message in capsys.readouterr().err


def test_a_model_is_not_compiled_and_its_other_nodes_are_tried(profile, miscompiling):
    file = profile("operators: [Conv, Relu, Add, Reshape, MatMul]")
    # The whole model would kill this backend. Its Shape and Concat are folded.
    run = opconform.run_model(
        convnet(Path("n.onnx")), miscompiling("dies-Conv-Relu", f"profile={file}")
    )
    whole = whole_of(run)
    assert (whole.status, notable(whole, "lacking")) == ("unsupported", [["tanh"]])
    assert "excludes the Tanh 'tanh'. Of 8 other nodes tried alone, 8 passed." in whole.message


def test_a_quantised_model_inside_the_profile_is_run(npu):
    text = """net (float[1,2,4,4] x) => (float[1,3,2,2] y) {
        q = QuantizeLinear(x, s, z)
        a = DequantizeLinear(q, s, z)
        b = DequantizeLinear(w, s, z)
        c = Conv(a, b)
        r = QuantizeLinear(c, s, z)
        y = DequantizeLinear(r, s, z)
    }"""
    weights = {"s": np.float32(0.031), "z": np.int8(0), "w": ramp((3, 2, 3, 3), "int8").values}
    for opset, status in ((17, "pass"), (18, "unsupported")):
        model = saved(Path("q.onnx"), text, opset, **weights)
        assert whole_of(opconform.run_model(model, f"onnxruntime:profile={npu}")).status == status
    with pytest.raises(UsageError, match="the opset in its file"):
        opconform.run_model(model, "onnxruntime:opset=13")


def test_backends_lists_the_statements(profile, capsys):
    assert main(["backends", f"onnxruntime:profile={profile('ranks: [4]')}"]) == 0
    assert "by declaration: the device takes only rank 4" in capsys.readouterr().out


def test_fuzz_stays_within_a_file_of_kernels(tmp_path, capsys):
    kernels = tmp_path / "kernels.py"
    kernels.write_text("import numpy as np\nNeg, Abs = np.negative, np.abs\n")
    out = str(tmp_path / "out")
    assert main(["fuzz", "-b", str(kernels), "--cases", "20", "-j", "1", "--out", out]) == 0
    assert ": 20 pass\n" in capsys.readouterr().out
