"""Boost.Compute's BLAS tests. Device memory is modelled as arrays like the host's."""

import re
from collections.abc import Callable

import numpy as np

from opconform.importers.cpp import algorithms
from opconform.importers.cpp.library import IGNORED, ignore
from opconform.importers.dialect import Dialect, Pin
from opconform.importers.evaluator.arguments import (
    array,
    between,
    dtype_of,
    integer,
    items,
    number,
    pointer,
    symbol,
)
from opconform.importers.evaluator.objects import UNSET, Call
from opconform.importers.evaluator.trace import ExpectedResult, Observed
from opconform.importers.evaluator.values import Api, Pointer, Symbol, Type, Value, Vec
from opconform.importers.limits import Unreadable
from opconform.importers.operation import (
    Operation,
    no_operator,
    operation,
    reduction,
    require,
)
from opconform.model.case import Tensor
from opconform.model.dtypes import Shape


def _malloc(call: Call, count: Value, *context: Value) -> Value:
    element = call.template[0]
    return Pointer(Vec(element, call.machine.repeat(element, integer(count), UNSET)))


def _vector(call: Call, first: Value, last: Value, *context: Value) -> Value:
    return call.machine.sequence(call.template[0], between(first, last))


def _offsets(call: Call, shape: Shape, steps: tuple[int, ...]) -> list[int]:
    if min(steps) < 1 or min(shape) < 1:
        raise Unreadable("passes a size or a stride below 1")
    call.machine.budget.allocate(int(np.prod(shape, dtype=object)))
    return [int(np.dot(index, steps)) for index in np.ndindex(shape)]


def _read(call: Call, data: Value, shape: Shape, *steps: int) -> Tensor:
    offsets = _offsets(call, shape, steps)
    stored = items(data, offsets[-1] + 1)
    values = [stored[offset] for offset in offsets]
    # What an earlier call left here is known once the test has asserted it.
    values = [x.result.expected.get(x.index, x) if isinstance(x, Observed) else x for x in values]
    return Tensor.of(array(values, dtype_of(data), shape))


def _produce(
    call: Call,
    data: Value,
    shape: Shape,
    steps: tuple[int, ...],
    build: Callable[[Tensor], Operation],
) -> None:
    start, result = pointer(data), ExpectedResult(dtype_of(data), shape)
    observed = result.observe(call.machine.budget)
    for offset, element in zip(_offsets(call, shape, steps), observed, strict=True):
        start.vec.items[start.offset + offset] = element
    call.machine.trace.record([result], lambda: build(result.golden()))


def _product(
    call: Call,
    a: Tensor,
    b: Tensor,
    factors: tuple[Value, Value],
    c: Value,
    shape: Shape,
    step: int,
) -> None:
    alpha, beta = (float(number(factor)) for factor in factors)
    try:
        addend = _read(call, c, shape, step, 1)
    except Unreadable:
        if beta:
            raise
        addend = None  # BLAS does not read C at beta = 0, so a test need not fill it
    attrs = {"alpha": alpha, "beta": beta}
    _produce(call, c, shape, (step, 1), lambda y: operation("Gemm", [a, b, addend], y, **attrs))


def _require_plain(order: Value, *transposes: Value) -> None:
    """The library took these flags and ignored them, so a test that sets one has no one meaning."""
    flags = {symbol(flag) for flag in (order, *transposes)}
    require(flags == {"row_major", "no_transpose"}, "column-major or transposed operands")


def _gemm(call: Call, order: Value, transpose_a: Value, transpose_b: Value, *rest: Value) -> None:
    _require_plain(order, transpose_a, transpose_b)
    m, n, k = map(integer, rest[:3])
    alpha, a, step_a, b, step_b, beta, c, step_c = rest[3:11]
    left = _read(call, a, (m, k), integer(step_a), 1)
    right = _read(call, b, (k, n), integer(step_b), 1)
    _product(call, left, right, (alpha, beta), c, (m, n), integer(step_c))


def _gemv(call: Call, order: Value, transpose: Value, *rest: Value) -> None:
    """The vectors become columns."""
    _require_plain(order, transpose)
    m, n = map(integer, rest[:2])
    alpha, a, step_a, x, step_x, beta, y, step_y = rest[2:10]
    matrix = _read(call, a, (m, n), integer(step_a), 1)
    column = _read(call, x, (n, 1), integer(step_x), 1)
    _product(call, matrix, column, (alpha, beta), y, (m, 1), integer(step_y))


def _norm2(call: Call, count: Value, data: Value, step: Value, *queue: Value) -> Value:
    x = _read(call, data, (integer(count),), integer(step))
    norm = Vec(Type(x.dtype), [UNSET])
    _produce(call, norm, (1,), (1,), lambda y: reduction("ReduceL2", x, y, None, keep=True))
    return norm.items[0]


def _refuse(call: Call, *args: Value) -> None:
    raise no_operator(call.name)


_FLAGS = ("row_major", "column_major", "no_transpose", "transpose", "conjugate_transpose")
DIALECT = Dialect(
    project="Boost.Compute",
    license="BSL-1.0",
    url="https://github.com/boostorg/compute",
    pin=Pin(
        repository="https://github.com/boostorg/compute",
        commit="d16309f57eb04951f50fd4437ef859cc86f093a4",
        paths=("/test/test_blas_*.cpp", "/test/*.hpp"),
    ),
    folders=("test",),
    files=("test_blas_*.cpp",),
    marker=re.compile(r"boost::compute|boost/compute"),
    api=Api(
        overrides={
            **{flag: Symbol(flag) for flag in _FLAGS},
            **dict.fromkeys(("device", "context", "command_queue"), Type("handle", make=ignore)),
            "queue": IGNORED,
            "system::default_device": ignore,
            "device_ptr": Type("pointer"),
            "compute::vector": Type("vector", make=_vector),
            "malloc": _malloc,
            "copy": lambda call, first, last, to, *queue: algorithms.copy(call, first, last, to),
            "fill": lambda call, first, last, x, *queue: algorithms.fill(call, first, last, x),
            "gemm": _gemm,
            "gemv": _gemv,
            "norm2": _norm2,
            **dict.fromkeys(("axpy", "iamax"), _refuse),
        },
        library={},
    ),
)
