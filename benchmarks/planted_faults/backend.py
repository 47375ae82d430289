"""ONNX's Backend API. The device is a fault's name, or CPU for none.

    -b onnx-backend:module=planted_faults.backend,device=conv-ignores-dilations

A suffix such as `@float16` makes it compute in that precision. The device `file:PATH` reads its
name from that file before each model, so that one process can serve for every fault.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, helper, numpy_helper

from planted_faults.call import Array, Call
from planted_faults.catalogue import FAULTS
from planted_faults.mutations import Kernel
from planted_faults.narrowing import NARROW_KERNELS

HONEST = "CPU"


def _parsed(device: str) -> tuple[str, str]:
    if device.startswith("file:"):
        device = Path(device.removeprefix("file:")).read_text()
    name, _, precision = device.partition("@")
    return name, precision


def supports_device(device: str) -> bool:
    name, precision = _parsed(device)
    return (name == HONEST or name in FAULTS) and (not precision or precision in NARROW_KERNELS)


def prepare(model: ModelProto, device: str = HONEST) -> "Prepared":
    name, precision = _parsed(device)
    kernels = {} if name == HONEST else {FAULTS[name].node: FAULTS[name].run}
    if not precision:
        return Prepared(model, kernels, Call.run)
    narrow = NARROW_KERNELS[precision]
    return Prepared(model, {op: narrow(each) for op, each in kernels.items()}, narrow(Call.run))


class Prepared:
    """Runs a graph node by node."""

    def __init__(self, model: ModelProto, kernels: dict[str, Kernel], otherwise: Kernel) -> None:
        self._graph = model.graph
        self._opset = model.opset_import[0].version
        self._kernels = kernels
        self._otherwise = otherwise

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        values = {each.name: numpy_helper.to_array(each) for each in self._graph.initializer}
        weights = set(values)
        values |= {each.name: fed for each, fed in zip(self._graph.input, inputs, strict=True)}
        for node in self._graph.node:
            call = Call(
                node.op_type,
                self._opset,
                tuple(values[name] if name else None for name in node.input),
                _attributes(node),
                tuple(node.output),
                frozenset(at for at, name in enumerate(node.input) if name in weights),
            )
            with np.errstate(all="ignore"):
                outputs = self._kernels.get(node.op_type, self._otherwise)(call)
            values |= zip(filter(None, node.output), outputs, strict=False)
        return [values[each.name] for each in self._graph.output]


def _attributes(node: NodeProto) -> dict[str, Any]:
    attrs = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    return {key: each.decode() if isinstance(each, bytes) else each for key, each in attrs.items()}
