"""A plain script's tensors are exact, and its asserts agree with the judge."""

import ml_dtypes
import numpy as np
import pytest

from opconform.adapters import Program
from opconform.judging.compare import compare
from opconform.model.dtypes import NAMES, to_numpy
from opconform.reference import Expected
from opconform.repro.plain.checks import comparison
from opconform.repro.plain.draft import TENSORS_NAME, Draft
from opconform.repro.plain.literals import array_source

NAN, INF = np.nan, np.inf


def read(values):
    return eval(array_source(values), {"np": np, "ml_dtypes": ml_dtypes})


@pytest.mark.parametrize("dtype", [name for name in NAMES if name != "string"])
def test_every_bit_comes_back(dtype):
    kind, random = to_numpy(dtype), np.random.default_rng(0)
    bits = 1 if dtype == "bool" else 8
    if dtype.startswith(("int", "uint", "float")):
        info = ml_dtypes.iinfo if "int" in dtype else ml_dtypes.finfo
        bits = min(8, info(kind).bits)
    for shape in [(), (0, 3), (1,), (2, 1, 3), *[(7, 9)] * 5]:
        raw = random.integers(0, 1 << bits, int(np.prod(shape)) * kind.itemsize, np.uint8)
        values = raw.view(kind).reshape(shape)
        again = read(values)
        assert (again.dtype, again.shape, again.tobytes()) == (kind, shape, values.tobytes())


def test_special_values_are_written_as_people_do():
    values = np.array([0.1, -0.0, NAN, -NAN, -INF], np.float32)
    assert array_source(values) == "np.array([0.1, -0.0, np.nan, -np.nan, -np.inf], np.float32)"
    assert array_source(np.full((9, 9), -0.0)) == "np.full((9, 9), -0.0, np.float64)"


def wanting(values, dtype, allowed=0.0, **more):
    want = np.array(values, to_numpy(dtype))
    return Expected(want, np.broadcast_to(np.array(allowed, float), want.shape), **more)


STEPS = np.arange(-150, 150)
QUANTISED = wanting(STEPS, "int16", 1, unrounded=STEPS + 0.2)
SUMS = wanting([1] * 200, "float32", 0.1, typical=np.full(200, 0.01))


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        (wanting([1, NAN, INF], "float32", 0.25), [1.25, -NAN, INF], [1.26, NAN, INF]),
        (wanting([1, NAN], "float16", 0.5), [1, NAN], [1, 0]),
        (wanting(INF, "float64", 1), INF, -INF),
        (wanting([0, 0], "bfloat16", [0, 1], signed_zeros=True), [0, -0.0], [-0.0, 0]),
        (wanting([0, 1], "float8_e5m2", [0, INF]), [-0.0, NAN], [1, 1]),
        (wanting(2**63 + 2, "uint64", 1), 2**63 + 1, 2**63),
        (wanting([2**62 + 1], "int64"), [2**62 + 1], [2**62]),
        (wanting([0, 0], "uint8", [1, INF]), [1, 9], [255, 0]),
        (wanting([-8], "int4", 1.5), [-7], [7]),
        (wanting([True, True], "bool", [0, INF]), [True, False], [False, True]),
        (wanting([1j], "complex64", 0.5), [1.5j], [-1j]),
        (wanting("a", "string"), "a", "a "),
        (QUANTISED, STEPS + STEPS % 5 // 4, STEPS - 1),
        (QUANTISED, STEPS, STEPS - np.sign(STEPS)),
        (SUMS, [1.005] * 200, [1.05] * 200),
    ],
)
def test_the_asserts_agree_with_the_judge(expected, right, wrong, tmp_path):
    draft = Draft(Program(form="none"), {}, "", "")
    source = draft.source(comparison(draft, [expected]))
    np.savez(tmp_path / TENSORS_NAME, **draft.stored)
    right, wrong = (np.array(each, expected.want.dtype) for each in (right, wrong))
    assert not compare(right, expected).wrong.any()
    assert compare(wrong, expected).wrong.any()
    exec(source, {"outputs": [right], "__file__": tmp_path / "plain.py"})
    with pytest.raises(AssertionError, match="wrong values"):
        exec(source, {"outputs": [wrong], "__file__": tmp_path / "plain.py"})
