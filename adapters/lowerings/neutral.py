"""The form "case": the case itself, less all that hints at its answer.

docs/runner-protocol.md specifies it.
"""

import math
from typing import Any

import numpy as np

from opconform.adapters.adapter import Program
from opconform.model.case import Case, Quant


def lower(case: Case) -> Program:
    fed = [(f"x{at}", each.values) for at, each in enumerate(case.inputs) if each]
    attrs = {}
    for name, value in case.attrs.items():
        if isinstance(value, np.ndarray):
            fed.append((f"attr.{name}", value))
            attrs[name] = {"tensor": f"attr.{name}"}
        else:
            attrs[name] = _plain(value)
    inputs = [
        each and {"name": f"x{at}", "const": each.const, "quant": _quant(each.quant)}
        for at, each in enumerate(case.inputs)
    ]
    # No shapes: those are for the runtime to get right.
    outputs = [
        each and {"name": f"y{at}", "dtype": each.dtype, "quant": _quant(each.quant)}
        for at, each in enumerate(case.outputs)
    ]
    return Program(
        form="case",
        meta={
            "op": case.op,
            "domain": case.domain,
            "opset": case.opset,
            "attrs": attrs,
            "activation": case.activation,
            "inputs": inputs,
            "outputs": outputs,
        },
        inputs=fed,
        outputs=[(f"y{at}", each.dtype) for at, each in enumerate(case.outputs) if each],
        route="unknown",  # only the runner knows what it makes of the case
    )


def _plain(value: Any) -> Any:
    """JSON has no numbers for inf, -inf and nan."""
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _quant(quant: Quant | None) -> dict[str, Any] | None:
    if quant is None:
        return None
    return {"scale": list(quant.scale), "zero_point": list(quant.zero_point), "axis": quant.axis}
