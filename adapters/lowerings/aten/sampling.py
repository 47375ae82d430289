"""Resize and GridSample, in the modes that ATen defines alike."""

from opconform.adapters.lowerings.aten.graph import Graph, Ints, Rules, Value, need

RULES = Rules()

_INTERPOLATIONS = {"linear": 0, "bilinear": 0, "nearest": 1, "cubic": 2, "bicubic": 2}
_PADDINGS = ("zeros", "border", "reflection")
_CUBIC_COEFFICIENT = -0.75
_UPSAMPLERS = {
    ("nearest", 2): "upsample_nearest2d.vec",
    ("nearest", 3): "upsample_nearest3d.vec",
    ("linear", 2): "upsample_bilinear2d.vec",
    ("linear", 3): "upsample_trilinear3d.vec",
    ("cubic", 2): "upsample_bicubic2d.vec",
}


@RULES.of("Resize")
def resize(
    graph: Graph,
    x: Value,
    _roi: Value | None = None,
    scales: Value | None = None,
    _sizes: Value | None = None,
    *,
    antialias: int = 0,
    axes: Ints = None,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = _CUBIC_COEFFICIENT,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
) -> Value:
    shape, coordinates = graph.output.dims, coordinate_transformation_mode
    op = _UPSAMPLERS.get((mode, x.rank - 2), "")
    need(graph.case.opset >= 11, "opset 10 doesn't define the coordinates")
    need(op and shape[:2] == x.shape[:2], "ATen resizes the spatial axes of a batch of images")
    need(x.size and all(shape), "ATen resizes no empty image")
    is_plain = not (antialias or exclude_outside) and keep_aspect_ratio_policy == "stretch"
    need(is_plain and cubic_coeff_a == _CUBIC_COEFFICIENT, "ATen lacks these settings")
    if scales and scales.size:
        factors = zip(axes or range(x.rank), scales.values.tolist(), strict=True)
        is_whole = all(x.shape[axis] * factor == shape[axis] for axis, factor in factors)
        need(is_whole, "ATen derives another scale when the output's length is rounded")
    if mode == "nearest":
        need((coordinates, nearest_mode) == ("asymmetric", "floor"), "ATen picks other neighbours")
        return graph.final(op, x, shape[2:], None)
    need(x.is_float, "ATen rounds interpolated integers in its own way")
    if coordinates == "pytorch_half_pixel" and min(shape[2:]) > 1:
        coordinates = "half_pixel"
    need(coordinates in ("half_pixel", "align_corners"), f"ATen has no {coordinates} coordinates")
    return graph.final(op, x, shape[2:], coordinates == "align_corners", None)


@RULES.of("GridSample")
def grid_sample(
    graph: Graph,
    x: Value,
    grid: Value,
    *,
    align_corners: int = 0,
    mode: str = "linear",
    padding_mode: str = "zeros",
) -> Value:
    interpolation = _INTERPOLATIONS[mode]
    need(x.rank == 4 or (x.rank == 5 and "cubic" not in mode), "ATen lacks this mode at this rank")
    need(x.dtype == grid.dtype, "ATen's grid has the input's dtype")
    settings = interpolation, _PADDINGS.index(padding_mode), bool(align_corners)
    return graph.final(f"grid_sampler_{x.rank - 2}d", x, grid, *settings)


@RULES.of("AffineGrid")
def affine_grid(graph: Graph, theta: Value, size: Value, *, align_corners: int = 0) -> Value:
    lengths = size.ints()
    need(all(lengths), "ATen makes no empty grid")
    need(not align_corners or min(lengths[2:]) > 1, "ATen puts a lone point at the centre")
    return graph.final("affine_grid_generator", theta, lengths, bool(align_corners))
