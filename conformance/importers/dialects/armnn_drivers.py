"""Stand-ins for Arm NN's drivers, for a test file that comes without its helper header.

Only drivers that take all their data as arguments are here. Releases moved `backends` about, so it
is dropped wherever it stands.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from opconform.importers.cpp.frameworks import APPROX
from opconform.importers.dialects.tflite_operators import translate
from opconform.importers.evaluator.arguments import array, integer, items, number, shape_of, symbol
from opconform.importers.evaluator.objects import Call
from opconform.importers.evaluator.trace import ExpectedResult
from opconform.importers.evaluator.values import ANY, Builtin, Symbol, Value, Vec
from opconform.importers.operation import quantisation
from opconform.model.case import Quant, Tensor
from opconform.model.dtypes import is_integer

COMPARE_DATA = replace(APPROX, steps=1)
_Described = tuple[str, list[Value], list[Tensor], Tensor]  # operator, options, inputs, output


def _tensor(kind: Value, dims: Value, values: Value, quant: Quant | None = None) -> Tensor:
    dtype = symbol(kind).lower()
    data = array(items(values), dtype, shape_of(dims))
    return Tensor.of(data, quant=quant if is_integer(dtype) else None)


def _quant(scale: Value = 1.0, offset: Value = 0) -> Quant:
    return quantisation([number(scale)], [integer(offset)], None)


def _cast(
    source: Value, target: Value, dims: Value, xs: Value, ys: Value, *quant: Value
) -> _Described:
    return "CAST", [], [_tensor(source, dims, xs)], _tensor(target, dims, ys)


def _binary(code: Value, activation: Value, kind: Value, *rest: Value) -> _Described:
    quant = _quant(*rest[6:8])
    *xs, y = (_tensor(kind, rest[at], rest[at + 3], quant) for at in range(3))
    xs[1] = replace(xs[1], const=bool(rest[8:] and integer(rest[8])))
    return symbol(code), [symbol(activation)], xs, y


def _comparison(code: Value, kind: Value, *rest: Value) -> _Described:
    xs = [_tensor(kind, rest[at], rest[at + 3], _quant(*rest[6:])) for at in range(2)]
    return symbol(code), [], xs, _tensor(Symbol("BOOL"), rest[2], rest[5])


def _pooling(code: Value, kind: Value, *rest: Value) -> _Described:
    quant = _quant(*rest[10:])
    x, y = (_tensor(kind, rest[at], rest[at + 2], quant) for at in range(2))
    options = [symbol(rest[4]), *map(integer, rest[5:9]), *map(symbol, rest[9:10])]
    return symbol(code), options, [x], y


def _is_backends(value: Value) -> bool:
    return isinstance(value, Vec) and value.element is ANY


def _driver(describe: Callable[..., _Described]) -> Builtin:
    def run(call: Call, *args: Value) -> None:
        name, options, inputs, y = describe(*(arg for arg in args if not _is_backends(arg)))
        result = ExpectedResult(
            y.dtype, y.dims, y.quant, dict(enumerate(y.values.flat)), COMPARE_DATA
        )
        call.machine.trace.record([result], partial(translate, name, options, [*inputs], [result]))

    return run


DRIVERS: dict[str, Value] = {
    "CastTest": _driver(_cast),
    "ComparisonTest": _driver(_comparison),
    "ElementwiseBinaryTest": _driver(_binary),
    "Pooling2dTest": _driver(_pooling),
}
