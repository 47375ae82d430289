"""Reads a spec's tensors, and checks their size before allocating them."""

import math
from array import array
from pathlib import Path

import numpy as np

from opconform.model.case import MAX_TENSOR_BYTES, Quant, Tensor
from opconform.model.dtypes import Array, Shape, to_numpy
from opconform.spec import fields as read
from opconform.spec.fields import Fields
from opconform.spec.nodes import Items, Mistake, Node, Scalar
from opconform.spec.tensor_files import load_tensor_file

MAX_RANK = 32
VALUE_KEYS = ("data", "fill", "file")
ATTRIBUTE_KEYS = ("dtype", "shape", *VALUE_KEYS)
INPUT_KEYS = ("name", *ATTRIBUTE_KEYS, "const", "quant")
OUTPUT_KEYS = ("name", *ATTRIBUTE_KEYS, "quant", "tolerance")
QUANT_KEYS = ("scale", "zero_point", "axis")


def read_tensor(fields: Fields, folder: Path, *, needs_values: bool, const: bool) -> Tensor | None:
    """The tensor, or None once its mistakes are noted."""
    mistakes = fields.mistakes
    known = len(mistakes)
    dtype = fields.need("dtype", read.dtype_name)
    shape = fields.get("shape", _shape)
    given = [key for key in VALUE_KEYS if fields.node(key)]
    if len(given) > 1:
        cause = f"a tensor takes its values from one key, not from {' and '.join(given)}"
        mistakes.append(Mistake(fields.table.line, cause))
    elif not given and (needs_values or any(key in fields.table.values for key in VALUE_KEYS)):
        fields.miss(*VALUE_KEYS)
    data = None
    if dtype and given and len(mistakes) == known:
        data = fields.get(given[0], _values, dtype, shape, folder)
    quant = fields.get("quant", _quant, mistakes)
    tolerance = fields.get("tolerance", read.tolerance, mistakes)
    name = fields.get("name", read.word) or ""
    if dtype is None or len(mistakes) > known or fields.misspelt:
        return None
    shape = shape if data is None else data.shape
    return Tensor(dtype, shape, data, const=const, quant=quant, tolerance=tolerance, name=name)


def _shape(node: Node, key: str) -> Shape:
    shape = tuple(read.integers(read.items(node, key), key))
    if min(shape, default=0) < 0:
        raise Mistake(node.line, f"shape {list(shape)} has a negative dimension")
    _check_rank(shape, node)
    return shape


def _check_rank(shape: Shape, node: Node) -> None:
    if len(shape) > MAX_RANK:
        raise Mistake(node.line, f"a tensor has at most {MAX_RANK} dimensions, not {len(shape)}")


def _values(node: Node, key: str, dtype: str, shape: Shape | None, folder: Path) -> Array:
    if shape is not None:
        itemsize = to_numpy(dtype).itemsize
        # An empty tensor's strides must still fit in 64 bits.
        span = math.prod(max(size, 1) for size in shape) * itemsize
        if span > (MAX_TENSOR_BYTES if all(shape) else 1 << 62):
            raise Mistake(node.line, f"a {dtype} tensor of shape {list(shape)} is over 1 GiB")
    if key == "fill":
        if shape is None:
            raise Mistake(node.line, "'fill' needs a 'shape'")
        read.text(node, key)
        return np.broadcast_to(read.elements(node, key, dtype).reshape(()), shape)
    values = _file(node, dtype, folder) if key == "file" else _data(node, dtype)
    _check_rank(values.shape, node)
    if shape is None or shape == values.shape:
        return values
    if values.ndim > 1:
        raise Mistake(node.line, f"{key!r} has shape {list(values.shape)}, not {list(shape)}")
    if values.size != math.prod(shape):
        cause = (
            f"shape {list(shape)} holds {math.prod(shape)} values, but {key!r} has {values.size}"
        )
        raise Mistake(node.line, cause + ("; 'fill' repeats one" if values.size == 1 else ""))
    return values.reshape(shape)


def _data(node: Node, dtype: str) -> Array:
    if not isinstance(node, Items):
        return read.elements(node, "data", dtype).reshape(())
    shape = [len(node.raw)]
    while node.raw and isinstance(node.raw[0], Items):
        shape.append(len(node.raw[0].raw))
        joined = Items(node.line, [], array("I"), True)
        for row in node:
            if not isinstance(row, Items) or len(row.raw) != shape[-1]:
                found = f"one of {len(row.raw)}" if isinstance(row, Items) else "a single value"
                cause = f"'data' is ragged: {found} stands among lists of {shape[-1]}"
                raise Mistake(row.line, cause)
            joined.raw += row.raw
            joined.lines += row.lines
            joined.is_bare &= row.is_bare
        node = joined
    return read.elements(node, "data", dtype).reshape(shape)


def _file(node: Node, dtype: str, folder: Path) -> Array:
    name = read.word(node, "file")
    try:
        path = (folder / name.replace("\\", "/")).resolve()
        if not path.is_relative_to(folder.resolve()):
            raise ValueError("is outside the spec's folder")
        if not path.is_file():
            raise ValueError("does not exist, or is not a file")
        return load_tensor_file(path, dtype)
    except ValueError as error:
        raise Mistake(node.line, f"file {name!r} {error}") from None
    except (OSError, RuntimeError) as error:  # RuntimeError: a loop of links
        raise Mistake(node.line, f"file {name!r} can't be read: {error}") from None


def _quant(node: Node, key: str, mistakes: list[Mistake]) -> Quant | None:
    fields = Fields(node, "'quant'", QUANT_KEYS, mistakes)
    scale = fields.need("scale", read.elements, "float32")
    zero_point = fields.get("zero_point", read.integers)
    axis = fields.get("axis", read.integer)
    if scale is None:
        return None
    if axis is not None and isinstance(fields.node("scale"), Scalar):
        raise Mistake(node.line, "'axis' goes only with a list of scales, one for each channel")
    if zero_point is None or isinstance(fields.node("zero_point"), Scalar):
        zero_point = (zero_point or [0]) * scale.size
    return Quant(tuple(scale.tolist()), tuple(zero_point), axis)
