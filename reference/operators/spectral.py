"""DFT, STFT and the window functions."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from opconform.model.dtypes import (
    BY_ONNX_NUMBER,
    Array,
    Shape,
    integer_range,
    is_float,
    to_numpy,
)
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.expected import Output, exact
from opconform.reference.formats import format_named, working_format
from opconform.reference.indexing import axis_of
from opconform.reference.real import Real, real
from opconform.reference.recipes import fills
from opconform.reference.recipes.coverage import FLOATS, NUMBERS, in_pairs
from opconform.reference.recipes.draft import Draft, Tag, words
from opconform.reference.recipes.networks import given, trimmed
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import only_element

# Roundings of a value in one stage of an FFT, and how many FFTs Bluestein's method takes.
_PER_STAGE, _TRANSFORMS = 1.5, 3
# An angle of up to 4 pi, rounded a few times, and then a cosine.
_WINDOW_ULPS = 16


def _transform(x: Real, length: int, *, inverse: bool, onesided: bool) -> Real:
    """Along axis -2. Every output's error is a multiple of its signal's 1-norm."""
    require(x.shape[-1] in (1, 2), "the last dimension must be 1 or 2")
    require(length > 0, "the length must be positive")
    require(not onesided or x.shape[-1] == 1 + inverse, "onesided is for real signals only")
    require_room((*x.shape[:-2], length, 2))
    to_real = inverse and onesided
    if to_real and x.shape[-2] > length // 2 + 1:
        raise NoReference("the definition is unclear on which of the surplus bins are used")
    x = x[..., :length, :].as_operand()
    signal = x.value[..., 0] + (1j * x.value[..., 1] if x.shape[-1] == 2 else 0)

    def total(values: Array) -> Array:
        return np.asarray(values.sum((-2, -1), keepdims=True) * (2 if to_real else 1))

    limits, norm = x.format, total(np.abs(x.value))
    direct = (total(x.value != 0) + 4) * limits.sum_unit
    stages = math.log2(length) if length.bit_count() == 1 else _TRANSFORMS * math.log2(4 * length)
    fast = (_PER_STAGE * stages + 2) * limits.sum_unit * 2
    # Taken as written, the angle 2 pi k n / N reaches 2 pi N before it is rounded.
    angles = 2 * math.pi * length * min(limits.eps, format_named("float32").eps)
    error = norm * (np.maximum(direct, fast) + angles) + total(x.error) + length * limits.tiny
    if to_real:
        # No real signal has these imaginary parts, and kernels differ in what they make of them.
        own_mirrors = np.arange(x.shape[-2]) * 2 % length == 0
        error = error + total(np.abs(x.value[..., own_mirrors, 1:]))
        value = np.fft.irfft(signal, length)[..., None]
    else:
        spectrum = (np.fft.ifft if inverse else np.fft.fft)(signal, length)
        value = np.stack([spectrum.real, spectrum.imag], -1)
        value = value[..., : length // 2 + 1, :] if onesided else value
    error = error / length + limits.tiny if inverse else error
    error = np.where(norm < limits.largest, error, np.inf)
    return Real(value, np.broadcast_to(error, value.shape), x.dtype)


@operator("DFT", since=17)
def dft(
    x: Array,
    dft_length: Array | None = None,
    axis_input: Array | None = None,
    *,
    axis: int = 1,
    inverse: int = 0,
    onesided: int = 0,
    opset: int,
) -> Real:
    if opset >= 20:
        axis = -2 if axis_input is None else only_element(axis_input, "axis").item()
    axis = axis_of(axis, x.ndim)
    require(axis != x.ndim - 1, "the last dimension is an invalid axis")
    length = 2 * (x.shape[axis] - 1) if inverse and onesided else x.shape[axis]
    length = length if dft_length is None else only_element(dft_length, "dft_length").item()
    signals = real(x.swapaxes(axis, -2))
    result = _transform(signals, length, inverse=bool(inverse), onesided=bool(onesided))
    return result.moved(lambda array: array.swapaxes(axis, -2))


@operator("STFT", since=17)
def stft(
    signal: Array,
    frame_step: Array,
    window: Array | None = None,
    frame_length: Array | None = None,
    *,
    onesided: int = 1,
) -> Real:
    require(signal.ndim == 3, "the signal must have rank 3")
    length = signal.shape[1] if window is None else window.size
    length = length if frame_length is None else only_element(frame_length, "frame_length").item()
    require(window is None or window.shape == (length,), "the window must be as long as a frame")
    step = only_element(frame_step, "frame_step").item()
    require(step > 0 and length > 0, "frame_step and frame_length must be positive")
    require(length <= signal.shape[1], "no frame fits the signal")
    starts = np.arange(0, signal.shape[1] - length + 1, step)
    require_room((len(signal), len(starts), length, 2))
    frames = real(signal)[:, starts[:, None] + np.arange(length)]
    if window is not None:
        frames = frames * real(window[:, None])
    return _transform(frames, length, inverse=False, onesided=bool(onesided))


def _window(size: Array, periodic: int, datatype: int, weights: Sequence[float]) -> Output:
    """The sum of weights[k] * cos(2 pi k n / D). The function bodies compute it in float32."""
    require(datatype in BY_ONNX_NUMBER, f"there is no dtype {datatype}")
    count, dtype = only_element(size, "size").item(), BY_ONNX_NUMBER[datatype]
    period = count if periodic else count - 1
    if period <= 0:
        raise NoReference("this window's period is not positive")
    require_room([count])
    angles = 2 * np.pi * np.arange(count) / period
    value = np.cos(np.outer(angles, range(len(weights)))) @ weights
    single = "float32"
    error = _WINDOW_ULPS * working_format(single).eps * float(np.abs(weights).sum())
    if is_float(dtype):
        return Real(value, np.full(count, error), single).cast(dtype)
    low, high = integer_range(dtype)
    # Nothing says how a window is rounded, so only what truncating and rounding agree on is judged.
    ways = [way(value + off) for way in (np.trunc, np.rint) for off in (-error, error)]
    undefined = (np.ptp(ways, axis=0) > 0) | (value <= low - 1)
    whole = np.clip(np.trunc(value), low, high).astype(to_numpy(dtype))
    return exact(whole, undefined=undefined | (value > high))


@operator("HannWindow", since=17)
def hann_window(size: Array, *, periodic: int = 1, output_datatype: int = 1) -> Output:
    return _window(size, periodic, output_datatype, [0.5, -0.5])


@operator("HammingWindow", since=17)
def hamming_window(
    size: Array,
    *,
    alpha: float = 0.54,
    beta: float = 0.46,
    periodic: int = 1,
    output_datatype: int = 1,
    opset: int,
) -> Output:
    require(opset < 29 or (size > 0).all(), "size must be positive")
    weights = [alpha, -beta] if opset >= 29 else [25 / 46, -21 / 46]
    return _window(size, periodic, output_datatype, weights)


@operator("BlackmanWindow", since=17)
def blackman_window(size: Array, *, periodic: int = 1, output_datatype: int = 1) -> Output:
    return _window(size, periodic, output_datatype, [0.42, -0.5, 0.08])


_KINDS = {  # the last dimension, and the attributes
    "real": (1, {}),
    "complex": (2, {}),
    "inverse": (2, {"inverse": 1}),
    "inverse-of-real": (1, {"inverse": 1}),
    "rfft": (1, {"onesided": 1}),
    "irfft": (2, {"inverse": 1, "onesided": 1}),
}


def _dft_draft(
    dtype: str,
    tag: Tag,
    kind: str,
    shape: Shape,
    axis: int | None = None,
    length: int | None = None,
    opset: int = 20,
) -> Draft:
    parts, attrs = _KINDS[kind]
    along = axis if axis is not None else -2 if opset >= 20 else 1

    def of_a_real_signal(spectrum: Array) -> Array:
        bins = spectrum.swapaxes(along, -2)
        period = length or 2 * (bins.shape[-2] - 1)
        bins[..., np.arange(bins.shape[-2]) * 2 % period == 0, 1] = 0
        return spectrum

    x = fills.typical(dtype, (*shape, parts))
    inputs = [
        x.then(of_a_real_signal) if kind == "irfft" else x,
        None if length is None else fills.literal("int32" if length % 2 else "int64", length),
        None if axis is None or opset < 20 else fills.literal("int64", axis),
    ]
    name = words(kind, shape, axis=axis, length=length, opset=opset)
    attributes = given(**attrs, axis=axis if opset < 20 else None)
    return Draft(dtype, name, trimmed(inputs), attributes, tags=[tag], opset=opset)


@recipe("DFT")
def dft_cases(_: str) -> Iterator[Draft]:
    for dtype, kind in product(FLOATS, _KINDS):
        yield _dft_draft(dtype, "basic", kind, (3, 5 if kind == "irfft" else 8))
    for kind, length in product(
        ("complex", "inverse", "rfft", "irfft"), (2, 3, 7, 12, 17, 64, 100)
    ):
        yield _dft_draft("float32", "boundary", kind, (2, length))
    for row in in_pairs(
        kind=tuple(_KINDS), axis=(None, 0, 1, -2, -3), length=(None, 3, 8), opset=(20, 17)
    ):
        if row["kind"] != "irfft" or "length" not in row:
            yield _dft_draft("float32", "attributes", shape=(3, 4, 6), **row)
    for length in (6, 7, 12):
        yield _dft_draft("float32", "attributes", "irfft", (3, 4), length=length)
    yield _dft_draft("float64", "boundary", "complex", (2, 13))
    yield _dft_draft("float32", "boundary", "complex", (2, 1))
    yield _dft_draft("float32", "high-rank", "complex", (2, 3, 4, 1, 2), axis=2)
    yield _dft_draft("float32", "model-size", "rfft", (4, 512))


@recipe("STFT")
def stft_cases(_: str) -> Iterator[Draft]:
    def draft(dtype: str, tag: Tag, kind: str, frame: int, step: int, stated: str) -> Draft:
        samples = frame if stated == "neither" else 3 * frame + 2
        index = "int32" if step == 1 else "int64"
        inputs = [
            fills.typical(dtype, (2, samples, 2 if kind == "complex" else 1)),
            fills.literal(index, step),
            fills.uniform(dtype, (frame,), 0.1, 1) if stated in ("window", "both") else None,
            fills.literal(index, frame) if stated in ("length", "both") else None,
        ]
        name = words(kind, frame=frame, step=step, given=stated)
        attrs = {} if kind == "onesided" else {"onesided": 0}
        return Draft(dtype, name, trimmed(inputs), attrs, tags=[tag])

    for dtype in FLOATS:
        yield draft(dtype, "basic", "onesided", 4, 2, "window")
    for row in in_pairs(
        kind=("onesided", "twosided", "complex"),
        frame=(8, 5, 12),
        step=(3, 1, 13),
        stated=("window", "length", "both", "neither"),
    ):
        yield draft("float32", "attributes", **row)
    yield draft("float32", "model-size", "onesided", 400, 160, "both")


@recipe("HannWindow", "HammingWindow", "BlackmanWindow")
def window_cases(op: str) -> Iterator[Draft]:
    def draft(dtype: str, size: int, opset: int | None = None, **attrs: Any) -> Draft:
        name = words(size=size, opset=opset, **attrs)
        count = fills.literal("int32" if size % 2 else "int64", size)
        tags: list[Tag] = ["attributes" if attrs else "defaults"]
        return Draft(dtype, name, [count], given(**attrs), tags=tags, opset=opset)

    for number, dtype in BY_ONNX_NUMBER.items():
        if dtype in NUMBERS:
            yield draft(dtype, 9, output_datatype=number)
    for size, periodic in product((2, 3, 8, 17, 400, 1025), (None, 0)):
        yield draft("float32", size, periodic=periodic)
    if op == "HammingWindow":
        for row in in_pairs(alpha=(None, 0.75), beta=(None, 0.25), periodic=(None, 0)):
            yield draft("float32", 10, 29, **row)
