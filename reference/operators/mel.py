"""MelWeightMatrix, with the triangles placed as ONNX's own test places them."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from opconform.model.dtypes import BY_ONNX_NUMBER, ONNX_NUMBERS, Array, is_float, name_of, to_numpy
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.expected import Output, exact
from opconform.reference.functions import exp, log
from opconform.reference.real import Real, real
from opconform.reference.recipes.coverage import NUMBERS
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import literal, uniform
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import only_element

_BREAK_HERTZ = 700.0


def _edges(bands: int, rows_per_hertz: float, lower: Real, upper: Real) -> Real:
    """The row at which each triangle starts, peaks and ends, before it is rounded down."""
    low, high = (log(each / _BREAK_HERTZ + 1.0) for each in (lower, upper))
    mels = low + (high - low) / (bands + 2) * np.arange(bands + 2.0)
    # The scale's constants cancel, but a kernel rounds when it applies and removes them.
    mels = mels.widened(4 * mels.format.eps * np.abs(mels.value))
    return (exp(mels) - 1.0) * _BREAK_HERTZ * rows_per_hertz


@operator("MelWeightMatrix", since=17)
def mel_weight_matrix(
    num_mel_bins: Array,
    dft_length: Array,
    sample_rate: Array,
    lower_edge_hertz: Array,
    upper_edge_hertz: Array,
    *,
    output_datatype: int = 1,
) -> Output:
    dtype = BY_ONNX_NUMBER.get(output_datatype, "")
    require(dtype in NUMBERS, "output_datatype must be a type of number")
    bands = int(only_element(num_mel_bins, "num_mel_bins"))
    length = int(only_element(dft_length, "dft_length"))
    rate = int(only_element(sample_rate, "sample_rate"))
    # Nothing asks for more than float32 in placing the triangles.
    working = name_of(lower_edge_hertz.dtype).replace("64", "32")
    lower = real(only_element(lower_edge_hertz, "lower_edge_hertz"), working)
    upper = real(only_element(upper_edge_hertz, "upper_edge_hertz"), working)
    require(min(bands, length) >= 0, "num_mel_bins and dft_length must not be negative")
    if not (length and 0 <= lower.value < upper.value <= rate / 2):
        raise NoReference("a range that is empty, or not within the spectrum, is left open")
    require_room((length // 2 + 1, bands + 2))

    edges = _edges(bands, (length + 1) / rate, lower, upper)
    whole, least, most = (np.floor(edges.value + off) for off in (0, -edges.error, edges.error))
    least = least.clip(0)
    row = np.arange(length // 2 + 1.0)[:, None]
    is_unsure = least != most
    is_open = is_unsure[:-2] | is_unsure[1:-1] | is_unsure[2:]
    is_open = is_open & (row >= least[:-2]) & (row <= most[2:])

    start, peak, end = whole[:-2], whole[1:-1], whole[2:]
    height = np.where(row == peak, 1.0, np.where(row < peak, row - start, end - row).clip(0))
    width = np.where(row == peak, 1.0, np.where(row < peak, peak - start, end - peak).clip(1))
    if is_float(dtype):
        return (real(height, dtype) / real(width, dtype)).undefined_where(is_open)
    # Nothing says how a weight is rounded, so only what truncating and rounding agree on is judged.
    is_open = is_open | ((height < width) & (2 * height >= width))
    return exact((height // width).astype(to_numpy(dtype)), undefined=is_open)


def _bank(
    tag: Tag,
    bands: int,
    length: int,
    rate: int,
    edges: tuple[float, float] | None = None,
    *,
    output: str | None = None,
    counts: str = "int64",
    hertz: str = "float32",
) -> Draft:
    """Without `edges`, they are drawn."""
    limits: list[Fill] = [literal(hertz, each) for each in edges or ()] or [
        uniform(hertz, (), 0, rate / 50),
        uniform(hertz, (), rate / 3, rate / 2.1),
    ]
    inputs = [*(literal(counts, each) for each in (bands, length, rate)), *limits]
    name = words(counts, hertz, bands=bands, length=length, rate=rate, edges=edges and list(edges))
    if output is None:
        return Draft("float32", name, inputs, tags=[tag])
    attrs = {"output_datatype": ONNX_NUMBERS[output]}
    return Draft(output, words(name, **attrs), inputs, attrs, tags=[tag])


@recipe("MelWeightMatrix")
def mel_cases(_: str) -> Iterator[Draft]:
    for counts, hertz in product(("int64", "int32"), ("float32", "float64")):
        yield _bank("basic", 5, 64, 16000, counts=counts, hertz=hertz)
    for output in NUMBERS:
        yield _bank("attributes", 6, 64, 8000, (60, 3800), output=output)
    yield _bank("basic", 3, 16, 8192, (0, 4096), hertz="float16")
    yield _bank("basic", 1, 2, 8192, (0, 4096), hertz="bfloat16")
    for bands, length in product((1, 2, 9, 33), (2, 15, 32, 255)):
        yield _bank("boundary", bands, length, 16000)
    for length in (64, 65):
        yield _bank("boundary", 8, length, 16000, (0, 8000))
    yield _bank("boundary", 4, 512, 16000, (3000, 3400))
    yield _bank("boundary", 4, 64, 100, (0.5, 49.5))
    yield _bank("empty", 0, 16, 8000, (0, 4000))
    # The length times an edge, or times the rate, is past int32.
    yield _bank("large", 6, 16384, 384000, (20, 192000), counts="int32")
    for bands, length, rate, edges in (
        (80, 400, 16000, (0, 8000)),
        (40, 512, 16000, (20, 7600)),
        (80, 1024, 22050, (0, 8000)),
        (128, 2048, 44100, (30, 16000)),
    ):
        yield _bank("model-size", bands, length, rate, edges)
