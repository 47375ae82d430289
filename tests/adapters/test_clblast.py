import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import opconform
from opconform import Case, Tensor
from opconform.adapters import NoLowering
from opconform.adapters.lowerings.blas import lower

needs_clblast = pytest.mark.runtime("clblast")

# Stands in for the library, to inject a fault: it writes just past the first row of C.
OVERRUNNING_GEMM = """
#include <stddef.h>
int clEnqueueWriteBuffer(void*, void*, int, size_t, size_t, const void*, int, void*, void*);
int CLBlastSgemm(int layout, int ta, int tb, size_t m, size_t n, size_t k, float alpha,
                 void* a, size_t a_at, size_t lda, void* b, size_t b_at, size_t ldb, float beta,
                 void* c, size_t c_at, size_t ldc, void** queue, void* event) {
  return clEnqueueWriteBuffer(*queue, c, 1, n * sizeof beta, sizeof beta, &beta, 0, 0, 0);
}
"""


def product(*shapes, op="MatMul", dtype="float32", **attrs):
    random = np.random.default_rng(0)
    inputs = tuple(Tensor.of(random.integers(-9, 9, shape).astype(dtype)) for shape in shapes)
    return Case(id="product", op=op, opset=18, inputs=inputs, attrs=attrs)


@pytest.mark.parametrize(
    ("a", "b", "stacks", "shape"),
    [
        ((5,), (5,), [(1, 1, 5), (1, 5, 1)], ()),
        ((2, 3, 5), (5,), [(2, 3, 5), (1, 5, 1)], (2, 3)),
        ((1, 3, 5), (4, 5, 2), [(1, 3, 5), (4, 5, 2)], (4, 3, 2)),
        ((2, 1, 3, 5), (3, 5, 4), [(6, 3, 5), (6, 5, 4)], (2, 3, 3, 4)),
    ],
)
def test_operands_become_stacks(a, b, stacks, shape):
    program = lower(product(a, b))
    assert [values.shape for _, values in program.inputs] == stacks
    assert program.meta["shape"] == shape


@pytest.mark.parametrize(
    "case",
    [
        product((2, 2), (2, 2), op="Add"),
        product((3, 0), (0, 2)),
        replace(product((2, 3), (4, 2)), expect_error=True),
        replace(product((2, 2), (2, 2)), activation="relu"),
    ],
)
def test_what_gemm_cannot_be_judged_on_is_skipped(case):
    with pytest.raises(NoLowering):
        lower(case)


@needs_clblast
def test_the_probe_loads_nothing():
    script = """
import sys, psutil
from opconform.adapters.backends.clblast import ADAPTER
assert "clblast" in ADAPTER.probe()
assert "pyopencl" not in sys.modules
assert not any("libclblast" in each.path for each in psutil.Process().memory_maps())
sys.modules["pyopencl"] = None
assert ADAPTER.probe() is None
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@needs_clblast
@pytest.mark.slow
@pytest.mark.parametrize("options", ["layout=row", "layout=column,padding=3,platform=0,device=0"])
def test_products_pass_natively(options):
    own = [case for case in opconform.cases("upstream") if "/boost-compute/" in case.id]
    others = [
        product((5, 4), (6, 5), (4, 1), op="Gemm", transA=1, transB=1, alpha=2.0, beta=-1.0),
        product((2, 1, 3, 5), (3, 5, 4)),
        product((2, 3, 5), (5,)),
        product((1, 3, 5), (5, 4)),
    ]
    with opconform.Session(f"clblast:{options}") as session:
        results = [session.run(case) for case in own + others]
        integers = session.run(product((2, 2), (2, 2), dtype="int32"))
    assert [(each.status, each.route) for each in results] == [("pass", "native")] * (7 + 4)
    assert integers.status == "unsupported"
    assert session.backends[0].version[0].isdecimal()


@needs_clblast
@pytest.mark.slow
@pytest.mark.runtime("gcc")
def test_a_write_to_the_padding_is_caught(tmp_path):
    library = tmp_path / "overrunning.so"
    build = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", library, "-lOpenCL"]
    subprocess.run(build, input=OVERRUNNING_GEMM, text=True, check=True)
    with opconform.Session(f"clblast:padding=1,library={library}") as session:
        result = session.run(product((2, 3), (3, 2)))
    assert result.status == "error"
    assert "wrote to the padding of C" in result.message


@needs_clblast
@pytest.mark.slow
@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("platform=no-such", "no OpenCL platform matches no-such; found 0: "),
        ("device=99", "no OpenCL device matches 99"),
        ("padding=-1", "not a whole number"),
    ],
)
def test_a_bad_option_stops_the_start(option, message):
    with pytest.raises(opconform.BackendError, match=message):
        opconform.Session(f"clblast:{option}")


def test_a_namesake_in_another_domain_is_not_lowered():
    with pytest.raises(NoLowering):
        lower(replace(product((2, 2), (2, 2)), domain="my.ops"))
