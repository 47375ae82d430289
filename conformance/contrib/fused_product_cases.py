"""The cases of FusedMatMul, FusedGemm and FusedConv."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, product
from math import inf, nan, prod
from typing import Any

from opconform.contrib.fused_activations import ACTIVATIONS
from opconform.contrib.fused_products import CONV, GEMM, IEEE_FLOATS, INTEGERS, MATMUL
from opconform.operators import (
    FLOATS,
    Draft,
    Tag,
    away_from_zero,
    in_pairs,
    integers,
    planted,
    recipe,
    sparse,
    words,
)


def _matmul(tag: Tag, dtype: str, a: tuple[int, ...], b: tuple[int, ...], **attrs: Any) -> Draft:
    """`a` and `b` are the shapes after transposing."""
    name, const = words(a, b, **attrs), attrs.pop("const", 0)
    inputs = []
    for side, shape in (("A", a), ("B", b)):
        if attrs.get(f"trans{side}"):
            shape = (*shape[:-2], shape[-1], shape[-2])
        if attrs.get(f"transBatch{side}"):
            shape = (shape[-2], *shape[:-2], shape[-1])
        is_long = a[-1] > 32  # whole numbers keep such a sum sharp
        inputs.append(integers(dtype, shape, -3, 3) if is_long else away_from_zero(dtype, shape))
    return Draft(dtype, name, [inputs[0], inputs[1].as_const(bool(const))], attrs, tags=[tag])


@recipe(MATMUL)
def matmul_cases(_: str) -> Iterator[Draft]:
    flags = ("transA", "transB", "transBatchA", "transBatchB")
    for chosen in product((False, True), repeat=4):
        attrs: dict[str, Any] = dict.fromkeys(compress(flags, chosen), 1)
        yield _matmul("attributes", "float32", (2, 3, 5), (2, 5, 4), **attrs)
        yield _matmul("attributes", "float32", (3, 3, 3), (3, 3, 3), alpha=0.3, **attrs)
        yield _matmul("broadcast", "float32", (2, 1, 4, 5), (1, 3, 5, 6), const=1, **attrs)
        for dtype in FLOATS[1:] if len(attrs) in (0, 1, 4) else ():
            yield _matmul("attributes", dtype, (2, 3, 4, 5), (2, 3, 5, 6), alpha=-0.7, **attrs)
    for attrs in in_pairs(transA=[None, 1], transB=[None, 1], const=[None, 1]):
        yield _matmul("basic", "float32", (4, 5), (5, 6), alpha=-0.7, **attrs)
        yield _matmul("broadcast", "float32", (2, 4, 5), (5, 6), alpha=-0.7, **attrs)
        for m, k, n in ((1, 67, 19), (67, 5, 1), (35, 259, 37)):
            yield _matmul("boundary", "float32", (m, k), (k, n), alpha=0.3, **attrs)
    shapes: list[tuple[Tag, tuple[int, ...], tuple[int, ...]]] = [
        ("scalar", (5,), (5,)),
        ("broadcast", (5,), (2, 5, 3)),
        ("broadcast", (2, 3, 5), (5,)),
        ("broadcast", (3, 5), (2, 5, 4)),
        ("high-rank", (2, 1, 2, 3, 2, 3), (2, 2, 1, 3, 3, 4)),
        ("empty", (0, 5), (5, 3)),
        ("empty", (3, 0), (0, 4)),
        ("model-size", (1, 12, 64, 32), (1, 12, 32, 64)),
    ]
    for (tag, a, b), dtype in product(shapes, ("float32", "float64")):
        yield _matmul(tag, dtype, a, b, alpha=0.17)
    yield _matmul("attributes", "float32", (4, 5), (5, 6), alpha=0.0)
    yield _matmul("defaults", "float32", (4, 5), (5, 6))
    plain = _matmul("basic", "float32", (9, 9), (9, 9), alpha=-0.7, transB=1)
    specials: dict[Tag, float] = {"inf": inf, "nan": nan}
    for tag, special in specials.items():
        inputs = [planted(away_from_zero("float32", (9, 9)), [special]), plain.inputs[1]]
        yield replace(plain, name=tag, inputs=inputs, tags=[tag])
    yield replace(_matmul("invalid", "float32", (2, 3), (4, 2)), expect_error=True)


# Unlike the defaults of ONNX's own, so that ignoring one shows.
_PARAMETERS = {"alpha": 0.3, "beta": 0.4, "gamma": 1.5, "min": -0.7, "max": 1.3}
_OF_BOTH = ("Relu", "Tanh", "Sigmoid", "LeakyRelu", "HardSigmoid")
_OF_CONV = (*_OF_BOTH, "Clip", "HardSwish", "Silu")
_OF_GEMM = (*_OF_BOTH, *(name for name in ACTIVATIONS if name not in _OF_CONV))


def _gemm(
    tag: Tag,
    dtype: str,
    activation: str | None,
    sizes: tuple[int, int, int] = (7, 5, 9),
    **attrs: Any,
) -> Draft:
    name, (m, k, n) = words(sizes, activation=activation, **attrs), sizes
    bias, fed = attrs.pop("c", (n,)), attrs.pop("fed", 0)
    shapes = [(k, m) if attrs.get("transA") else (m, k), (n, k) if attrs.get("transB") else (k, n)]
    a, *rest = (
        integers(dtype, shape, -9, 9)
        if dtype in INTEGERS
        else away_from_zero(dtype, shape, 0.3, 1.3)
        for shape in ([*shapes] if bias == "omitted" else [*shapes, bias])
    )
    if activation:
        attrs["activation"] = activation
        attrs |= {f"activation_{each}": _PARAMETERS[each] for each in ACTIVATIONS[activation][1]}
    inputs = [sparse(a, -1, 8) if k > 32 else a, *(each.as_const(not fed) for each in rest)]
    return Draft(dtype, name, inputs, attrs, tags=[tag])


@recipe(GEMM)
def gemm_cases(_: str) -> Iterator[Draft]:
    for activation in _OF_GEMM:
        for dtype in IEEE_FLOATS:
            yield _gemm("basic", dtype, activation)
        yield _gemm("boundary", "float32", activation, (35, 259, 67), transB=1)
        yield _gemm("large", "float32", activation, alpha=100.0)
    for attrs in in_pairs(
        transA=[None, 1],
        transB=[None, 1],
        alpha=[None, -0.7],
        beta=[None, 1.3, 0.0],
        c=[None, "omitted", (), (7, 1), (7, 9)],
        fed=[None, 1],
    ):
        if attrs:
            yield _gemm("attributes", "float32", "LeakyRelu", **attrs)
    for dtype in INTEGERS:
        yield _gemm("basic", dtype, "Relu")
    yield _gemm("defaults", "float32", None)
    for sizes in ((0, 3, 4), (3, 0, 4), (3, 4, 0)):
        yield _gemm("empty", "float32", "Sigmoid", sizes)
    yield _gemm("empty", "float32", "Sigmoid", (3, 0, 4), c="omitted")
    yield _gemm("model-size", "float32", "Relu", (1, 512, 1000), transB=1)
    yield replace(_gemm("invalid", "float32", "Relu", c=(8,)), expect_error=True)


def _conv(
    tag: Tag,
    dtype: str,
    activation: str | None,
    *form: str,
    x: tuple[int, ...] = (2, 2, 5, 6),
    w: tuple[int, ...] = (3, 2, 2, 3),
    z: tuple[int, ...] | None = None,
    **attrs: Any,
) -> Draft:
    """`z` is the output's shape, for a case that has that input."""
    name = words(x, w, *form, *["Z"] * bool(z), activation=activation, **attrs)
    # Sums of about 2, where activations bend.
    size = 2 / prod(w[1:]) ** 0.5
    fixed = [away_from_zero(dtype, w, size / 2, size), away_from_zero(dtype, w[:1])]
    weights, bias = (each.as_const("fed" not in form) for each in fixed)
    inputs = [away_from_zero(dtype, x), weights, None if "no-bias" in form else bias]
    inputs = [*inputs, away_from_zero(dtype, z)] if z else [each for each in inputs if each]
    if activation:
        attrs["activation"] = activation
        if names := ACTIVATIONS[activation][1]:
            attrs["activation_params"] = [_PARAMETERS[each] for each in names]
    return Draft(dtype, name, inputs, attrs, tags=[tag])


# Those for which runtimes keep kernels of their own, each with its output's shape.
_LAYERS: list[tuple[tuple[int, ...], dict[str, Any]]] = [
    ((1, 17, 5, 7), {"x": (1, 16, 5, 7), "w": (17, 16, 1, 1)}),
    ((1, 16, 5, 7), {"x": (1, 16, 5, 7), "w": (16, 16, 3, 3), "pads": [1] * 4}),
    ((1, 16, 5, 7), {"x": (1, 16, 5, 7), "w": (16, 1, 3, 3), "pads": [1] * 4, "group": 16}),
    ((2, 6, 3, 3), {"x": (2, 4, 6, 7), "w": (6, 2, 2, 3), "strides": [2, 2], "group": 2}),
    ((2, 4, 1, 1), {"x": (2, 3, 3, 4), "w": (4, 3, 3, 4)}),
    ((2, 3, 15), {"x": (2, 2, 19), "w": (3, 2, 3), "dilations": [2]}),
    ((1, 3, 3, 3, 4), {"x": (1, 2, 3, 4, 5), "w": (3, 2, 1, 2, 2)}),
    ((1, 2, 2, 2, 2, 2), {"x": (1, 2, 3, 2, 3, 2), "w": (2, 2, 2, 1, 2, 1)}),
]


@recipe(CONV)
def conv_cases(_: str) -> Iterator[Draft]:
    for activation in (None, *_OF_CONV):
        for dtype in IEEE_FLOATS:
            yield _conv("basic", dtype, activation)
        yield _conv("optional", "float32", activation, "no-bias", "fed")
        yield _conv("optional", "float32", activation, z=(2, 3, 4, 4))
        for _output, layer in _LAYERS[:3]:
            yield _conv("boundary", "float32", activation, **layer)
    for (output, layer), form in product(_LAYERS, ((), ("fed",), ("no-bias",))):
        yield _conv("boundary", "float32", "LeakyRelu", *form, z=output, **layer)
    for _output, layer in _LAYERS[3:]:
        yield _conv("boundary", "float32", "Tanh", **layer)
    for mode in ("SAME_UPPER", "SAME_LOWER", "VALID"):
        yield _conv("attributes", "float32", "Relu", auto_pad=mode, strides=[1, 2])
    yield _conv("attributes", "float32", "Relu", kernel_shape=[2, 3], pads=[0, 1, 1, 2])
    yield _conv("optional", "float16", "Relu", z=(2, 3, 4, 4))
    yield _conv("empty", "float32", "Sigmoid", x=(0, 2, 5, 6))
    layer = {"x": (1, 64, 14, 14), "w": (64, 64, 3, 3), "pads": [1] * 4}
    yield _conv("model-size", "float32", "Relu", z=(1, 64, 14, 14), **layer)
    yield replace(_conv("invalid", "float32", "Relu", w=(3, 4, 2, 3)), expect_error=True)
