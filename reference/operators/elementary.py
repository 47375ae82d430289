"""Functions of one number: signs, rounding, roots, exponentials, trigonometry and erf."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import inf, pi

import numpy as np

from opconform.model.dtypes import Array, float_info, integer_range
from opconform.reference import functions
from opconform.reference.elements import (
    holds_floats,
    subnormal,
    unordered,
    widest,
    without_overflow,
)
from opconform.reference.errors import NoReference
from opconform.reference.expected import Expected, exact, settle
from opconform.reference.real import Accuracy, Real, real
from opconform.reference.recipes.coverage import FLOATS, NUMBERS, SIGNED, integer_limits
from opconform.reference.recipes.draft import Draft
from opconform.reference.recipes.elementwise import Sweep, between, cycled, octaves
from opconform.reference.registry import operator, recipe

_CIRCULAR = Accuracy(8, 2, floor=2)
_INVERSE = Accuracy(8, 2, floor=2, jitter=1)
_HYPERBOLIC = Accuracy(32, 2, floor=2, jitter=1)
_NEAR_ZERO = Accuracy(8, 2, jitter=1)  # no floor: small results are what Expm1 and Log1p are for


def _exactly(function: np.ufunc) -> Callable[[Array], Expected]:
    def apply(x: Array) -> Expected:
        if not holds_floats(x):
            return without_overflow(function, x)
        return exact(np.asarray(function(widest(x))).astype(x.dtype), undefined=subnormal(x))

    return apply


def _to_whole(function: np.ufunc) -> Callable[[Array], Expected]:
    def apply(x: Array) -> Expected:
        result = _exactly(function)(x)
        # -0 must come back as it is, but the sign of a zero made from -0.3 is open.
        made_zero = (widest(result.want) == 0) & (widest(x) != 0)
        slack = np.where(made_zero, np.finfo(np.float64).smallest_subnormal, 0.0)
        return replace(result, allowed=np.asarray(result.allowed + slack))

    return apply


operator("Neg", since=6)(_exactly(np.negative))
operator("Abs", since=6)(_exactly(np.absolute))
operator("Floor", since=6)(_to_whole(np.floor))
operator("Ceil", since=6)(_to_whole(np.ceil))
operator("Round", since=11)(_to_whole(np.rint))


@operator("Sign", since=9)
def sign(x: Array) -> Expected:
    values = np.asarray(np.sign(widest(x))).astype(x.dtype)
    return exact(values, undefined=unordered(x), signed_zeros=False)


@recipe("Neg", "Abs", "Sign")
def _sign_cases(op: str) -> Iterator[Draft]:
    sweep = Sweep(FLOATS + SIGNED if op == "Neg" else NUMBERS)
    yield from sweep.shapes()
    yield from Sweep(FLOATS).specials(but=["nan"] if op == "Sign" else [])
    for dtype in sweep.dtypes[len(FLOATS) :]:
        least = -integer_range(dtype)[1] if op != "Sign" else -inf
        values = [0, *(each for each in integer_limits(dtype) if each >= least)]
        yield sweep.draft(dtype, "integer-limits", [cycled(dtype, values)], "integer-limits")
    if op == "Abs":
        yield from sweep.quantised(0.05, (0.0291, -128))
    if op == "Neg":
        yield from sweep.quantised(0.05, (0.0537, 8))


@recipe("Floor", "Ceil", "Round")
def _rounding_cases(_: str) -> Iterator[Draft]:
    sweep = Sweep(FLOATS, [between(-9, 9)])
    yield from sweep.shapes()
    yield from sweep.specials()
    yield from sweep.points("ties", "ties", [half / 2 for half in range(-9, 10)])
    for dtype in FLOATS:
        eps = float(float_info(dtype).eps)
        # Adding 0.5 or a magic number, or going through an integer, goes wrong on these.
        hard = [0.5 - eps / 4, 0.5 + eps / 2, 1 - eps / 2, 1 + eps, 1 / eps - 0.5, 1 / eps + 1]
        hard += [0.5 / eps + 0.5, 2 / eps - 1, *([] if dtype == "float16" else [3e9, 1e19])]
        values = cycled(dtype, [*hard, *(-each for each in hard)])
        yield sweep.draft(dtype, "near_whole", [values], "ties")


@operator("Reciprocal", since=6)
def reciprocal(x: Array) -> Real:
    return 1.0 / real(x)


@operator("Sqrt", since=6)
def sqrt(x: Array) -> Real:
    return real(x).sqrt().undefined_where(subnormal(x))


@operator("Exp", since=6)
def exp(x: Array) -> Real:
    result = functions.exp(real(x))
    # Vector kernels clamp the argument, and so stop near the least normal number.
    return result.widened(2 * result.format.tiny)


@operator("Log", since=6)
def log(x: Array) -> Real:
    return functions.log(real(x)).undefined_where(subnormal(x))


@operator("Expm1", since=29)
def expm1(x: Array) -> Expected:
    return replace(settle(real(x).apply(np.expm1, _NEAR_ZERO)), signed_zeros=True)


@operator("Log1p", since=29)
def log1p(x: Array) -> Expected:
    result = real(x).apply(np.log1p, replace(_NEAR_ZERO, jitter=0), domain=(-1, inf))
    return replace(settle(result), signed_zeros=True)


@operator("Erf", since=9)
def erf(x: Array) -> Real:
    if not holds_floats(x):
        raise NoReference("the definition doesn't say how an integer result is rounded")
    return functions.erf(real(x))


def _phase_error(x: Real) -> Array:
    """What reducing the argument in working precision loses."""
    return np.asarray(x.error + x.format.eps * np.abs(x.value))


def _wave(function: np.ufunc) -> Callable[[Array], Real]:
    def apply(x: Array) -> Real:
        angle = real(x)
        return angle.apply(function, _CIRCULAR).widened(np.minimum(_phase_error(angle), 2.0))

    return apply


operator("Sin", since=7)(_wave(np.sin))
operator("Cos", since=7)(_wave(np.cos))


@operator("Tan", since=7)
def tan(x: Array) -> Real:
    angle = real(x)
    result, phase = angle.apply(np.tan, _CIRCULAR), _phase_error(angle)
    near_a_pole = 4 * phase > np.abs(np.cos(angle.value))
    return result.widened(2 * phase * (1 + result.value**2)).undefined_where(near_a_pole)


@dataclass(frozen=True)
class _Function:
    function: np.ufunc
    since: int
    accuracy: Accuracy
    domain: tuple[float, float] = (-inf, inf)

    def __call__(self, x: Array) -> Real:
        return real(x).apply(self.function, self.accuracy, self.domain)


for _name, _each in {
    "Asin": _Function(np.arcsin, 7, _INVERSE, (-1, 1)),
    "Acos": _Function(np.arccos, 7, _INVERSE, (-1, 1)),
    "Atan": _Function(np.arctan, 7, _CIRCULAR),
    "Sinh": _Function(np.sinh, 9, _HYPERBOLIC),
    "Cosh": _Function(np.cosh, 9, _HYPERBOLIC),
    "Asinh": _Function(np.arcsinh, 9, functions.LOG),
    "Acosh": _Function(np.arccosh, 9, _INVERSE, (1, inf)),
    "Atanh": _Function(np.arctanh, 9, _INVERSE, (-1, 1)),
}.items():
    operator(_name, since=_each.since)(_each)

_QUARTER_TURNS = [turns * pi / 2 for turns in (1, -1, 2, -2, 3, 4, 8)]
_UNIT_EDGES = [1.0, -1.0, 0.999, -0.999, 0.5, -0.5]
_OUTSIDE_UNIT = [1.01, -1.01, 2.0]

# The ordinary range, the octaves to sweep, telling points, and points outside the domain.
_INPUTS: dict[str, tuple[tuple[float, float], tuple[int, int], list[float], list[float]]] = {
    "Reciprocal": ((0.2, 5), (-13, 13), [1.0, -1.0, 3.0], []),
    "Sqrt": ((0.01, 30), (-13, 15), [1.0, 4.0, 2.0], [-1.0, -0.01]),
    "Exp": ((-4, 4), (-10, 6), [11.0, 80.0, 88.5, 89.5, -87.0, -104.0, 709.0, -708.0], []),
    "Expm1": ((-3, 3), (-30, 4), [1e-8, -1e-8, 1e-4, 1e-17, 88.5, -30.0], []),
    "Log": ((0.01, 30), (-13, 15), [1.0, 1.001, 0.999], [-1.0, -0.01]),
    "Log1p": ((-0.9, 9), (-30, 0), [1e-8, -1e-8, 1e-4, 1e-17, -1.0, -0.999], [-1.01, -2.0]),
    "Erf": ((-3, 3), (-13, 4), [3.5, -3.5, 3.9, 4.0, 5.5, -5.5], []),
    "Sin": ((-7, 7), (-13, 12), _QUARTER_TURNS, []),
    "Cos": ((-7, 7), (-13, 12), _QUARTER_TURNS, []),
    "Tan": ((-1.4, 1.4), (-13, 8), [pi, -pi, 1.55, -1.55, 1.6, 4.0], []),
    "Asin": ((-1, 1), (-13, 0), _UNIT_EDGES, _OUTSIDE_UNIT),
    "Acos": ((-1, 1), (-13, 0), _UNIT_EDGES, _OUTSIDE_UNIT),
    "Atan": ((-4, 4), (-13, 15), _UNIT_EDGES, []),
    "Sinh": ((-4, 4), (-13, 6), [11.0, -11.0, 88.0, -88.0, 709.0], []),
    "Cosh": ((-4, 4), (-13, 6), [11.0, -11.0, 88.0, -88.0, 709.0], []),
    "Asinh": ((-4, 4), (-13, 15), _UNIT_EDGES, []),
    "Acosh": ((1.1, 9), (0, 15), [1.0, 1.001, 2.0], [0.99, 0.5, -2.0]),
    "Atanh": ((-0.95, 0.95), (-13, -1), _UNIT_EDGES, _OUTSIDE_UNIT),
}


@recipe(*_INPUTS)
def _function_cases(op: str) -> Iterator[Draft]:
    ordinary, (lowest, highest), telling, outside = _INPUTS[op]
    sweep = Sweep(FLOATS, [between(*ordinary)])
    yield from sweep.shapes()
    yield from sweep.specials()
    is_signed = op not in ("Sqrt", "Log", "Acosh")
    yield from sweep.drawn("octaves", "basic", octaves(lowest, highest, is_signed))
    yield from sweep.points("edges", "saturation", telling)
    if outside:
        yield from sweep.points("outside_domain", "nan", outside)
    if op == "Exp":
        yield sweep.model_size()
        yield from sweep.quantised(0.011, (0.0183, -128))
    if op in ("Sin", "Cos", "Erf"):
        yield from sweep.quantised(0.0173, (1 / 127, 0))
    if op in ("Sqrt", "Log"):
        out = (0.0141, -128) if op == "Sqrt" else (0.0237, 10)
        yield from sweep.quantised(0.05, out, zero_point=-128)
