"""Resize and GridSample, in the modes that ATen defines alike."""

from opconform.adapters.lowerings.aten.calls import final, rule
from opconform.adapters.lowerings.core import Node, Value, need

_INTERPOLATIONS = ("linear", "nearest", "cubic")
_PADDINGS = ("zeros", "border", "reflection")
_CUBIC_COEFFICIENT = -0.75
_UPSAMPLERS = {
    ("nearest", 2): "upsample_nearest2d.vec",
    ("nearest", 3): "upsample_nearest3d.vec",
    ("linear", 2): "upsample_bilinear2d.vec",
    ("linear", 3): "upsample_trilinear3d.vec",
    ("cubic", 2): "upsample_bicubic2d.vec",
}


# `axes` shows in the output's shape, and the other two belong to one mode each.
@rule("Resize", ignoring=["axes", "extrapolation_value", "nearest_mode"])
def resize(node: Node, x: Value, *_targets: Value | None) -> Value:
    shape, coordinates = node.result.shape, node["coordinate_transformation_mode"]
    op = _UPSAMPLERS.get((node["mode"], x.rank - 2), "")
    need(op and shape[:2] == x.shape[:2], "ATen resizes the spatial axes of a batch of images")
    need(x.size and all(shape), "ATen resizes no empty image")
    is_filtered = node["antialias"] or node["exclude_outside"]
    need(not is_filtered, "ATen's plain modes neither antialias nor exclude what lies outside")
    need(node["keep_aspect_ratio_policy"] == "stretch", "ATen keeps no aspect ratio")
    need(node["cubic_coeff_a"] == _CUBIC_COEFFICIENT, "ATen's cubic coefficient is fixed")
    if (scales := node.input(2)) and scales.size:
        factors = zip(node["axes"] or range(x.rank), scales.values.tolist(), strict=True)
        is_whole = all(x.shape[axis] * factor == shape[axis] for axis, factor in factors)
        need(is_whole, "ATen derives another scale when the output's length is rounded")
    if node["mode"] == "nearest":
        picking = coordinates, node["nearest_mode"]
        need(picking == ("asymmetric", "floor"), "ATen picks other neighbours")
        return final(node, op, x, shape[2:], None)
    need(x.is_float, "ATen rounds interpolated integers in its own way")
    if coordinates == "pytorch_half_pixel" and min(shape[2:]) > 1:
        coordinates = "half_pixel"
    need(coordinates in ("half_pixel", "align_corners"), f"ATen has no {coordinates} coordinates")
    return final(node, op, x, shape[2:], coordinates == "align_corners", None)


@rule("GridSample")
def grid_sample(node: Node, x: Value, grid: Value) -> Value:
    ranks = (4,) if node["mode"] == "cubic" else (4, 5)
    need(x.rank in ranks, "ATen lacks this mode at this rank")
    need(x.dtype == grid.dtype, "ATen's grid has the input's dtype")
    modes = _INTERPOLATIONS.index(node["mode"]), _PADDINGS.index(node["padding_mode"])
    return final(node, f"grid_sampler_{x.rank - 2}d", x, grid, *modes, bool(node["align_corners"]))


@rule("AffineGrid")
def affine_grid(node: Node, theta: Value, size: Value) -> Value:
    lengths, aligns_corners = size.ints, bool(node["align_corners"])
    need(all(lengths), "ATen makes no empty grid")
    need(not aligns_corners or min(lengths[2:]) > 1, "ATen puts a lone point at the centre")
    return final(node, "affine_grid_generator", theta, lengths, aligns_corners)
