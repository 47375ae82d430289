"""What a model wants to be fed, and the user's values for it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnx

from opconform.model.dtypes import BY_ONNX_NUMBER, Array, is_float, is_integer, to_numpy
from opconform.model.errors import UsageError, did_you_mean
from opconform.spec.tensor_files import stored_dtype
from opconform.suites.onnx_data_sets import Damaged, DataSet
from opconform.whole_models.network import Network

Given: TypeAlias = str | os.PathLike[str] | Mapping[str, Array]


@dataclass(frozen=True)
class Wanted:
    """A length that the model leaves open is its name, or `input:axis` if it has none."""

    name: str
    dtype: str
    shape: tuple[int | str, ...] | None

    @classmethod
    def of(cls, value: onnx.ValueInfoProto) -> "Wanted":
        tensor = value.type.tensor_type
        if tensor.elem_type not in BY_ONNX_NUMBER:
            raise UsageError(f"the model's input {value.name!r} has no known dtype")
        shape = tuple(
            length.dim_value if length.dim_value > 0 else length.dim_param or f"{value.name}:{axis}"
            for axis, length in enumerate(tensor.shape.dim)
        )
        dtype = BY_ONNX_NUMBER[tensor.elem_type]
        return cls(value.name, dtype, shape if tensor.HasField("shape") else None)

    def __str__(self) -> str:
        shape = "of any shape" if self.shape is None else f"[{', '.join(map(str, self.shape))}]"
        return f"{self.name}: {self.dtype} {shape}"


def wanted_by(network: Network) -> list[Wanted]:
    return [Wanted.of(value) for value in network.inputs.values()]


def refusal(network: Network, cause: str) -> UsageError:
    listing = "".join(f"\n  {wanted}" for wanted in wanted_by(network)) or " no inputs"
    return UsageError(f"{cause}\n{network.path} wants{listing}")


def check_dims(network: Network, dims: Mapping[str, int]) -> None:
    shapes = [wanted.shape or () for wanted in wanted_by(network)]
    names = {length for shape in shapes for length in shape if isinstance(length, str)}
    for name, length in dims.items():
        if name not in names:
            raise refusal(network, f"no dimension is called {name!r}{did_you_mean(name, names)}")
        if length < 0:
            raise refusal(network, f"the dimension {name} can't be {length}")


def given_inputs(
    network: Network, given: Given, dims: Mapping[str, int]
) -> tuple[dict[str, Array], list[str]]:
    """The values by name, and remarks on them."""
    wanted, inputs, remarks = wanted_by(network), {}, []
    if isinstance(given, Mapping):
        place, arrays = "`inputs`", {name: np.asarray(values) for name, values in given.items()}
    else:
        place, arrays = str(given), _read(network, Path(given))
    # What np.savez calls the arrays that it is given without names.
    if arrays.keys() == {f"arr_{at}" for at in range(len(wanted))} != network.inputs.keys():
        arrays = {each.name: arrays[f"arr_{at}"] for at, each in enumerate(wanted)}
    unused = [name for name in arrays if name not in network.inputs]
    for each in wanted:
        if each.name not in arrays:
            others = f"; it has {', '.join(map(repr, unused))}" if unused else ""
            raise refusal(network, f"{place} lacks the input {each.name!r}{others}")
        values = arrays[each.name]
        try:
            _check_shape(values, each, dims)
            inputs[each.name] = _converted(values, each.dtype)
        except ValueError as cause:
            raise refusal(network, f"in {place}, {each.name!r} {cause}") from None
        if values.dtype.kind in "fiub" and values.dtype.name != each.dtype:
            remarks.append(f"The input {each.name} was taken from {values.dtype} to {each.dtype}.")
    if unused:
        remarks.append(f"The model has no input called {', '.join(unused)}, so that is not used.")
    return inputs, remarks


def _read(network: Network, path: Path) -> dict[str, Array]:
    try:
        if not path.is_dir():
            return _read_file(path, "arr_0")
        for folder in (path, path / "test_data_set_0"):
            if any(folder.glob("input_*.pb")):
                return DataSet(folder).tensors("input", list(network.inputs))
        files = sorted(path.glob("*.npy"))
        return {file.stem: _read_file(file, file.stem)[file.stem] for file in files}
    except Damaged as cause:
        raise refusal(network, str(cause)) from None


def _read_file(path: Path, name: str) -> dict[str, Array]:
    """`name` is for a file of one array."""
    try:
        with path.open("rb") as file:
            stored = np.load(file, allow_pickle=False)
            return {name: stored} if isinstance(stored, np.ndarray) else dict(stored)
    except OSError as error:
        raise Damaged(f"can't read {path}: {error.strerror or error}") from None
    except Exception:  # a damaged archive raises whatever zlib or NumPy's parser meets
        raise Damaged(f"{path} is not an .npz or .npy file of plain arrays") from None


def _check_shape(values: Array, wanted: Wanted, dims: Mapping[str, int]) -> None:
    if wanted.shape is None:
        return
    lengths = [dims.get(x) if isinstance(x, str) else x for x in wanted.shape]
    if len(lengths) != values.ndim:
        raise ValueError(f"has the shape {list(values.shape)}")
    for declared, length, actual in zip(wanted.shape, lengths, values.shape, strict=True):
        if length not in (None, actual):
            asked = f", but {declared} was set to {length}" if isinstance(declared, str) else ""
            raise ValueError(f"has the shape {list(values.shape)}{asked}")


def _converted(values: Array, dtype: str) -> Array:
    """NumPy makes float64 and int64 unless it is told otherwise."""
    element = to_numpy(dtype)
    if values.dtype == element:
        return np.asarray(values, order="C")
    if dtype == "string" and values.dtype.kind in "SU":
        return values.astype(str).astype(object)
    if values.dtype.kind == "V" and values.itemsize == stored_dtype(dtype).itemsize:
        return np.asarray(values, order="C").view(element)  # as np.save stores bfloat16
    if values.dtype.kind in "fiub" and (is_float(dtype) or is_integer(dtype) or dtype == "bool"):
        with np.errstate(all="ignore"):
            converted = values.astype(element, order="C")
        if values.dtype.kind == "f" and is_float(dtype):
            is_kept = np.array_equal(np.isfinite(converted), np.isfinite(values))
        else:
            is_kept = np.array_equal(converted, values)
        if is_kept:
            return converted
    raise ValueError(f"is {values.dtype}, with values that {dtype} can't hold")
