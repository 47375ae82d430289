"""The JAX target, and how its calls are written down."""

from math import inf
from typing import Any

from opconform.adapters.adapter import Program
from opconform.adapters.lowerings.core import Lowered, Node, Target, Value, lowering_to
from opconform.adapters.lowerings.jax.calls import Name, constant, jnp, rule
from opconform.model.dtypes import is_integer


def activate(node: Node, y: Value, low: float, high: float) -> Value:
    if is_integer(dtype := node.result.dtype):
        return jnp.clip(y, constant(low, dtype), constant(high, dtype))
    return jnp.clip(y, int(low), None if high == inf else int(high))


def write(lowered: Lowered) -> Program:
    def spell(argument: Any) -> Any:
        if isinstance(argument, Value):
            return {"value": lowered.names[argument]}
        return {"function": argument.path} if isinstance(argument, Name) else argument

    calls = [
        {
            "result": lowered.names[call.results[0]],
            "function": call.op,
            "args": lowered.as_json(call.args, spell),
            "kwargs": {key: lowered.as_json(each, spell) for key, each in call.kwargs.items()},
        }
        for call in lowered.calls
    ]
    # One call may be many primitives, so only the runner can tell the route and what is widened.
    return lowered.program("jax", {"calls": calls}, route="unknown", note="; ".join(lowered.notes))


TARGET = Target(name="JAX", rules=rule, activate=activate, write=write)
lower = lowering_to(TARGET)
