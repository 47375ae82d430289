"""Operators that move, cut, pad or resize tensors."""

from opconform.adapters.lowerings import geometry
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.jax.calls import constant, item, jnp, lax, rule


@rule("Reshape")
def reshape(node: Node, x: Value, shape: Value) -> Value:
    return jnp.reshape(x, geometry.reshaped_lengths(node, shape))


@rule("Flatten", ignoring=["axis"])
def flatten(node: Node, x: Value) -> Value:
    return lax.reshape(x, node.result.shape)


@rule("Squeeze", "Unsqueeze")
def unit_axes(node: Node, x: Value, axes: Value | None = None) -> Value:
    return (jnp.squeeze if node.op == "Squeeze" else jnp.expand_dims)(x, axes and axes.ints)


@rule("Transpose")
def transpose(node: Node, x: Value) -> Value:
    return jnp.transpose(x, node["perm"] or None)


@rule("Concat")
def concat(node: Node, *inputs: Value) -> Value:
    return lax.concatenate(inputs, node.first.axis(node["axis"]))


@rule("Split", ignoring=["num_outputs"])
def split(node: Node, x: Value, sizes: Value | None = None) -> list[Value]:
    need(all(node.outputs), "an omitted part has no length")
    axis = x.axis(node["axis"])
    parts = lax.split(x, [output.shape[axis] for output in node.outputs if output], axis)
    return [item(parts, position) for position in range(len(node.outputs))]


@rule("Expand")
def expand(node: Node, x: Value, shape: Value) -> Value:
    return jnp.broadcast_to(x, lax.broadcast_shapes(x.shape, shape.ints))


@rule("Tile")
def tile(node: Node, x: Value, repeats: Value) -> Value:
    return jnp.tile(x, repeats.ints)


@rule("DepthToSpace")
def depth_to_space(node: Node, x: Value) -> Value:
    batch, _, height, width = x.shape
    channels, block = node.result.shape[1], [node["blocksize"]] * 2
    factors = (*block, channels) if node["mode"] == "DCR" else (channels, *block)
    order = (0, 3, 4, 1, 5, 2) if node["mode"] == "DCR" else (0, 1, 4, 2, 5, 3)
    moved = lax.transpose(lax.reshape(x, (batch, *factors, height, width)), order)
    return lax.reshape(moved, node.result.shape)


@rule("SpaceToDepth")
def space_to_depth(node: Node, x: Value) -> Value:
    rows, columns = node.result.shape[2:]
    blocks = lax.reshape(x, (*x.shape[:2], rows, node["blocksize"], columns, node["blocksize"]))
    order = (0, 3, 5, 1, 2, 4) if node["mode"] == "DCR" else (0, 1, 3, 5, 2, 4)
    return lax.reshape(lax.transpose(blocks, order), node.result.shape)


@rule("Slice")
def slice_of(node: Node, x: Value, *steering: Value | None) -> Value:
    spans = geometry.slice_spans(node)
    backwards = [axis for axis, span in enumerate(spans) if span.step < 0]
    spans = [span[::-1] if span.step < 0 else span for span in spans]
    limits = [span[-1] + 1 if span else 0 for span in spans]
    part = lax.slice(x, [span.start for span in spans], limits, [span.step for span in spans])
    return lax.rev(part, backwards) if backwards else part


@rule("Pad")
def pad(node: Node, x: Value, pads: Value, fill: Value | None = None, *axes: Value) -> Value:
    borders = geometry.pad_borders(node)
    if node["mode"] == "constant":
        need(fill or x.dtype != "float8_e8m0fnu", "float8_e8m0fnu has no zero to pad with")
        fill = fill or constant("" if x.dtype == "string" else 0, x.dtype)
        return lax.pad(x, lax.reshape(fill, ()), [(*border, 0) for border in borders])
    need(min(pads.ints, default=0) >= 0, "jax.numpy.pad doesn't crop")
    grows_nothing = any(any(border) and not n for border, n in zip(borders, x.shape, strict=True))
    need(not grows_nothing, "an empty axis has nothing to copy")
    return jnp.pad(x, borders, node["mode"])


@rule("Trilu")
def trilu(node: Node, x: Value, k: Value | None = None) -> Value:
    return (jnp.triu if node["upper"] else jnp.tril)(x, geometry.diagonal(node))


@rule("ConstantOfShape")
def constant_of_shape(node: Node, shape: Value) -> Value:
    return lax.broadcast(Value.of(geometry.fill_value(node)), shape.ints)
