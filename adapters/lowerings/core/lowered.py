"""A graph in a target's own operators, ready to be written down."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from opconform.adapters.adapter import Program
from opconform.adapters.lowerings.core.calls import Call, calls_for, producer
from opconform.model.dtypes import HALVES
from opconform.model.graph import Graph, Value
from opconform.model.result import Route


class Lowered:
    def __init__(self, source: Graph, outputs: Sequence[Value], notes: Sequence[str]) -> None:
        self.source = source
        self.outputs = outputs
        self.notes = notes  # on nodes that didn't get a kernel of their own
        self.calls = calls_for(outputs)
        used = [*(value for call in self.calls for value in call.operands), *outputs]
        # What no call computes: the tensors that are fed, and the constants.
        self.inputs = [value for value in dict.fromkeys(used) if producer(value) is None]
        results = (value for call in self.calls for value in call.results)
        self.names = {value: f"v{at}" for at, value in enumerate([*self.inputs, *results])}

    @property
    def is_invalid(self) -> bool:
        """Whether the runtime is meant to refuse it."""
        return any(node.is_invalid for node in self.source.nodes)

    @property
    def route(self) -> Route:
        kernels = [call for call in self.calls if call.role != "layout"] or self.calls
        return "native" if len(kernels) == 1 and not self.notes else "composed"

    def program(self, form: str, meta: dict[str, Any], **others: Any) -> Program:
        """One in which every input, be it a constant, is sent as a tensor under its name.

        `others` are fields of `Program` that differ from that.
        """
        fields: dict[str, Any] = {
            "inputs": [(self.names[value], value.values) for value in self.inputs],
            "outputs": [(self.names[value], value.dtype) for value in self.outputs],
            "route": self.route,
            "note": "; ".join(filter(None, [*self.notes, self._widening_note()])),
        }
        return Program(form=form, meta=meta, **(fields | others))

    def as_json(self, argument: Any, spell: Callable[[Any], Any]) -> Any:
        """`spell` gives the form of whatever is no list, and no number that JSON lacks."""
        if isinstance(argument, list | tuple | range):
            return [self.as_json(part, spell) for part in argument]
        if isinstance(argument, float) and not math.isfinite(argument):
            return {"float": str(argument)}
        return spell(argument)

    def _widening_note(self) -> str:
        """Nothing where only parameters are widened, and the 16-bit kernel does all the work."""
        widenings = [call for call in self.calls if _widens(call)]
        kernels = [
            {value.dtype for value in call.operands}
            for call in self.calls
            if call.role == "operator" and call not in widenings
        ]
        for call in widenings:
            narrow, wide = call.operands[0].dtype, call.results[0].dtype
            if wide == self.outputs[0].dtype:  # the operator itself widens
                continue
            if not any(narrow in dtypes for dtypes in kernels):
                return f"computed in {wide}, so no {narrow} kernel ran"
            if any(wide in dtypes and narrow not in dtypes for dtypes in kernels):
                return f"partly computed in {wide}"
        return ""


def _widens(call: Call) -> bool:
    dtypes = [value.dtype for value in (*call.operands, *call.results)]
    return len(dtypes) == 2 and dtypes[0] in HALVES and dtypes[1] in ("float32", "float64")
