"""Tiny cases that try an adapter's plumbing, each with several operators that only move data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opconform.definitions.checks import default_opset, first_valid_opset
from opconform.model.case import GRAPH, Case, GraphNode, Rerun, Tensor
from opconform.model.dtypes import (
    Array,
    float_info,
    integer_range,
    is_complex,
    is_integer,
    to_numpy,
)
from opconform.spec.built_cases import with_const_settled

# More than ten, so that sorting by name puts x10 before x2.
_MANY = 12


def telling_values(dtype: str) -> Array:
    """Two rows of three, which change if they are narrowed, unsigned or read backwards.

    They hold no NaN, infinity or subnormal, which some runtimes don't promise to keep.
    """
    numbers: list[Any]
    if dtype == "bool":
        numbers = [True, False, False, True, True, False]
    elif dtype == "string":
        numbers = ["a", "", "two words", "é", "日本語", "z" * 40]
    elif is_integer(dtype):
        least, greatest = integer_range(dtype)
        numbers = [greatest - 1, least, 1, greatest, least // 3, greatest // 3]
    else:
        info = float_info(dtype)
        step, largest, tiny = 1 + float(info.eps), float(info.max), float(info.smallest_normal)
        sign = -1 if float(info.min) < 0 else 1
        numbers = [step, sign * 2 * step, largest, sign * largest / 2, 2 * tiny, 1]
        if is_complex(dtype):
            numbers = [complex(*parts) for parts in zip(numbers, numbers[::-1], strict=True)]
    return np.array(numbers, to_numpy(dtype)).reshape(2, 3)


def _integers(*numbers: int) -> Array:
    return np.array(numbers, np.int64)


def _case(op: str, *inputs: Array, outputs: int = 0, **attrs: Any) -> Case:
    tensors = tuple(Tensor.of(np.array(values, order="C")) for values in inputs)
    declared = (Tensor(tensors[0].dtype, None),) * outputs
    case = Case(
        id=op, op=op, opset=default_opset(op), inputs=tensors, outputs=declared, attrs=attrs
    )
    return with_const_settled(replace(case, golden_from_reference=True), [None] * len(inputs))


def _valid(*cases: Case) -> list[Case]:
    """Those whose operator takes these dtypes at some opset."""
    opsets = map(first_valid_opset, cases)
    return [replace(case, opset=at) for case, at in zip(cases, opsets, strict=True) if at]


def _moving(x: Array) -> list[Case]:
    return _valid(
        _case("Identity", x),
        _case("Reshape", x, _integers(*x.shape[::-1]), **({} if x.size else {"allowzero": 1})),
        _case("Transpose", x, perm=[1, 0]),
        _case("Concat", x, x[::-1], axis=1),
        _case("Slice", x, _integers(1), _integers(3), _integers(1)),
    )


def through_and_back(dtype: str) -> list[Case]:
    return _moving(telling_values(dtype))


def scalars(dtype: str) -> list[Case]:
    values = telling_values(dtype)
    x, other = values[0, 0, ...], values[1, 2, ...]
    return _valid(
        _case("Identity", x),
        _case("Reshape", x, _integers()),
        _case("Where", np.array(True), x, other),
        _case("Abs", x),
        _case("Max", x, other),
    )


def empties(dtype: str) -> list[Case]:
    return _moving(telling_values(dtype)[:0])


def _distinct(dtype: str, count: int) -> list[Array]:
    """Small whole numbers, which every dtype holds exactly."""
    return list((np.arange(count * 6) + 1).astype(to_numpy(dtype)).reshape(count, 2, 3))


def several_inputs(dtype: str) -> list[Case]:
    small, large = _distinct(dtype, 2)
    return _valid(
        _case("Concat", small, large, axis=0),
        _case("Concat", *_distinct(dtype, _MANY), axis=0),
        _case("Sub", large, small),
        _case("Less", small, large),
        _case("Where", telling_values("bool"), small, large),
    )


def with_last_input_const(case: Case) -> Case:
    *others, last = case.inputs
    return replace(case, inputs=(*others, last and replace(last, const=True)))


def several_outputs(dtype: str) -> list[Case]:
    (x,), stacked = _distinct(dtype, 1), np.concatenate(_distinct(dtype, _MANY))
    # Its outputs are in neither the order of their names nor that of its nodes.
    graph = Case(
        id=GRAPH,
        opset=default_opset("Concat"),
        graph=(
            GraphNode("Concat", ["x", "x"], ["a"], {"axis": 0}),
            GraphNode("Transpose", ["x"], ["z"], {"perm": [1, 0]}),
        ),
        inputs=(Tensor.of(x, name="x"),),
        outputs=tuple(Tensor(dtype, None, name=name) for name in "za"),
        golden_from_reference=True,
    )
    return _valid(
        _case("Split", stacked, _integers(*[2] * _MANY), outputs=_MANY, axis=0),
        _case("TopK", x, _integers(2)),
        graph,
    )


def with_second_run(case: Case) -> Case:
    """On other values of the same shape."""
    first = case.inputs[0]
    assert first
    turned = np.roll(first.values, 1)
    return replace(case, then=(Rerun((Tensor.of(turned),)),))


def invalid_input(dtype: str) -> Iterator[tuple[Case, Case]]:
    """A valid case, and one like it whose shapes don't fit."""
    x, y = _distinct(dtype, 2)
    pairs: Sequence[tuple[Case, Case]] = (
        (_case("Reshape", x, _integers(3, 2)), _case("Reshape", x, _integers(2, 2), outputs=1)),
        (_case("Concat", x, y, axis=0), _case("Concat", x, y.T, outputs=1, axis=0)),
        (_case("Add", x, y), _case("Add", x, y.T, outputs=1)),
        (_case("MatMul", x, y.T), _case("MatMul", x, y, outputs=1)),
    )
    for valid, invalid in pairs:
        for case in _valid(valid):
            yield case, replace(invalid, opset=case.opset, expect_error=True)


def unknown_operator(dtype: str) -> Case:
    (x,) = _distinct(dtype, 1)
    return Case(
        id="NoSuchOperator",
        op="NoSuchOperator",
        domain="org.opconform.nowhere",
        opset=1,
        inputs=(Tensor.of(x),),
        outputs=(Tensor.of(np.ascontiguousarray(x[::-1])),),
    )
