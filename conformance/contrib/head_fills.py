"""What the recipes of the attention operators share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opconform.operators import Array, Draft, Fill, integers, literal, uniform

Shape = tuple[int, ...]

BIASES = ("full", "per-head", "per-batch", "shared")
# What exporters write into an additive mask for a hidden key.
HIDING_BIASES = ("minus-10000", "lowest", "minus-inf")
_LOWEST = {"float32": -3.4028234e38, "float16": -65504.0, "bfloat16": -3.3895313e38}


def noise(dtype: str, shape: Shape, reach: float = 1.0) -> Fill:
    return uniform(dtype, shape, -reach, reach)


def rotary_caches(dtype: str, rows: int, width: int) -> list[Fill]:
    """Cosines and sines, as weights. They are unrelated, so that a kernel must read both."""
    return [noise(dtype, (rows, width // 2)).as_const()] * 2


def zeros_and_ones(shape: Shape) -> Fill:
    """The first key is always seen, so that no row is left without one."""

    def first_seen(seen: Array) -> Array:
        seen[..., 0] = 1
        return seen

    return integers("int32", shape, 0, 1).then(first_seen)


def attention_bias(kind: str | None, dtype: str, scores: Shape) -> Fill | None:
    if kind is None:
        return None
    batch = 1 if kind in ("per-head", "shared") else scores[0]
    heads = scores[1] if kind in ("per-head", "full") else 1
    shape = (batch, heads, *scores[2:])
    if kind in BIASES:
        return noise(dtype, shape, 2)
    low = {"minus-10000": -1e4, "lowest": _LOWEST[dtype], "minus-inf": -np.inf}[kind]
    return replace(zeros_and_ones(shape), dtype=dtype).then(lambda seen: np.where(seen, 0.0, low))


def counts(values: int | Sequence[int]) -> Fill:
    return literal("int32", values)


def up_to_the_last(inputs: Sequence[Fill | None]) -> Sequence[Fill | None]:
    return inputs[: max(at for at, fill in enumerate(inputs) if fill) + 1]


def attributes_among(settings: Mapping[str, Any], form: Mapping[str, Any]) -> dict[str, Any]:
    """A recipe's settings are attributes, unless they change the form of its inputs."""
    return {name: value for name, value in settings.items() if name not in form}


def invalid(draft: Draft, name: str, changed: Mapping[int, Fill | None], **attrs: Any) -> Draft:
    """`draft`, which must be refused with these inputs and attributes."""
    inputs = up_to_the_last([changed.get(at, fill) for at, fill in enumerate(draft.inputs)])
    stated = {**draft.attrs, **attrs}
    return replace(
        draft, name=name, inputs=inputs, attrs=stated, tags=["invalid"], expect_error=True
    )


def lengths_and_sizes() -> Iterator[tuple[int, int]]:
    """Numbers of keys on either side of vector and tile widths, each with a head size."""
    yield from zip((7, 17, 33, 65, 129, 257), (40, 24, 72, 32, 16, 8), strict=True)
