"""Cast, CastLike and BitCast."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from math import inf, nan
from typing import Any

import ml_dtypes
import numpy as np

from opconform.model.dtypes import (
    BY_ONNX_NUMBER,
    NAMES,
    ONNX_NUMBERS,
    Array,
    Shape,
    float_info,
    integer_range,
    is_complex,
    is_float,
    is_integer,
    name_of,
    round_to,
    spacing,
    to_numpy,
)
from opconform.reference.conversion import E8M0, to_e8m0, to_float
from opconform.reference.elements import subnormal, widest
from opconform.reference.errors import NoReference, require
from opconform.reference.expected import Expected, exact
from opconform.reference.recipes.coverage import (
    FLOAT8S,
    FLOATS,
    INTEGERS,
    SHAPES,
    WIDE_INTEGERS,
    integer_limits,
)
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.elementwise import any_bits, cycled, octaves
from opconform.reference.recipes.fills import choice, integers, typical, uniform
from opconform.reference.recipes.randomness import Random
from opconform.reference.registry import operator, recipe

_INTEGER_TEXT = re.compile(r"-?[0-9]+")
_FLOAT_TEXT = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?|[-+]?inf|nan", re.IGNORECASE)
# Conversion instructions keep float16's subnormals, even where arithmetic flushes them.
_FLUSHED = ("float32", "float64", "bfloat16")
_CASTABLE = tuple(name for name in NAMES if not is_complex(name))
_SUB_BYTE_FLOATS = ("float4_e2m1fn", "float6_e2m3fn", "float6_e3m2fn")


def _bits(dtype: str) -> int:
    if is_integer(dtype):
        return int(ml_dtypes.iinfo(to_numpy(dtype)).bits)
    return int(float_info(dtype).bits) if is_float(dtype) else 8 * to_numpy(dtype).itemsize


def _named(to: int) -> str:
    require(to in BY_ONNX_NUMBER, f"{to} is not a dtype")
    return BY_ONNX_NUMBER[to]


def _parsed(texts: Array, target: str) -> Expected:
    """Plain and scientific numerals become floats, and whole numerals integers."""
    low, high = integer_range(target) if is_integer(target) else (1, 0)
    numbers: list[Any] = []
    for text in texts.reshape(-1).tolist():
        if is_float(target) and _FLOAT_TEXT.fullmatch(text):
            numbers.append(float(text))
        elif _INTEGER_TEXT.fullmatch(text) and low <= int(text) <= high:
            numbers.append(int(text))
        else:
            numbers.append(None)
    wide = np.float64 if is_float(target) else np.uint64 if target == "uint64" else np.int64
    values = np.array([0 if each is None else each for each in numbers], wide)
    undefined = np.array([each is None for each in numbers], bool)
    return exact(values.reshape(texts.shape), undefined=undefined.reshape(texts.shape))


def _to_integer(x: Array, target: str) -> Expected:
    low, high = integer_range(target)
    undefined: Array | bool = False
    if is_float(name_of(x.dtype)):
        wide = widest(x)
        undefined = ~((wide >= low) & (wide < float(high + 1)))
        if _bits(target) < 8:
            # ONNX's notes on these types round to nearest, and Cast itself doesn't say.
            undefined |= wide != np.trunc(wide)
        x = np.where(undefined, 0, np.trunc(wide))
    whole = x.astype(np.uint64 if target == "uint64" else np.int64)
    if _bits(target) < 8:
        whole = (whole - low) % (high - low + 1) + low
    return exact(np.asarray(whole).astype(to_numpy(target)), undefined=undefined)


def _sticky(x: Array) -> Array:
    """64-bit integers as float64, with the lost bits kept as one, so that they round only once."""
    size = np.where(x < 0, ~x.astype(np.uint64) + np.uint64(1), x.astype(np.uint64))
    low_bits = size & np.uint64(0xFFF)
    shortened = (size - low_bits) | np.where(low_bits > 0, np.uint64(0x800), np.uint64(0))
    return np.where(x < 0, -1.0, 1.0) * np.where(size >= 2**53, shortened, size).astype(np.float64)


def _to_any_float(x: Array, target: str, saturate: int, round_mode: str, opset: int) -> Expected:
    is_long = name_of(x.dtype) in ("int64", "uint64") and target != "float64"
    wide = _sticky(x) if is_long else x.astype(np.float64)

    def convert(values: Array) -> Expected:
        if target == E8M0:
            return to_e8m0(values, saturate, round_mode)
        return to_float(values, target, saturate, opset)

    result = convert(wide)
    want = widest(result.want)
    allowed = result.allowed
    if _bits(target) < 32 and _bits(name_of(x.dtype)) >= 32:
        # Most kernels reach the short floats through float32, and so round twice.
        twice = widest(convert(wide.astype(np.float32).astype(np.float64)).want)
        differs = (twice != want) & ~(np.isnan(twice) & np.isnan(want))
        allowed = np.where(differs, inf, allowed)
    if target in _FLUSHED:
        allowed = allowed + np.where(subnormal(result.want), np.abs(want), 0.0)
    return replace(result, allowed=np.asarray(allowed))


def _convert(x: Array, target: str, saturate: int, round_mode: str, opset: int) -> Expected:
    source = name_of(x.dtype)
    require(not is_complex(target), "Cast doesn't make complex numbers")
    if target == "string":
        texts = np.array([str(each) for each in x.reshape(-1).tolist()], object).reshape(x.shape)
        return exact(texts, undefined=not (source == "string" or is_integer(source)))
    if source == target and source not in FLOAT8S:
        return exact(x)
    open_input: Array | bool = subnormal(x) if source in _FLUSHED else False
    if source == "string":
        parsed = _parsed(x, target)
        x, open_input = parsed.want, ~parsed.judged
    if target == "bool":
        result = exact(x.astype(np.float64) != 0)
    elif is_integer(target):
        result = _to_integer(x, target)
    else:
        result = _to_any_float(x, target, saturate, round_mode, opset)
    return replace(result, allowed=np.where(open_input, inf, result.allowed))


@operator("Cast", since=6)
def cast(x: Array, *, to: int, saturate: int = 1, round_mode: str = "up", opset: int) -> Expected:
    return _convert(x, _named(to), saturate, round_mode, opset)


@operator("CastLike", since=15)
def cast_like(
    x: Array, like: Array, *, saturate: int = 1, round_mode: str = "up", opset: int
) -> Expected:
    return _convert(x, name_of(like.dtype), saturate, round_mode, opset)


@operator("BitCast", since=26)
def bit_cast(x: Array, *, to: int) -> Array:
    source, target = name_of(x.dtype), _named(to)
    require("string" not in (source, target), "strings have no bit pattern")
    require(_bits(source) == _bits(target), "the types must have the same width")
    raw = np.array(x, order="C")
    if _bits(source) < 8:
        raw = np.asarray(raw.view(np.uint8) & np.uint8(2 ** _bits(source) - 1))
    if target == "bool" and (raw.view(np.uint8) > 1).any():
        raise NoReference("only the bytes 0 and 1 are booleans")
    return raw.view(to_numpy(target))


def _span(dtype: str) -> tuple[float, float]:
    if is_integer(dtype):
        return integer_range(dtype)
    if not is_float(dtype):
        return -1000, 1000
    largest = float(float_info(dtype).max)
    return 1 if dtype == E8M0 else -largest, largest


def _in_range(source: str, target: str, shape: Shape) -> Fill:
    """Values whose conversion is defined and doesn't overflow."""
    if source == "bool":
        return integers(source, shape, int(target == E8M0), 1)
    if source == "string":
        fractions = ["3.14", "-0.5", "1e-2", "1E2", "2.5e+1"] if is_float(target) else []
        return choice(source, shape, ["0", "1", "7", "100", *fractions])
    if target == "bool" and source != E8M0:
        options = [0, 0, 1, 0.5, -2] if is_float(source) else [0, 0, 1, integer_range(source)[1]]
        return choice(source, shape, options)
    (low, high), (least, greatest) = _span(source), _span(target)
    low, high = max(low, least, -96), min(high, greatest, 96)
    if source == E8M0:
        return choice(source, shape, [each for each in (1, 2, 4, 64) if each <= high])
    if is_integer(source) or (is_integer(target) and _bits(target) < 8):
        return integers(source, shape, int(low), int(high))
    return uniform(source, shape, low, high)


def _ties(source: str, target: str) -> Fill:
    """Halfway between neighbours in `target`, subnormal ones too, and just to either side."""

    def draw(random: Random) -> Array:
        info = float_info(target)
        octave = octaves(max(info.minexp - info.nmant, -30), min(info.maxexp - 1, 30))
        below = widest(round_to(octave(source, (85,)).draw(random), target))
        ties = below + np.copysign(spacing(below, target) / 2, below)
        nudge = spacing(ties, "float32" if _bits(target) < 32 <= _bits(source) else source)
        return np.stack([ties, ties - nudge, ties + nudge], axis=1)

    return Fill(source, (255,), draw)


def _draft(
    op: str, x: Fill, target: str, name: str, tag: Tag, opset: int | None = None, **attrs: Any
) -> Draft:
    name = words(name, to=target, **attrs, opset=opset)
    tags: list[Tag] = [tag, "attributes"] if attrs else [tag]
    inputs = [x, typical(target, (2,))] if op == "CastLike" else [x]
    if op != "CastLike":
        attrs["to"] = ONNX_NUMBERS[target]
    return Draft(x.dtype, name, inputs, attrs, tags=tags, gives=[target], opset=opset)


def _has_defined_text(source: str, target: str) -> bool:
    if source == "string":
        return target in (*FLOATS, *INTEGERS)
    return target != "string" or source in INTEGERS


@recipe("Cast", "CastLike")
def _pairs_of_dtypes(op: str) -> Iterator[Draft]:
    everyday = (*FLOATS, *INTEGERS, "bool", "string")
    hubs = ("float32", "float16", "bfloat16", "int32", "uint8") if op == "Cast" else ("float32",)
    for source, target in product(_CASTABLE, repeat=2):
        pair = {source, target}
        is_wanted = pair & set(hubs) or (pair <= set(everyday) and op == "Cast")
        is_offered = op == "Cast" or not any(each.startswith("float6_") for each in pair)
        if is_wanted and is_offered and _has_defined_text(source, target):
            yield _draft(op, _in_range(source, target, (3, 21)), target, "typical", "basic")
    for target in ("float16", "int32", "int4"):
        for tag, shape in (*SHAPES, ("boundary", (1,)), ("boundary", (16,)), ("boundary", (1025,))):
            yield _draft(op, _in_range("float32", target, shape), target, words(shape), tag)


@recipe("Cast", "CastLike")
def _short_floats(op: str) -> Iterator[Draft]:
    draft = partial(_draft, op)
    sources = ("float32", "float16") if op == "Cast" else ("float32",)
    for source, target in product(sources, FLOAT8S):
        largest = float(float_info(target).max)
        beyond = [sign * largest * by for by in (1, 1.02, 1.07, 1.13, 4) for sign in (1, -1)]
        yield draft(_ties(source, target), target, "ties", "ties")
        yield draft(cycled(source, [nan, 1.0]), target, "nan", "nan")
        yield draft(cycled(source, [-0.0, 0.0, -1e-7, 1.0]), target, "zeros", "negative-zero")
        forms: tuple[dict[str, Any], ...] = ({}, {"saturate": 0})
        for attrs in forms:
            finite = [each for each in beyond if abs(each) <= _span(source)[1]]
            yield draft(cycled(source, finite), target, "beyond", "saturation", **attrs)
            for opset in (19, 24):
                yield draft(cycled(source, [inf, -inf, 1.0]), target, "inf", "inf", opset, **attrs)
    powers = [1.0, 1.25, 1.5, 1.75, 3.0, 0.375, 0.3, 1000.0, 2.0**-10]
    for source, mode in product(sources, ("up", "down", "nearest")):
        yield draft(cycled(source, powers), E8M0, "ties", "ties", round_mode=mode)
    extremes = cycled("float32", [inf, nan, 3e38, 2.0**127, 2.0**-126])
    yield draft(extremes, E8M0, "beyond", "saturation")
    yield draft(extremes, E8M0, "beyond", "saturation", saturate=0, round_mode="nearest")


def _every_pattern(dtype: str) -> Fill:
    count = 2 ** _bits(dtype)
    return Fill(dtype, (count,), lambda _: np.arange(count, dtype=np.uint8).view(to_numpy(dtype)))


@recipe("Cast")
def _float_edges(op: str) -> Iterator[Draft]:
    draft = partial(_draft, op)
    for source, target in product(FLOATS, (*FLOATS, "bool")):
        if source == target:
            continue
        yield draft(cycled(source, [inf, -inf, 1.0]), target, "inf", "inf")
        yield draft(cycled(source, [nan, -nan, 1.0]), target, "nan", "nan")
        yield draft(cycled(source, [-0.0, 0.0, 1.0]), target, "zeros", "negative-zero")
        largest, tiny = _span(source)[1], float(float_info(source).smallest_normal)
        large = [largest, -largest, 65504.0, 65519.0, 65520.0, 256.0, 2.0**32]
        yield draft(cycled(source, large), target, "large", "large")
        small = [tiny, -tiny, 2.0**-24, 3 * 2.0**-25, 2.0**-25, -(2.0**-15), 1.0]
        yield draft(cycled(source, small), target, "tiny", "tiny")
        if target != "bool" and _bits(target) < _bits(source):
            yield draft(_ties(source, target), target, "ties", "ties")
    for target in _SUB_BYTE_FLOATS:
        yield draft(_ties("float32", target), target, "ties", "ties")
    yield draft(cycled("float32", [6.5, -7.0, 1e9, inf, -inf]), "float4_e2m1fn", "beyond", "large")
    for source in (*FLOAT8S, *_SUB_BYTE_FLOATS, E8M0):
        yield draft(_every_pattern(source), "float32", "every_value", "basic")
    for source, target in product(FLOATS, INTEGERS):
        low, high = integer_range(target)
        top = min((high + 1) * (1 - float(float_info(source).eps) / 2), _span(source)[1])
        values = [0.5, 0.99, 1.5, 2.5, 3.5, 126.5, top, top * 0.75, max(low, -_span(source)[1])]
        values += [-0.5, -0.99, -1.5, -2.5] if low else []
        yield draft(cycled(source, values), target, "truncation", "integer-limits")
    texts = ["INF", "+INF", "-INF", "inf", "-Inf", "NaN", "nan", "1e-5", "1E8", "0.1234567890123"]
    for target in FLOATS:
        yield draft(cycled("string", texts), target, "literals", "inf")


@recipe("Cast")
def _integer_edges(op: str) -> Iterator[Draft]:
    draft = partial(_draft, op)
    for source, target in product(
        INTEGERS, (*INTEGERS, *FLOATS, "bool", "string", "int4", "uint4")
    ):
        if source != target and (_bits(target) >= 8 or source == "int32"):
            limits = cycled(source, [*integer_limits(source), 0, 100])
            yield draft(limits, target, "integer-limits", "integer-limits")
    for source, target in product(WIDE_INTEGERS, ("float32", "float64", "int16")):
        yield draft(any_bits(source, (255,)), target, "any_bits", "integer-limits")
    for target in INTEGERS:
        texts = cycled("string", [str(each) for each in integer_limits(target)])
        yield draft(texts, target, "integer-limits", "integer-limits")
    for source in ("int64", "uint64"):
        # Through float64 these land on a tie, and then round the wrong way.
        near_ties = [2**60 + 2**36 + 1, 2**60 + 3 * 2**36 - 1, 2**24 + 1, 2**24 + 3]
        yield draft(cycled(source, near_ties), "float32", "ties", "ties")


@recipe("BitCast")
def _bit_cast_cases(op: str) -> Iterator[Draft]:
    dtypes = [name for name in NAMES if name != "string" and not name.startswith("float6_")]
    for source, target in product(dtypes, repeat=2):
        is_plain = is_integer(source) or is_integer(target) or _bits(source) != 8
        if _bits(source) != _bits(target) or not is_plain:
            continue
        x = any_bits(source, (3, 21)) if is_integer(source) else typical(source, (3, 21))
        if target == "bool":
            x = integers(source, (3, 21), 0, 1)
        yield _draft(op, x, target, "typical", "basic")
    for tag, shape in SHAPES:
        yield _draft(op, typical("float32", shape), "int32", words(shape), tag)
    for source, target in (("float32", "uint32"), ("float16", "int16"), ("float64", "int64")):
        x = cycled(source, [-0.0, inf, -inf, float(float_info(source).smallest_subnormal)])
        yield _draft(op, x, target, "specials", "negative-zero")
