"""What the recipes of reductions, normalisations and network layers share."""

from collections.abc import Iterator, Sequence
from typing import Any

from opconform.model.dtypes import Shape
from opconform.reference.recipes.coverage import BOUNDARY_LENGTHS, FLOATS
from opconform.reference.recipes.draft import Fill, Tag
from opconform.reference.recipes.fills import literal

# The longest dense sum whose bound still tells a right answer from a wrong one.
LONGEST_DENSE_SUM = {"float16": 65, "bfloat16": 17}


def float_lengths() -> Iterator[tuple[str, int]]:
    """Every boundary length in float32, and a few in each other float type."""
    for dtype in FLOATS:
        for length in BOUNDARY_LENGTHS if dtype == "float32" else (7, 17, 33, 65):
            if length <= LONGEST_DENSE_SUM.get(dtype, length):
                yield dtype, length


def axis_tags(*axes: int | None) -> list[Tag]:
    if not axes or None in axes:
        return ["defaults"]
    return ["negative-axis" if any(axis and axis < 0 for axis in axes) else "attributes"]


def given(**attrs: object) -> dict[str, Any]:
    return {name: value for name, value in attrs.items() if value is not None}


def trimmed(inputs: Sequence[Fill | None]) -> list[Fill | None]:
    """Without the omitted inputs at the end."""
    last = max(position for position, fill in enumerate(inputs) if fill)
    return list(inputs[: last + 1])


def rows_with(dtype: str, values: Sequence[float], others: Sequence[float]) -> Fill:
    """Rows of 19 that hold one of `values` first, in the middle or last; then a row with none."""
    plain = [others[position % len(others)] for position in range(19)]
    rows = [[*plain[:at], value, *plain[at + 1 :]] for value in values for at in (0, 9, 18)]
    return literal(dtype, [*rows, plain])


def without(shape: Shape, axis: int) -> Shape:
    return shape[:axis] + shape[axis + 1 :]
