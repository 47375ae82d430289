"""ONNX's Backend API. The device is a fault's name, or CPU for none.

    -b onnx-backend:module=planted_graph_faults.backend,device=pad-into-conv-ignores-mode

The device `file:PATH` reads its name from that file before each model.

Where a fault leads to something that ONNX Runtime refuses, the honest answer is given. Any test
would notice an error, so only wrong outputs are left to be found.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from onnx import ModelProto

from planted_graph_faults.catalogue import FAULTS
from planted_graph_faults.fault import Fault, OptimiserFault
from planted_graph_faults.graph import Array
from planted_graph_faults.runtime import Program, Refused
from planted_graph_faults.stepping import NodeByNode, Whole

HONEST = "CPU"


def _name(device: str) -> str:
    if device.startswith("file:"):
        return Path(device.removeprefix("file:")).read_text().strip()
    return device


def supports_device(device: str) -> bool:
    return _name(device) in (HONEST, *FAULTS)


def prepare(model: ModelProto, device: str = HONEST) -> "Prepared":
    name = _name(device)
    return Prepared(model, None if name == HONEST else FAULTS[name])


class Prepared:
    def __init__(self, model: ModelProto, fault: Fault | None) -> None:
        self._honest = Program(model)
        self._faulty: Program | NodeByNode | Whole | None = None
        if fault is None or not fault.can_strike(model):
            return
        if isinstance(fault, OptimiserFault):
            with suppress(Refused):
                self._faulty = Program(fault.rewrite(model).model())
        elif fault.ops:
            self._faulty = NodeByNode(model, fault.ops, fault.function)
        else:
            self._faulty = Whole(model, self._honest, fault.function)

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        if self._faulty:
            with suppress(Refused):
                return self._faulty.run(inputs)
        return self._honest.run(inputs)
