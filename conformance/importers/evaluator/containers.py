"""The members of sequences, strings, optionals and numbers."""

from collections.abc import Callable

from opconform.importers.evaluator import numbers
from opconform.importers.evaluator.arguments import array, between, expect, integer, items, pointer
from opconform.importers.evaluator.objects import Call
from opconform.importers.evaluator.values import (
    Braces,
    Builtin,
    Maybe,
    Pointer,
    Type,
    Unknown,
    Value,
    Vec,
)
from opconform.importers.limits import Unreadable
from opconform.model.dtypes import integer_range, is_integer


def size(count: int) -> Value:
    return numbers.cast(count, "uint64")


def _at(vec: Vec, index: int) -> Value:
    return items(Pointer(vec, index), 1)[0]


def _push(call: Call, vec: Vec, *parts: Value) -> None:
    call.machine.budget.allocate(1)
    if call.name == "emplace_back":
        vec.items.append(call.machine.construct(vec.element, Braces(list(parts)), braced=False))
    else:
        vec.items.append(call.machine.convert(parts[0], vec.element))


def _resize(call: Call, vec: Vec, count: Value, *fill: Value) -> None:
    missing = max(integer(count) - len(vec.items), 0)
    added = call.machine.repeat(vec.element, missing, fill[0] if fill else Braces([]))
    vec.items[integer(count) :] = added


def _values(call: Call, vec: Vec, first: Value, second: Value) -> list[Value]:
    """The elements that `insert` and `assign` are given, in any of their forms."""
    if isinstance(second, Pointer):
        given = between(first, second)
    elif second is not None:
        return call.machine.repeat(vec.element, integer(first), second)
    elif isinstance(first, Unknown):
        raise Unreadable(first.reason)
    else:
        is_list = isinstance(first, Braces) and vec.element.name in numbers.NUMERIC
        given = first.items if is_list else [first]
    return call.machine.sequence(vec.element, given).stored


def _insert(call: Call, vec: Vec, where: Value, first: Value, second: Value = None) -> Value:
    offset = expect(where, Pointer).offset
    vec.items[offset:offset] = _values(call, vec, first, second)
    return where


def _assign(call: Call, vec: Vec, first: Value, second: Value = None) -> None:
    vec.items[:] = _values(call, vec, first, second)


def _erase(call: Call, vec: Vec, first: Value, last: Value = None) -> Value:
    start = expect(first, Pointer).offset
    del vec.items[start : start + 1 if last is None else expect(last, Pointer).offset]
    return first


def _fill(call: Call, vec: Vec, value: Value) -> None:
    vec.items[:] = call.machine.repeat(vec.element, len(vec.items), value)


_SEQUENCE: dict[str, Builtin] = {
    "size": lambda call, vec: size(len(vec.items)),
    "empty": lambda call, vec: not vec.items,
    **dict.fromkeys(("data", "begin", "cbegin", "get"), lambda call, vec: Pointer(vec)),
    **dict.fromkeys(("end", "cend"), lambda call, vec: Pointer(vec, len(vec.items))),
    "at": lambda call, vec, index: _at(vec, integer(index)),
    "front": lambda call, vec: _at(vec, 0),
    "back": lambda call, vec: _at(vec, len(vec.items) - 1),
    "push_back": _push,
    "emplace_back": _push,
    "pop_back": lambda call, vec: vec.items.pop(),
    "clear": lambda call, vec: vec.items.clear(),
    "reserve": lambda call, vec, count: None,
    "resize": _resize,
    "insert": _insert,
    "assign": _assign,
    "erase": _erase,
    "fill": _fill,
    "ToArray": lambda call, vec: vec,
}
_STRING: dict[str, Builtin] = {
    **dict.fromkeys(("size", "length"), lambda call, text: size(len(text.encode()))),
    **dict.fromkeys(("c_str", "data"), lambda call, text: text),
    "empty": lambda call, text: not text,
    "compare": lambda call, text, other: (text > expect(other, str)) - (text < other),
}
_OPTIONAL: dict[str, Builtin] = {
    "has_value": lambda call, held: held.value is not None,
    "value": lambda call, held: held.value,
    "value_or": lambda call, held, other: other if held.value is None else held.value,
}
_NUMBER: dict[str, Builtin] = {"ToFloat": lambda call, value: numbers.cast(value, "float32")}
_NULL: dict[str, Builtin] = {"get": lambda call, null: None}
_METHODS: dict[type, dict[str, Builtin]] = {
    Vec: _SEQUENCE,
    str: _STRING,
    Maybe: _OPTIONAL,
    type(None): _NULL,
}


def method(owner: Value, name: str) -> Builtin | None:
    table = _NUMBER if numbers.is_number(owner) else _METHODS.get(type(owner), {})
    found: Callable[..., Value] | None = table.get(name)
    if found is None:
        return None
    return lambda call, *args: found(call, owner, *args)


def field(owner: Value, name: str) -> Value:
    if isinstance(owner, Unknown):
        return owner
    if isinstance(owner, Vec) and name == "Length":
        return owner.doubt or len(owner.stored)
    if isinstance(owner, Type) and is_integer(owner.name) and name in ("MinValue", "MaxValue"):
        return numbers.cast(integer_range(owner.name)[name == "MaxValue"], owner.name)
    dtype = numbers.DTYPE_OF.get(type(owner))
    if dtype in ("float16", "bfloat16") and name in ("val", "x"):  # their bits
        return array([owner], dtype).view("uint16")[0]
    return Unknown(f"reads a member that is not understood: {name}")


def pointer_arithmetic(operator: str, left: Pointer | Vec, right: Value) -> Value:
    start = pointer(left)
    if right is None and operator in ("==", "!="):
        return operator == "!="
    if isinstance(right, Pointer) and right.vec is start.vec:
        return numbers.binary(operator, start.offset, right.offset)
    if numbers.is_number(right) and operator in ("+", "-") and not start.viewed_as:
        return Pointer(start.vec, start.offset + int(right) * (1 if operator == "+" else -1))
    return Unknown(f"applies an operator that is not understood: {operator}")
