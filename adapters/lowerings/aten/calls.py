"""Records ATen calls. Each states its results' shapes, which ExecuTorch must plan memory for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opconform.adapters.lowerings.core import Node, Rules, Value, need, record
from opconform.model.dtypes import COMMON_DTYPES, NAMES

rule = Rules("opconform.adapters.lowerings.aten")

# ATen has no strings, and only placeholders or packed forms of the types under 8 bits.
_DTYPES = {*COMMON_DTYPES, *(name for name in NAMES if name.startswith("float8"))} - {"string"}
_LAYOUT_CHANGES = frozenset(
    {"view_copy", "permute_copy", "expand_copy", "select_copy.int"}
    | {"view_as_real_copy", "view_as_complex_copy"}
)


@dataclass(frozen=True)
class DType:
    """A dtype as an argument."""

    name: str


def several(gives: Sequence[Value], op: str, *args: Any, **kwargs: Any) -> list[Value]:
    """A call whose results have the dtypes and shapes of `gives`."""
    for value in (arg for arg in (*args, *gives) if isinstance(arg, Value)):
        need(value.dtype in _DTYPES, f"ATen has no {value.dtype} tensors")
    return record(op, args, kwargs, gives, "layout" if op in _LAYOUT_CHANGES else "operator")


def call(dtype: str, shape: Sequence[int], op: str, /, *args: Any, **kwargs: Any) -> Value:
    return several([Value(dtype).like(shape)], op, *args, **kwargs)[0]


def final(node: Node, op: str, *args: Any, **kwargs: Any) -> Value:
    """A call whose result is like the node's first output."""
    return call(node.result.dtype, node.result.shape, op, *args, **kwargs)


def shaped(x: Value, shape: Sequence[int], op: str, *args: Any, **kwargs: Any) -> Value:
    """`op(x, ...)`, which keeps the dtype."""
    return call(x.dtype, shape, op, x, *args, **kwargs)


def like(x: Value, op: str, *args: Any, **kwargs: Any) -> Value:
    """`op(x, ...)`, which keeps the dtype and broadcasts its tensors."""
    shapes = [arg.shape for arg in (x, *args) if isinstance(arg, Value)]
    return shaped(x, np.broadcast_shapes(*shapes), op, *args, **kwargs)


def cast(x: Value, dtype: str) -> Value:
    return call(dtype, x.shape, "_to_copy", x, dtype=DType(dtype))
