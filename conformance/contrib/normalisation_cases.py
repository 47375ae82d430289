"""The cases of the normalisations."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from opconform.contrib.normalisations import EMBED, SIMPLIFIED, SKIP, SKIP_SIMPLIFIED
from opconform.operators import (
    FLOATS,
    Array,
    Draft,
    Fill,
    Tag,
    away_from_zero,
    integers,
    literal,
    planted,
    recipe,
    sparse,
    uniform,
    words,
)

Shape = tuple[int, ...]

_SKIP_DTYPES = ("float32", "float16", "bfloat16")
_EMBED_DTYPES = ("float32", "float16")
# On either side of vector widths, and of the sizes at which GPUs change kernels.
_WIDTHS = (2, 3, 4, 7, 8, 9, 16, 17, 31, 33, 64, 65, 128, 129, 257, 384, 1025, 2049)
_FEW_WIDTHS = (7, 8, 33, 64, 130)


def _zigzag(dtype: str, shape: Shape, size: float = 1.0, mean: float = 0.3) -> Fill:
    """Rows that go up and down, so that neither they nor their sums are flat by chance."""
    turns = 1 - 2 * (np.arange(shape[-1]) % 2)
    return uniform(dtype, shape, 0.3, 1.5).then(lambda values: size * (mean + turns * values))


def _widths(dtypes: Sequence[str]) -> Iterator[tuple[str, int]]:
    for dtype in dtypes:
        for width in _WIDTHS if dtype == "float32" else _FEW_WIDTHS:
            yield dtype, width


def _with_epsilon(attrs: dict[str, Any], tag: Tag) -> dict[str, Any]:
    """Stated as models do, so that a wrong default fails only the cases about defaults."""
    return attrs if tag == "defaults" else {"epsilon": 1e-6} | attrs


def _with_row_zeroed(fill: Fill) -> Fill:
    return fill.then(lambda values: values * (np.arange(fill.shape[-2]) != 1)[:, None])


def _skip_draft(
    op: str,
    label: str,
    x: Fill,
    tag: Tag,
    *,
    skip: Fill | None = None,
    optional: Sequence[str] = (),
    const: bool = False,
    **attrs: float,
) -> Draft:
    """`optional` names the inputs and outputs that it has. By default `skip` is drawn like `x`."""
    dtype, row = x.dtype, x.shape[-1:]
    weights: list[Fill | None] = [away_from_zero(dtype, row).as_const(const)]
    for name in ("beta", "bias") if op == SKIP else ("bias",):
        weights.append(uniform(dtype, row, -0.5, 0.7).as_const(const) if name in optional else None)
    saved = {"mean": "float32", "inv_std_var": "float32", "sum": dtype}
    gives = [dtype, *(kind if name in optional else None for name, kind in saved.items())]
    name = words(label, x.shape, *optional, const=int(const) or None, **attrs)
    tags: list[Tag] = [tag, "const"] if const else [tag]
    inputs = _trimmed([x, skip or x, *weights])
    return Draft(dtype, name, inputs, _with_epsilon(attrs, tag), tags=tags, gives=_trimmed(gives))


def _trimmed(parts: list[Any]) -> list[Any]:
    return parts if parts[-1] else _trimmed(parts[:-1])


@recipe(SKIP, SKIP_SIMPLIFIED)
def skip_forms(op: str) -> Iterator[Draft]:
    weights = ["beta", "bias"] if op == SKIP else ["bias"]
    choices = [[], ["bias"], *([["beta"], weights] if op == SKIP else [])]
    for dtype in _SKIP_DTYPES:
        x = _zigzag(dtype, (2, 3, 8))
        for chosen, saved, const in product(choices, ([], ["sum"]), (False, True)):
            tag: Tag = "optional" if chosen or saved else "basic"
            yield _skip_draft(op, "form", x, tag, optional=chosen + saved, const=const)
        yield _skip_draft(op, "saved", x, "optional", optional=["inv_std_var"])
        if op == SKIP:
            yield _skip_draft(op, "saved", x, "optional", optional=["mean"])
            yield _skip_draft(op, "saved", x, "optional", optional=["bias", "mean", "inv_std_var"])
        for epsilon in (0.5, 0.01, 0.0):
            yield _skip_draft(
                op, "epsilon", _zigzag(dtype, (2, 3, 8), 0.1), "attributes", epsilon=epsilon
            )
        # One definition says that skip broadcasts, and the other that rank 2 is taken.
        shapes = [(2, 3, 8), (1, 3, 8), (3, 8)] if op == SKIP else [(2, 3, 8)]
        for shape, const in product(shapes, (False, True)):
            skip = _zigzag(dtype, shape).as_const(const)
            label, tag = words(skip=shape), "basic" if shape == x.shape else "broadcast"
            yield _skip_draft(op, label, x, tag, skip=skip, optional=["sum"], const=const)
        if op == SKIP_SIMPLIFIED:
            yield _skip_draft(
                op, "tokens", _zigzag(dtype, (5, 8)), "basic", optional=["bias", "sum"]
            )
        for shape in ((0, 3, 8), (2, 0, 8)):
            yield _skip_draft(op, "empty", _zigzag(dtype, shape), "empty")
    draft = _skip_draft(op, "short-gamma", _zigzag("float32", (2, 3, 8)), "invalid")
    inputs = [*draft.inputs[:2], away_from_zero("float32", (4,))]
    yield replace(draft, inputs=inputs, expect_error=True)


@recipe(SKIP, SKIP_SIMPLIFIED)
def skip_sizes_and_values(op: str) -> Iterator[Draft]:
    every = ["beta", "bias", "sum"] if op == SKIP else ["bias", "sum"]
    for dtype, width in _widths(_SKIP_DTYPES):
        yield _skip_draft(op, "width", _zigzag(dtype, (2, 2, width)), "boundary", optional=every)
    yield _skip_draft(op, "many-rows", _zigzag("float32", (3, 131, 4)), "boundary", optional=every)
    few = sparse(_zigzag("float32", (1, 2, 4099)), 2, 8)
    yield _skip_draft(op, "sparse", few, "long")
    for dtype in _SKIP_DTYPES:
        x = _zigzag(dtype, (1, 16, 768) if op == SKIP else (1, 4, 4096))
        yield _skip_draft(op, "model", x, "model-size", optional=every, const=True, epsilon=1e-5)
        x = _zigzag(dtype, (2, 3, 17))
        yield _skip_draft(op, "nan", planted(x, [math.nan]), "nan", skip=x)
        yield _skip_draft(op, "zero-row", _with_row_zeroed(x), "ties", epsilon=1e-3)
    # The variance is near the default epsilon, which therefore shows.
    yield _skip_draft(op, "tiny", _zigzag("float32", (2, 3, 8), 5e-7), "defaults")
    yield _skip_draft(op, "large", _zigzag("float32", (2, 3, 8), 1e12), "large")
    yield _skip_draft(op, "mean=10", _zigzag("float32", (2, 3, 8), mean=10), "large")
    yield _skip_draft(op, "squares-overflow", _zigzag("float16", (2, 3, 64), 400), "large")


def _simplified_draft(
    label: str, x: Fill, tag: Tag, *, const: bool = False, opset: int | None = None, **attrs: Any
) -> Draft:
    scale = away_from_zero(x.dtype, x.shape[attrs.get("axis", -1) :]).as_const(const)
    name = words(label, x.shape, const=int(const) or None, opset=opset, **attrs)
    tags: list[Tag] = [tag, "const"] if const else [tag]
    return Draft(x.dtype, name, [x, scale], _with_epsilon(attrs, tag), tags=tags, opset=opset)


@recipe(SIMPLIFIED)
def simplified_cases(_: str) -> Iterator[Draft]:
    for dtype in FLOATS:
        x = _zigzag(dtype, (2, 3, 8))
        yield _simplified_draft("basic", x, "basic")
        yield _simplified_draft("basic", x, "basic", const=True)
        yield replace(_simplified_draft("saved", x, "optional"), gives=[dtype, "float32"])
        yield _simplified_draft("empty", _zigzag(dtype, (0, 3, 8)), "empty")
        yield _simplified_draft("nan", planted(x, [math.nan]), "nan")
        yield _simplified_draft("zero-row", _with_row_zeroed(x), "ties", epsilon=1e-3)
        for epsilon in (0.5, 0.01, 0.0):
            small = _zigzag(dtype, (2, 3, 8), 0.1)
            yield _simplified_draft("epsilon", small, "attributes", epsilon=epsilon)
        for axis in (0, 1, 2, 3, -1, -2, -4) if dtype == "float32" else (1, -2):
            tag: Tag = "negative-axis" if axis < 0 else "attributes"
            yield _simplified_draft("axis", _zigzag(dtype, (2, 3, 4, 5)), tag, axis=axis)
        wide = _zigzag(dtype, (1, 4, 4096))
        yield _simplified_draft("model", wide, "model-size", const=True)
    for dtype, width in _widths(FLOATS):
        yield _simplified_draft("width", _zigzag(dtype, (3, width)), "boundary")
    for own, other in (("float16", "float32"), ("float32", "float16")):
        draft = _simplified_draft(f"scale={other}", _zigzag(own, (3, 8)), "basic")
        yield replace(draft, inputs=[draft.inputs[0], away_from_zero(other, (8,))], gives=[other])
    draft = _simplified_draft("stash", _zigzag("float64", (3, 16)), "attributes", stash_type=11)
    yield draft
    yield replace(draft, name=words(draft.name, "saved"), gives=["float64", "float64"])
    shapes: list[tuple[Shape, Tag]] = [
        ((9,), "basic"),
        ((5, 1), "boundary"),
        ((393, 4), "boundary"),
        ((2, 2, 1, 2, 1, 4), "high-rank"),
    ]
    for shape, tag in shapes:
        yield _simplified_draft("shape", _zigzag("float32", shape), tag)
    yield _simplified_draft("old", _zigzag("float32", (3, 8)), "basic", opset=13)
    yield _simplified_draft("sparse", sparse(_zigzag("float32", (2, 4099)), 1, 12), "long")
    yield _simplified_draft("tiny", _zigzag("float32", (3, 8), 0.003), "defaults")
    yield _simplified_draft("large", _zigzag("float32", (3, 8), 1e12), "large")
    yield _simplified_draft("squares-overflow", _zigzag("float16", (3, 64), 400), "large")


def _padding_mask(shape: Shape) -> Fill:
    """Ones and then zeros. The first sequence has no padding."""

    def padded(lengths: Array) -> Array:
        return np.asarray(np.arange(shape[1]) < np.append(shape[1], lengths[1:])[:, None])

    return replace(integers("int32", shape[:1], 1, shape[1] - 1).then(padded), shape=shape)


def _embed_draft(
    label: str,
    dtype: str,
    shape: Shape,
    tag: Tag,
    *optional: str,
    const: bool = False,
    size: float = 1.0,
    **attrs: Any,
) -> Draft:
    """`shape` is the output's, and `optional` names the inputs and outputs that it has."""
    batch, length, width = shape

    def ids(rows: int, count: int) -> Fill:
        return integers("int32", (rows, length), 0, count - 1)

    def table(count: int) -> Fill:
        return _zigzag(dtype, (count, width), size).as_const(const)

    positions = {"positions": ids(batch, length + 3), "shared-positions": ids(1, length + 3)}
    inputs = [
        ids(batch, 11),
        ids(batch, 2) if "segments" in optional else None,
        table(11),
        table(length + 3),
        table(2) if "segments" in optional else None,
        away_from_zero(dtype, (width,)).as_const(const),
        uniform(dtype, (width,), -1, 1).as_const(const),
        _padding_mask((batch, length)) if "mask" in optional else None,
        next((positions[name] for name in optional if name in positions), None),
    ]
    gives = [dtype, "int32" if "index" in optional else None, dtype if "sum" in optional else None]
    name = words(label, shape, *optional, const=int(const) or None, **attrs)
    if "index" not in optional:
        attrs["mask_index_type"] = 0
    tags: list[Tag] = [tag, "const"] if const else [tag]
    attrs = _with_epsilon(attrs, tag)
    return Draft(dtype, name, _trimmed(inputs), attrs, tags=tags, gives=_trimmed(gives))


@recipe(EMBED)
def embed_cases(_: str) -> Iterator[Draft]:
    bert, shape = ("segments", "mask", "index"), (3, 5, 8)
    for dtype in _EMBED_DTYPES:
        yield _embed_draft("bert", dtype, shape, "basic", *bert)
        yield _embed_draft("bert", dtype, shape, "basic", *bert, const=True)
        for tables, masks, positions in product(
            (["segments"], [], ["sum"]),
            ([], ["index"], ["mask", "index"]),
            ([], ["positions"], ["shared-positions"]),
        ):
            yield _embed_draft("form", dtype, shape, "optional", *masks, *positions, *tables)
        yield _embed_draft("unused-mask", dtype, shape, "optional", "mask")
        yield _embed_draft("type", dtype, shape, "attributes", *bert, mask_index_type=1)
        for epsilon in (0.5, 0.01, 0.0):
            yield _embed_draft(
                "epsilon", dtype, shape, "attributes", *bert, size=0.1, epsilon=epsilon
            )
        yield _embed_draft("model", dtype, (2, 16, 384), "model-size", *bert, const=True)
    for dtype, width in _widths(_EMBED_DTYPES):
        yield _embed_draft("width", dtype, (2, 3, width), "boundary", *bert)
    for length in (2, 31, 33, 129, 385):
        yield _embed_draft("length", "float32", (3, length, 4), "boundary", *bert)
    yield _embed_draft("one-token", "float32", (3, 1, 8), "boundary", "positions", "index", "sum")
    yield _embed_draft("empty", "float32", (0, 5, 8), "empty", "segments")
    yield _embed_draft("tiny", "float32", shape, "defaults", *bert, size=3e-7)
    yield _embed_draft("squares-overflow", "float16", (2, 3, 64), "large", *bert, size=300)
    yield replace(_embed_draft("type-and-index-omitted", "float32", shape, "optional"), attrs={})
    draft = _embed_draft("no-words", "float32", (3, 4, 8), "ties", *bert)
    mask = literal("int32", [[1, 1, 1, 0], [0, 0, 0, 0], [1, 0, 0, 0]])
    yield replace(draft, inputs=[*draft.inputs[:7], mask])
    draft = _embed_draft("short-beta", "float32", shape, "invalid")
    inputs = [*draft.inputs[:6], uniform("float32", (4,), -1, 1)]
    yield replace(draft, inputs=inputs, expect_error=True)
