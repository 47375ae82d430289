"""<algorithm>, <numeric> and <cstring>."""

from collections.abc import Callable
from dataclasses import dataclass

from opconform.importers.evaluator import numbers
from opconform.importers.evaluator.arguments import (
    between,
    dtype_of,
    expect,
    from_memory,
    integer,
    items,
    memory,
    number,
    pointer,
    write,
)
from opconform.importers.evaluator.objects import Call, truth, type_of
from opconform.importers.evaluator.values import (
    Address,
    Builtin,
    Host,
    Pointer,
    Type,
    Unknown,
    Value,
    Vec,
    known,
)
from opconform.importers.limits import Unreadable
from opconform.model.dtypes import to_numpy


@dataclass
class _Appender(Host):
    vec: Vec

    def spoil(self, doubt: Unknown) -> None:
        self.vec.doubt = doubt


def store(call: Call, target: Value, values: list[Value]) -> Value:
    """Writes through an output iterator, and gives the iterator past the last write."""
    if isinstance(target, _Appender):
        target.vec.items.extend(call.machine.sequence(target.vec.element, values).stored)
        return target
    start = pointer(target)
    write(start, call.machine.sequence(start.vec.element, values).stored)
    return Pointer(start.vec, start.offset + len(values))


def copy(call: Call, first: Value, last: Value, target: Value) -> Value:
    return store(call, target, between(first, last))


def fill(call: Call, first: Value, last: Value, value: Value) -> Value:
    return store(call, first, [value] * len(between(first, last)))


def _iota(call: Call, first: Value, last: Value, value: Value) -> None:
    values = []
    for _ in between(first, last):
        number(value)
        values.append(value)
        value = numbers.cast(known(numbers.binary("+", value, 1)), type_of(value).name)
    store(call, first, values)


def _transform(call: Call, first: Value, last: Value, *rest: Value) -> Value:
    *others, target, function = rest
    columns = [between(first, last)]
    columns += [items(other, len(columns[0])) for other in others]
    results = [call.machine.call(function, row) for row in zip(*columns, strict=True)]
    return store(call, target, results)


def _generate(call: Call, first: Value, last: Value, function: Value) -> None:
    store(call, first, [call.machine.call(function, []) for _ in between(first, last)])


def _operator(symbol: str) -> Builtin:
    def apply(call: Call, left: Value, right: Value) -> Value:
        number(left), number(right)
        return numbers.binary(symbol, left, right)

    return apply


def _accumulate(call: Call, first: Value, last: Value, total: Value, step: Value = None) -> Value:
    kind = type_of(total)
    for value in between(first, last):
        total = call.machine.convert(
            call.machine.call(step or _operator("+"), [total, value]), kind
        )
    return total


def _memcpy(call: Call, target: Value, source: Value, byte_count: Value) -> Value:
    if isinstance(target, Address):
        variable = Vec(target.place.type, [target.place.value])
        _memcpy(call, variable, source, byte_count)
        target.place.value = variable.stored[0]
        return target
    start = pointer(target)
    count, rest = divmod(integer(byte_count), to_numpy(dtype_of(start)).itemsize)
    if rest:
        raise Unreadable("copies part of an element")
    start = Pointer(start.vec, start.offset)
    if not isinstance(source, Address) and dtype_of(source) == dtype_of(start):
        return store(call, start, items(source, count))
    return store(call, start, list(from_memory(memory(source), dtype_of(start), (count,))))


def _tests(call: Call, first: Value, last: Value, predicate: Value) -> list[bool]:
    return [truth(call.machine.call(predicate, [item])) for item in between(first, last)]


def _extreme(pick: Callable[..., int]) -> Builtin:
    def find(call: Call, first: Value, last: Value) -> Value:
        values = [number(item) for item in between(first, last)]
        start = pointer(first)
        return Pointer(start.vec, start.offset + pick(range(len(values)), key=values.__getitem__))

    return find


def _functor(symbol: str) -> Type:
    return Type("functor", make=lambda call: _operator(symbol))


ALGORITHMS: dict[str, Value] = {
    "back_inserter": lambda call, vec: _Appender(expect(vec, Vec)),
    "copy": copy,
    "copy_n": lambda call, first, count, to: store(call, to, items(first, integer(count))),
    "reverse_copy": lambda call, first, last, to: store(call, to, between(first, last)[::-1]),
    "reverse": lambda call, first, last: store(call, first, between(first, last)[::-1]),
    "fill": fill,
    "fill_n": lambda call, first, count, value: fill(
        call, first, Pointer(pointer(first).vec, pointer(first).offset + integer(count)), value
    ),
    "iota": _iota,
    "any_of": lambda call, *args: any(_tests(call, *args)),
    "all_of": lambda call, *args: all(_tests(call, *args)),
    "min_element": _extreme(min),
    "max_element": _extreme(max),
    "distance": lambda call, first, last: numbers.cast(len(between(first, last)), "int64"),
    "transform": _transform,
    "generate": _generate,
    "accumulate": _accumulate,
    "memcpy": _memcpy,
    "multiplies": _functor("*"),
    "plus": _functor("+"),
}
