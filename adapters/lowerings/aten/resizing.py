"""Resize and Upsample, in the modes that ATen defines alike."""

from collections.abc import Sequence
from math import floor

import numpy as np

from opconform.adapters.lowerings.aten.calls import final, like, rule
from opconform.adapters.lowerings.core import Node, Value, need

_UPSAMPLERS = {
    ("nearest", 1): "upsample_nearest1d.vec",
    ("nearest", 2): "upsample_nearest2d.vec",
    ("nearest", 3): "upsample_nearest3d.vec",
    ("linear", 1): "upsample_linear1d.vec",
    ("linear", 2): "upsample_bilinear2d.vec",
    ("linear", 3): "upsample_trilinear3d.vec",
    ("cubic", 2): "upsample_bicubic2d.vec",
}
_FILTERS = {"linear": "_upsample_bilinear2d_aa", "cubic": "_upsample_bicubic2d_aa"}
_PLAIN_COEFFICIENT, _FILTERS_COEFFICIENT = -0.75, -0.5
_NEAR_A_TIE = 1e-3


def _stated_factors(node: Node, x: Value) -> list[float] | None:
    """For the spatial axes. None where ATen would derive the same ones from the lengths."""
    factors, shape = [1.0] * x.rank, node.result.shape
    axes = [x.axis(axis) for axis in node["axes"] or range(x.rank)]
    policy, scales, sizes = node["keep_aspect_ratio_policy"], node.input(2), node.input(3)
    if scales and scales.size:
        stated = scales.values.tolist()
    elif sizes and policy != "stretch":
        ratios = [size / x.shape[axis] for axis, size in zip(axes, sizes.ints, strict=True)]
        stated = [min(ratios) if policy == "not_larger" else max(ratios)] * len(axes)
    else:
        return None
    for axis, factor in zip(axes, stated, strict=True):
        factors[axis] = factor
    for length, factor, wanted in zip(x.shape, factors, shape, strict=True):
        # Its kernels take short cuts by the lengths alone.
        is_alike = floor(length * factor) == wanted and wanted not in (length, 2 * length)
        is_alike = is_alike or length * factor == wanted
        need(is_alike, "ATen derives another scale when the output's length is rounded")
    is_whole = tuple(np.multiply(x.shape, factors)) == shape
    return None if is_whole else factors[2:]


def _meets_a_tie(length: int, factor: float) -> bool:
    """Whether the centre of some output lies between two inputs."""
    centres = (np.arange(length) + 0.5) / factor
    return bool((np.abs(centres - np.rint(centres)) < _NEAR_A_TIE).any())


def _nearest_by_half_pixels(
    node: Node, x: Value, factors: list[float] | None, ratios: Sequence[float]
) -> Value:
    """ATen's ties go up. In a mirror they go down."""
    shape, op = node.result.shape, f"_upsample_nearest_exact{x.rank - 2}d.vec"
    tied = [axis for axis, ratio in enumerate(ratios, 2) if _meets_a_tie(shape[axis], ratio)]
    steps = [x.shape[axis] / shape[axis] for axis in tied]
    is_exact = not (tied and factors) and all(step * 256 % 1 == 0 for step in steps)
    need(is_exact, "ATen's coordinates may be rounded to either side of a tie")
    if not tied or node["nearest_mode"] == "round_prefer_ceil":
        return final(node, op, x, None if factors else shape[2:], factors)
    return like(final(node, op, like(x, "flip", tied), shape[2:], None), "flip", tied)


# `axes` shows in the output's shape, and the other two belong to one mode each.
@rule("Resize", ignoring=["axes", "extrapolation_value", "nearest_mode"])
def resize(node: Node, x: Value, *_targets: Value | None) -> Value:
    shape, mode = node.result.shape, node["mode"]
    op, coordinates = (
        _UPSAMPLERS.get((mode, x.rank - 2), ""),
        node["coordinate_transformation_mode"],
    )
    need(op and shape[:2] == x.shape[:2], "ATen resizes the spatial axes of a batch of images")
    need(x.size and all(shape), "ATen resizes no empty image")
    factors = _stated_factors(node, x)
    lengths = None if factors else shape[2:]
    ratios = factors or np.divide(shape[2:], x.shape[2:]).tolist()
    if coordinates == "pytorch_half_pixel" and min(shape[2:]) > 1:
        coordinates = "half_pixel"
    filters = bool(node["antialias"]) and min(ratios) < 1
    excludes, coefficient = node["exclude_outside"], node["cubic_coeff_a"]
    if mode == "nearest":
        if (coordinates, node["nearest_mode"]) == ("asymmetric", "floor"):
            return final(node, op, x, lengths, factors)
        rounds = coordinates == "half_pixel" and node["nearest_mode"].startswith("round")
        need(rounds, "ATen picks other neighbours")
        return _nearest_by_half_pixels(node, x, factors, ratios)
    need(x.is_float, "ATen rounds interpolated integers in its own way")
    need(coordinates in ("half_pixel", "align_corners"), f"ATen has no {coordinates} coordinates")
    aligns = coordinates == "align_corners"
    need(not (aligns and factors), "ATen aligns the corners of the rounded length")
    if filters or (excludes and mode == "cubic"):
        is_alike = excludes and x.rank == 4 and not aligns and (filters or min(ratios) >= 1)
        need(
            is_alike, "ATen's filters antialias 2-D images by half pixels, and exclude the outside"
        )
        need(
            mode == "linear" or coefficient == _FILTERS_COEFFICIENT,
            "ATen's cubic coefficient is fixed",
        )
        return final(node, _FILTERS[mode], x, shape[2:], False, *(factors or ()))
    need(mode == "linear" or coefficient == _PLAIN_COEFFICIENT, "ATen's cubic coefficient is fixed")
    return final(node, op, x, lengths, aligns, factors)


@rule("Upsample", ignoring=["scales", "height_scale", "width_scale"])  # in the output's shape
def upsample(node: Node, x: Value, _scales: Value | None = None) -> Value:
    shape, op = node.result.shape, _UPSAMPLERS.get(("nearest", x.rank - 2), "")
    need(op and shape[:2] == x.shape[:2], "ATen resizes the spatial axes of a batch of images")
    need(x.size, "ATen resizes no empty image")
    # Whole scales repeat each element, and ONNX says of no others where the samples lie.
    repeats = all(wanted % length == 0 for length, wanted in zip(x.shape, shape, strict=True))
    need(node["mode"] == "nearest" and repeats, "ONNX doesn't say where these samples lie")
    return final(node, op, x, shape[2:], None)
