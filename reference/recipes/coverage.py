"""The dtypes, shapes and values that recipes cover on purpose."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from math import inf, nan
from typing import Any

from opconform.model.dtypes import Shape, float_info, integer_range, is_float, is_integer
from opconform.reference.recipes.draft import Tag

FLOATS = ("float32", "float64", "float16", "bfloat16")
SIGNED = ("int8", "int16", "int32", "int64")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
INTEGERS = SIGNED + UNSIGNED
NUMBERS = FLOATS + INTEGERS
WIDE_INTEGERS = ("int32", "int64", "uint32", "uint64")
COMMON = (*NUMBERS, "bool", "string", "complex64", "complex128")
FLOAT8S = ("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz")
QUANTISED = ("int8", "uint8")

# On either side of the widths of vector registers and of the tiles built from them.
BOUNDARY_LENGTHS = (1, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 255, 257, 1025)

SHAPES: tuple[tuple[Tag, Shape], ...] = (
    ("scalar", ()),
    ("empty", (2, 0, 3)),
    ("basic", (3, 4, 5)),
    ("high-rank", (2, 3, 1, 2, 3, 2)),
)

BROADCASTS: tuple[tuple[Shape, Shape], ...] = tuple(
    pair
    for first, second in (
        ((3, 19), ()),
        ((3, 19), (19,)),
        ((3, 19), (3, 1)),
        ((5,), (1, 1, 1)),
        ((2, 3, 4, 5), (3, 1, 1)),
        ((4, 1, 5), (3, 1)),
        ((2, 1, 3, 1, 2, 1), (2, 1, 2, 1, 3)),
        ((0, 3), (1, 3)),
    )
    for pair in ((first, second), (second, first))
)


def integer_limits(dtype: str) -> list[int]:
    """The type's limits, and the values at which float32, int32 or float64 would lose it."""
    low, high = integer_range(dtype)
    near = [2**power + offset for power in (24, 31, 32, 53) for offset in (-1, 0, 1)]
    candidates = [low, low + 1, high - 1, high, high // 2 + 1, *near, *(-each for each in near)]
    return [each for each in dict.fromkeys(candidates) if low <= each <= high]


def special_values(dtype: str) -> Iterator[tuple[Tag, list[Any]]]:
    """Each kind on its own, so that one known bug doesn't hide the others."""
    if is_integer(dtype):
        yield "integer-limits", integer_limits(dtype)
    elif is_float(dtype):
        info = float_info(dtype)
        largest, tiny = float(info.max), float(info.smallest_normal)
        yield "inf", [inf, -inf]
        yield "nan", [nan]
        yield "negative-zero", [-0.0, 0.0]
        yield (
            "large",
            [largest, -largest, largest / 8, -largest / 8, 1000.0, -1000.0, 100.0, -100.0],
        )
        yield "tiny", [tiny, -tiny, tiny * 24, -tiny * 24, tiny / 4, 2.0**-12, -(2.0**-12)]


def in_pairs(**options: Sequence[Any]) -> Iterator[dict[str, Any]]:
    """Settings that together hold every pair of values of two options. None leaves one out.

    Each row sets one pair and gives the other options their first value, so adding a value or an
    option never changes an existing row.
    """
    first = {name: values[0] for name, values in options.items()}
    seen: list[dict[str, Any]] = []
    for names in combinations(options, min(2, len(options))):
        for values in product(*(options[name] for name in names)):
            row = first | dict(zip(names, values, strict=True))
            if row not in seen:
                seen.append(row)
                yield {name: value for name, value in row.items() if value is not None}
