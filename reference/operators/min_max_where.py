"""Operators that pick one of their inputs' elements: Max, Min, Clip and Where."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import product
from math import inf

import numpy as np

from opconform.model.dtypes import Array, is_float
from opconform.reference.elements import broadcast, unordered, widest
from opconform.reference.errors import Undefined, require
from opconform.reference.expected import Expected, exact
from opconform.reference.recipes.coverage import (
    COMMON,
    FLOATS,
    NUMBERS,
    QUANTISED,
    SIGNED,
    WIDE_INTEGERS,
    integer_limits,
    special_values,
)
from opconform.reference.recipes.draft import Draft, words
from opconform.reference.recipes.elementwise import (
    BODY_AND_TAIL,
    Sweep,
    any_bits,
    between,
    cycled,
    quant_for,
)
from opconform.reference.recipes.fills import literal, planted, quantised, typical
from opconform.reference.registry import operator, recipe


def _extreme(pick: np.ufunc, inputs: tuple[Array, ...]) -> Expected:
    inputs = broadcast(*inputs)
    values = np.asarray(reduce(pick, map(widest, inputs))).astype(inputs[0].dtype)
    undefined = reduce(np.logical_or, map(unordered, inputs))
    return exact(values, undefined=undefined, signed_zeros=False)


@operator("Max", since=6)
def maximum(*inputs: Array) -> Expected:
    return _extreme(np.maximum, inputs)


@operator("Min", since=6)
def minimum(*inputs: Array) -> Expected:
    return _extreme(np.minimum, inputs)


@recipe("Max", "Min")
def _extreme_cases(_: str) -> Iterator[Draft]:
    pair = Sweep(NUMBERS, (typical, typical))
    yield from pair.shapes()
    yield from pair.broadcasts()
    yield from pair.special_pairs(but=["nan", "negative-zero"])
    yield from Sweep(WIDE_INTEGERS).drawn("any_bits", "integer-limits", any_bits, any_bits)
    negative = between(-90, -1)
    yield from Sweep(FLOATS + SIGNED).drawn("all-negative", "all-negative", negative, negative)
    for count in (1, 3, 4, 9):
        yield from Sweep(("float32", "int64"), [typical] * count).plain(words(inputs=count))
    triple = Sweep(FLOATS, [typical] * 3)
    for shapes in (((5,), (3, 1), (2, 1, 1)), ((), (), (3, 19)), ((3, 19), (19,), ())):
        yield triple.draft("float32", words(*shapes), triple.fills("float32", *shapes), "broadcast")
    for dtype in QUANTISED:
        quant = quant_for(dtype, 0.05, 7)
        inputs = [quantised(dtype, BODY_AND_TAIL, quant)] * 2
        yield Draft(dtype, "quantised", inputs, quant=quant, tags=["quantised"])


@operator("Clip", since=6)
def clip(
    x: Array,
    low: Array | None = None,
    high: Array | None = None,
    *,
    min: float | None = None,  # noqa: A002
    max: float | None = None,  # noqa: A002
    opset: int,
) -> Expected:
    """`min` and `max` are the limits as attributes, before opset 11."""
    if min is not None and max is not None and min > max:  # a runtime may refuse to load it
        raise Undefined("a Clip whose `min` is above its `max` is undefined before opset 13")
    low = low if min is None else np.asarray(min).astype(x.dtype)
    high = high if max is None else np.asarray(max).astype(x.dtype)
    values, undefined = widest(x), unordered(x)
    for limit, pick, beyond in ((low, np.maximum, -inf), (high, np.minimum, inf)):
        if limit is None:
            # The default is the largest finite number, which kernels fairly read as "no limit".
            undefined = undefined | (values == beyond)
            continue
        require(limit.ndim == 0, "min and max must be scalars")
        values = pick(values, widest(limit.reshape(())))
        if unordered(limit).any():  # a runtime may refuse to load it
            raise Undefined("a Clip to a limit of NaN is undefined")
    if opset < 13 and low is not None and high is not None:
        undefined = undefined | (low.item() > high.item())
    return exact(np.asarray(values).astype(x.dtype), undefined=undefined, signed_zeros=False)


@recipe("Clip")
def _clip_cases(_: str) -> Iterator[Draft]:
    sweep = Sweep(NUMBERS, [between(-9, 9)])
    for draft in (*sweep.shapes(), *sweep.specials(but=["nan", "negative-zero"])):
        limits = (2, 7) if draft.dtype.startswith("uint") else (-3, 5)
        fed = [literal(draft.dtype, limit) for limit in limits]
        yield replace(draft, inputs=[*draft.inputs, *fed])
    forms = ((None, None), (2, None), (None, 3), (0, 6), (-1, 1), (-7, -2), (5, 2), (4, 4))
    for dtype, (low, high), const in product(
        ("float32", "float16", "int8", "int64"), forms, (False, True)
    ):
        ends = [None if at is None else literal(dtype, at).as_const(const) for at in (low, high)]
        name = words("limits", min=low, max=high, const=int(const))
        inputs = [*sweep.fills(dtype, (67,)), *ends]
        yield sweep.draft(dtype, name, inputs, "optional", "const" if const else "basic")
    for dtype in FLOATS:
        x = planted(typical(dtype, (67,)), [inf, -inf])
        yield sweep.draft(
            dtype, "inf_limits", [x, literal(dtype, -inf), literal(dtype, inf)], "inf"
        )
        fractions = [typical(dtype, (67,)), literal(dtype, -0.3), literal(dtype, 1.7)]
        yield sweep.draft(dtype, "fractional_limits", fractions, "basic")
    for dtype in WIDE_INTEGERS:
        values = sorted(integer_limits(dtype))
        wide = [cycled(dtype, values), literal(dtype, values[1]), literal(dtype, values[-2])]
        yield sweep.draft(dtype, "wide_limits", wide, "integer-limits")
        wide = [any_bits(dtype, (67,)), literal(dtype, 3), literal(dtype, 2**24 + 1)]
        yield sweep.draft(dtype, "any_bits", wide, "integer-limits")
    for draft in sweep.quantised(0.05, (0.0213, -40)):
        fixed = [literal("float32", limit).as_const() for limit in (-1.5, 3.0)]
        yield replace(draft, inputs=[*draft.inputs, *fixed])
    yield from Sweep(["float32"], attrs={"min": -1.5, "max": 2.0}, opset=6).plain()


@operator("Where", since=9)
def where(condition: Array, x: Array, y: Array) -> Array:
    return np.where(*broadcast(condition, x, y))


@recipe("Where")
def _where_cases(_: str) -> Iterator[Draft]:
    sweep = Sweep(COMMON, (lambda _, shape: typical("bool", shape), typical, typical))
    yield from sweep.shapes()
    full = (2, 3, 19)
    for dtype, shapes in product(
        ("float32", "int64"),
        [
            *(each for each in product((full, (), (3, 1)), repeat=3) if len(set(each)) > 1),
            ((2, 1, 1), (3, 1), (19,)),
            ((19,), full, full),
            ((2,), (2, 2), (2, 2)),
            ((0, 1), (1, 3), ()),
        ],
    ):
        yield sweep.draft(dtype, words(*shapes), sweep.fills(dtype, *shapes), "broadcast")
    for position in range(3):
        inputs = sweep.fills("float32", full)
        inputs[position] = inputs[position].as_const()
        yield sweep.draft("float32", words(const=position), inputs, "const")
    for dtype in NUMBERS:
        for tag, values in special_values(dtype):
            condition, ordinary, _unused = sweep.fills(dtype, (255,))
            special = cycled(dtype, values, 255)
            yield sweep.draft(dtype, words(tag, "x"), [condition, special, ordinary], tag)
            if is_float(dtype):
                yield sweep.draft(dtype, words(tag, "y"), [condition, ordinary, special], tag)
