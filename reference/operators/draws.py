"""Operators that draw at random, on inputs that leave the draw only one outcome."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from opconform.definitions.operators.draws import are_certain_chances, are_certain_classes
from opconform.model.dtypes import BY_ONNX_NUMBER, ONNX_NUMBERS, Array, Shape, to_numpy
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.recipes.coverage import FLOATS, NUMBERS, SHAPES
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import choice, integers, literal
from opconform.reference.recipes.movement import given
from opconform.reference.recipes.randomness import Random
from opconform.reference.registry import operator, recipe


@operator("Bernoulli", since=15)
def bernoulli(chances: Array, *, dtype: int | None = None, seed: float | None = None) -> Array:
    require(dtype is None or dtype in BY_ONNX_NUMBER, f"there is no dtype {dtype}")
    if not are_certain_chances(chances):
        raise NoReference("Bernoulli draws at random")
    ones = np.asarray(chances == 1)
    return ones.astype(chances.dtype if dtype is None else to_numpy(BY_ONNX_NUMBER[dtype]))


@recipe("Bernoulli")
def bernoulli_cases(_: str) -> Iterator[Draft]:
    def draft(name: str, x: Fill, tag: Tag, to: str = "", seed: float | None = None) -> Draft:
        attrs = given(dtype=ONNX_NUMBERS.get(to), seed=seed)
        name = words(name, to=to or None, seed=seed)
        return Draft(x.dtype, name, [x], attrs, tags=[tag], gives=[to or x.dtype])

    mixed = integers("float32", (3, 23), 0, 1)
    for dtype in FLOATS:
        yield draft("3x23", replace(mixed, dtype=dtype), "basic")
    for dtype in (*NUMBERS, "bool"):
        yield draft("3x23", mixed, "attributes", dtype)
    for seed in (0.0, -2.5):
        yield draft("3x23", mixed, "attributes", seed=seed)
    for tag, shape in SHAPES:
        yield draft(words(shape), integers("float32", shape, int(not shape), 1), tag)
    yield draft("negative-zero", choice("float32", (67,), [-0.0, 1.0]), "negative-zero")


@operator("Multinomial", since=7)
def multinomial(
    logits: Array, *, dtype: int = 6, sample_size: int = 1, seed: float | None = None
) -> Array:
    require(BY_ONNX_NUMBER.get(dtype) in ("int32", "int64"), "dtype must be int32 or int64")
    require(logits.ndim == 2, "the input must have rank 2")
    require(sample_size >= 0, "sample_size is negative")
    if not are_certain_classes(logits):
        raise NoReference("Multinomial draws at random")
    require_room((len(logits), sample_size))
    classes = np.isfinite(logits).argmax(1, keepdims=True)
    return np.asarray(classes.repeat(sample_size, 1), to_numpy(BY_ONNX_NUMBER[dtype]))


def _one_possible_class(dtype: str, shape: Shape, low: float = -4, high: float = 4) -> Fill:
    """The first and the last class are among those chosen."""

    def draw(random: Random) -> Array:
        chosen = random.integers((shape[0], 1), 0, shape[1] - 1)
        chosen[:1], chosen[-1:] = 0, shape[1] - 1
        return np.where(chosen == np.arange(shape[1]), random.uniform(shape, low, high), -np.inf)

    return Fill(dtype, shape, draw)


@recipe("Multinomial")
def multinomial_cases(_: str) -> Iterator[Draft]:
    def draft(
        x: Fill, tag: Tag, to: str = "", samples: int | None = None, seed: float | None = None
    ) -> Draft:
        attrs = given(dtype=ONNX_NUMBERS.get(to), sample_size=samples, seed=seed)
        name = words(tag, x.shape, to=to or None, samples=samples, seed=seed)
        return Draft(x.dtype, name, [x], attrs, tags=[tag], gives=[to or "int32"])

    for dtype in FLOATS:
        yield draft(_one_possible_class(dtype, (5, 7)), "defaults")
        yield draft(_one_possible_class(dtype, (5, 7)), "attributes", "int64", 9)
    plain = _one_possible_class("float32", (5, 7))
    yield draft(plain, "attributes", "int32", 3)
    yield from (draft(plain, "attributes", seed=seed) for seed in (0.0, -2.5))
    yield draft(plain, "long", samples=1025)
    yield draft(literal("float32", [[0.5], [-3.0]]), "basic", samples=4)
    for shape in ((1, 2), (67, 17), (3, 1025)):
        yield draft(_one_possible_class("float32", shape), "boundary", samples=2)
    yield draft(_one_possible_class("float32", (0, 3)), "empty", samples=2)
    # Their exponentials overflow or vanish, unless the greatest is subtracted first.
    yield draft(_one_possible_class("float32", (5, 7), 1e3, 1e4), "large", samples=3)
    yield draft(_one_possible_class("float32", (5, 7), -1e4, -1e3), "all-negative", samples=3)
