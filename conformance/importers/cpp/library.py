"""The part of the C++ standard library that tests use to build their data."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from opconform.importers.cpp.algorithms import ALGORITHMS
from opconform.importers.cpp.maps import MAPS
from opconform.importers.evaluator import numbers
from opconform.importers.evaluator.arguments import dtype_of, expect, integer, items, number
from opconform.importers.evaluator.containers import size
from opconform.importers.evaluator.objects import Call, as_type, truth, type_of
from opconform.importers.evaluator.trace import Distance
from opconform.importers.evaluator.values import (
    ANY,
    ILL_FORMED,
    MISSING,
    Braces,
    Builtin,
    Host,
    Pointer,
    Template,
    Type,
    Unknown,
    Value,
    Vec,
    known,
)
from opconform.model.dtypes import float_info, integer_range

_WIDTHS = (8, 16, 32, 64)
_INTEGERS = {f"{sign}int{bits}_t": f"{sign}int{bits}" for sign in ("", "u") for bits in _WIDTHS}
_NUMBER_TYPES = _INTEGERS | {
    **{f"u_int{bits}_t": f"uint{bits}" for bits in _WIDTHS},
    "bool": "bool",
    "char": "int8",
    "int": "int32",
    "size_t": "uint64",
    "ssize_t": "int64",
    "ptrdiff_t": "int64",
    "float": "float32",
    "float_t": "float32",
    "double": "float64",
    "double_t": "float64",
}


@dataclass
class Ignored(Host):
    """Logs and options: whatever is done with one has no bearing on a result."""

    def method(self, name: str) -> Builtin:
        return lambda call, *args, **named: self

    def field(self, name: str) -> Value:
        return self

    def operate(self, operator: str, other: Value, reflected: bool) -> Value:
        if other is None:
            return super().operate(operator, other, reflected)
        return self if operator == "<<" else Unknown("branches on the state of the runtime")

    def truth(self) -> bool:
        return truth(Unknown("branches on the state of the runtime"))


IGNORED = Ignored()


def ignore(call: Call, *args: Value, **named: Value) -> Value:
    return IGNORED


def constant(value: Value) -> Builtin:
    return lambda call, *args, **named: value


def trait(name: str, value: Value) -> Type:
    """A type with one member, like `is_same<A, B>::value`."""
    return Type(
        "trait", (value,), constant(value), lambda _, key: value if key == name else MISSING
    )


def traits(name: str, member: str, compute: Callable[..., Value]) -> dict[str, Value]:
    """A trait, and its short form: `name_v` for a value, or `name_t` for a type."""
    return {
        name: Template(lambda *args: trait(member, compute(*args))),
        f"{name}_{member[0]}": Template(compute),
    }


def _is_same(first: Value, second: Value) -> Value:
    kinds = [
        expect(side, Type) if isinstance(side, Type) else as_type(side) for side in (first, second)
    ]
    if kinds[0] != kinds[1] and all(kind.name in ("opaque", "any") for kind in kinds):
        return Unknown("compares types that are not understood")
    return kinds[0] == kinds[1]


def _limit(owner: Type, name: str) -> Value:
    dtype = as_type(owner.args[0]).name
    limits: dict[str, float] = {}
    if dtype in numbers.FLOATS:
        info = float_info(dtype)
        limits = {"min": info.smallest_normal, "max": info.max, "lowest": info.min}
        limits |= {"epsilon": info.eps, "denorm_min": info.smallest_subnormal}
        limits |= {"infinity": math.inf, "quiet_NaN": math.nan, "signaling_NaN": math.nan}
    elif dtype in numbers.NUMERIC:
        low, high = (0, 1) if dtype == "bool" else integer_range(dtype)
        limits = {"min": low, "lowest": low, "max": high, "infinity": 0, "quiet_NaN": 0}
    else:
        return MISSING
    if name == "is_signed":
        return bool(limits["lowest"] < 0)
    if name in ("is_integer", "has_infinity", "has_quiet_NaN"):
        return (dtype in numbers.FLOATS) == (name != "is_integer")
    return constant(numbers.cast(limits[name], dtype)) if name in limits else MISSING


def _real(function: Callable[..., float], forced: str | None = None) -> Builtin:
    def compute(call: Call, *args: Value) -> Value:
        plain = [np.float64(number(arg)) for arg in args]
        narrow = all(type_of(arg).name in numbers.FLOATS - {"float64"} for arg in args)
        return numbers.cast(float(function(*plain)), forced or ("float32" if narrow else "float64"))

    return compute


def round_half_away(value: Value) -> Value:
    return np.trunc(value) + np.copysign(np.abs(value - np.trunc(value)) >= 0.5, value)


def _abs(call: Call, value: Value) -> Value:
    if isinstance(value, Distance):
        return replace(value, absolute=True)
    return numbers.cast(abs(number(value)), numbers.common_dtype(value))


def _extreme(pick: Callable[..., Value]) -> Builtin:
    def compute(call: Call, *args: Value) -> Value:
        given = items(args[0]) if len(args) == 1 else list(args)
        if call.template:
            given = [call.machine.convert(value, as_type(call.template[0])) for value in given]
        return pick(given, key=number)

    return compute


def _span(call: Call, source: Value, count: Value = None) -> Value:
    if count is None:
        return call.machine.convert(source, Type("span", call.template or (ANY,)))
    return call.machine.construct(Type("span", (ANY,)), Braces([source, count]), braced=False)


def _make_unique(call: Call, *args: Value) -> Value:
    made = as_type(call.template[0])
    if made.name == "array":
        made = Type("vector", made.args)
    return call.machine.construct(made, Braces(list(args)), braced=False)


def _irange(call: Call, *bounds: Value) -> Value:
    counted = range(*map(integer, bounds))
    call.machine.budget.allocate(len(counted))
    return call.machine.sequence(type_of(bounds[-1]), counted)


_REAL_FUNCTIONS: dict[str, Callable[..., float]] = {
    **{name: getattr(np, name) for name in ("sqrt", "exp", "expm1", "floor", "ceil", "trunc")},
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "fmod", "rint")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "tan2")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sinh", "cosh", "tanh")},
    "pow": np.power,
    "fmax": np.fmax,
    "fmin": np.fmin,
    "erf": math.erf,
    "nearbyint": np.rint,
    "round": round_half_away,
}
_LIMIT_MACROS = {
    f"{name[:-2].upper()}_{end}": numbers.cast(integer_range(dtype)[end == "MAX"], dtype)
    for name, dtype in (
        _INTEGERS | {"int_t": "int32", "llong_t": "int64", "long_t": "int64"}
    ).items()
    for end in ("MIN", "MAX")
}
_FLOAT_MACROS = {
    f"{prefix}_{name}": numbers.cast(getattr(float_info(dtype), attribute), dtype)
    for prefix, dtype in (("FLT", "float32"), ("DBL", "float64"))
    for name, attribute in (("MAX", "max"), ("MIN", "smallest_normal"), ("EPSILON", "eps"))
}

LIBRARY: dict[str, Value] = {
    **{name: Type(dtype) for name, dtype in _NUMBER_TYPES.items()},
    **{name: Type(name) for name in ("void", "vector", "array", "span", "optional", "tuple")},
    **dict.fromkeys(("string", "string_view"), Type("string")),
    **dict.fromkeys(("auto", "function", "shared_ptr", "unique_ptr"), ANY),
    "initializer_list": Type("span"),
    "pair": Type("tuple"),
    "numeric_limits": Type("numeric_limits", member=_limit),
    **traits("is_same", "value", _is_same),
    **traits("is_floating_point", "value", lambda of: dtype_of(of) in ("float32", "float64")),
    **traits("is_integral", "value", lambda of: dtype_of(of).startswith(("int", "uint", "bool"))),
    **traits(
        "is_signed",
        "value",
        lambda of: dtype_of(of) in ("float32", "float64") or dtype_of(of).startswith("int"),
    ),
    **traits("is_unsigned", "value", lambda of: dtype_of(of).startswith(("uint", "bool"))),
    **traits("conditional", "type", lambda test, yes, no: yes if truth(test) else no),
    **traits("enable_if", "type", lambda test, of=ANY: of if truth(test) else ILL_FORMED),
    **_LIMIT_MACROS,
    **_FLOAT_MACROS,
    "INFINITY": np.float32("inf"),
    "NAN": np.float32("nan"),
    "M_PI": math.pi,
    "M_E": math.e,
    "nullopt": None,
    **{name: _real(function) for name, function in _REAL_FUNCTIONS.items()},
    **{f"{name}f": _real(function, "float32") for name, function in _REAL_FUNCTIONS.items()},
    **dict.fromkeys(("abs", "fabs", "fabsf"), _abs),
    "nan": constant(math.nan),
    "nanf": constant(np.float32("nan")),
    "isnan": lambda call, value: math.isnan(number(value)),
    "isinf": lambda call, value: math.isinf(number(value)),
    "isfinite": lambda call, value: math.isfinite(number(value)),
    "max": _extreme(max),
    "min": _extreme(min),
    **dict.fromkeys(("move", "forward", "make_optional"), lambda call, value: value),
    **dict.fromkeys(
        ("make_pair", "make_tuple"), lambda call, *parts: call.machine.copy(Vec(ANY, list(parts)))
    ),
    **dict.fromkeys(("make_span", "AsSpan"), _span),
    **dict.fromkeys(
        ("narrow", "narrow_cast"),
        lambda call, value: call.machine.convert(value, as_type(call.template[0])),
    ),
    "make_unique": _make_unique,
    "get": lambda call, whole: items(whole)[integer(call.template[0])],
    "size": lambda call, whole: size(len(items(whole))),
    **dict.fromkeys(("begin", "cbegin", "data"), lambda call, whole: Pointer(expect(whole, Vec))),
    **dict.fromkeys(
        ("end", "cend"), lambda call, whole: Pointer(expect(whole, Vec), len(whole.items))
    ),
    "irange": _irange,
    "to_string": lambda call, value: (
        str(value)
        if type_of(known(value)).name in _INTEGERS.values()
        else Unknown("formats a number")
    ),
    "opconform_new_array": lambda call, of: call.machine.default(of),
    **dict.fromkeys(("cout", "cerr", "endl"), IGNORED),
    **dict.fromkeys(("printf", "assert", "opconform_log"), ignore),
    **ALGORITHMS,
    **MAPS,
}
