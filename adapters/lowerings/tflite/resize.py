"""Resizing."""

from collections.abc import Sequence

from opconform.adapters.lowerings.image_resizing import plan_resize
from opconform.adapters.lowerings.tflite.graph import Graph, Value, lowers, parameter


@lowers("Resize")
def _resize(
    graph: Graph,
    x: Value,
    roi: Value | None = None,
    scales: Value | None = None,
    sizes: Value | None = None,
    *,
    mode: str = "nearest",
    coordinate_transformation_mode: str = "half_pixel",
    nearest_mode: str = "round_prefer_floor",
    axes: Sequence[int] = (),
    antialias: int = 0,
    keep_aspect_ratio_policy: str = "stretch",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
) -> Value:
    plan = plan_resize(graph.case)
    y = graph.add(
        "RESIZE_NEAREST_NEIGHBOR" if plan.is_nearest else "RESIZE_BILINEAR",
        graph.transpose(graph.reshape(x, plan.image), plan.order),
        parameter(plan.shape[1:3], *(each for each in (scales, sizes) if each and each.known.size)),
        shape=plan.shape,
        align_corners=plan.flags["align_corners"],
        half_pixel_centers=plan.flags["half_pixel_centers"],
    )
    y = graph.transpose(y, [plan.order.index(axis) for axis in range(4)])
    return graph.reshape(y, y.shape[4 - x.rank :])
