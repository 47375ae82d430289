"""Random numbers that are the same on every machine and with every NumPy."""

import hashlib
import math

import numpy as np

from opconform.model.dtypes import Array, Shape


class Random:
    """Vigna's SplitMix64, started from a hash of `key`. It uses no libm, whose last bits vary."""

    def __init__(self, key: str) -> None:
        self._start = np.uint64(int.from_bytes(hashlib.sha256(key.encode()).digest()[:8], "little"))
        self._drawn = 0

    def bits(self, shape: Shape) -> Array:
        """uint64 values."""
        first, self._drawn = self._drawn + 1, self._drawn + math.prod(shape)
        state = np.arange(first, self._drawn + 1, dtype=np.uint64)
        state = state * np.uint64(0x9E3779B97F4A7C15) + self._start
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        return (state ^ (state >> np.uint64(31))).reshape(shape)

    def uniform(self, shape: Shape, low: float = 0.0, high: float = 1.0) -> Array:
        """float64 values in [low, high)."""
        unit = (self.bits(shape) >> np.uint64(11)).astype(np.float64) * 2.0**-53
        return np.asarray(low + (high - low) * unit)

    def integers(self, shape: Shape, low: int, high: int) -> Array:
        """Values in [low, high], as int64 or, above its range, as uint64."""
        offsets = self.bits(shape).reshape(-1)
        if high - low + 1 < 2**64:
            offsets = offsets % np.uint64(high - low + 1)
        wrapped = (offsets + np.uint64(low % 2**64)).reshape(shape)
        return wrapped if high >= 2**63 else wrapped.view(np.int64)

    def permutation(self, length: int) -> Array:
        return np.argsort(self.bits((length,)), kind="stable")
