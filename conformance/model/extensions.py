"""Signatures of the operators that ONNX lacks. docs/operators.md defines them."""

from collections.abc import Mapping
from dataclasses import dataclass

from opconform.model.dtypes import NAMES


@dataclass(frozen=True)
class Extension:
    """An operator with one output, which has its first input's dtype."""

    inputs: Mapping[str, str]  # name to type variable, in order
    types: Mapping[str, tuple[str, ...]]  # type variable to the dtypes that it allows
    attrs: Mapping[str, int | float]  # name to default, whose type is the attribute's


EXTENSIONS: dict[str, Extension] = {
    "BatchGather": Extension(
        inputs={"data": "T", "indices": "Tind"},
        types={"T": NAMES[:16], "Tind": ("int32", "int64")},
        attrs={"axis": 0, "batch_dims": 0},
    ),
    "CDist": Extension(
        inputs={"x1": "T", "x2": "T"},
        types={"T": ("float16", "bfloat16", "float32", "float64")},
        attrs={"p": 2.0},
    ),
}
