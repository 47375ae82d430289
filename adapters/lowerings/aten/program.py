"""The target, and how its calls are written down."""

from typing import Any

from opconform.adapters.adapter import Program
from opconform.adapters.lowerings.aten.calls import DType, like
from opconform.adapters.lowerings.aten.quantisation import DECOMPOSED
from opconform.adapters.lowerings.aten.tables import Table
from opconform.adapters.lowerings.core import Lowered, Node, Target, Value, need


def activate(node: Node, y: Value, low: float, high: float) -> Value:
    return like(y, "clamp", low, None if node.activation == "relu" else high)


def write(lowered: Lowered) -> Program:
    # Where the operator changes nothing, the runtime still has to copy.
    outputs = [like(y, "clone") if y in lowered.inputs else y for y in lowered.outputs]
    lowered = Lowered(lowered.source, outputs, lowered.notes)
    names = lowered.names

    def spell(argument: Any) -> Any:
        if isinstance(argument, Value):
            return {"tensor": names[argument]}
        if isinstance(argument, DType):
            return {"dtype": argument.name}
        need(not isinstance(argument, complex), "a complex scalar has no form here")
        need(not isinstance(argument, int) or argument < 2**63, "ATen's integer scalars are int64")
        return argument

    calls = [
        {
            "op": call.op,
            "args": lowered.as_json(call.args, spell),
            "kwargs": {key: lowered.as_json(arg, spell) for key, arg in call.kwargs.items()},
            "results": [names[value] for value in call.results],
        }
        for call in lowered.calls
    ]
    meta = {
        "values": {name: [value.dtype, value.shape] for value, name in names.items()},
        "calls": calls,
        "constants": [names[value] for value in lowered.inputs if value.const],
        "invalid": lowered.is_invalid,
    }
    return lowered.program("aten", meta)


TARGET = Target(
    name="ATen",
    rules=Table(lambda node, for_floats: None),
    activate=activate,
    write=write,
    quantisation=DECOMPOSED,
)
