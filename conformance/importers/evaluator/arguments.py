"""Reads a builtin's arguments as Python values. Each function raises Unreadable if it can't."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from opconform.importers.evaluator import numbers
from opconform.importers.evaluator.values import (
    Address,
    Braces,
    Host,
    Pointer,
    Symbol,
    Type,
    Value,
    Vec,
    known,
)
from opconform.importers.limits import MAX_BLOCK_ELEMENTS, Unreadable
from opconform.model.dtypes import Array, Shape, to_numpy

T = TypeVar("T")


def expect(value: Value, kind: type[T]) -> T:
    if not isinstance(known(value), kind):
        raise Unreadable("passes an argument that is not understood")
    result: T = value
    return result


def number(value: Value) -> int | float:
    if isinstance(value, Host):
        value = value.as_number("float64")
    if not numbers.is_number(known(value)):
        raise Unreadable("passes something else where a number is expected")
    return numbers.to_python(value)


def integer(value: Value) -> int:
    plain = number(value)
    if not math.isfinite(plain):
        raise Unreadable("passes an infinity or a NaN where an integer is expected")
    return int(plain)


def symbol(value: Value) -> str:
    return expect(value, Symbol).name


def items(value: Value, count: int | None = None) -> list[Value]:
    """A sequence's elements, or those from a pointer on; with `count`, the first so many."""
    if isinstance(value, Pointer):
        if value.viewed_as or value.offset < 0:
            raise Unreadable("reads memory through a pointer that is not understood")
        found = value.vec.items[value.offset : None if count is None else value.offset + count]
    elif isinstance(value, Address):
        found = [value.place.value]
    elif isinstance(value, Host):
        found = value.elements()
    elif value is None and not count:
        found = []
    elif isinstance(value, Braces):
        found = value.items
    else:
        found = expect(value, Vec).items
    if count is not None and not 0 <= count <= len(found):
        raise Unreadable("reads past the end of an array")
    return found[:count]


def pointer(value: Value) -> Pointer:
    """An array stands for a pointer to its start."""
    return Pointer(value) if isinstance(value, Vec) else expect(value, Pointer)


def between(first: Value, last: Value) -> list[Value]:
    start = pointer(first)
    if start.vec is not expect(last, Pointer).vec:
        raise Unreadable("passes iterators of two containers as one range")
    return items(start, last.offset - start.offset)


def integers(value: Value) -> list[int]:
    found = items(value)
    if len(found) == 1 and isinstance(found[0], Braces | Vec):
        return integers(found[0])
    return [integer(item) for item in found]


def shape_of(value: Value) -> Shape:
    shape = tuple(integers(value))
    if any(size < 0 for size in shape):
        raise Unreadable("has a shape with a negative size")
    if math.prod(size or 1 for size in shape) > MAX_BLOCK_ELEMENTS:
        raise Unreadable(f"has a tensor of more than {MAX_BLOCK_ELEMENTS:,} elements")
    return shape


def dtype_of(value: Value) -> str:
    """The dtype of a type, or of the elements of a sequence."""
    if isinstance(value, Pointer):
        value = value.vec
    if isinstance(value, Vec):
        value = value.doubt or value.element
    found = expect(value, Type)
    if found.name not in numbers.NUMERIC and found.name != "string":
        name = found.args[0] if found.name == "opaque" else found.name
        raise Unreadable(f"uses an element type that is not understood: {name}")
    return found.name


def array(values: Sequence[Value], dtype: str, shape: Shape | None = None) -> Array:
    """The values, each converted as an initializer list would convert it."""
    if shape is not None and len(values) != math.prod(shape):
        raise Unreadable(
            f"its data does not fill its shape: {len(values)} values for {list(shape)}"
        )
    if dtype == "string":
        converted = [expect(value, str) for value in values]
    else:
        converted = [_element(value, dtype) for value in values]
    flat = np.array(converted, to_numpy(dtype))
    return flat if shape is None else flat.reshape(shape)


def _element(value: Value, dtype: str) -> Value:
    if numbers.DTYPE_OF.get(type(value)) == dtype:
        return value
    if isinstance(value, Braces) and len(value.items) == 1:
        value = value.items[0]
    return known(numbers.cast(value if numbers.is_number(value) else number(value), dtype))


def memory(value: Value) -> bytes:
    """The bytes from a pointer to the end of its array."""
    if isinstance(value, Address):
        return array([value.place.value], dtype_of(value.place.type)).tobytes()
    start = pointer(value)
    if dtype_of(start) == "string":
        raise Unreadable("reads strings as bytes")
    return array(items(Pointer(start.vec, start.offset)), dtype_of(start)).tobytes()


def from_memory(data: bytes, dtype: str, shape: Shape) -> Array:
    """What an API that copies raw bytes into a tensor would see."""
    count = math.prod(shape)
    if len(data) < count * to_numpy(dtype).itemsize:
        raise Unreadable("its data is shorter than its tensor")
    stored = np.frombuffer(data, np.uint8 if dtype == "bool" else to_numpy(dtype), count)
    return stored.astype(to_numpy(dtype)).reshape(shape)


def write(target: Value, values: Sequence[Value]) -> None:
    """Stores values, as they are, from a pointer on."""
    start = pointer(target)
    if start.viewed_as or not 0 <= start.offset <= len(start.vec.items) - len(values):
        raise Unreadable("writes past the end of an array")
    start.vec.items[start.offset : start.offset + len(values)] = values
