"""The script in a runtime's own API shows what the runner saw."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from unruly import BACKEND, write_spec

from opconform import Case, Tensor
from opconform.cli import main
from opconform.spec.writer import write_spec as write_cases

SYSTEM_PYTHON = "/usr/bin/python3"


def on(backend, *more):
    name = backend.partition(":")[0]
    marks = [] if name in ("onnxruntime", "onnx-reference") else [pytest.mark.runtime(name)]
    marks += [pytest.mark.slow] if marks else []
    return pytest.param(backend, *more, marks=marks, id=f"{backend}-{more[0]}")


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pasted(case_id, backend, *more):
    """Runs the README's script in a folder that holds only the files that the README names."""
    assert main(["repro", case_id, *more, "-b", backend]) == 0
    readme = Path("repro/README.md").read_text("utf-8")
    found = re.search(r"^(This script.*)\n\n(`+)python\n((?s:.*?))\n\2$", readme, re.MULTILINE)
    assert found, readme
    intro, _, source = found.groups()
    assert "opconform" not in source
    Path("pasted").mkdir()
    Path("pasted/bug.py").write_text(source, "utf-8")
    for name in re.findall(r"`(\w+\.(?:npz|tflite))`", intro):
        shutil.copy(Path("repro", name), "pasted")
    python = SYSTEM_PYTHON if backend == "armnn" else sys.executable
    return subprocess.run([python, "pasted/bug.py"], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("backend", "case_id", "status", "said"),
    [
        on("onnxruntime", "ops/where/where_32191", 1, "got [0.], wanted [-0.]"),
        on("onnx-reference", "ops/max_pool/column_major_indices", 1, "wrong values"),
        on("onnx-reference", "generated/ReduceSumSquare/int32/empty-set,2x0x3,axes=1", 1, "int64"),
        on("openvino", "ops/relu/beyond_float32", 1, "got [16777216"),
        on("openvino", "onnx/cast_DOUBLE_to_FLOAT", 1, "wanted [ inf  inf -inf]"),
        on("opencv", "generated/Identity/float16/2x0x3", 1, "wrong dtype: float32"),
        on("opencv", "onnx/resize_upsample_sizes_nearest_axes_2_3", 1, "sizes must be NCHW"),
        on("tract", "onnx/globallppool_3d", 1, "wrong values"),
        on("tract", "ops/gather_nd/elements", -6, "panicked"),
        on("torch", "onnx/reduce_log_sum_exp_float16_large_sum", 1, "got [inf"),
        on("torch", "generated/SpaceToDepth/float32/0x2x4x4,blocksize=2,mode=CRD", 1, "(0, 2, 4"),
        on("executorch", "ops/mod/sign_of_divisor", 1, "got [-1"),
        on("executorch", "generated/ReduceMax/float32/empty,2x0x3,axes=-1,keepdims=0", -6, ""),
        on("jax", "generated/Log1p/float64/tiny", 1, "wrong values"),
        on("tensorflow", "generated/Erf/float64/inf", 1, "got [nan"),
        on("litert", "ops/reciprocal/limits", 1, "3.4028235e+38"),
        on("litert:kernels=xnnpack", "generated/Exp/float32/edges", 1, "got [inf"),
        on("armnn", "generated/Neg/int32/integer-limits", 1, "got [-2147483648"),
        on("armnn", "generated/ReduceMean/float32/fed-axes", -11, ""),
    ],
)
def test_it_shows_a_real_fault(backend, case_id, status, said, capsys):
    ran = pasted(case_id, backend)
    assert ran.returncode == status
    assert said in (ran.stderr if "AssertionError" in ran.stderr else ran.stdout + ran.stderr)
    assert "shows the same fault" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("backend", "case_id"),
    [
        on("onnxruntime:optimization=all,session.disable_prepacking=1", "onnx/top_k"),
        on("onnxruntime", "onnx/cast_FLOAT_to_INT4"),
        on("onnxruntime", "onnx/string_concat"),
        on("onnxruntime", "generated/Gather/float32/index-past-end"),
        on("onnx-reference", "onnx/cast_BFLOAT16_to_FLOAT"),
        on("onnx-reference", "onnx/constant"),
        on("openvino", "onnx/cast_BFLOAT16_to_FLOAT"),
        on("opencv", "onnx/conv_with_strides_padding"),
        on("tract", "onnx/top_k"),
        on("torch", "onnx/cast_FLOAT_to_BFLOAT16"),
        on("executorch", "onnx/gemm_all_attributes"),
        on("jax", "onnx/scatternd"),
        on("tensorflow:async=true", "onnx/top_k"),
        on("tensorflow", "ops/dft/ramp"),  # Python renames Squeeze's attribute
        on("litert:kernels=reference", "onnx/gemm_all_attributes"),
        on("armnn", "onnx/add"),
        on("clblast", "onnx/gemm_all_attributes"),
        on("clblast:layout=column,padding=3", "onnx/matmul_4d"),
    ],
)
def test_it_passes_where_the_case_does(backend, case_id, capsys):
    ran = pasted(case_id, backend)
    assert ran.returncode == 0, ran.stderr
    assert "passes too" in capsys.readouterr().out


def own_case(op, *inputs, **fields):
    tensors = tuple(Tensor.of(np.asarray(each)) for each in inputs)
    write_cases(Path("s.yaml"), [Case(id="c", op=op, opset=21, inputs=tensors, **fields)])
    return "s/c"


@pytest.mark.runtime("clblast")
def test_a_wrong_product_of_clblasts_would_show():
    """No case fails on CLBlast, so the script is edited to ask for another product."""
    a = np.full((2, 2), 3, np.float32)
    assert pasted(own_case("MatMul", a, a), "clblast", "s.yaml").returncode == 0
    script = Path("pasted/bug.py")
    script.write_text(script.read_text().replace("c_float(1.0)", "c_float(2.0)"))
    ran = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert "got [36. 36. 36. 36.], wanted [18. 18. 18. 18.]" in ran.stderr


@pytest.mark.runtime("cc")
@pytest.mark.runtime("litert")
@pytest.mark.parametrize("name", ["tim-vx", "armnn"])
def test_a_delegate_is_loaded_with_its_options(name):
    source = Path(__file__).parents[1] / "adapters" / "negating_delegate.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "it's.so", source], check=True)
    backend = f"{name}:delegate=it's.so,delegate.offset=1"
    ran = pasted(own_case("Neg", np.float32([5])), backend, "s.yaml")
    assert "got [-4.], wanted [-5.]" in ran.stderr
    assert "runtime: it's.so, a delegate of LiteRT" in Path("repro/README.md").read_text()


@pytest.mark.parametrize(
    ("act", "status", "said"),
    [("wrong", 1, "wrong values"), ("raise", 1, "the kernel gave up"), ("abort", -6, "")],
)
def test_a_users_module_is_called_directly(unruly_state, act, status, said):
    ran = pasted(f"s/{act}", BACKEND, str(write_spec(Path("s.yaml"), [act])))
    assert (ran.returncode, said in ran.stderr) == (status, True)


def module(body):
    Path("mine.py").write_text(
        f"import sys, types\ndef run(x):\n    {body}\n"
        "prepare = lambda *_: types.SimpleNamespace(run=run)"
    )
    return "onnx-backend:module=mine"


def test_it_shows_that_invalid_input_was_taken():
    ran = pasted("generated/Gather/float32/index-past-end", module("return [x[0]]"))
    assert "AssertionError: it took input that must be refused" in ran.stderr


@pytest.mark.parametrize(
    "elsewhere",
    ["[-x[0]]", "1 / 0", "[x[0] + 9]", "[x[0][:1]]"],
    ids=["right", "raises", "more-wrong", "shape"],
)
def test_a_script_that_does_not_show_the_fault_is_not_offered(elsewhere, capsys):
    backend = module(f"return [-abs(x[0])] if 'bootstrap' in sys.argv[0] else {elsewhere}")
    assert main(["repro", own_case("Neg", np.float32([1, -2])), "s.yaml", "-b", backend]) == 0
    assert "plain.py does not show this result" in capsys.readouterr().out
    readme = Path("repro/README.md").read_text()
    assert "does not show the result" in readme
    assert "```python" not in readme


def test_large_tensors_go_in_a_file_and_the_whole_output_is_held(cheating):
    a, b = (np.random.default_rng(at).standard_normal((8, 4608), np.float32) for at in (0, 1))
    ran = pasted(own_case("MatMul", a, b.T), cheating("tf32"), "s.yaml")
    assert "relative L2 error" in ran.stderr.splitlines()[-1]
    assert Path("pasted/bug.py").stat().st_size < 4000


def test_text_stays_text():
    texts = np.array(["'''\"\\", "```\n\x1b[2J\0", "é\u2028😀", " np.x "], object)
    assert pasted(own_case("Identity", texts), "onnx-reference", "s.yaml").returncode == 0
    assert "\x1b" not in Path("repro/README.md").read_text("utf-8")
