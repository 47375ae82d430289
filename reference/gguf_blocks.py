"""The blocks of GGUF's quantised formats, as ONNX's docs/DequantizePacked.md defines them.

That page fixes every rounding, so the arithmetic here is float32 and in its order. Each decoder
takes a block's fields, as float32 or int64 arrays with one row for each block.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import numpy as np

from opconform.model.dtypes import Array

Decoder = TypeVar("Decoder", bound=Callable[..., Array])

_NONLINEAR = np.array([-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113])
# E2M1's values times two. Its negative zero is a plain one here.
_DOUBLED_FP4 = np.outer([1, -1], [0, 1, 2, 3, 4, 6, 8, 12]).ravel()


@dataclass(frozen=True)
class BlockFormat:
    elements: int
    layout: np.dtype[np.void]
    decoder: Callable[..., Array]

    def decode(self, payload: Array) -> Array:
        """Whole blocks of bytes, as float32 with one row for each."""
        blocks = np.ascontiguousarray(payload).view(self.layout)
        if not len(blocks):
            return np.zeros((0, self.elements), np.float32)
        fields = (blocks[name] for name in self.layout.names or ())
        wide = (each.astype(np.float32 if each.dtype.kind == "f" else np.int64) for each in fields)
        return self.decoder(*wide)


FORMATS: dict[str, BlockFormat] = {}


def _block(name: str, elements: int, fields: str) -> Callable[[Decoder], Decoder]:
    """`fields` has a count and a NumPy type for each, such as "1*f2 16*u1"."""

    def register(decoder: Decoder) -> Decoder:
        pairs = (field.split("*") for field in fields.split())
        layout = np.dtype([("", f"<{kind}", (int(count),)) for count, kind in pairs])
        FORMATS[f"gguf:{name}"] = BlockFormat(elements, layout, decoder)
        return decoder

    return register


def _rows(values: Array) -> Array:
    return values.reshape(len(values), -1)


def _split(words: Array, bits: int, count: int) -> Array:
    """Each word's lowest `count` fields in turn, the least significant first."""
    return _rows(words[..., None] >> np.arange(count) * bits & (1 << bits) - 1)


def _planes(octets: Array, bits: int, run: int) -> Array:
    """For each run of bytes: the lowest field of them all, then the next one, and so on."""
    fields = _split(octets, bits, 8 // bits).reshape(len(octets), -1, run, 8 // bits)
    return _rows(fields.swapaxes(2, 3))


def _scaled(scales: Array, values: Array) -> Array:
    """Each scale of a row multiplies an equal share of its values."""
    shares = values.astype(np.float32).reshape(*scales.shape, -1)
    return _rows(scales[..., None] * shares)


def _shifted(values: Array, offsets: Array) -> Array:
    return _rows(values.reshape(*offsets.shape, -1) + offsets[..., None])


@_block("q4_0", 32, "1*f2 16*u1")
def _q4_0(scale: Array, codes: Array) -> Array:
    return _scaled(scale, _planes(codes, 4, 16) - 8)


@_block("q4_1", 32, "1*f2 1*f2 16*u1")
def _q4_1(scale: Array, least: Array, codes: Array) -> Array:
    return _shifted(_scaled(scale, _planes(codes, 4, 16)), least)


@_block("q5_0", 32, "1*f2 1*u4 16*u1")
def _q5_0(scale: Array, high: Array, low: Array) -> Array:
    return _scaled(scale, _planes(low, 4, 16) + 16 * _split(high, 1, 32) - 16)


@_block("q5_1", 32, "1*f2 1*f2 1*u4 16*u1")
def _q5_1(scale: Array, least: Array, high: Array, low: Array) -> Array:
    return _shifted(_scaled(scale, _planes(low, 4, 16) + 16 * _split(high, 1, 32)), least)


@_block("q8_k", 256, "1*f4 256*i1 16*i2")
@_block("q8_0", 32, "1*f2 32*i1")
def _q8(scale: Array, codes: Array, *_sums: Array) -> Array:
    return _scaled(scale, codes)


@_block("q8_1", 32, "1*f2 1*f2 32*i1")
def _q8_1(scale: Array, _sum: Array, codes: Array) -> Array:
    return _scaled(scale, codes)


@_block("q2_k", 256, "16*u1 64*u1 1*f2 1*f2")
def _q2_k(pairs: Array, codes: Array, scale: Array, offset: Array) -> Array:
    values = _scaled(_scaled(scale, pairs & 15), _planes(codes, 2, 32))
    return _shifted(values, -_scaled(offset, pairs >> 4))


@_block("q3_k", 256, "32*u1 64*u1 8*u1 4*u1 1*f2")
def _q3_k(high: Array, low: Array, step_low: Array, step_high: Array, scale: Array) -> Array:
    steps = _planes(step_low, 4, 8) + 16 * _planes(step_high, 2, 4) - 32
    return _scaled(_scaled(scale, steps), _planes(low, 2, 32) + 4 * _planes(high, 1, 32) - 4)


def _in_eight_groups(scale: Array, offset: Array, packed: Array, codes: Array) -> Array:
    """Twelve bytes hold a 6-bit step and a 6-bit minimum for each group."""
    first, second, rest = np.split(packed, 3, axis=1)
    steps = np.hstack([first & 63, (rest & 15) + 16 * (first >> 6)])
    minima = np.hstack([second & 63, (rest >> 4) + 16 * (second >> 6)])
    return _shifted(_scaled(_scaled(scale, steps), codes), -_scaled(offset, minima))


@_block("q4_k", 256, "1*f2 1*f2 12*u1 128*u1")
def _q4_k(scale: Array, offset: Array, packed: Array, codes: Array) -> Array:
    return _in_eight_groups(scale, offset, packed, _planes(codes, 4, 32))


@_block("q5_k", 256, "1*f2 1*f2 12*u1 32*u1 128*u1")
def _q5_k(scale: Array, offset: Array, packed: Array, high: Array, low: Array) -> Array:
    return _in_eight_groups(scale, offset, packed, _planes(low, 4, 32) + 16 * _planes(high, 1, 32))


@_block("q6_k", 256, "128*u1 64*u1 16*i1 1*f2")
def _q6_k(low: Array, high: Array, steps: Array, scale: Array) -> Array:
    return _scaled(_scaled(scale, steps), _planes(low, 4, 64) + 16 * _planes(high, 2, 32) - 32)


@_block("iq4_nl", 32, "1*f2 16*u1")
def _iq4_nl(scale: Array, codes: Array) -> Array:
    return _scaled(scale, _NONLINEAR[_planes(codes, 4, 16)])


@_block("iq4_xs", 256, "1*f2 1*u2 4*u1 128*u1")
def _iq4_xs(scale: Array, step_high: Array, step_low: Array, codes: Array) -> Array:
    steps = _split(step_low, 4, 2) + 16 * _split(step_high, 2, 8) - 32
    return _scaled(_scaled(scale, steps), _NONLINEAR[_planes(codes, 4, 16)])


@_block("tq1_0", 256, "32*u1 16*u1 4*u1 1*f2")
def _tq1_0(first: Array, second: Array, third: Array, scale: Array) -> Array:
    """A byte is a fraction of 256, whose leading digits in base 3 are the codes."""
    runs = ((first, 5), (second, 5), (third, 4))
    fractions = np.hstack([run * 3**place % 256 for run, count in runs for place in range(count)])
    return _scaled(scale, fractions * 3 // 256 - 1)


@_block("tq2_0", 256, "64*u1 1*f2")
def _tq2_0(codes: Array, scale: Array) -> Array:
    return _scaled(scale, _planes(codes, 2, 32) - 1)


@_block("mxfp4", 32, "1*u1 16*u1")
def _mxfp4(exponent: Array, codes: Array) -> Array:
    half_scale = np.ldexp(1.0, exponent - 128).astype(np.float32)
    return _scaled(half_scale, _DOUBLED_FP4[_planes(codes, 4, 16)])


@_block("nvfp4", 64, "4*u1 32*u1")
def _nvfp4(scales: Array, codes: Array) -> Array:
    exponent = scales >> 3 & 15
    halves = np.ldexp((scales & 7) + 8.0 * (exponent > 0), np.maximum(exponent, 1) - 11)
    halves = np.where(scales == 127, 0, halves).astype(np.float32)
    return _scaled(halves, _DOUBLED_FP4[_planes(codes, 4, 8)])


@_block("q1_0", 128, "1*f2 16*u1")
def _q1_0(scale: Array, codes: Array) -> Array:
    return _scaled(scale, 2 * _split(codes, 1, 8) - 1)


@_block("q2_0", 64, "1*f2 16*u1")
def _q2_0(scale: Array, codes: Array) -> Array:
    return _scaled(scale, _split(codes, 2, 4) - 1)


@cache
def codebook(name: str) -> Array:
    """The definition's tables, which `onnx` ships only here."""
    from onnx.reference.ops._gguf_codebooks import CODEBOOKS

    width, levels, bits, digits = CODEBOOKS[f"{name}_grid"]
    octets = np.frombuffer(bytes.fromhex(digits), np.uint8).astype(np.int64)
    return np.array(levels).take(_split(octets, bits, 8 // bits)).reshape(-1, width)


def _signed(name: str, indices: Array, sign_bytes: Array) -> Array:
    """No entry is zero, so it makes no difference that the sign comes before the scale."""
    return np.asarray(_rows(codebook(name)[indices]) * (1 - 2 * _split(sign_bytes, 1, 8)))


def _with_parity(seven_bits: Array) -> Array:
    return np.asarray(seven_bits + 128 * (np.bitwise_count(seven_bits).astype(np.int64) % 2))


def _odd(steps: Array) -> Array:
    return np.asarray(2 * steps + 1)


# The definition scales by (0.5 + step), and then by a power of two. With a float16 scale, both
# products are exact in float32, and so is their merger here.
@_block("iq2_xxs", 256, "1*f2 16*u4")
def _iq2_xxs(scale: Array, words: Array) -> Array:
    indices, rest = _split(words[:, ::2], 8, 4), words[:, 1::2]
    values = _signed("iq2xxs", indices, _with_parity(_split(rest, 7, 4)))
    return _scaled(_scaled(scale, _odd(rest >> 28) / 8), values)


@_block("iq2_xs", 256, "1*f2 32*u2 8*u1")
def _iq2_xs(scale: Array, words: Array, steps: Array) -> Array:
    values = _signed("iq2xs", words & 511, _with_parity(words >> 9))
    return _scaled(_scaled(scale, _odd(_split(steps, 4, 2)) / 8), values)


@_block("iq2_s", 256, "1*f2 32*u1 32*u1 8*u1 8*u1")
def _iq2_s(scale: Array, low: Array, signs: Array, high: Array, steps: Array) -> Array:
    values = _signed("iq2s", low + 256 * _split(high, 2, 4), signs)
    return _scaled(_scaled(scale, _odd(_split(steps, 4, 2)) / 8), values)


@_block("iq3_xxs", 256, "1*f2 64*u1 8*u4")
def _iq3_xxs(scale: Array, indices: Array, rest: Array) -> Array:
    values = _signed("iq3xxs", indices, _with_parity(_split(rest, 7, 4)))
    return _scaled(_scaled(scale, _odd(rest >> 28) / 4), values)


@_block("iq3_s", 256, "1*f2 64*u1 8*u1 32*u1 4*u1")
def _iq3_s(scale: Array, low: Array, high: Array, signs: Array, steps: Array) -> Array:
    values = _signed("iq3s", low + 256 * _split(high, 1, 8), signs)
    return _scaled(_scaled(scale, _odd(_split(steps, 4, 2))), values)


def _ternary(scale: Array, steps: Array, indices: Array, is_lowered: Array) -> Array:
    values = _shifted(_rows(codebook("iq1s")[indices]), 0.125 - 0.25 * is_lowered)
    return _scaled(_scaled(scale, _odd(steps)), values)


@_block("iq1_s", 256, "1*f2 32*u1 8*u2")
def _iq1_s(scale: Array, low: Array, rest: Array) -> Array:
    return _ternary(scale, rest >> 12 & 7, low + 256 * _split(rest, 3, 4), rest >> 15)


@_block("iq1_m", 256, "32*u1 16*u1 4*u2")
def _iq1_m(low: Array, rest: Array, words: Array) -> Array:
    """The top four bits of each word are a quarter of the float16 scale."""
    bits = (words >> 12 << np.arange(4) * 4).sum(1, keepdims=True)
    scale = bits.astype(np.uint16).view(np.float16).astype(np.float32)
    nibbles = _split(rest, 4, 2)
    return _ternary(scale, _split(words, 3, 4), low + 256 * (nibbles & 7), nibbles >> 3)
