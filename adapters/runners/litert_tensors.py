"""How tensors cross LiteRT's Python binding."""

from __future__ import annotations

from typing import Any

import numpy as np

from .protocol import BadOutputs, Request, Skip, Tensor, described

# The binding passes each element of these in a byte, of which these bits count.
NARROW_MASKS = {"int2": 3, "int4": 15, "uint4": 15, "float8_e4m3fn": 255, "float8_e5m2": 255}
_FIRST_USER_DTYPE = 256


def require_bfloat16() -> None:
    """LiteRT's binding takes NumPy's first user-defined dtype for bfloat16."""
    if Tensor("bfloat16", np.zeros(0, np.uint16)).typed().dtype.num != _FIRST_USER_DTYPE:
        raise Skip("LiteRT's Python binding can't pass bfloat16 in this environment")


def require_passable(request: Request, is_tflite_runtime: bool) -> None:
    fed = {tensor.dtype for tensor in request.inputs}
    if "int2" in fed:
        raise Skip("LiteRT's Python binding can't feed int2")
    narrow = NARROW_MASKS.keys() & {*fed, *(dtype for _, dtype in request.outputs)}
    if narrow and is_tflite_runtime:
        raise Skip(f"tflite_runtime's binding can't pass {min(narrow)}")


def feed(interpreter: Any, about: dict[str, Any], tensor: Tensor) -> None:
    values = tensor.array if tensor.dtype in NARROW_MASKS else tensor.typed()
    if tensor.dtype == "int4":
        values = np.asarray((values.astype(np.int8) ^ 8) - 8, np.int8)  # extends the sign
    try:
        interpreter.set_tensor(about["index"], values)
    except ValueError as error:
        if "Got value of type NOTYPE" not in str(error):
            raise
        raise Skip(f"this release's Python binding can't feed {tensor.dtype}") from error


def fetch(interpreter: Any, about: dict[str, Any], dtype: str) -> Tensor:
    """`dtype` is the one that the model declares. It only tells how to read plain bytes."""
    try:
        if 0 in about["shape"]:  # the binding can't read a tensor that was given no memory
            values = np.empty(about["shape"], about["dtype"])
        else:
            values = np.asarray(interpreter.get_tensor(about["index"]))
    except (RuntimeError, ValueError) as error:
        raise BadOutputs(f"{about['name']} can't be read: {described(error)}") from error
    if dtype in NARROW_MASKS and values.dtype in (np.int8, np.uint8):
        return Tensor(dtype, np.asarray(values.view(np.uint8) & NARROW_MASKS[dtype], np.uint8))
    return Tensor.of(values)
