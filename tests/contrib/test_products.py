"""The fused and quantised products of `contrib`: right kernels pass, and wrong ones fail."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest

import opconform
from opconform.adapters.limits import Failure, saturation
from opconform.adapters.limits.onnxruntime import LIMITS
from opconform.judging.expectation import expect
from opconform.judging.verdict import judge
from opconform.model.case import Case, Tensor
from opconform.model.dtypes import to_numpy
from opconform.reference import NoReference, evaluate
from opconform.suites.generated import generated_cases
from opconform.suites.selection import find_case

f32, u8 = partial(np.array, dtype=np.float32), partial(np.array, dtype=np.uint8)


def case_of(op, *inputs, **attrs):
    tensors = tuple(None if each is None else Tensor.of(each) for each in inputs)
    return Case(id=op, op=op, domain="com.microsoft", opset=1, inputs=tensors, attrs=attrs)


def padded(*first, length):
    return [*first, *[0] * (length - len(first))]


GOLDENS = [
    # 0x21 holds 1 and then 2: (1 * (1 - 8) + 10 * (2 - 8)) / 2
    (
        ("MatMulNBits", f32([1, 10]), u8([[padded(0x21, length=8)]]), f32([[0.5]])),
        {"K": 2, "N": 1, "block_size": 16},
        [-33.5],
    ),
    # The second block's zero point is in bits 2 and 3: 1 * (3 - 1) * 1 + 10 * (2 - 3) * 4 + 100
    (
        (
            "MatMulNBits",
            f32([*padded(1, length=16), 10]),
            u8([[padded(3, length=4), padded(2, length=4)]]),
            *(f32([[1, 4]]), u8([[0b1101]]), None, f32([100])),
        ),
        {"K": 17, "N": 1, "block_size": 16, "bits": 2},
        [62],
    ),
    (
        ("GatherBlockQuantized", u8([[0x21], [0xF0]]), np.array([-1, 2]), f32([[1], [2]])),
        {"block_size": 16},
        [[-16, 14], [0, 0]],
    ),
    # The range is 255, so 1.4 rounds to 1: (255 * 2 + 1 * 4) / 2
    (("DynamicQuantizeMatMul", f32([[255, 1.4]]), u8([[3], [5]]), f32(0.5), u8(1)), {}, [[257]]),
    (
        (
            *("MatMulIntegerToFloat", u8([[5]]), u8([[7, 9]]), f32(2), f32([1, 10])),
            *(u8(3), u8([6, 11]), f32([0.5, 0.25])),
        ),
        {},
        [[4.5, -79.75]],
    ),
    (
        ("QLinearAdd", u8([14, 255]), f32(2), u8(10), u8(7), f32(1), None, f32(1), u8(3)),
        {},
        [18, 255],
    ),
    (("QLinearMul", u8([14, 0]), f32(2), u8(10), u8(7), f32(1), None, f32(4), u8(3)), {}, [17, 0]),
    # A's first axis holds the rows.
    (
        ("FusedMatMul", f32([[[1], [2]], [[3], [4]]]), f32([[[1]], [[10]]])),
        {"transBatchA": 1, "alpha": 2.0},
        [[[2], [6]], [[40], [80]]],
    ),
    (
        ("FusedGemm", f32([[1], [-2]]), f32([[3]]), f32([1])),
        {"beta": 2.0, "activation": "LeakyRelu", "activation_alpha": 0.5},
        [[5], [-2]],
    ),
    # Z is added before the activation.
    (
        ("FusedConv", f32([[[1, 2, 3]]]), f32([[[2]]]), f32([1]), f32([[[-9, -1, 0]]])),
        {"activation": "Clip", "activation_params": [0.0, 6.0]},
        [[[0, 4, 6]]],
    ),
]


@pytest.mark.parametrize(("given", "attrs", "want"), GOLDENS, ids=[row[0][0] for row in GOLDENS])
def test_values_worked_out_from_the_definition(given, attrs, want):
    assert evaluate(case_of(*given, **attrs))[0].want.tolist() == want


@pytest.mark.parametrize(
    ("activation", "op", "attrs"),
    [
        *((name, name, {}) for name in ("Relu", "Tanh", "Sigmoid", "Softplus", "Softsign")),
        *((name, name, {"alpha": 0.3}) for name in ("LeakyRelu", "Elu", "Celu", "ThresholdedRelu")),
        ("HardSigmoid", "HardSigmoid", {"alpha": 0.3, "beta": 0.4}),
        ("Selu", "Selu", {"alpha": 0.3, "gamma": 1.5}),
        ("HardSwish", "HardSwish", {}),
        ("Silu", "Swish", {}),
    ],
)
def test_an_activation_is_onnxs_own(activation, op, attrs):
    x = f32(np.linspace(-5, 5, 40)[:, None])
    stated = {f"activation_{name}": value for name, value in attrs.items()}
    (fused,) = evaluate(case_of("FusedGemm", x, f32([[1]]), activation=activation, **stated))
    (alone,) = evaluate(Case(id=op, op=op, opset=24, inputs=(Tensor.of(x),), attrs=attrs))
    np.testing.assert_allclose(fused.want, alone.want, rtol=1e-6)


@pytest.mark.parametrize(
    "case",
    [
        case_of("MatMulIntegerToFloat", u8([[1, 2]]), u8([[1, 2], [3, 4]]), f32([1, 2]), f32(1)),
        case_of("DynamicQuantizeMatMul", f32([[np.nan]]), u8([[1]]), f32(1)),
        case_of("FusedMatMul", f32([1, 2]), f32([[1], [2]]), transA=1),
        case_of("FusedGemm", f32([[1]]), f32([[1]]), activation="LeakyRelu"),
        case_of(*GOLDENS[0][0], **GOLDENS[0][1], weight_prepacked=1),
    ],
    ids=lambda case: case.op,
)
def test_what_is_left_open_is_not_judged(case):
    with pytest.raises(NoReference):
        evaluate(case)


# The kernels compute in float32. `way` picks another honest method, or plants a fault.


def values_in(packed, bits, way=""):
    digits = np.unpackbits(packed[..., None], -1, bitorder="little").reshape(len(packed), -1, bits)
    values = digits @ 2 ** np.arange(bits)
    if way == "high-bits-first":
        values = values.reshape(len(packed), -1, 8 // bits)[..., ::-1]
    return f32(values).reshape(len(packed), -1)


def on_a_grid(x, step):
    return np.rint(x / np.where(step, step, 1)) * step


def nbits(a, b, scales, zeros=None, g_idx=None, bias=None, *, way, K, N, block_size, **attrs):
    bits, level, dtype = attrs.get("bits", 4), attrs.get("accuracy_level", 0), a.dtype
    a, middle = f32(a), np.float32(2 ** (bits - 1))
    block = np.arange(K) // block_size if g_idx is None or way == "no-g_idx" else g_idx
    scale, zero = f32(scales).reshape(N, -1)[:, block], middle
    if zeros is not None:
        zeros = zeros.reshape(N, -1)
        zero = (values_in(zeros, bits) if zeros.dtype == np.uint8 else f32(zeros))[:, block]
    zero = zero + np.float32(way == "zero-point-one-off")
    stored, rounded = values_in(b, bits, way)[:, :K], a
    if (level == 4 and way == "int8-blocks") or way == "always-int8":
        peaks = np.maximum.reduceat(abs(a), np.arange(0, K, block_size), -1)
        rounded = on_a_grid(a, peaks[..., np.arange(K) // block_size] / 127)
    y = rounded @ (stored * scale).T - rounded @ (zero * scale).T
    if level == 4 and way in ("int8-rows", "int4-rows"):  # as on Arm, with scales cut to bfloat16
        span = a.max(-1, keepdims=True, initial=0) - a.min(-1, keepdims=True, initial=0)
        cut = (scale.view(np.uint32) >> 16 << 16).view(np.float32)
        rounded = on_a_grid(a, span / (255 if way == "int8-rows" else 15))
        y = rounded @ ((stored - middle) * cut).T + a @ ((middle - zero) * scale).T
    if level in (2, 3) and way == "narrowed":
        narrow = to_numpy("float16" if level == 2 else "bfloat16")
        y = f32(a.astype(narrow)) @ f32(((stored - zero) * scale).astype(narrow)).T
    return (y if bias is None else y + f32(bias)).astype(dtype)


def to_float(a, b, a_scale, b_scale, a_zero=None, b_zero=None, bias=None, *, way):
    a_zero, b_zero = (f32(0 if each is None else each) for each in (a_zero, b_zero))
    if way == "first-zero-point":
        b_zero = b_zero.flat[0] if b_zero.size else b_zero
    b_zero = b_zero + np.float32(way == "zero-point-one-off")
    x, w = f32(a) - a_zero, f32(b) - b_zero
    if way == "dequantised":
        y = (x * f32(a_scale)) @ (f32(b) * f32(b_scale) - b_zero * f32(b_scale))
    else:
        y = f32(x.astype(int) @ w.astype(int)) * (f32(a_scale) * f32(b_scale))
    return np.asarray(y if bias is None else y + f32(bias)).astype(b_scale.dtype)


def dynamic(a, b, b_scale, b_zero=None, bias=None, *, way):
    rows = {"axis": -1, "keepdims": True} if way == "by-row" and a.ndim > 1 < b.ndim else {}
    step = (a.max(initial=0, **rows) - a.min(initial=0, **rows)) / np.float32(255)
    steps = (np.floor if way == "floors" else np.rint)(a / np.where(step, step, 1))
    return to_float(steps, b, step, b_scale, None, b_zero, bias, way=way)


def qlinear(combine, a, a_scale, a_zero, b, b_scale, b_zero, c_scale, c_zero=None, *, way):
    a_zero, b_zero, c_zero = (f32(0 if each is None else each) for each in (a_zero, b_zero, c_zero))
    steps = combine((f32(a) - a_zero) * a_scale, (f32(b) - b_zero) * b_scale) / c_scale
    stored = (np.trunc if way == "truncates" else np.rint)(steps) + c_zero
    limits = np.iinfo(a.dtype)
    stored = stored if way == "wraps" else np.clip(stored, limits.min, limits.max)
    return np.asarray(stored).astype(int).astype(a.dtype)


def fused_matmul(a, b, *, way, alpha=1.0, **flags):
    def arranged(x, side):
        x = np.moveaxis(x, 0, -2) if flags.get(f"transBatch{side}") and way != "no-batch" else x
        return f32(x.swapaxes(-1, -2) if flags.get(f"trans{side}") else x)

    x, w = arranged(a, "A"), arranged(b, "B")
    alpha = np.float32(np.float16(alpha) if way == "half-alpha" else alpha)
    return np.asarray(x @ (w * alpha) if way == "alpha-first" else x @ w * alpha).astype(a.dtype)


# Each kernel, and the words that the ids of its cases must hold.
KERNELS = {
    "MatMulNBits": (nbits, ""),
    "MatMulIntegerToFloat": (to_float, ""),
    "DynamicQuantizeMatMul": (dynamic, ""),
    "QLinearAdd": (partial(qlinear, np.add), ""),
    "QLinearMul": (partial(qlinear, np.multiply), ""),
    "FusedMatMul": (fused_matmul, "float32"),
}


@cache
def small_cases(op):
    refs = generated_cases(ops=[f"com.microsoft.{op}"])
    plain = (ref for ref in refs if {"invalid", "empty", "model-size"}.isdisjoint(ref.tags))
    cases = (ref.load() for ref in plain if KERNELS[op][1] in ref.id)
    return [(case, expect(case)) for case in cases]


def failing(op, way, word=""):
    def fails(case, expectation):
        inputs = (each and each.values for each in case.inputs)
        with np.errstate(invalid="ignore"):
            got = KERNELS[op][0](*inputs, way=way, **case.attrs)
        return judge([got], expectation).status != "pass"

    chosen = [pair for pair in small_cases(op) if word in pair[0].id]
    assert chosen
    return [case.id for case, expectation in chosen if fails(case, expectation)]


@pytest.mark.parametrize(
    ("op", "way"),
    [
        *((op, "") for op in KERNELS),
        *(("MatMulNBits", way) for way in ("int8-blocks", "int8-rows", "narrowed")),
        ("MatMulIntegerToFloat", "dequantised"),
        ("DynamicQuantizeMatMul", "by-row"),
        ("FusedMatMul", "alpha-first"),
    ],
)
def test_an_honest_kernel_passes(op, way):
    assert failing(op, way) == []


@pytest.mark.parametrize(
    ("op", "way", "word"),
    [
        *(
            ("MatMulNBits", way, f"bits={bits},accuracy_level={level}")
            for way, widths in (("high-bits-first", (2, 4)), ("zero-point-one-off", (2, 4, 8)))
            for bits in widths
            for level in (0, 4)
        ),
        ("MatMulNBits", "no-g_idx", "g_idx"),
        ("MatMulNBits", "always-int8", "accuracy_level=1"),
        ("MatMulNBits", "int4-rows", "accuracy_level=4"),
        *(
            (op, way, "")
            for op in ("MatMulIntegerToFloat", "DynamicQuantizeMatMul")
            for way in ("zero-point-one-off", "first-zero-point")
        ),
        ("DynamicQuantizeMatMul", "floors", ""),
        *((op, way, "") for op in ("QLinearAdd", "QLinearMul") for way in ("truncates", "wraps")),
        ("FusedMatMul", "no-batch", "3x3x3"),
        ("FusedMatMul", "half-alpha", ""),
    ],
)
def test_a_wrong_kernel_fails(op, way, word):
    assert failing(op, way, word)


@pytest.mark.parametrize("op", ["FusedGemm", "FusedConv"])
def test_every_activation_and_each_of_its_parameters_shows(op):
    refs = generated_cases(ops=[f"com.microsoft.{op}"])
    cases = [ref.load() for ref in refs if "basic" in ref.tags and ref.dtypes == ("float32",)]
    wrong = [(case, {"activation": None}) for case in cases if "activation" in case.attrs]
    for case in cases:
        for name in (name for name in case.attrs if name.startswith("activation_")):
            nudged = np.multiply(case.attrs[name], 1.2).tolist()
            wrong.append((case, {name: nudged}))
    assert len(wrong) > 10
    for case, change in wrong:
        attrs = {name: value for name, value in {**case.attrs, **change}.items() if value}
        (got,) = evaluate(replace(case, attrs=attrs))
        assert judge([got.want], expect(case)).status == "fail", (case.id, change)


SATURATING = [
    "contrib/DynamicQuantizeMatMul/float32/int8,7x11,11x9,extremes",
    "contrib/MatMulIntegerToFloat/uint8/int8,7x11,11x9,extremes",
]


@pytest.mark.parametrize("case_id", SATURATING)
def test_saturation_is_excused_only_where_seven_bits_are_right(monkeypatch, case_id):
    monkeypatch.setattr(saturation, "cpu_saturates", lambda: True)
    failure = Failure(case=find_case(case_id), status="fail", kind="value", message="")
    twin = saturation.in_seven_bits(failure.case)
    assert LIMITS.excuse_for(failure, "1.32.0", lambda _: True).status == "skip"
    assert not LIMITS.excuse_for(failure, "1.32.0", lambda _: False)
    assert not LIMITS.excuse_for(replace(failure, case=twin), "1.32.0", lambda _: True)


def test_onnx_runtime_is_right_or_saturates_as_it_says():
    results = opconform.run([*map(find_case, SATURATING)], "onnxruntime", jobs=1)
    assert [each.status for each in results] == [
        "skip" if saturation.cpu_saturates() else "pass"
    ] * 2


def test_a_lack_ends_with_the_release_that_mends_it():
    case = find_case("contrib/MatMulNBits/float32/B=0x2x16,3x64,N=5,block_size=32")
    failure = Failure(case=case, status="crash", kind=None, message="")
    assert LIMITS.excuse_for(failure, "1.31.1").status == "unsupported"
    assert not LIMITS.excuse_for(failure, "1.32.0")
