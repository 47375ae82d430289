"""Pooling, over windows and over whole images."""

from math import inf

from opconform.adapters.lowerings.core import Node, Value
from opconform.adapters.lowerings.geometry import WINDOW, Slide, slides
from opconform.adapters.lowerings.jax.calls import Name, cast, jnp, lax, rule, scalar, widened
from opconform.model.dtypes import integer_range


def _pooled(
    node: Node, x: Value, start: object, combine: Name, borders: list[tuple[int, int]] | None = None
) -> Value:
    axes = slides(node)
    whole = [Slide(), Slide(), *axes]
    return lax.reduce_window(
        x,
        start,
        combine,
        window_dimensions=[slide.size for slide in whole],
        window_strides=[slide.stride for slide in whole],
        padding=[(0, 0), (0, 0), *(borders or [(slide.before, slide.after) for slide in axes])],
        window_dilation=[slide.dilation for slide in whole],
    )


@rule("MaxPool", ignoring=[*WINDOW, "storage_order"])  # which is that of the indices
def max_pool(node: Node, x: Value) -> Value:
    lowest = -inf if x.is_float else scalar(integer_range(x.dtype)[0], x.dtype)
    return _pooled(node, x, lowest, lax.max)


@rule("AveragePool", ignoring=WINDOW)
def average_pool(node: Node, x: Value) -> Value:
    axes, is_same = slides(node), node["auto_pad"].startswith("SAME")
    lengths, uncounted = [], []
    for axis, slide in enumerate(axes):
        before = after = 0
        if node["count_include_pad"]:  # what ceil_mode adds beyond the padding never counts
            stated = node["pads"][len(axes) + axis] if node["pads"] else 0
            before, after = slide.before, slide.after if is_same else min(slide.after, stated)
        lengths.append(before + slide.length + after)
        uncounted.append((slide.before - before, slide.after - after))
    counts = _pooled(node, jnp.ones((1, 1, *lengths), "float32"), 0.0, lax.add, uncounted)
    return cast(jnp.divide(_pooled(node, widened(x), 0.0, lax.add), counts), x.dtype)


@rule("LpPool", ignoring=WINDOW)
def lp_pool(node: Node, x: Value) -> Value:
    sums = _pooled(node, jnp.power(lax.abs(widened(x)), node["p"]), 0.0, lax.add)
    return cast(jnp.power(sums, 1 / node["p"]), x.dtype)


@rule("GlobalAveragePool", "GlobalMaxPool")
def global_pool(node: Node, x: Value) -> Value:
    axes = range(2, x.rank)
    pool = lax.reduce_max if node.op == "GlobalMaxPool" else jnp.mean
    return lax.expand_dims(pool(x, axes), axes)


@rule("GlobalLpPool")
def global_lp_pool(node: Node, x: Value) -> Value:
    norms = jnp.linalg.vector_norm(widened(x), axis=range(2, x.rank), keepdims=True, ord=node["p"])
    return cast(norms, x.dtype)
