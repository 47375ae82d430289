"""The cases that ONNX's revisions of an operator's wording leave untouched.

What the signature tells, such as a dtype or attribute that one version lacks, isn't listed.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from opconform.definitions.registry import definition_of
from opconform.model.case import Case
from opconform.model.dtypes import Array, is_integer

# Of a case of one operator, whose inputs have values: whether the new words leave it untouched.
_IsUntouched: TypeAlias = Callable[[Case], bool]


def _input(case: Case, at: int) -> Array | None:
    tensor = case.inputs[at] if at < len(case.inputs) else None
    return tensor and tensor.values


def _first(case: Case) -> Array:
    return case.tensors[0].values


def _always(_: Case) -> bool:
    return True


def _has_elements_and_axes(case: Case) -> bool:
    return _first(case).size > 0 and _first(case).ndim > 0


def _is_finite(case: Case) -> bool:
    return bool(np.isfinite(_first(case).astype(np.float64)).all())


def _has_no_float8(case: Case) -> bool:
    return not any(dtype.startswith("float8") for dtype in case.dtypes)


def _has_limits_in_order(case: Case) -> bool:
    low, high = _input(case, 1), _input(case, 2)
    return low is None or high is None or bool(np.all(low <= high))


def _is_between_float32_and_integers(case: Case) -> bool:
    *stored, real = sorted(case.dtypes, key=lambda dtype: dtype == "float32")
    return real == "float32" and len(stored) == 1 and is_integer(stored[0])


def _has_one_scale(case: Case) -> bool:
    return case.tensors[1].shape == ()


def _is_along_the_last_axis(case: Case) -> bool:
    """Until opset 13 the default is 1, and all the axes from it on count as one."""
    rank = _first(case).ndim
    return case.attrs["axis"] in (-1, rank - 1) if "axis" in case.attrs else rank == 2


def _has_no_window_in_padding(case: Case) -> bool:
    kernel = list(case.attrs["kernel_shape"]) * 2
    pads = zip(case.attrs.get("pads", ()), kernel, strict=False)
    return not case.attrs.get("ceil_mode") and all(pad < size for pad, size in pads)


def _has_plain_windows(case: Case) -> bool:
    return _has_no_window_in_padding(case) and case.attrs.get("auto_pad", "NOTSET") == "NOTSET"


def _resizes_to_whole_lengths(case: Case) -> bool:
    mode, scales = case.attrs.get("coordinate_transformation_mode", "half_pixel"), _input(case, 2)
    if mode not in ("half_pixel", "asymmetric", "align_corners") or "axes" in case.attrs:
        return False
    if scales is None or not scales.size:
        return case.attrs.get("keep_aspect_ratio_policy") in (None, "stretch")
    return not (scales.astype(np.float64) * _first(case).shape % 1).any()


def _resizes_by_scales(case: Case) -> bool:
    return len(case.inputs) == 3 and _resizes_to_whole_lengths(case)


def _reduces_by(*words: str) -> _IsUntouched:
    return lambda case: case.attrs.get("reduction", "none") in ("none", *words)


def _is_inference(case: Case) -> bool:
    return len(case.outputs) == 1 and not case.attrs.get("training_mode")


def _steps_forward(case: Case) -> bool:
    return (steps := _input(case, 4)) is None or bool((steps > 0).all())


def _lists_its_axes(case: Case) -> bool:
    return (axes := _input(case, 1)) is None or axes.ndim == 1


_REDUCTIONS = "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceProd ReduceSumSquare"

# The operators, the opsets that revised them, and the cases that those revisions don't touch.
_REVISIONS: tuple[tuple[str, tuple[int, ...], _IsUntouched], ...] = (
    ("Abs DepthToSpace Gather GatherElements Gemm LRN Pow", (13,), _always),
    ("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", (13,), _always),
    ("Add Sub Mul Div Reshape GRU LSTM RNN", (14,), _always),
    ("LSTM EyeLike", (22,), _always),
    ("Constant", (12,), _always),
    ("Shape", (15,), _always),
    ("Range", (27,), _always),
    ("SpaceToDepth", (28,), _always),
    ("GatherND", (12, 13, 29), _always),
    ("Gemm", (29,), lambda case: _first(case).ndim == 2),
    ("ArgMax ArgMin", (12, 13), _has_elements_and_axes),
    (f"{_REDUCTIONS} ReduceSum", (13, 18), _has_elements_and_axes),
    ("ReduceMax ReduceMin", (12, 13, 18, 20), _has_elements_and_axes),
    ("Ceil Floor", (13,), _is_finite),
    ("Cast CastLike", (19, 24), _has_no_float8),
    ("Clip", (13,), _has_limits_in_order),
    ("QuantizeLinear DequantizeLinear", (13,), _has_one_scale),
    ("QuantizeLinear DequantizeLinear", (19, 21, 23, 24, 25, 28), _is_between_float32_and_integers),
    ("Softmax LogSoftmax Hardmax", (13,), _is_along_the_last_axis),
    ("MaxPool AveragePool LpPool", (12, 18, 19), _has_plain_windows),
    ("MaxPool AveragePool", (22,), _has_no_window_in_padding),
    ("Resize", (13,), _resizes_by_scales),
    ("Resize", (18, 19), _resizes_to_whole_lengths),
    ("Pad", (13, 18), _always),
    ("Pad", (19,), lambda case: case.attrs.get("mode") != "wrap"),
    ("ScatterElements ScatterND", (16, 29), _reduces_by()),
    ("ScatterElements ScatterND", (18,), _reduces_by("add", "mul")),
    ("BatchNormalization", (14, 15), _is_inference),
    ("Dropout", (22,), lambda case: not definition_of(case.op).is_random(case)),
    ("Slice", (13,), _steps_forward),
    ("Split Squeeze", (13,), lambda case: len(case.inputs) == 1),
    ("Split", (18,), lambda case: _input(case, 1) is not None),
    ("Squeeze Unsqueeze", (23,), _lists_its_axes),
    ("Transpose", (21, 25), lambda case: min(case.attrs.get("perm") or [0]) >= 0),
)
UNTOUCHED = {
    (op, opset): is_untouched
    for ops, opsets, is_untouched in _REVISIONS
    for op in ops.split()
    for opset in opsets
}
