"""Text to elements of a dtype: integers exactly, floats rounded once from the text's own value."""

import math
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import TypeVar

import numpy as np

from opconform.model.dtypes import (
    Array,
    float_info,
    integer_range,
    is_complex,
    is_integer,
    spacing,
    to_numpy,
)

BOOLEANS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}
_SPECIAL = re.compile(r"([+-]?)\.?(inf|infinity|nan)")
_DECIMAL = re.compile(r"([+-]?(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:e[+-]?\d{1,9})?)(?:f|u?l{0,2})")
_RADIX_INTEGER = re.compile(r"([+-]?0(?:x[0-9a-f_]+|o[0-7_]+|b[01_]+))u?l{0,2}")
_HEX_FLOAT = re.compile(r"([+-]?)0x([0-9a-f]+)\.?([0-9a-f]*)p([+-]?\d{1,4})f?")
_IMAGINARY_START = re.compile(r"(?<=[^ep])(?=[+-])")
_LONGEST_NUMBER = 2000

_T = TypeVar("_T")


class BadElement(ValueError):
    """The text at `index` is no value of the dtype."""

    def __init__(self, index: int, text: str, cause: str) -> None:
        shown = text if len(text) <= 40 else f"{text[:37]}..."
        super().__init__(f"{shown!r} {cause}")
        self.index = index


def parse_elements(texts: Sequence[str], dtype: str) -> Array:
    """A flat array of `dtype`. Raises `BadElement` for the first text that it can't hold."""
    if dtype == "string":
        return np.array(texts, object)
    if dtype == "bool":
        return np.array(_parse_each(texts, _boolean), bool)
    if is_integer(dtype):
        return np.array(parse_integers(texts, dtype), to_numpy(dtype))
    if is_complex(dtype):
        parts = [part for pair in _parse_each(texts, _complex_parts) for part in pair]
        try:
            floats = _floats(parts, "float32" if dtype == "complex64" else "float64")
        except BadElement as error:
            index = error.index // 2
            raise BadElement(index, texts[index], f"is not a {dtype} such as 1+2j") from None
        return floats.view(to_numpy(dtype))
    return _floats(texts, dtype)


def parse_integers(texts: Sequence[str], dtype: str) -> list[int]:
    try:
        values = list(map(int, texts))
    except ValueError:
        values = _parse_each(texts, _integer)
    least, greatest = integer_range(dtype)
    if values and not least <= min(values) <= max(values) <= greatest:
        index = next(index for index, value in enumerate(values) if not least <= value <= greatest)
        raise BadElement(index, texts[index], f"is outside {dtype}'s range, {least} to {greatest}")
    return values


def _parse_each(texts: Sequence[str], parse: Callable[[str], _T]) -> list[_T]:
    values: list[_T] = []
    try:
        for text in texts:
            values.append(parse(text))
    except ValueError as error:
        raise BadElement(len(values), texts[len(values)], str(error)) from None
    return values


def _tidy(text: str) -> str:
    return text.strip().lower().replace("\N{MINUS SIGN}", "-")


def _exact(text: str) -> Decimal | Fraction:
    """The value that `text` spells, with no rounding."""
    text = _tidy(text)
    if len(text) > _LONGEST_NUMBER:
        raise ValueError("is too long for a number")
    if match := _DECIMAL.fullmatch(text):
        return Decimal(match[1])
    if match := _SPECIAL.fullmatch(text):
        return Decimal(match[1] + match[2])
    if (match := _RADIX_INTEGER.fullmatch(text)) and not match[1].endswith("_"):
        return Decimal(int(match[1], 0))
    if match := _HEX_FLOAT.fullmatch(text):
        sign, whole, fraction, exponent = match.groups()
        value = int(sign + whole + fraction, 16) * Fraction(2) ** (
            int(exponent) - 4 * len(fraction)
        )
        return value or Decimal(f"{sign}0")
    hint = "; a comma goes between numbers, inside [ ]" if re.search(r"\d[\s,;]+-?\d", text) else ""
    raise ValueError(f"is not a number{hint}")


def _boolean(text: str) -> bool:
    if _tidy(text) not in BOOLEANS:
        raise ValueError("is not true or false")
    return BOOLEANS[_tidy(text)]


def _integer(text: str) -> int:
    value = _exact(text)
    if isinstance(value, Decimal) and not value.is_finite():
        raise ValueError("is not an integer")
    # Clamped first, since 1e999999999 is short to write but not to expand.
    clamped = min(max(value, -(2**70)), 2**70)
    if clamped != int(clamped):
        raise ValueError("is not an integer")
    return int(clamped)


def _float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        value = _exact(text)
    try:
        return float(value)
    except OverflowError:
        return math.inf


def _complex_parts(text: str) -> tuple[str, str]:
    text = _tidy(text).removeprefix("(").removesuffix(")").replace(" ", "")
    if not text.endswith("j"):
        return text, "0"
    *real, imaginary = _IMAGINARY_START.split(text[:-1], maxsplit=1)
    return real[0] if real else "0", imaginary


def _floats(texts: Sequence[str], dtype: str) -> Array:
    try:
        wide = np.fromiter(map(float, texts), np.float64, len(texts))
    except ValueError:
        wide = np.array(_parse_each(texts, _float), np.float64)
    with np.errstate(all="ignore"):
        rounded = wide if dtype == "float64" else _round_once(wide, texts, dtype)
        values = rounded.astype(to_numpy(dtype))
        held = values.astype(np.float64)
    for index in np.flatnonzero((held != rounded) | np.isinf(held)).tolist():
        if math.isnan(wide[index]) and math.isnan(held[index]):
            continue
        if math.isinf(held[index]) and "inf" in texts[index].lower():
            continue
        cause = f"has no value in {dtype}"
        if math.isfinite(wide[index]) or "n" not in texts[index].lower():
            info = float_info(dtype)
            cause = f"is outside {dtype}'s range, {float(info.min):g} to {float(info.max):g}"
        raise BadElement(index, texts[index], cause)
    return values


def _round_once(wide: Array, texts: Sequence[str], dtype: str) -> Array:
    """`wide` on the grid of `dtype`, which goes on past its largest value."""
    step = spacing(wide, dtype)
    scaled = wide / step
    nearest = np.rint(scaled)
    # Reading the text as float64 may have made a tie of a value that is just beside one.
    for index in np.flatnonzero(np.abs(scaled - nearest) == 0.5).tolist():
        try:
            exact = Fraction(_exact(texts[index]))
        except ValueError as error:
            raise BadElement(index, texts[index], str(error)) from None
        tie = Fraction(wide[index])
        if exact != tie:
            side = scaled[index] + (0.5 if exact > tie else -0.5)
            nearest[index] = math.copysign(side, wide[index])
    return np.asarray(nearest * step)
