"""DequantizePacked."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opconform.model.dtypes import BY_ONNX_NUMBER, ONNX_NUMBERS, Array, Shape, round_to
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.formats import is_narrowed
from opconform.reference.gguf_blocks import FORMATS
from opconform.reference.recipes.coverage import FLOATS, special_values
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import away_from_zero, converted, integers
from opconform.reference.recipes.movement import tag_for
from opconform.reference.recipes.randomness import Random
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_shape


@operator("DequantizePacked", since=29)
def dequantize_packed(
    x: Array,
    *,
    format: str,  # noqa: A002, since ONNX names it so
    output_dtype: int = 1,
    shape: Sequence[int],
) -> Array:
    require(format in FORMATS, f"there is no format {format!r}")
    dtype, block = BY_ONNX_NUMBER.get(output_dtype, ""), FORMATS[format]
    require(dtype in FLOATS, "output_dtype must be float32, float64, float16 or bfloat16")
    require(min(shape, default=-1) >= 0, "shape needs one size or more, and none negative")
    require(shape[-1] % block.elements == 0, f"the last size must divide by {block.elements}")
    require_shape(x, [math.prod(shape) // block.elements * block.layout.itemsize], "x")
    require_room(shape)
    if is_narrowed("float32"):
        raise NoReference("the definition fixes each rounding, and in float32")
    return round_to(block.decode(x).astype(np.float64), dtype).reshape(shape)


def _put_scales(name: str, blocks: Array, random: Random, special: Sequence[float]) -> None:
    """Random bits would make scales of any size, and some NaN. Every other block gets `special`."""

    def scales(dtype: str) -> Array:
        values = away_from_zero(dtype, (len(blocks), 1), 0.01, 0.5).draw(random)
        if special:
            values[::2] = np.resize(special, values[::2].shape)
        return converted(values, dtype)

    fields = [blocks[field] for field in blocks.dtype.names or ()]
    for field in fields:
        if field.dtype.kind == "f":
            field[:] = scales(field.dtype.name)
    if name == "mxfp4":
        fields[0][:] = random.integers(fields[0].shape, 120, 130)
    if name == "iq1_m":
        quarters = scales("float16").view(np.uint16) >> np.arange(4) * 4 & 15
        fields[-1][:] = fields[-1] & 0xFFF | quarters << 12


def _draft(
    name: str, shape: Shape, tag: Tag, dtype: str | None = None, special: Sequence[float] = ()
) -> Draft:
    block = FORMATS[f"gguf:{name}"]
    size = math.prod(shape) // block.elements * block.layout.itemsize

    def draw(random: Random) -> Array:
        payload = random.integers((size,), 0, 255).astype(np.uint8)
        _put_scales(name, payload.view(block.layout), random, special)
        return payload

    attrs: dict[str, Any] = {"format": f"gguf:{name}", "shape": list(shape)}
    if dtype:
        attrs["output_dtype"] = ONNX_NUMBERS[dtype]
    title = words(name, shape, *[tag] * bool(special))
    return Draft(dtype or "float32", title, [Fill("uint8", (size,), draw)], attrs, tags=[tag])


def _with_every_scale_byte(name: str) -> Draft:
    block = FORMATS[f"gguf:{name}"]
    draft = _draft(name, (256, block.elements), "boundary")

    def numbered(payload: Array) -> Array:
        payload[:: block.layout.itemsize] = np.arange(256)
        return payload

    inputs = [fill and fill.then(numbered) for fill in draft.inputs]
    return replace(draft, name=words(name, "every-scale"), inputs=inputs)


@recipe("DequantizePacked")
def dequantize_packed_cases(_: str) -> Iterator[Draft]:
    for identifier, block in FORMATS.items():
        yield _draft(identifier.removeprefix("gguf:"), (3, 2 * block.elements), "basic")
    # Long enough to meet nearly every row of each codebook.
    for name in ("iq1_s", "iq1_m", "iq2_xxs", "iq2_xs", "iq2_s", "iq3_xxs", "iq3_s"):
        yield _draft(name, (128, 1024), "model-size")
    for dtype in FLOATS[1:]:
        for name in ("q4_0", "q4_k", "q8_k", "iq2_xs"):
            yield _draft(name, (2, 512), "attributes", dtype)
    yield _draft("q8_0", (2, 32), "attributes", "float32")
    for shape in ((32,), (0,), (0, 64), (3, 0), (2, 1, 3, 1, 2, 32), (4099, 32)):
        yield _draft("q4_0", shape, tag_for(shape, otherwise="basic"))
    for name, stored in (("q4_0", "float16"), ("q4_k", "float16"), ("q8_k", "float32")):
        for tag, values in special_values(stored):
            yield _draft(name, (16, 256), tag, special=values)
    yield _draft("q8_0", (16, 32), "large", "float16", [1000.0, -515.5, 65504.0])
    yield from map(_with_every_scale_byte, ("mxfp4", "nvfp4"))
    valid = replace(_draft("q4_0", (2, 32), "invalid"), expect_error=True)
    yield replace(valid, name="upper-case", attrs={**valid.attrs, "format": "gguf:Q4_0"})
    yield replace(valid, name="rows-split-a-block", attrs={**valid.attrs, "shape": [4, 16]})
    for name, size in (("too-few-bytes", 35), ("too-many-bytes", 54)):
        yield replace(valid, name=name, inputs=[integers("uint8", (size,), 0, 60)])
