"""Operators that move, cut or pad tensors."""

from collections.abc import Sequence
from math import prod

import numpy as np

from opconform.adapters.lowerings.geometry import slice_span
from opconform.adapters.lowerings.jax.calls import Rules, Term, argument, jnp, lax
from opconform.adapters.lowerings.rules import Ints, Value, need
from opconform.model.case import Case
from opconform.model.dtypes import Array, to_numpy

RULES = Rules()


@RULES.of("Reshape")
def reshape(case: Case, x: Value, shape: Value, *, allowzero: int = 0) -> Term:
    sizes = shape.ints()
    if not allowzero:
        sizes = [size or x.shape[axis] for axis, size in enumerate(sizes)]
    return jnp.reshape(x, sizes)


@RULES.of("Flatten")
def flatten(case: Case, x: Value, *, axis: int = 1) -> Term:
    return lax.reshape(x, (prod(x.shape[:axis]), prod(x.shape[axis:])))


@RULES.of("Squeeze", "Unsqueeze")
def unit_axes(case: Case, x: Value, fed_axes: Value | None = None, *, axes: Ints = None) -> Term:
    function = jnp.squeeze if case.op == "Squeeze" else jnp.expand_dims
    return function(x, fed_axes.ints() if fed_axes else axes)


@RULES.of("Transpose")
def transpose(case: Case, x: Value, *, perm: Ints = None) -> Term:
    return jnp.transpose(x, perm or None)


@RULES.of("Concat")
def concat(case: Case, *inputs: Value, axis: int) -> Term:
    return lax.concatenate(inputs, inputs[0].axis(axis))


@RULES.of("Split")
def split(
    case: Case, x: Value, _sizes: Value | None = None, *, axis: int = 0, **_attributes: object
) -> list[Term]:
    need(all(case.outputs), "an omitted part has no length")
    parts = lax.split(x, [output.dims[axis] for output in case.outputs if output], x.axis(axis))
    return [parts.item(position) for position in range(len(case.outputs))]


@RULES.of("Expand")
def expand(case: Case, x: Value, shape: Value) -> Term:
    return jnp.broadcast_to(x, lax.broadcast_shapes(x.shape, shape.ints()))


@RULES.of("Tile")
def tile(case: Case, x: Value, repeats: Value) -> Term:
    return jnp.tile(x, repeats.ints())


@RULES.of("DepthToSpace")
def depth_to_space(case: Case, x: Value, *, blocksize: int, mode: str = "DCR") -> Term:
    batch, depth, height, width = x.shape
    channels, block = depth // blocksize**2, (blocksize, blocksize)
    factors = (*block, channels) if mode == "DCR" else (channels, *block)
    order = (0, 3, 4, 1, 5, 2) if mode == "DCR" else (0, 1, 4, 2, 5, 3)
    moved = lax.transpose(lax.reshape(x, (batch, *factors, height, width)), order)
    return lax.reshape(moved, (batch, channels, height * blocksize, width * blocksize))


@RULES.of("SpaceToDepth")
def space_to_depth(case: Case, x: Value, *, blocksize: int, mode: str = "DCR") -> Term:
    batch, channels = x.shape[:2]
    rows, columns = (length // blocksize for length in x.shape[2:])
    blocks = lax.reshape(x, (batch, channels, rows, blocksize, columns, blocksize))
    moved = lax.transpose(blocks, (0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4))
    return lax.reshape(moved, (batch, channels * blocksize**2, rows, columns))


@RULES.of("Slice")
def slice_of(
    case: Case,
    x: Value,
    *fed: Value | None,
    starts: Sequence[int] = (),
    ends: Sequence[int] = (),
    axes: Sequence[int] = (),
) -> Term:
    """Before opset 10 the windows are attributes."""
    columns: list[Sequence[int]] = [starts, ends, axes, ()]
    columns[: len(fed)] = [each.ints() if each else () for each in fed]
    spans = [range(length) for length in x.shape]
    for position, (start, end) in enumerate(zip(*columns[:2], strict=True)):
        axis = columns[2][position] if columns[2] else position
        step = columns[3][position] if columns[3] else 1
        spans[axis] = slice_span(x.shape[axis], start, end, step)
    backwards = [axis for axis, span in enumerate(spans) if span.step < 0]
    spans = [span[::-1] if span.step < 0 else span for span in spans]
    limits = [span[-1] + 1 if span else 0 for span in spans]
    part = lax.slice(x, [span.start for span in spans], limits, [span.step for span in spans])
    return lax.rev(part, backwards) if backwards else part


@RULES.of("Pad")
def pad(
    case: Case,
    x: Value,
    fed_pads: Value | None = None,
    fill: Value | None = None,
    fed_axes: Value | None = None,
    *,
    mode: str = "constant",
    pads: Sequence[int] = (),
    value: float = 0,
) -> Term:
    amounts, borders = fed_pads.ints() if fed_pads else pads, [(0, 0)] * x.rank
    for position, axis in enumerate(fed_axes.ints() if fed_axes else range(x.rank)):
        borders[axis] = amounts[position], amounts[position + len(amounts) // 2]
    if mode == "constant":
        need(fill or x.dtype != "float8_e8m0fnu", "float8_e8m0fnu has no zero to pad with")
        fill = fill or argument(
            np.full((), "" if x.dtype == "string" else value, to_numpy(x.dtype))
        )
        return lax.pad(x, lax.reshape(fill, ()), [(*border, 0) for border in borders])
    need(min(amounts, default=0) >= 0, "jax.numpy.pad doesn't crop")
    grows_nothing = any(any(border) and not n for border, n in zip(borders, x.shape, strict=True))
    need(not grows_nothing, "an empty axis has nothing to copy")
    return jnp.pad(x, borders, mode)


@RULES.of("Trilu")
def trilu(case: Case, x: Value, k: Value | None = None, *, upper: int = 1) -> Term:
    # JAX's diagonal is a 32-bit offset, and all those past a corner are alike.
    reach = max(x.shape[-2:])
    diagonal = max(-reach, min(k.ints()[0], reach)) if k else 0
    return jnp.triu(x, diagonal) if upper else jnp.tril(x, diagonal)


@RULES.of("ConstantOfShape")
def constant_of_shape(case: Case, shape: Value, *, value: Array | None = None) -> Term:
    fill = np.zeros((), np.float32) if value is None else value.reshape(())
    return lax.broadcast(argument(fill), shape.ints())
