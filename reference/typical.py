"""The typical error of long sums, which limits a whole output where the worst case is blind.

docs/numerics.md derives it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

from opconform.model.dtypes import Array


@dataclass
class ErrorModel:
    is_typical: bool
    is_loose: bool = False  # whether some step had a typical error below its worst


_model: ContextVar[ErrorModel | None] = ContextVar("error_model", default=None)


@contextmanager
def error_model(*, is_typical: bool) -> Iterator[ErrorModel]:
    """Within this block, `Real`s carry typical errors, or else the worst."""
    model = ErrorModel(is_typical)
    token = _model.set(model)
    try:
        yield model
    finally:
        _model.reset(token)


def wants_typical() -> bool:
    """For a step that has both errors. Asking tells the evaluation that there is a typical one."""
    if model := _model.get():
        model.is_loose = True
    return bool(model and model.is_typical)


def colour(values: Array) -> float:
    """How far the strongest frequency stands above the mean: about 1 for noise, n for a constant.

    The variance of a sum over a stretch or a stride of the values grows by at most this factor.
    """
    peak = np.abs(values).max(initial=0)
    if not peak:
        return 1.0
    scaled = values / peak
    factor, energy = 1.0, np.square(scaled).sum()
    for axis, length in enumerate(values.shape):
        if length > 1:
            power = np.abs(np.fft.rfft(scaled, axis=axis)) ** 2
            others = tuple(each for each in range(values.ndim) if each != axis)
            factor *= max(power.sum(others).max() / energy, 1.0)
    return float(factor)
