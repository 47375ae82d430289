"""The data sets beside an ONNX model: where they lie, and which tensor is which."""

import os
import re
import zipfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from opconform.model.case import MAX_TENSOR_BYTES, Case
from opconform.model.dtypes import Array
from opconform.spec.tensor_files import from_tensor_proto, read_proto

Side = Literal["input", "output"]
# Starts the reason of a test that is skipped for a `Damaged` file.
DAMAGED = "damaged test: "
_LIGHT_MODELS = (
    *("light_bvlc_alexnet", "light_densenet121", "light_inception_v1", "light_inception_v2"),
    *("light_resnet50", "light_shufflenet", "light_squeezenet", "light_vgg19", "light_zfnet512"),
)


class Damaged(Exception):
    """A file of a test can't be read, or doesn't fit the model."""


def damage_in(case: Case) -> str | None:
    """The file and the fault for which a test is skipped, if that is why."""
    return case.skip.removeprefix(DAMAGED) if case.skip and case.skip.startswith(DAMAGED) else None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Damaged(f"{path}: can't be read: {error.strerror}") from None
    except ValueError as error:
        raise Damaged(f"{path}: {error}") from None


@dataclass(frozen=True)
class _Stored:
    number: int | None  # in its file's name
    name: str  # in the file; often empty, or left over from something else
    values: Array


@dataclass(frozen=True)
class DataSet:
    path: Path  # an .npz file, or the folder of the .pb files
    name: str = ""  # ends its case's id
    file_prefix: str = ""
    implies_inputs: bool = False  # as those of ONNX's light models do, which store none

    def tensors(
        self, side: Side, declared: Sequence[str], weights: Collection[str] = ()
    ) -> dict[str, Array]:
        """By the model's `declared` names. Those among `weights` may be left out."""
        with reading(self.path):
            stored = self._from_files(side) if self.path.is_dir() else _from_npz(self.path, side)
            names = _names(stored, side, declared, weights)
        return {name: each.values for name, each in zip(names, stored, strict=True)}

    def _from_files(self, side: Side) -> list[_Stored]:
        stored = []
        for file_name in sorted(os.listdir(self.path), key=_in_number_order):
            if match := re.fullmatch(rf"{re.escape(self.file_prefix)}{side}_(.+)\.pb", file_name):
                with reading(self.path / file_name):
                    proto = read_proto(self.path / file_name, "TensorProto")
                    number = int(match[1]) if match[1].isdecimal() else None
                    stored.append(_Stored(number, proto.name, from_tensor_proto(proto)))
        numbered = [each for each in stored if each.number is not None]
        return numbered or stored


def shared_data_sets(folder: Path, names: Collection[str]) -> list[DataSet]:
    """Those among a folder's `names` that don't say which model they are for."""
    found = [
        DataSet(folder / name, "" if re.fullmatch("test_data_set_0+", name) else name)
        for name in sorted(names, key=_in_number_order)
        if re.fullmatch(r"test_data_(set_)?\d+(\.npz)?", name) or _holds_only_tensors(folder / name)
    ]
    if "output_0.pb" in names:
        found.append(DataSet(folder, "output_0.pb" if found else ""))
    return found


def own_data_sets(model: Path, names: Collection[str]) -> list[DataSet]:
    """ONNX's light models share a folder, with light_vgg19_output_0.pb for light_vgg19.onnx."""
    prefix = f"{model.stem}_"
    if f"{prefix}output_0.pb" not in names:
        return []
    has_inputs = any(name.startswith(f"{prefix}input_") for name in names)
    is_light = model.stem in _LIGHT_MODELS and not has_inputs
    return [DataSet(model.parent, file_prefix=prefix, implies_inputs=is_light)]


def _holds_only_tensors(path: Path) -> bool:
    return os.path.isfile(path / "output_0.pb") and not any(
        each.suffix == ".onnx" or each.name in ("model.pb", "node.pb") for each in path.iterdir()
    )


def _in_number_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _from_npz(path: Path, side: Side) -> list[_Stored]:
    """The model zoo's first form: the arrays `inputs` and `outputs`, with a tensor in each row."""
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.getinfo(f"{side}s.npy").file_size > MAX_TENSOR_BYTES:
                raise ValueError("it is over 1 GiB")
            with archive.open(f"{side}s.npy") as file:
                rows = list(np.lib.format.read_array(file, allow_pickle=False))
    except Exception as error:  # a damaged archive raises whatever zlib or NumPy's parser meets
        raise ValueError(f"has no array '{side}s' of plain values ({error})") from None
    return [_Stored(number, "", _native(np.asarray(row))) for number, row in enumerate(rows)]


def _native(values: Array) -> Array:
    if values.dtype.kind in "SU":
        return values.astype(str).astype(object)
    return values.astype(values.dtype.newbyteorder("="), order="C")


def _names(
    stored: Sequence[_Stored], side: Side, declared: Sequence[str], weights: Collection[str]
) -> Sequence[str]:
    """The model's name for each stored tensor."""
    needed = [name for name in declared if name not in weights]
    # ONNX's own tests call many a tensor x, whatever the model calls it.
    counts = Counter(each.name for each in stored)
    claims = [
        each.name if each.name in declared and counts[each.name] == 1 else "" for each in stored
    ]
    unclaimed = [name for name in needed if name not in claims]
    if all(claims) and not unclaimed:
        return claims
    if len(unclaimed) == claims.count("") == counts[""] == 1:
        return [claim or unclaimed[0] for claim in claims]
    for position, each in enumerate(stored):
        if each.number != position:
            raise ValueError(f"has no {side}_{position}.pb")
    in_order = declared if len(stored) == len(declared) else needed
    if len(stored) != len(in_order):
        raise ValueError(f"the model has {len(needed)} {side}s, but the data has {len(stored)}")
    if any(claim and claim != name for claim, name in zip(claims, in_order, strict=True)):
        raise ValueError(
            f"its {side}s are named {[each.name for each in stored]} and the model's {in_order}, "
            "so neither their names nor their order says which is which"
        )
    return in_order
