"""The ATen lowering, with its views spelled as the authors of a model write them.

Inductor generates code for `x[1:].clone()`, but falls back to ATen for the equal `slice_copy`.
"""

from dataclasses import replace

from opconform.adapters.adapter import Program
from opconform.adapters.lowerings.aten.program import TARGET
from opconform.adapters.lowerings.core import Lowered, lowering_to

_VIEWS = {
    "slice_copy.Tensor": "slice.Tensor",
    "select_copy.int": "select.int",
    "view_copy": "reshape",
}


def _write(lowered: Lowered) -> Program:
    program = TARGET.write(lowered)
    values, calls = dict(program.meta["values"]), []
    for call in program.meta["calls"]:
        if call["op"] not in _VIEWS:
            calls.append(call)
            continue
        (copy,) = call["results"]
        view = f"{copy}_view"
        values[view] = values[copy]
        calls.append(call | {"op": _VIEWS[call["op"]], "results": [view]})
        calls.append({"op": "clone", "args": [{"tensor": view}], "kwargs": {}, "results": [copy]})
    return replace(program, meta={**program.meta, "values": values, "calls": calls})


lower = lowering_to(replace(TARGET, write=_write))
