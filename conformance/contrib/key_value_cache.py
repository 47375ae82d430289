"""GroupQueryAttention's cache: which token each row holds, and its quantised forms."""

from dataclasses import dataclass

import numpy as np

from opconform.contrib.heads import in_a_row
from opconform.operators import (
    Array,
    Expected,
    NoReference,
    Output,
    Real,
    real,
    require,
    require_room,
    require_shape,
    where,
)

# A 4-bit value is stored as itself plus this, the first of a pair in the low half of a byte.
_NIBBLE_ZERO = 8


@dataclass(frozen=True)
class Step:
    """One call's tokens. Each array is a column, with a row for each entry of the batch."""

    before: Array  # how many tokens came before it
    after: Array  # and how many there are after it
    capacity: int  # of the present
    window: int | None  # for a cache that evicts old tokens

    def evicted(self, tokens: Array) -> Array:
        """The position in the cache's first row, once it has seen that many tokens."""
        if self.window is None:
            return np.zeros_like(tokens)
        at_once = self.capacity - self.window + 1
        return np.asarray(-(np.minimum(self.capacity - tokens, 0) // at_once) * at_once)

    def tokens_at(self, positions: Array, past: Real, new: Real) -> Real:
        """Zeros stand for a position that has been evicted, or is yet to come."""
        require_room((*new.shape[:2], positions.shape[-1], new.shape[3]))
        first = self.evicted(self.before)
        rows = np.where(
            positions < self.before, positions - first, positions - self.before + past.shape[2]
        )
        is_held = ((first <= positions) & (positions < self.after))[:, None, :, None]
        index = np.where(is_held, rows[:, None, :, None], 0)
        found = in_a_row(2, past, new).moved(lambda both: np.take_along_axis(both, index, 2))
        return where(is_held, found, real(0.0, new.dtype))

    def present(self, past: Real, new: Real) -> Real:
        require_room((len(self.after), self.capacity))
        positions = self.evicted(self.after) + np.arange(self.capacity)
        is_unused = (positions >= self.after)[:, None, :, None]
        return self.tokens_at(positions, past, new).undefined_where(is_unused)


@dataclass(frozen=True)
class Cached:
    """The keys or the values, by head."""

    past: Real
    new: Real
    present: Output


def plain_cache(step: Step, past: Array | None, new: Real) -> Cached:
    old = new[:, :, :0] if past is None else real(past)
    require(old.dtype == new.dtype, "a cache of another dtype than the query needs a quant_type")
    require_shape(past, (*new.shape[:2], old.shape[2], new.shape[3]), "a past")
    return Cached(old, new, step.present(old, new))


def quantised_cache(step: Step, past: Array, new: Real, scale: Array, bits: int) -> Cached:
    if (past.dtype.name, bits) not in (("int8", 8), ("uint8", 4)):
        raise NoReference(f"the reference lacks a cache of {past.dtype} with {bits} bits")
    batch, heads, _, size = new.shape
    if scale.shape not in ((1,), (1, heads, 1, size)) or not (scale > 0).all():
        raise NoReference("the reference takes one positive scale, or one for each channel")
    require_shape(past, (batch, heads, past.shape[2], size * bits // 8), "a past")
    require(size * bits % 8 == 0, "a head must fill whole bytes")
    stored = past.astype(np.float64)
    if bits == 4:
        stored = np.stack([stored % 16, stored // 16], -1) - _NIBBLE_ZERO
        stored = stored.reshape(*past.shape[:3], size)

    old, unit = real(stored, new.dtype), real(scale, new.dtype)
    steps, most = new / unit, 2 ** (bits - 1)
    low, nearest, high = (
        np.clip(np.rint(steps.value + side * steps.error), -most, most - 1) for side in (-1, 0, 1)
    )
    doubt = np.where(np.isfinite(steps.value + steps.error), high - low, np.inf)
    rounded = Real(np.nan_to_num(nearest), doubt, new.dtype)
    # A kernel may attend to this call's tokens as they came, or as the cache holds them.
    restored = rounded * unit
    restored = restored.widened(np.abs(restored.value - new.value) + new.error)

    present = step.present(old, rounded)
    values, allowed = present.value, present.error
    if bits == 4:
        values = values[..., ::2] + _NIBBLE_ZERO + 16 * (values[..., 1::2] + _NIBBLE_ZERO)
        allowed = np.where(allowed[..., ::2] + allowed[..., 1::2] > 0, np.inf, 0.0)
    return Cached(old * unit, restored, Expected(values.astype(past.dtype), allowed))
