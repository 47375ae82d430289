"""QLinearAdd and QLinearMul: arithmetic from 8 bits to 8 bits."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from opconform.contrib.stored_values import dequantised
from opconform.operators import (
    Array,
    Draft,
    Expected,
    Fill,
    Real,
    Tag,
    define,
    integers,
    literal,
    operator,
    quantise,
    real,
    recipe,
    require,
    signature,
    words,
)

_ADD, _MUL = "com.microsoft.QLinearAdd", "com.microsoft.QLinearMul"
_BYTES = ("uint8", "int8")

define(
    _ADD,
    _MUL,
    signature=signature(
        inputs={
            "A": "T",
            "A_scale": "float32",
            "A_zero_point": "T",
            "B": "T",
            "B_scale": "float32",
            "B_zero_point": "T",
            "C_scale": "float32",
            "C_zero_point": "T",
        },
        outputs={"C": "T"},
        types={"T": _BYTES},
        optional=["A_zero_point", "B_zero_point", "C_zero_point"],
    ),
    scales=[1, 4, 6],
)


def _scalar(values: Array | None) -> Array:
    if values is None:
        return np.zeros((), np.int64)
    require(not values.ndim, "scales and zero points must be scalars")
    return values


def _arithmetic(
    combine: Callable[[Real, Real], Real],
    a: Array,
    a_scale: Array,
    a_zero_point: Array | None,
    b: Array,
    b_scale: Array,
    b_zero_point: Array | None,
    c_scale: Array,
    c_zero_point: Array | None = None,
) -> Expected:
    pairs = zip(reversed(a.shape), reversed(b.shape), strict=False)
    require(all(1 in pair or pair[0] == pair[1] for pair in pairs), "A and B must broadcast")
    x = dequantised(a, _scalar(a_scale), _scalar(a_zero_point))
    y = dequantised(b, _scalar(b_scale), _scalar(b_zero_point))
    steps = combine(x, y) / real(_scalar(c_scale))
    # Kernels convert to int32 before they saturate, which is undefined beyond its range.
    steps = steps.undefined_where(~(np.abs(steps.value) < 2**31))
    return quantise(steps.value, steps.error, _scalar(c_zero_point), a.dtype.name)


operator(_ADD)(partial(_arithmetic, Real.__add__))
operator(_MUL)(partial(_arithmetic, Real.__mul__))


def _bytes(dtype: str, shape: tuple[int, ...]) -> Fill:
    return integers(dtype, shape, -128, 255)


def _draft(
    op: str,
    tag: Tag,
    a: Fill,
    b: Fill,
    *form: str,
    scales: tuple[float, float] = (0.023, 0.041),
    gain: float = 1,
) -> Draft:
    """With a `gain` of 1, few results saturate."""
    middle = 128 * (a.dtype == "uint8")
    c_scale = (0.8 * sum(scales) if op == _ADD else 90 * scales[0] * scales[1]) / gain
    inputs: list[Fill | None] = []
    for name, scale, offset in zip("abc", (*scales, c_scale), (-9, 14, 5), strict=True):
        for word, dtype, value in (("scale", "float32", scale), ("zero", a.dtype, middle + offset)):
            fill = literal(dtype, value)
            is_left_out = f"no-{name}-{word}" in form
            inputs.append(None if is_left_out else fill.as_const("fed" not in form))
    inputs = [a, *inputs[:2], b, *inputs[2 : 6 if inputs[5] else 5]]
    return Draft(a.dtype, words(a.shape, b.shape, *form), inputs, tags=[tag])


_BROADCASTS = [
    ((3, 19), ()),
    ((3, 19), (19,)),
    ((3, 19), (3, 1)),
    ((2, 3, 4, 5), (3, 1, 1)),
    ((4, 1, 5), (3, 1)),
    ((2, 1, 3, 1, 2, 1), (2, 1, 2, 1, 3)),
    ((0, 3), (1, 3)),
]


@recipe(_ADD, _MUL)
def qlinear_cases(op: str) -> Iterator[Draft]:
    for dtype in _BYTES:
        x = _bytes(dtype, (9, 67))
        for form in ((), ("fed",)):
            yield _draft(op, "basic", x, x, *form)
        yield _draft(op, "basic", _bytes(dtype, (3, 5)), _bytes(dtype, (3, 5)))
        yield _draft(op, "const", x, x.as_const(), "const")
        left_out = ("no-a-zero", "no-b-zero", "no-c-zero")
        for omitted in (*zip(left_out), left_out):
            yield _draft(op, "optional", x, x, *omitted, gain=0.5)
        yield _draft(op, "saturation", x, x, "saturating", gain=4)
        yield _draft(op, "large", x, x, "far-out-of-range", gain=1000)
        yield _draft(op, "basic", x, x, "unlike-scales", scales=(0.0004, 0.3))
        yield _draft(op, "tiny", x, x, "tiny-scales", scales=(2e-9, 3e-9))
        for pair, turn in product(_BROADCASTS, (1, -1)):
            a, b = (_bytes(dtype, shape) for shape in pair[::turn])
            yield _draft(op, "broadcast", a, b)
        for length in (7, 8, 9, 15, 16, 17, 31, 33, 65, 1025):
            yield _draft(op, "boundary", _bytes(dtype, (length,)), _bytes(dtype, (length,)))
        yield _draft(op, "scalar", literal(dtype, 100), literal(dtype, 60))
        every = np.arange(256) - 128 * (dtype == "int8")
        yield _draft(op, "integer-limits", literal(dtype, every[:, None]), literal(dtype, every))
        image = _bytes(dtype, (1, 64, 28, 28))
        yield _draft(op, "model-size", image, image)
        mismatched = _draft(op, "invalid", _bytes(dtype, (2, 3)), _bytes(dtype, (2, 4)))
        yield replace(mismatched, expect_error=True)
