"""The operators that ONNX lacks. docs/operators.md defines them."""

import math

import numpy as np

from opconform.definitions.body import Body, NoBody
from opconform.definitions.registry import define
from opconform.definitions.schemas import signature
from opconform.model.dtypes import COMMON_DTYPES, ONNX_NUMBERS, to_numpy
from opconform.model.graph import Node


def _batch_gather(body: Body, node: Node) -> str:
    source, positions = (value for value in node.inputs if value)
    data, indices = source.shape, positions.shape
    axis, batch_dims = source.axis(node["axis"]), positions.axis(node["batch_dims"])
    if batch_dims == 0:
        return body.op("Gather", *body.inputs, axis=axis)

    def reshape(value: str, *shape: int) -> str:
        keep_zeros = {"allowzero": 1} if 0 in shape else {}
        return body.op("Reshape", value, body.integers(*shape), **keep_zeros)

    batch, outer = math.prod(data[:batch_dims]), math.prod(data[batch_dims:axis])
    picks, inner = math.prod(indices[batch_dims:]), math.prod(data[axis + 1 :])
    table = reshape(body.inputs[0], batch, outer, data[axis], inner)
    spread = reshape(body.inputs[1], batch, 1, picks, 1)
    spread = body.op("Expand", spread, body.integers(batch, outer, picks, inner))
    gathered = body.op("GatherElements", table, spread, axis=2)
    return reshape(gathered, *data[:axis], *indices[batch_dims:], *data[axis + 1 :])


def _cdist(body: Body, node: Node) -> str:
    first, second = (value for value in node.inputs if value)
    dtype, p = "float32" if first.quant else first.dtype, node["p"]
    rows = body.op("Unsqueeze", body.inputs[0], body.integers(-2))
    columns = body.op("Unsqueeze", body.inputs[1], body.integers(-3))
    last_axis = len(np.broadcast_shapes(first.shape[:-2], second.shape[:-2])) + 2

    def total(terms: str) -> str:
        return body.op("ReduceSum", terms, body.integers(last_axis), keepdims=0)

    def power(base: str, exponent: float) -> str:
        held = np.array(exponent, to_numpy("float64" if dtype == "float64" else "float32"))
        return body.op("Pow", base, body.constant(held))

    if p == 0:
        differs = body.op("Not", body.op("Equal", rows, columns))
        return total(body.op("Cast", differs, to=ONNX_NUMBERS[dtype]))
    apart = body.op("Abs", body.op("Sub", rows, columns))
    if p == 1 or first.shape[-1] == 0:
        return total(apart)
    if p == 2:
        return body.op("Sqrt", total(body.op("Mul", apart, apart)))
    if p != math.inf:
        return power(total(power(apart, p)), 1 / p)
    if np.isnan([value.values.astype(np.float64).sum() for value in (first, second)]).any():
        raise NoBody("ReduceMax, which CDist decomposes into, leaves NaN undefined")
    return body.op("ReduceMax", apart, axes=[last_axis], keepdims=0)


define(
    "BatchGather",
    signature=signature(
        inputs={"data": "T", "indices": "Tind"},
        types={"T": COMMON_DTYPES, "Tind": ("int32", "int64")},
        attrs={"axis": 0, "batch_dims": 0},
    ),
    decomposition=_batch_gather,
)
define(
    "CDist",
    signature=signature(
        inputs={"x1": "T", "x2": "T"},
        types={"T": ("float16", "bfloat16", "float32", "float64")},
        attrs={"p": 2.0},
    ),
    decomposition=_cdist,
)
