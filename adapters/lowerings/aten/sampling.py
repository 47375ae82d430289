"""GridSample and AffineGrid, in the modes that ATen defines alike."""

from opconform.adapters.lowerings.aten.calls import final, rule
from opconform.adapters.lowerings.core import Node, Value, need

_INTERPOLATIONS = ("linear", "nearest", "cubic")
_PADDINGS = ("zeros", "border", "reflection")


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
