"""PyTorch with `compile=inductor`, where only generated code counts."""

import numpy as np
import pytest
from small_cases import case, ramp

import opconform
from opconform.adapters.runners.inductor_code import work_in
from opconform.model.case import Tensor
from opconform.model.errors import BackendError

BACKEND = "torch:compile=inductor"
MODULE = """
fused_0 = async_compile.cpp_pybinding(['float*'], r'''torch.ops.aten.in_a_string()''')
unused_1 = async_compile.cpp_pybinding(['float*'], '')

def call(args):
    x, = args
    args.clear()
    assert_size_stride(x, (3,), (1,))
    buf0 = empty_strided_cpu((3,), (1,), torch.float32)
    # torch.ops.aten.in_a_comment()
    {}
    return (reinterpret_tensor(buf0, (1, 3), (3, 1), 0),)

def benchmark():
    print_performance(call)
"""


@pytest.mark.parametrize(
    ("statement", "generated", "fallbacks"),
    [
        ("fused_0(x, buf0)", ["fused_0"], []),
        ("fused_0.run(x, buf0)", ["fused_0.run"], []),
        ("pass", [], []),
        ("extern_kernels.mm(x, x, out=buf0)", [], ["extern_kernels.mm"]),
        ("fused_0(torch.ops.aten.sort.stable(x))", ["fused_0"], ["torch.ops.aten.sort.stable"]),
        ("buf0.copy_(x)", [], ["buf0.copy_"]),
    ],
)
def test_every_call_is_a_kernel_or_housekeeping_or_a_fallback(statement, generated, fallbacks):
    assert work_in(MODULE.format(statement)) == (generated, fallbacks)


@pytest.mark.slow
@pytest.mark.runtime("torch")
def test_only_generated_code_passes(tmp_path, monkeypatch):
    """One test, since a worker's first compile takes most of the time."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    x = ramp((2, 5))
    limits = [Tensor.of(np.array([end], np.int64), const=True) for end in (1, 4, 1)]
    with opconform.Session(BACKEND, timeout=1) as session:
        # The last has the shapes of the one before, whose code it must not replay.
        for tried in (case("Slice", x, *limits), case("Sin", x), case("Cos", x)):
            result = session.run(tried)
            assert (result.status, result.route) == ("pass", "native")

        partly = session.run(case("MatMul", ramp((8, 9)), ramp((9, 8)), activation="relu"))
        assert (partly.status, "extern_kernels.mm" in partly.message) == ("unsupported", True)

        empty = session.run(case("Sin", ramp((0, 2))))
        assert (empty.status, "no kernel" in empty.message) == ("skip", True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.runtime("torch")
def test_it_does_not_start_without_a_compiler(monkeypatch):
    monkeypatch.setenv("CXX", "/no/such/compiler")
    with pytest.raises(BackendError, match=r"needs a C\+\+ compiler"):
        opconform.Session(BACKEND)
