"""The tags that follow from a case's inputs, so that no author has to remember them."""

from collections.abc import Collection, Iterator, Sequence
from typing import Protocol

import numpy as np

from opconform.definitions import steering_inputs
from opconform.model.case import Case
from opconform.model.dtypes import Array, Shape, is_float

VALUE_TAGS = frozenset({"nan", "inf", "negative-zero"})
_HIGH_RANK = 5


class Described(Protocol):
    """An input, whose values may not have been made yet."""

    @property
    def shape(self) -> Shape | None: ...

    @property
    def quant(self) -> object: ...


def tags_of(case: Case) -> tuple[str, ...]:
    """Its own, then those that follow from its inputs."""
    tags = [*case.tags, *form_tags(case.inputs, steering_inputs(case), case.expect_error)]
    tags += ["graph"] * bool(case.graph) + ["rerun"] * bool(case.then)
    for tensor in case.inputs:
        if tensor and tensor.data is not None:
            tags += _value_tags(tensor.dtype, tensor.data)
    return tuple(dict.fromkeys(tags))


def form_tags(
    inputs: Sequence[Described | None], steering: Collection[int], is_invalid: bool
) -> Iterator[str]:
    """An input that steers shape says nothing: empty `axes` make no empty case."""
    data = [each for at, each in enumerate(inputs) if each and at not in steering]
    shapes = [each.shape for each in data if each.shape is not None]
    holds = {
        "scalar": shapes[:1] == [()],
        "empty": any(0 in shape for shape in shapes),
        "high-rank": any(len(shape) >= _HIGH_RANK for shape in shapes),
        "quantised": any(each.quant for each in data),
        "invalid": is_invalid,
    }
    return (tag for tag, is_true in holds.items() if is_true)


def _value_tags(dtype: str, values: Array) -> Iterator[str]:
    if not is_float(dtype):
        return
    if not any(values.strides):  # a `fill`, which may stand for gigabytes
        values = values.flat[:1]
    with np.errstate(invalid="ignore"):
        if not np.isfinite(values).all():
            if np.isnan(values).any():
                yield "nan"
            if np.isinf(values).any():
                yield "inf"
        if (is_zero := values == 0).any() and (np.signbit(values) & is_zero).any():
            yield "negative-zero"
