"""Comparisons, truth values and selections that are simplified."""

import math
from collections.abc import Callable

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._inner import inner
from opconform.model.dtypes import is_float

Binary = Callable[[Builder, Wire, Wire], Wire]
_FLOAT32 = ("float32",)
_COMPARISONS = ["Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"]


@pattern(op=_COMPARISONS, nan=[False, True], crossed=[("op", "nan")], dtypes=("float32", "int32"))
def negated_comparison(g: Builder, op: str, nan: bool) -> Wire:
    """The opposite of < is >=, so some values are equal. For NaN, both are false."""
    last = math.nan if nan and is_float(g.dtype) else -1
    return g.Not(g.op(op, g.fed([1, 2, 3, last]), g.fed([2, 2, 2, -1])))


_BEFORE: dict[str, Binary] = {
    "both-negated": lambda g, x, y: g.Less(-x, -y),
    "negative-scale": lambda g, x, y: g.Less(x * -2, 3),
    "difference": lambda g, x, y: g.Greater(x - y, 0),
    "quotient": lambda g, x, y: g.Greater(x / y, 1),
    "squares": lambda g, x, y: g.Less(x * x, y * y),
    "Abs": lambda g, x, y: g.Less(g.Abs(x), 2),
    "or-equal": lambda g, x, y: g.Or(g.Less(x, y), g.Equal(x, y)),
    "or-equal-to-other": lambda g, x, y: g.Or(g.Less(x, y), g.Equal(x, 5)),
    "with-itself": lambda g, x, y: g.Or(g.Less(x, x), g.Not(g.GreaterOrEqual(y, y))),
}


@pattern(form=_BEFORE, dtypes=("float32", "int32"))
def comparison_of_results(g: Builder, form: Binary) -> Wire:
    """Moving arithmetic to the other side can turn the comparison round."""
    return form(g, g.fed([1, -3, 5, -4, -1]), g.fed([2, 2, -2, -3, -6]))


_FORMULAS: dict[str, Binary] = {
    "Not-Not": lambda g, p, q: g.Not(g.Not(p)),
    "three-Nots": lambda g, p, q: g.Not(g.Not(g.Not(p))),
    "And-of-Nots": lambda g, p, q: g.And(g.Not(p), g.Not(q)),
    "Or-of-Nots": lambda g, p, q: g.Or(g.Not(p), g.Not(q)),
    "Xor-of-Nots": lambda g, p, q: g.Xor(g.Not(p), g.Not(q)),
    "absorbed": lambda g, p, q: g.Or(p, g.And(p, q)),
    "And-true": lambda g, p, q: g.And(p, g.const([[1], [1]], "bool")),
    "Or-true": lambda g, p, q: g.Or(p, g.const(1, "bool")),
    "Xor-true": lambda g, p, q: g.Xor(p, g.const(1, "bool")),
    "Xor-itself": lambda g, p, q: g.Xor(p, p),
    "Equal-false": lambda g, p, q: g.Equal(p, g.const(0, "bool")),
}


@pattern(form=_FORMULAS, dtypes=_FLOAT32)
def truth_values(g: Builder, form: Binary) -> Wire:
    return g.Cast(form(g, g.fed([0, 1], "bool"), g.fed([[0], [1]], "bool")), to=g.dtype)


@pattern(nots=[1, 2], reader=["none", "Where", "And"])
def where_not(g: Builder, nots: int, reader: str) -> list[Wire]:
    """The branches can change places, but another reader still needs the Not."""
    condition, x, y = g.fed([1, 0, 1], "bool"), g.input([g.batch, 3]), g.weight([3])
    for _ in range(nots):
        condition = g.Not(condition)
    results = [g.Where(condition, x, y)]
    if reader == "Where":
        results.append(g.Where(condition, 0.5, x))
    elif reader == "And":
        results.append(g.And(condition, g.fed([1, 1, 0], "bool")))
    return results


_SELECTIONS: dict[str, Binary] = {
    "greater": lambda g, x, y: g.Where(g.Greater(x, y), x, y),
    "lesser": lambda g, x, y: g.Where(g.Greater(x, y), y, x),
    "other-test": lambda g, x, y: g.Where(g.Greater(x, 0), x, y),
    "always": lambda g, x, y: g.Where(g.const(1, "bool"), x, y),
    "never": lambda g, x, y: g.Where(g.const([0, 0, 0], "bool"), x, y),
    "mostly": lambda g, x, y: g.Where(g.const([1, 1, 0], "bool"), x, y),
    "equal-branches": lambda g, x, y: g.Where(g.Greater(y, 0), x, x),
    "zero-or-one": lambda g, x, y: g.Where(g.Greater(x, y), g.const(0), g.const(1)),
    "nested": lambda g, x, y: g.Where(g.Less(x, y), g.Where(g.Less(y, x), x, y), -x),
}


@pattern(form=_SELECTIONS, dtypes=_FLOAT32)
def selection(g: Builder, form: Binary) -> Wire:
    """A branch that is never taken still broadcasts the other."""
    return inner(form(g, g.fed([-1.5, 0.5, 2]), g.fed([[1], [-0.75]])))
