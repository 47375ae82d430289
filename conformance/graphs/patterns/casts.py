"""Casts that are merged, dropped, or moved across another operator."""

from collections.abc import Callable

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._inner import inner
from opconform.model.dtypes import integer_range, is_float

_FLOAT32 = ("float32",)
_FRACTIONS = [0.75, -0.5, 0, 2.5, -1.75, 1, 0.25, 100.5, -3.25, 200.75, 256.5, -300.25]
# Each is changed by some narrower or unsigned type, and the powers of two wrap to zero.
_INTEGERS = [0, 1, -1, 2, -7, 127, 128, 200, 256, -300, 40_000, 65_536, 2**24 + 1, 2**32, 2**32 + 5]


def _values(source: str, *later: str) -> list[float]:
    """Those for which every Cast is defined: integers wrap, but a float has to fit."""
    if source == "bool":
        return [1, 0, 0, 1]
    values: list[float] = [*_FRACTIONS] if is_float(source) else [*_INTEGERS]
    for before, dtype in zip(("float32", source, *later), (source, *later), strict=False):
        if dtype == "float16":
            values = [value for value in values if abs(value) < 60_000]
        elif is_float(before) and not is_float(dtype) and dtype != "bool":
            least, greatest = integer_range(dtype)
            values = [value for value in values if least <= value <= greatest]
    return values


def _cast_through(g: Builder, source: str, *later: str) -> Wire:
    x = g.fed(_values(source, *later), source)
    for dtype in later:
        x = g.Cast(x, to=dtype)
    return x


@pattern(
    middle=["int32", "int64", "int8", "uint8", "bool", "float16"],
    to=["bool", "float32", "float16", "int32", "uint8"],
    crossed=[("middle", "to")],
)
def chain_from_float(g: Builder, middle: str, to: str) -> Wire:
    """An integer type drops the fraction, so that 0.75 ends as false."""
    return _cast_through(g, g.dtype, middle, to)


@pattern(
    middle=["int8", "uint8", "int16", "uint32", "bool", "float32"],
    to=["int64", "bool", "float32", "uint8"],
    crossed=[("middle", "to")],
    dtypes=("int32", "int64", "int8"),
)
def chain_from_integer(g: Builder, middle: str, to: str) -> Wire:
    """A narrower or unsigned type wraps, so that 256 ends as false and -1 as positive."""
    return _cast_through(g, g.dtype, middle, to)


_TRIPS = {
    "float32": ["float64", "float16", "int32", "int64", "uint8", "bool"],
    "float16": ["float32", "int16", "int32", "bool"],
    "float64": ["float32", "int64"],
    "int64": ["int32", "uint32", "uint64", "int8", "float64", "bool"],
    "int32": ["int64", "int16", "uint8", "uint32", "float32", "bool"],
    "int8": ["uint8", "float16", "bool"],
    "uint8": ["int8", "int32", "bool"],
    "bool": ["float32", "uint8"],
}


@pattern(
    types={f"{own}-{via}": (own, via) for own, others in _TRIPS.items() for via in others},
    dtypes=_FLOAT32,
)
def round_trip(g: Builder, types: tuple[str, str]) -> Wire:
    """Both Casts can go only if the type between holds every value."""
    own, via = types
    y = _cast_through(g, own, via, own)
    return g.Concat(y, y, axis=0)


@pattern(via=["float8_e4m3fn", "float8_e5m2"], opset=21)
def round_trip_through_float8(g: Builder, via: str) -> Wire:
    """It rounds coarsely, and saturates."""
    return inner(g.Cast(g.Cast(g.fed([0.3, -1.07, 0, 21, 1000, -6e4]), to=via), to=g.dtype))


_LONG = [
    ("float32", "float16", "int32", "float32"),
    ("float32", "int32", "float16", "float32"),
    ("float32", "float64", "int64", "bool"),
    ("float32", "int32", "uint8", "float32"),
    ("float32", "bool", "int32", "float32"),
    ("float16", "float32", "int32", "float16"),
    ("int32", "int64", "int8", "int32"),
    ("int8", "uint8", "int32", "float32"),
    ("uint8", "int8", "int32", "float32"),
    ("bool", "float32", "int8", "bool"),
]


@pattern(types={"-".join(types): types for types in _LONG}, dtypes=_FLOAT32)
def three(g: Builder, types: tuple[str, ...]) -> Wire:
    return inner(_cast_through(g, *types))


@pattern(
    middle=["int32", "bool", "uint8"],
    side=["before", "after", "between"],
    crossed=[("middle", "side")],
    dtypes=("float16", "float32"),
)
def beside_float16_arithmetic(g: Builder, middle: str, side: str) -> Wire:
    """A runtime that computes float16 in float32 adds Casts, and merges them with these."""
    x = g.fed([0.75, 0, 2.25, 0.125, 100.25])
    x = x if side == "before" else g.Abs(x)
    x = g.Cast(g.Cast(x, to=middle), to=g.dtype)
    return x if side == "after" else g.Sqrt(x)


Operation = Callable[[Builder, Wire, Wire], Wire]
_OPERATIONS: dict[str, Operation] = {
    "Add": lambda g, x, y: x + y,
    "Mul": lambda g, x, y: x * y,
    "Div": lambda g, x, y: x / y,
    "Equal": lambda g, x, y: g.Equal(x, y),
    "Less": lambda g, x, y: g.Less(x, y),
    "Sign": lambda g, x, _: g.Sign(x),
    "ReduceSum": lambda g, x, _: g.ReduceSum(x),
    "ArgMax": lambda g, x, _: g.ArgMax(x),
    "Concat": lambda g, x, y: g.Concat(x, y, axis=0),
}


@pattern(op=_OPERATIONS, dtypes=_FLOAT32)
def around_integer_operator(g: Builder, op: Operation) -> Wire:
    """Without the Casts, the fractions would count."""
    x, y = g.fed([7.25, -0.5, 1.25, 7.75, -5.5, 0.75]), g.fed([2.5, 1.75, 1.5, -3.75, 2.25, 1.5])
    return g.Cast(op(g, g.Cast(x, to="int32"), g.Cast(y, to="int32")), to="float32")


@pattern(
    op={name: _OPERATIONS[name] for name in ("Add", "Div", "ReduceSum")},
    types={
        "uint8-int32": ("uint8", "int32"),
        "int8-float32": ("int8", "float32"),
        "bool-int32": ("bool", "int32"),
    },
    crossed=[("op", "types")],
    dtypes=_FLOAT32,
)
def before_wider_operator(g: Builder, op: Operation, types: tuple[str, str]) -> Wire:
    """In the narrow type, the result would overflow or lose its fraction."""
    narrow, wide = types
    x, y = g.fed([127, 0, 100, 7], narrow), g.fed([126, 3, 90, 2], narrow)
    return op(g, g.Cast(x, to=wide), g.Cast(y, to=wide))


@pattern(
    op=["Equal", "Less", "Max"],
    bound=[2.5, -0.5, 300.0],
    crossed=[("op", "bound")],
    dtypes=_FLOAT32,
)
def then_compared(g: Builder, op: str, bound: float) -> Wire:
    """The Cast can't move to the constant, which int8 doesn't hold. 300 would wrap to 44."""
    return g.op(op, g.Cast(g.fed([2, 3, 0, -1, 44, 127], "int8"), to="float32"), bound)


@pattern(
    op=["Floor", "Ceil", "Round", "Relu", "Abs"],
    to=["int32", "bool"],
    crossed=[("op", "to")],
    dtypes=_FLOAT32,
)
def after_rounding(g: Builder, op: str, to: str) -> Wire:
    """A Cast truncates, so it makes no other rounding needless."""
    return g.Cast(g.op(op, g.fed(_FRACTIONS)), to=to)
