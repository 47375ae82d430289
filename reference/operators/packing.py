"""Pack and Unpack, which store small codes in as few bits as they need."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from opconform.model.dtypes import BY_ONNX_NUMBER, ONNX_NUMBERS, Array, Shape, to_numpy
from opconform.reference.errors import Invalid, Undefined, require, require_room
from opconform.reference.indexing import axis_of
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import integers, literal
from opconform.reference.recipes.movement import given, tag_for
from opconform.reference.recipes.randomness import Random
from opconform.reference.registry import operator, recipe

_STORAGE = ("uint8", "uint32")


@dataclass(frozen=True)
class _Grouping:
    """`size` codes are the digits of one number in base `radix`."""

    radix: int
    size: int

    @property
    def limit(self) -> int:
        return int(self.radix**self.size)

    @property
    def width(self) -> int:
        return (self.limit - 1).bit_length()

    def groups(self, codes: int) -> int:
        return -(-codes // self.size)

    def words(self, codes: int, word_bits: int) -> int:
        return -(-self.groups(codes) * self.width // word_bits)


def _grouping(
    bits: int | None = None, radix: int | None = None, group_size: int | None = None
) -> _Grouping:
    if bits is not None and radix is None and group_size is None:
        require(1 <= bits <= 8, "bits must be from 1 to 8")
        return _Grouping(2**bits, 1)
    if bits is not None or radix is None or group_size is None:
        raise Invalid("give either bits, or both radix and group_size")
    require(2 <= radix <= 256, "radix must be from 2 to 256")
    fits = 0 < group_size < 63 and radix**group_size < 2**63
    require(fits, "group_size must be positive, and radix to its power must fit in int64")
    return _Grouping(radix, group_size)


def _digits(numbers: Array, base: int, count: int) -> Array:
    """Along the last axis, each number's `count` digits in turn, the least significant first."""
    require_room((*numbers.shape, count))
    digits = numbers.astype(np.int64)[..., None] // base ** np.arange(count) % base
    return np.asarray(digits).reshape(*numbers.shape[:-1], numbers.shape[-1] * count)


def _numbers(digits: Array, base: int, count: int, length: int) -> Array:
    """The reverse, for `length` numbers. Missing digits are zero, and spare ones are dropped."""
    require_room((*digits.shape[:-1], length, count))
    padded = np.zeros((*digits.shape[:-1], length * count), np.int64)
    padded[..., : digits.shape[-1]] = digits[..., : length * count]
    return np.asarray(padded.reshape(*digits.shape[:-1], length, count) @ base ** np.arange(count))


def _unspecified_unless(condition: object, fault: str) -> None:
    if not condition:
        raise Undefined(f"the result is unspecified, since {fault}")


@operator("Pack", since=29)
def pack(
    x: Array,
    *,
    axis: int = -1,
    bits: int | None = None,
    group_size: int | None = None,
    output_type: int = 2,
    radix: int | None = None,
) -> Array:
    grouping = _grouping(bits, radix, group_size)
    require(BY_ONNX_NUMBER.get(output_type) in _STORAGE, "output_type must be uint8 or uint32")
    storage = to_numpy(BY_ONNX_NUMBER[output_type])
    rows = np.moveaxis(x, axis_of(axis, x.ndim), -1)
    _unspecified_unless(int(x.max(initial=0)) < grouping.radix, "a code is out of range")
    count, word_bits = rows.shape[-1], 8 * storage.itemsize
    groups = _numbers(rows, grouping.radix, grouping.size, grouping.groups(count))
    stream = _digits(groups, 2, grouping.width)
    packed = _numbers(stream, 2, word_bits, grouping.words(count, word_bits))
    return np.moveaxis(packed, -1, axis).astype(storage)


@operator("Unpack", since=29)
def unpack(
    x: Array,
    count: Array,
    *,
    axis: int = -1,
    bits: int | None = None,
    group_size: int | None = None,
    radix: int | None = None,
) -> Array:
    grouping = _grouping(bits, radix, group_size)
    rows = np.moveaxis(x, axis_of(axis, x.ndim), -1)
    require(count.ndim == 0 and count >= 0, "count must be a scalar, and not negative")
    length, word_bits = int(count), 8 * x.itemsize
    _unspecified_unless(
        rows.shape[-1] == grouping.words(length, word_bits), "count doesn't fit the axis"
    )
    groups = _numbers(_digits(rows, 2, word_bits), 2, grouping.width, grouping.groups(length))
    _unspecified_unless((groups < grouping.limit).all(), "a group's number is out of range")
    codes = _digits(groups, grouping.radix, grouping.size)[..., :length]
    return np.moveaxis(codes, -1, axis).astype(np.uint8)


def _packed_codes(shape: Shape, storage: str, axis: int, grouping: _Grouping) -> Fill:
    """Whatever Unpack must ignore is random too: the last group's digits, and the last bits."""
    word_bits = 8 * to_numpy(storage).itemsize
    count, others = shape[axis], tuple(np.delete(shape, axis).tolist())
    length = grouping.words(count, word_bits)

    def draw(random: Random) -> Array:
        groups = random.integers((*others, grouping.groups(count)), 0, grouping.limit - 1)
        spare = random.integers((*others, word_bits), 0, 1)
        stream = np.concatenate([_digits(groups, 2, grouping.width), spare], -1)
        return np.moveaxis(_numbers(stream, 2, word_bits, length), -1, axis)

    at = axis % len(shape)
    return Fill(storage, (*shape[:at], length, *shape[at + 1 :]), draw)


def _draft(
    op: str, storage: str, shape: Shape, tag: Tag, axis: int | None = None, **spelling: int
) -> Draft:
    """`shape` is that of the codes."""
    grouping, at = _grouping(**spelling), -1 if axis is None else axis
    attrs: dict[str, Any] = given(**spelling, axis=axis)
    name = words(shape, **attrs)
    if op == "Unpack":
        inputs = [_packed_codes(shape, storage, at, grouping), literal("int64", shape[at])]
        return Draft(storage, name, inputs, attrs, tags=[tag], gives=["uint8"])
    if storage != "uint8" or axis is not None:
        attrs["output_type"] = ONNX_NUMBERS[storage]
    codes = integers("uint8", shape, 0, grouping.radix - 1)
    return Draft(storage, name, [codes], attrs, tags=[tag])


@recipe("Pack", "Unpack")
def packing_cases(op: str) -> Iterator[Draft]:
    for storage in _STORAGE:
        for bits in range(1, 9):
            yield _draft(op, storage, (3, 37), "basic", bits=bits)
        for radix, size in ((3, 5), (5, 3), (6, 1), (4, 3), (256, 1), (10, 9)):
            yield _draft(op, storage, (3, 37), "attributes", radix=radix, group_size=size)
        # Groups that are wider than int32, than float64's digits, and as wide as is allowed.
        for radix, size in ((256, 4), (3, 21), (255, 7), (2, 62), (3, 39)):
            yield _draft(op, storage, (3, 131), "integer-limits", radix=radix, group_size=size)
        for axis in (0, 1, -1, -3):
            yield _draft(op, storage, (7, 13, 5), tag_for((7,), axis), axis, bits=5)
        yield _draft(op, storage, (13, 4), "attributes", 0, radix=3, group_size=5)
        for length in (1, 32, 33, 1025):
            yield _draft(op, storage, (2, length), "boundary", bits=3)
        for shape in ((2, 0), (0, 11)):
            yield _draft(op, storage, shape, "empty", bits=3)
    yield _draft(op, "uint8", (19,), "defaults", bits=4)
    yield _draft(op, "uint8", (2, 3, 1, 11, 2, 2), "high-rank", 3, bits=3)
    yield _draft(op, "uint32", (64, 1024), "model-size", bits=4)
    plain = _draft(op, "uint8", (2, 8), "const", bits=4)
    if op == "Unpack":
        inputs = [fill and fill.as_const(False) for fill in plain.inputs]
        yield replace(plain, name=words(plain.name, "fed"), inputs=inputs)
    # Only attributes: what invalid inputs give is unspecified.
    for name, attrs in (
        ("both-spellings", {"bits": 4, "radix": 16, "group_size": 1}),
        ("radix-alone", {"radix": 16}),
        ("axis-past-end", {"bits": 4, "axis": 2}),
    ):
        yield replace(plain, name=name, attrs=attrs, tags=["invalid"], expect_error=True)
