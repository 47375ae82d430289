"""MatMulNBits: float data times weights of 2, 4 or 8 bits."""

import numpy as np

from opconform.contrib.rounded_data import drift
from opconform.contrib.stored_values import BITS, count_of, require_block_size, unpacked
from opconform.operators import (
    Array,
    NoReference,
    Real,
    define,
    either,
    operator,
    real,
    require,
    require_room,
    require_shape,
    signature,
    summed,
)

MATMUL_NBITS = "com.microsoft.MatMulNBits"
DTYPES = ("float32", "float16", "bfloat16")
AS_FLOAT16, AS_BFLOAT16, AS_INT8 = 2, 3, 4  # values of accuracy_level
_BFLOAT16_EPS = 2.0**-7

define(
    MATMUL_NBITS,
    signature=signature(
        inputs={
            "A": "T1",
            "B": "uint8",
            "scales": "T1",
            "zero_points": "T3",
            "g_idx": "int32",
            "bias": "T1",
        },
        outputs={"Y": "T1"},
        types={"T1": DTYPES, "T3": (*DTYPES, "uint8")},
        attrs={
            "K": int,
            "N": int,
            "block_size": int,
            "bits": 4,
            "accuracy_level": 0,
            "weight_prepacked": 0,
        },
        optional=["zero_points", "g_idx", "bias"],
        required_attrs=["K", "N", "block_size"],
    ),
    scales=[2],
)


@operator(MATMUL_NBITS)
def matmul_nbits(
    a: Array,
    b: Array,
    scales: Array,
    zero_points: Array | None = None,
    g_idx: Array | None = None,
    bias: Array | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int,
    accuracy_level: int,
    weight_prepacked: int,
) -> Real:
    if weight_prepacked or bits not in BITS or not 0 <= accuracy_level <= AS_INT8 or min(K, N) < 1:
        raise NoReference("the reference lacks this weight_prepacked, bits, accuracy_level or size")
    require_block_size(block_size)
    require(a.shape[-1:] == (K,), f"A's last axis must have K = {K} elements")
    require_shape(bias, [N], "bias")
    require_room((*a.shape[:-1], N))
    blocks = count_of(K, block_size)
    layout = (N, blocks, block_size * bits // 8)
    if not b.size and b.ndim == 3:
        fits = all(own in (0, full) for own, full in zip(b.shape, layout, strict=True))
        require(fits, f"an empty B must keep its other lengths of {[*layout]}")
        row = np.zeros(N, a.dtype) if bias is None else bias
        return real(np.broadcast_to(row, (*a.shape[:-1], N)))
    require_shape(b, layout, "B")
    require_room((K, N))
    block_of = np.arange(K) // block_size if g_idx is None else _groups(g_idx, K, block_size)
    middle = 2.0 ** (bits - 1)
    if zero_points is None:
        zeros = np.full((N, blocks), middle)
    elif zero_points.dtype == np.uint8:
        packed = _table(zero_points, N, count_of(blocks * bits, 8), "zero_points")
        zeros = unpacked(packed, bits)[:, :blocks]
    else:
        require(zero_points.dtype == a.dtype, "unpacked zero points must have A's dtype")
        zeros = _table(zero_points, N, blocks, "zero_points")
    stored = unpacked(b, bits).reshape(N, -1)[:, :K].T.astype(np.float64)
    zero = zeros.T[block_of].astype(np.float64)
    scale = real(_table(scales, N, blocks, "scales").T[block_of])
    return _product(real(a), stored, zero, middle, scale, bias, accuracy_level)


def _table(values: Array, rows: int, columns: int, name: str) -> Array:
    """Older models hold it flat."""
    if values.shape != (rows * columns,):
        require_shape(values, [rows, columns], name)
    return values.reshape(rows, columns)


def _groups(g_idx: Array, depth: int, block_size: int) -> Array:
    """For each row of the weights, the block whose scale and zero point it takes."""
    blocks = count_of(depth, block_size)
    if g_idx.shape != (blocks * block_size,):
        require_shape(g_idx, [depth], "g_idx")
    require(((g_idx >= 0) & (g_idx < blocks)).all(), "g_idx must name blocks")
    return g_idx[:depth]


def _product(
    a: Real, stored: Array, zero: Array, middle: float, scale: Real, bias: Array | None, level: int
) -> Real:
    # Kernels may take the zero point off last, and count both from 0 or from the middle.
    apart = np.maximum(stored + np.abs(zero), np.abs(stored - middle) + np.abs(zero - middle))
    sizes = Real(apart, np.zeros(apart.shape), a.dtype) * scale
    addend = None if bias is None else real(bias)
    bound = summed(np.matmul, a, sizes, addend=addend)
    if level == AS_FLOAT16:
        halves = (each.cast("float16") for each in (a, sizes))
        bound = either(bound, summed(np.matmul, *halves, addend=addend and addend.cast("float16")))
    weights = (stored - zero) * scale.value
    if level >= AS_BFLOAT16:
        # One ULP of bfloat16 is for the weights or their scales, and the rest for the data.
        size = np.abs(a.value)
        own = _BFLOAT16_EPS * size if level == AS_BFLOAT16 else size.max(-1, keepdims=True) / 254
        reach, centred = own + _BFLOAT16_EPS * size, (stored - middle) * scale.value
        bound = bound.widened(np.maximum(*(drift(a.value, reach, w) for w in (weights, centred))))
    value = np.asarray(a.value @ weights + (addend.value if addend else 0.0))
    return Real(value, bound.error, a.dtype).undefined_where(~np.isfinite(value))
