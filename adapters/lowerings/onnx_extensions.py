"""The extension operators, decomposed into ONNX's."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.onnx_graph import Graph
from opconform.model.case import Case, Tensor
from opconform.model.dtypes import ONNX_NUMBERS, to_numpy

# The first whose Reshape can keep a zero, and whose Pow takes every float type.
DECOMPOSITION_OPSET = 15


def _operands(case: Case) -> list[Tensor]:
    return [tensor for tensor in case.inputs if tensor]


def _batch_gather(graph: Graph, case: Case, inputs: Sequence[str], output: str) -> None:
    data, indices = (tensor.dims for tensor in _operands(case))
    axis, batch_dims = case.attrs.get("axis", 0), case.attrs.get("batch_dims", 0)
    axis += len(data) if axis < 0 else 0
    batch_dims += len(indices) if batch_dims < 0 else 0
    if batch_dims == 0:
        graph.op("Gather", *inputs, axis=axis, to_name=output)
        return

    def reshape(value: str, *shape: int, to_name: str = "") -> str:
        keep_zeros = {"allowzero": 1} if 0 in shape else {}
        return graph.op("Reshape", value, graph.integers(*shape), to_name=to_name, **keep_zeros)

    batch, outer = math.prod(data[:batch_dims]), math.prod(data[batch_dims:axis])
    picks, inner = math.prod(indices[batch_dims:]), math.prod(data[axis + 1 :])
    table = reshape(inputs[0], batch, outer, data[axis], inner)
    positions = reshape(inputs[1], batch, 1, picks, 1)
    positions = graph.op("Expand", positions, graph.integers(batch, outer, picks, inner))
    gathered = graph.op("GatherElements", table, positions, axis=2)
    reshape(gathered, *data[:axis], *indices[batch_dims:], *data[axis + 1 :], to_name=output)


def _cdist(graph: Graph, case: Case, inputs: Sequence[str], output: str) -> None:
    first = _operands(case)[0]
    dtype, p = "float32" if first.quant else first.dtype, case.attrs.get("p", 2.0)
    rows = graph.op("Unsqueeze", inputs[0], graph.integers(-2))
    columns = graph.op("Unsqueeze", inputs[1], graph.integers(-3))
    last_axis = len(np.broadcast_shapes(*(each.dims[:-2] for each in _operands(case)))) + 2

    def total(terms: str, to_name: str = "") -> str:
        return graph.op("ReduceSum", terms, graph.integers(last_axis), keepdims=0, to_name=to_name)

    def power(base: str, exponent: float, to_name: str = "") -> str:
        held = np.array(exponent, to_numpy("float64" if dtype == "float64" else "float32"))
        return graph.op("Pow", base, graph.constant(held), to_name=to_name)

    if p == 0:
        differs = graph.op("Not", graph.op("Equal", rows, columns))
        total(graph.op("Cast", differs, to=ONNX_NUMBERS[dtype]), output)
        return
    apart = graph.op("Abs", graph.op("Sub", rows, columns))
    if p == 1 or first.dims[-1] == 0:
        total(apart, output)
    elif p == 2:
        graph.op("Sqrt", total(graph.op("Mul", apart, apart)), to_name=output)
    elif p == math.inf:
        if np.isnan([each.values.astype(np.float64).sum() for each in _operands(case)]).any():
            raise NoLowering("ReduceMax, which CDist decomposes into, leaves NaN undefined")
        graph.op("ReduceMax", apart, axes=[last_axis], keepdims=0, to_name=output)
    else:
        power(total(power(apart, p)), 1 / p, output)


DECOMPOSITIONS: dict[str, Callable[[Graph, Case, Sequence[str], str], None]] = {
    "BatchGather": _batch_gather,
    "CDist": _cdist,
}
