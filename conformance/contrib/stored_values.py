"""Quantised values: how they are packed in bytes and blocks, and what they stand for."""

import numpy as np

from opconform.operators import Array, NoReference, Real, either, real, require

BITS = (2, 4, 8)


def dequantised(stored: Array, scale: Array, zero_point: Array | float) -> Real:
    """Kernels also scale the zero point by itself, and take it off afterwards."""
    step, whole, zero = real(scale), stored.astype(np.float64), np.asarray(zero_point, np.float64)
    return either(step * (whole - zero), step * whole - step * zero)


def count_of(length: int, each: int) -> int:
    """How many blocks or bytes hold `length` values, with `each` in one."""
    return -(-length // each)


def require_block_size(block_size: int) -> None:
    is_valid = block_size >= 16 and block_size.bit_count() == 1
    require(is_valid, "block_size must be a power of 2, and 16 or more")


def unpacked(packed: Array, bits: int) -> Array:
    """The values in each byte, the lowest bits first, along the last axis."""
    if bits not in BITS:
        raise NoReference(f"how values of {bits} bits are packed is left open")
    parts = packed[..., None] >> np.arange(0, 8, bits, dtype=np.uint8) & (2**bits - 1)
    return np.asarray(parts).reshape(*packed.shape[:-1], packed.shape[-1] * 8 // bits)
