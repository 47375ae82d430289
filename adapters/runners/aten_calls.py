"""What the PyTorch and ExecuTorch runners share: reading the ATen lowering's program."""

from __future__ import annotations

import gc
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from .protocol import Tensor, Unsupported, storage_dtype

# Importing torch makes a million objects that all live on, so collecting meanwhile is wasted time.
gc.disable()
import torch  # noqa: E402

gc.freeze()
gc.enable()

__all__ = ["decoded", "from_torch", "full_name", "operator", "to_torch", "torch", "torch_dtype"]


def operator(name: str) -> Any:
    """The overload that "add.Tensor", "relu" or "quantized::add" names."""
    namespace, _, rest = full_name(name).partition("::")
    base, _, overload = rest.partition(".")
    if namespace == "quantized_decomposed" and not overload.endswith("out"):
        import_module("torch.ao.quantization.fx._decomposed")
    try:
        return getattr(getattr(getattr(torch.ops, namespace), base), overload or "default")
    except AttributeError as error:
        raise Unsupported(f"this PyTorch has no {full_name(name)}") from error


def full_name(name: str) -> str:
    return name if "::" in name else f"aten::{name}"


def torch_dtype(name: str) -> Any:
    if not hasattr(torch, name):
        raise Unsupported(f"this PyTorch has no {name}")
    return getattr(torch, name)


def decoded(argument: Any, tensor: Callable[[str], Any]) -> Any:
    if isinstance(argument, list):
        return [decoded(each, tensor) for each in argument]
    if not isinstance(argument, dict):
        return argument
    ((kind, text),) = argument.items()
    readers: dict[str, Any] = {"tensor": tensor, "dtype": torch_dtype, "float": float}
    return readers[kind](text)


def to_torch(tensor: Tensor) -> Any:
    """Through bytes, since NumPy lacks some dtypes, into memory that PyTorch has aligned."""
    result = torch.empty(tensor.array.shape, dtype=torch_dtype(tensor.dtype))
    if tensor.array.size:
        _bytes_of(result)[:] = tensor.array.reshape(-1).view(np.uint8)
        tensor.array = from_torch(result).array  # so that it shows if a kernel writes there
    return result


def from_torch(values: Any) -> Tensor:
    dtype, shape = str(values.dtype).removeprefix("torch."), tuple(values.shape)
    if not values.numel():
        return Tensor(dtype, np.empty(shape, storage_dtype(dtype)))
    return Tensor(dtype, _bytes_of(values).view(storage_dtype(dtype)).reshape(shape))


def _bytes_of(values: Any) -> Any:
    return values.contiguous().as_strided([values.numel()], [1]).view(torch.uint8).numpy()
