"""The traits of a generated case: what about it may send a kernel down a path of its own."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import TypeAlias

from opconform.model.dtypes import Shape
from opconform.reference.recipes.draft import Draft, Fill

Trait: TypeAlias = tuple[object, ...]  # its kind, then what tells it from others of that kind

# By kind; any other kind is worth 1.
WORTH: Mapping[object, int] = {"hard values": 4, "degenerate": 4} | dict.fromkeys(
    ("attribute", "family", "hard in dtype"), 2
)
# Pairs with these are so many, and tell so little, that they would crowd out the others.
UNPAIRED = frozenset({"hard values", "hard in dtype", "special values", "exact", "degenerate"})

# Ordinary values never show how a kernel rounds, overflows or starts a maximum.
_HARD_VALUES = frozenset({"ties", "saturation", "large", "integer-limits", "all-negative"})
_VALUES = _HARD_VALUES | {"nan", "inf", "tiny", "negative-zero"}
_VECTOR, _TILES = 8, (16, 256)
_SIZES = (64, 1024, 65536)
_MOST_INPUTS = 9


def traits_of(
    draft: Draft, defaults: Mapping[str, object], steering: Collection[int]
) -> set[Trait]:
    """`defaults` and `steering` are its operator's."""
    data = [fill for at, fill in enumerate(draft.inputs) if fill and at not in steering]
    shapes = [fill.shape for fill in data]
    # With nothing to compute, a case shows nothing else, whatever its attributes are.
    if draft.expect_error:
        return {("degenerate", "invalid")}
    if any(0 in shape for shape in shapes):
        return {("degenerate", "empty"), ("degenerate", *(0 in shape[-1:] for shape in shapes[:2]))}
    if shapes and all(math.prod(shape) == 1 for shape in shapes):
        return {("degenerate", "one value")}
    return {
        *_of_types_and_values(draft, data),
        *_of_signature(draft, defaults),
        *_of_name(draft),
        *_of_shapes(tuple(shapes[:3]), "broadcast" in draft.tags),
    }


def _of_types_and_values(draft: Draft, data: Sequence[Fill]) -> Iterator[Trait]:
    quants = [quant for quant in (draft.quant, *(fill.quant for fill in data)) if quant]
    family = "quantised" if quants else "integer" if "int" in draft.dtype else draft.dtype
    yield "family", family
    if family != draft.dtype:
        yield "dtype", draft.dtype
    if any(quant.axis is not None for quant in quants):
        yield "attribute", "per channel"
    if _VALUES.isdisjoint(draft.tags):
        yield ("ordinary values",)
    for tag in draft.tags:
        if tag in _HARD_VALUES:
            yield "hard values", tag
            yield "hard in dtype", tag, family, draft.dtype
        elif tag not in ("basic", "attributes"):
            yield "special values" if tag in _VALUES else "tag", tag


def _of_signature(draft: Draft, defaults: Mapping[str, object]) -> Iterator[Trait]:
    if draft.opset:
        yield "opset", draft.opset
    yield "count", len(draft.inputs)
    for at, fill in enumerate(draft.inputs[:_MOST_INPUTS]):
        yield "input", at, fill is not None
        if fill and fill.const is not None:
            yield "const", at, fill.const
        if fill and fill.dtype != draft.dtype:
            yield "dtype", at, fill.dtype
    for at, dtype in enumerate(draft.gives or ()):
        if dtype and at:
            yield "attribute", "output", at
        if dtype and dtype != draft.dtype:
            yield "dtype", "output", dtype
    if draft.activation:
        yield "attribute", "activation", draft.activation
    for key, value in draft.attrs.items():
        if hasattr(value, "dtype"):
            yield "attribute", key, value.dtype
        elif value != defaults.get(key):
            if isinstance(value, str):
                yield "attribute", key, value
            else:
                yield "attribute", key
                yield "exact", key, str(value)
                yield from (("setting", key, kind) for kind in _kinds_of(value))


def _of_name(draft: Draft) -> Iterator[Trait]:
    """A name tells the traps that its recipe set, such as `rows-apart` or `steps=-1`."""
    for word in draft.name.split(","):
        key = word.partition("=")[0]
        if key not in draft.attrs and key not in draft.tags and key not in ("n", "opset"):
            yield from _of_word(word)


@cache
def _of_word(word: str) -> Sequence[Trait]:
    key, _, text = word.partition("=")
    if not text:
        return [("word", word)] if re.fullmatch(r"[a-z][a-z_-]+", word) else []
    value: object = text
    if re.fullmatch(r"\d+(x\d+)+", text):
        value = text.count("x")  # a shape, of which the rank counts
    elif re.fullmatch(r"(-?\d[\d.]*(e[-+]\d+)?(_|$))+", text):
        numbers = [
            int(part) if part.lstrip("-").isdigit() else float(part) for part in text.split("_")
        ]
        value = numbers if len(numbers) > 1 else numbers[0]
    return [("setting", key, kind) for kind in _kinds_of(value)]


def _kinds_of(value: object) -> Iterable[object]:
    """Values that a kernel most likely treats alike are of the same kinds."""
    if isinstance(value, float):
        return [(value < 0, value == 0, value > 1)]
    if isinstance(value, int):
        return [max(-2, min(value, 2))]
    if not isinstance(value, list | tuple):
        return [value]
    if not value or isinstance(value[0], str):
        return [tuple(value)]
    half = len(value) // 2
    holds = {
        "uneven": len(set(value)) > 1,
        "halves differ": half and value[:half] != value[half:],
        "unsorted": list(value) != sorted(value),
        "negative": min(value) < 0,
        "zero": 0 in value,
        "over one": max(value) > 1,
        "long": max(map(abs, value)) > _SIZES[0],
    }
    return [kind for kind, is_true in holds.items() if is_true]


@cache
def _of_shapes(shapes: tuple[Shape, ...], broadcasts: bool) -> Sequence[Trait]:
    most = max(map(math.prod, shapes), default=0)
    traits: list[Trait] = [("exact", shapes), *(("size", size) for size in _SIZES if most > size)]
    traits += [("rank", at, len(shape)) for at, shape in enumerate(shapes)]
    for at, shape in enumerate(shapes[:2]):
        # Batch and channels are counted from the front, rows and columns from the back.
        for axis in (*(0, 1)[: max(len(shape) - 1, 0)], *(-1, -2)[: max(len(shape) - 1, 1)]):
            length = shape[axis] if shape else 1
            traits.append(("length", at, axis, length == 1))
            if length % _VECTOR:
                traits += [("remainder", at, axis, tile) for tile in _TILES if length > tile]
    if broadcasts:
        for at, shape in enumerate(shapes[1:], 1):
            traits += (("broadcast", at, kind) for kind in _broadcast_kinds(shapes[0], shape))
    return traits


def _broadcast_kinds(first: Shape, other: Shape) -> Iterable[object]:
    """Which of the two is stretched, if it is a single value, and if its last axis is."""
    rank = max(len(first), len(other))
    left, right = ((1,) * (rank - len(shape)) + shape for shape in (first, other))
    signs = [(a > b) - (a < b) for a, b in zip(left, right, strict=True)]
    is_single = 1 in (math.prod(first), math.prod(other))
    return (1 in signs, -1 in signs, is_single), signs[-1:] == [0]
