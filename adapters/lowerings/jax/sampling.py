"""Operators that read an image between its pixels."""

from itertools import groupby

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings import resampling
from opconform.adapters.lowerings.boxes import region_samples
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.image_resizing import UNUSED, plan_resize, reads_half_pixels
from opconform.adapters.lowerings.jax.calls import (
    Name,
    apply,
    cast,
    image,
    jnp,
    lax,
    rule,
    scalar,
    widened,
)

_CUBIC_METHODS = {-0.5: "cubic", -0.75: "cubic-pytorch"}
_vmap, _partial = Name("vmap"), Name("tree_util.Partial")
_map_coordinates = Name("scipy.ndimage.map_coordinates")
# Of a pixel: more than rounding moves a sample.
_EDGE_MARGIN = 1e-3


def _nearest(node: Node, x: Value) -> Value:
    resampling.need_stretching(node)
    need(x.size and node.result.size, "an empty image has no pixel to pick")
    need(reads_half_pixels(node), "jax.image.resize samples at half pixels only")
    return image.resize(x, node.result.shape, "nearest", antialias=False)


def _is_plainly_linear(node: Node) -> bool:
    """Whether it reads what half pixels do, under whatever name."""
    try:
        return plan_resize(node).flags["half_pixel_centers"] and node["mode"] == "linear"
    except NoLowering:
        return False


# The policy for the aspect ratio means nothing to scales.
@rule("Resize", ignoring=[*UNUSED, "keep_aspect_ratio_policy"])
def resize(node: Node, x: Value, *steering: Value | None) -> Value:
    if node["mode"] == "nearest":
        return _nearest(node, x)
    need(x.is_float, "jax.image promotes integers to float")
    if _is_plainly_linear(node) and np.isfinite(x.values).all():
        return image.resize(x, node.result.shape, "linear", antialias=False)
    method = "linear" if node["mode"] == "linear" else _CUBIC_METHODS.get(node["cubic_coeff_a"])
    need(method, "jax.image has no such cubic coefficient")
    lines = resampling.plan_sampling(node, repeats_edges=method == "cubic-pytorch")
    antialias = bool(node["antialias"]) and any(line.step > 1 for line in lines)
    need(not (antialias and method == "cubic-pytorch"), "jax.image antialiases only with -0.5")
    is_stretched = all(line.is_centred for line in lines)
    if is_stretched:
        return image.resize(x, node.result.shape, method, antialias=antialias)
    borders = {line.axis: line.border for line in lines if line.border}
    if borders:
        x = jnp.pad(x, [(borders.get(axis, 0),) * 2 for axis in range(x.rank)], "edge")
    return image.scale_and_translate(
        x,
        node.result.shape,
        [line.axis for line in lines],
        scalar([line.scale for line in lines]),
        scalar([line.translation for line in lines]),
        method,
        antialias=antialias,
    )


@rule("Upsample")
def upsample(node: Node, x: Value, scales: Value | None = None) -> Value:
    return image.resize(x, resampling.as_resize(node).result.shape, "nearest", antialias=False)


def _sampled(images: Value, positions: list[Value], order: int, mode: str) -> Value:
    """Every channel of each image, at that image's own positions."""
    one_channel = _partial(_map_coordinates, order=order, mode=mode)
    return apply(_vmap(_vmap(one_channel, (0, None))), images, positions)


@rule("GridSample")
def grid_sample(node: Node, x: Value, grid: Value) -> Value:
    is_nearest, aligns, lengths = node["mode"] == "nearest", node["align_corners"], x.shape[2:]
    need(node["mode"] != "cubic", "JAX's map_coordinates is at most linear")
    need(x.is_float, "JAX's map_coordinates multiplies every pixel by a float")
    need(all(lengths), "JAX's map_coordinates takes no empty image")
    need(
        is_nearest or np.isfinite(x.values).all(),
        "JAX's map_coordinates weighs inf and NaN by zero",
    )
    reflection = "mirror" if aligns else "reflect"
    mode = {"zeros": "constant", "border": "nearest"}.get(node["padding_mode"], reflection)
    need(mode != "mirror" or min(lengths) > 1, "one pixel has no two centres to mirror between")
    points, positions = cast(grid, "float64") if x.dtype == "float64" else widened(grid), []
    for axis, length in enumerate(lengths):
        shifted = jnp.add(lax.index_in_dim(points, len(lengths) - 1 - axis, -1, False), 1)
        position = jnp.multiply(shifted, (length - aligns) / 2)
        position = position if aligns else jnp.subtract(position, 0.5)
        # It would round a tie away from zero.
        positions.append(jnp.rint(position) if is_nearest else position)
    return _sampled(x, positions, 0 if is_nearest else 1, mode)


@rule("RoiAlign", ignoring=["output_height", "output_width"])
def roi_align(node: Node, x: Value, rois: Value, batch_indices: Value) -> Value:
    firsts, lasts, counts = region_samples(node, rois.values)
    is_near = (firsts > _EDGE_MARGIN - 1) & (lasts < np.array(x.shape[2:]) - _EDGE_MARGIN)
    need(is_near.all(), "JAX's map_coordinates can't both repeat the edge and give zero beyond it")
    need(np.isfinite(x.values).all(), "JAX's map_coordinates weighs inf and NaN by zero")
    wide, (rows, columns), parts = widened(x), node.result.shape[2:], []
    dtype = "float64" if x.dtype == "float64" else "float32"
    for (high, broad), run in groupby(range(len(counts)), lambda at: [int(n) for n in counts[at]]):
        regions = list(run)
        ys, xs = (
            np.linspace(firsts[regions, axis], lasts[regions, axis], count, axis=1).astype(dtype)
            for axis, count in enumerate((rows * high, columns * broad))
        )
        images = jnp.take(wide, Value.of(batch_indices.values[regions]), 0)
        samples = _sampled(images, [Value.of(ys[:, :, None]), Value.of(xs[:, None])], 1, "nearest")
        bins = lax.reshape(samples, (len(regions), x.shape[1], rows, high, columns, broad))
        parts.append(jnp.mean(bins, (3, 5)))
    return cast(jnp.concatenate(parts), x.dtype)
