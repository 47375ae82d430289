"""Gelu and its approximations, with and without a bias."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

from opconform.operators import (
    FLOATS,
    Array,
    Draft,
    NoReference,
    Real,
    Sweep,
    Tag,
    define,
    erf,
    operator,
    planted,
    real,
    recipe,
    reference_of,
    require,
    signature,
    tanh,
    typical,
    uniform,
    where,
    words,
)

GELU = "com.microsoft.Gelu"
FAST_GELU = "com.microsoft.FastGelu"
BIAS_GELU = "com.microsoft.BiasGelu"
QUICK_GELU = "com.microsoft.QuickGelu"

# Beyond this, the gate is 0 or 1 in float64.
_SATURATES = 10.0
# FastGelu's definition rounds its constants to six decimals, and most kernels hold them in full.
_LAST_DECIMAL = 5e-7

_signature = partial(signature, outputs={"Y": "T"}, types={"T": FLOATS})

define(GELU, signature=_signature(inputs={"X": "T"}))
define(FAST_GELU, signature=_signature(inputs={"X": "T", "bias": "T"}, optional=["bias"]))
define(BIAS_GELU, signature=_signature(inputs={"A": "T", "B": "T"}, outputs={"C": "T"}))
define(QUICK_GELU, signature=_signature(inputs={"X": "T"}, attrs={"alpha": 1.702}))


@operator(GELU)
def gelu(x: Array) -> Real:
    result: Real = reference_of("Gelu")(x)
    return result


@operator(QUICK_GELU)
def quick_gelu(x: Array, *, alpha: float) -> Real:
    result: Real = reference_of("Swish")(x, alpha=alpha)
    return result


@operator(BIAS_GELU)
def bias_gelu(a: Array, b: Array) -> Real:
    require(b.ndim == 1, f"B must have rank 1, not {b.ndim}")
    return _gated(_biased(a, b), lambda x: erf(x / math.sqrt(2)))


@operator(FAST_GELU)
def fast_gelu(x: Array, bias: Array | None = None) -> Real:
    def curve(near: Real) -> Real:
        linear, cubic = (real(c, near.dtype).widened(_LAST_DECIMAL) for c in (0.797885, 0.035677))
        return tanh(linear * near + cubic * near * near * near)

    return _gated(real(x) if bias is None else _biased(x, bias), curve)


def _biased(x: Array, bias: Array) -> Real:
    if bias.ndim == 1 and x.ndim:
        fits = len(bias) == x.shape[-1] or 1 in (len(bias), x.shape[-1])
        require(fits, f"a bias of {len(bias)} can't be added to rows of {x.shape[-1]}")
    if not x.ndim or bias.shape != x.shape[-1:]:
        raise NoReference("it is left open whether a bias of another shape than a row's broadcasts")
    return real(x) + real(bias)


def _gated(x: Real, curve: Callable[[Real], Real]) -> Real:
    """At -inf the formula gives NaN and the limit is 0, so that is not judged."""
    gate = (curve(x.clip(-_SATURATES, _SATURATES)) + 1.0) * 0.5
    return where(np.isnan(x.value), x, (x * gate).undefined_where(np.isneginf(x.value)))


_TAILS = [size * sign for size in (5.0, 9.0, 12.0, 19.0, 53.0, 89.0, 710.0) for sign in (1, -1)]
_SPECIALS: dict[Tag, list[float]] = {
    "inf": [math.inf, -math.inf],
    "nan": [math.nan],
    "saturation": _TAILS,
}


@recipe(GELU, FAST_GELU, QUICK_GELU)
def unbiased_cases(_: str) -> Iterator[Draft]:
    sweep = Sweep(FLOATS)
    yield from sweep.shapes()
    yield from sweep.specials()
    yield from sweep.points("tails", "saturation", _TAILS)
    yield from sweep.drawn("near-zero", "tiny", partial(uniform, low=-0.1, high=0.1))
    yield from sweep.drawn("all-negative", "all-negative", partial(uniform, low=-2, high=-0.1))
    yield Draft("float32", "1x16x3072", [typical("float32", (1, 16, 3072))], tags=["model-size"])


@recipe(QUICK_GELU)
def alpha_cases(_: str) -> Iterator[Draft]:
    # ONNX Runtime's optimiser writes x * Sigmoid(x) with an alpha of 1.
    for alpha in (1.0, 1.702, 0.5, 0.0, -1.0, 4.0):
        yield from Sweep(FLOATS, attrs={"alpha": alpha}).plain()
    yield from Sweep(FLOATS, attrs={"alpha": 1.0}).points("tails", "saturation", _TAILS)


@recipe(FAST_GELU, BIAS_GELU)
def biased_cases(op: str) -> Iterator[Draft]:
    def draft(dtype: str, shape: tuple[int, ...], tag: Tag, const: bool = False) -> Draft:
        inputs = [typical(dtype, shape), uniform(dtype, shape[-1:], -1, 2).as_const(const)]
        tags: list[Tag] = [tag, "const"] if const else [tag]
        return Draft(dtype, words("bias", shape, const=int(const)), inputs, tags=tags)

    for dtype, const in product(FLOATS, (False, True)):
        yield draft(dtype, (2, 3, 17), "basic", const)
        # With axes of one length, the bias could be put along the wrong one.
        yield draft(dtype, (8, 8, 8), "basic", const)
    for length in (1, 2, 3, 4, 7, 8, 9, 16, 31, 33, 64, 65, 257, 1025, 4099):
        for dtype in ("float32", "float16"):
            yield draft(dtype, (5, length), "boundary")
    yield draft("float32", (19,), "basic")
    yield draft("float32", (2, 3, 1, 2, 3, 5), "high-rank")
    yield draft("float32", (2, 0, 3), "empty")
    yield draft("float32", (2, 3, 0), "empty")
    yield draft("float32", (1031, 3), "long")
    for dtype in ("float32", "float16"):
        yield draft(dtype, (1, 16, 3072), "model-size", const=True)
    for dtype, (tag, values) in product(FLOATS, _SPECIALS.items()):
        x, bias = typical(dtype, (3, 67)), uniform(dtype, (67,), -1, 2)
        yield Draft(dtype, words("bias", tag), [planted(x, values), bias], tags=[tag])
        yield Draft(dtype, words("in-bias", tag), [x, planted(bias, values)], tags=[tag])
    too_short = [typical("float32", (3, 8)), typical("float32", (4,))]
    yield Draft("float32", "short-bias", too_short, tags=["invalid"], expect_error=True)
    if op == FAST_GELU:
        yield Draft(
            "float32", "bias-omitted", [typical("float32", (3, 8)), None], tags=["optional"]
        )
