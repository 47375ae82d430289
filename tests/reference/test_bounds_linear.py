"""The bounds of products, windows and resampling admit honest kernels, and no coarser ones."""

from dataclasses import replace

import numpy as np
import pytest

from opconform.definitions import definition_of
from opconform.judging.expectation import expect
from opconform.judging.verdict import judge
from opconform.model.case import Tensor
from opconform.reference import evaluate
from opconform.suites.generated import generated_cases

ARITHMETIC = [
    "MatMul",
    "Gemm",
    "Einsum",
    "CDist",
    "Det",
    "Conv",
    "ConvTranspose",
    "AveragePool",
    "LpPool",
    "GlobalAveragePool",
    "GlobalLpPool",
    "Col2Im",
    "Resize",
    "GridSample",
    "AffineGrid",
]


def cases(op, dtype):
    for ref in generated_cases(ops=[op]):
        if ref.dtypes[0] == dtype and not {"model-size", "invalid", "empty"} & set(ref.tags):
            yield ref.load()


def in_turn(terms):
    """Adds along the last axis, backwards, rounding every partial sum."""
    return np.cumsum(terms[..., ::-1], -1, dtype=terms.dtype)[..., -1]


def matmul(a, b):
    return (
        in_turn(a[..., :, None, :] * b.swapaxes(-1, -2)[..., None, :, :])
        if min(a.ndim, b.ndim) > 1
        else a @ b
    )


def gemm(a, b, c=None, alpha=1.0, beta=1.0, transA=0, transB=0):
    a = a.swapaxes(-1, -2) if transA and a.ndim > 1 else a
    result = matmul(a, b.T if transB else b) * a.dtype.type(alpha)
    return result + c * a.dtype.type(beta) if beta and c is not None else result


def cdist(x1, x2, p=2.0):
    gaps = np.abs(x1[..., :, None, :] - x2[..., None, :, :])
    if p == 0:
        return in_turn((gaps != 0).astype(gaps.dtype))
    return gaps.max(-1) if p == np.inf else in_turn(gaps**p) ** (1 / p)


def global_average_pool(x):
    terms = x.reshape(*x.shape[:2], -1)
    means = in_turn(terms * x.dtype.type(1 / terms.shape[-1]))
    return means.reshape(*x.shape[:2], *[1] * (x.ndim - 2))


def bilinear(x, roi=None, scales=None, sizes=None, **attrs):
    if attrs != {"mode": "linear"}:
        return None
    for axis, size in enumerate(x.shape):
        scale = scales[axis] if sizes is None else np.float32(sizes[axis] / size)
        length = int(size * scale) if sizes is None else sizes[axis]
        at = np.clip((np.arange(length, dtype=np.float32) + 0.5) * (1 / scale) - 0.5, 0, size - 1)
        low = at.astype(int)
        first, second = (
            np.moveaxis(x.take(low + step, axis, mode="clip"), axis, -1) for step in (0, 1)
        )
        x = np.moveaxis(first + (at - low).astype(x.dtype) * (second - first), -1, axis)
    return x


def winograd(x, w, b=None, **attrs):
    """F(4, 3) with the points 0, 1, -1, 2 and -2; in float16, F(2, 3) with the first three."""
    if w.shape[2:] != (3, 3) or attrs.get("strides", [1, 1]) != [1, 1]:
        return None
    if not attrs.keys() <= {"pads", "strides"}:
        return None
    points = [0, 1, -1] if x.dtype == np.float16 else [0, 1, -1, 2, -2]
    side, tile = len(points) + 1, len(points) - 1

    def powers(count):
        return np.vstack([np.vander(points, count, increasing=True), np.eye(count)[-1]])

    norms = np.array([*(np.prod([p - q for q in points if q != p]) for p in points), 1])[:, None]
    to_output = powers(tile).T.astype(x.dtype)
    from_filter = (powers(3) / norms).astype(x.dtype)
    from_input = np.rint(np.linalg.inv(powers(side)).T * norms).astype(x.dtype)
    pad = attrs.get("pads", [0])[0]
    height, width = (size + 2 * pad - 2 for size in x.shape[2:])
    x = np.pad(x, [(0, 0), (0, 0), (pad, side), (pad, side)])
    filters = from_filter @ w @ from_filter.T
    y = np.zeros((len(x), len(w), height + tile, width + tile), x.dtype)
    for row in range(0, height, tile):
        for column in range(0, width, tile):
            patch = from_input @ x[..., row : row + side, column : column + side] @ from_input.T
            mixed = in_turn(np.moveaxis(patch[:, None] * filters, 2, -1))
            y[..., row : row + tile, column : column + tile] = to_output @ mixed @ to_output.T
    return y[..., :height, :width] + (0 if b is None else b[:, None, None])


KERNELS = {
    "MatMul": matmul,
    "Gemm": gemm,
    "Einsum": lambda *operands, equation: np.einsum(equation, *operands, optimize=True),
    "CDist": cdist,
    "Conv": winograd,
    "GlobalAveragePool": global_average_pool,
    "Resize": bilinear,
}


def converted_inputs(case, convert):
    steering = definition_of(case.op, case.domain).steering
    return [
        tensor and (tensor.values if at in steering else convert(tensor.values))
        for at, tensor in enumerate(case.inputs)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("op", KERNELS)
@pytest.mark.parametrize(
    ("dtype", "working"),
    [("float32",) * 2, ("float64",) * 2, ("float16",) * 2, ("float32", "float16")],
)
def test_honest_kernels_pass(op, dtype, working):
    verdicts = {}
    for case in cases(op, dtype):
        with np.errstate(all="ignore"):
            inputs = converted_inputs(case, lambda values: values.astype(working))
            got = None if case.activation else KERNELS[op](*inputs, **case.attrs)
        if got is not None:
            expectation = expect(case, {dtype: working} if dtype != working else None)
            verdicts[case.id] = judge([np.asarray(got).astype(dtype)], expectation)
    assert any(verdict.status == "pass" for verdict in verdicts.values())
    assert {name: each.message for name, each in verdicts.items() if each.status == "fail"} == {}


def through_tf32(values):
    return ((values.view(np.uint32) + np.uint32(0x1000)) & np.uint32(0xFFFFE000)).view(np.float32)


@pytest.mark.parametrize("op", ARITHMETIC)
@pytest.mark.parametrize(
    ("dtype", "coarsen"),
    [
        ("float32", through_tf32),
        ("float32", lambda values: values.astype(np.float16).astype(np.float32)),
        ("float64", lambda values: values.astype(np.float32).astype(np.float64)),
    ],
    ids=["tf32", "float16", "float32"],
)
def test_coarser_inputs_fail_some_case(op, dtype, coarsen):
    def fails(case):
        with np.errstate(all="ignore"):
            inputs = converted_inputs(case, coarsen)
        tensors = tuple(
            None if values is None else Tensor.of(np.asarray(values)) for values in inputs
        )
        got = [each.want for each in evaluate(replace(case, inputs=tensors))]
        return judge(got, expect(case)).status == "fail"

    # Nearest-neighbour cases would fail without testing a bound.
    default_mode = "nearest" if op == "Resize" else "linear"
    assert any(
        fails(case)
        for case in cases(op, dtype)
        if case.attrs.get("mode", default_mode) != "nearest"
    )
