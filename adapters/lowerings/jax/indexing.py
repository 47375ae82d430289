"""Gathers and scatters. JAX's indexing counts negative indices from the end, as ONNX does."""

from collections.abc import Sequence

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.jax.calls import at, jnp, lax, nn, rule
from opconform.model.dtypes import is_integer

_UPDATES = {"none": at.set, "add": at.add, "mul": at.multiply, "max": at.max, "min": at.min}


def _counters(lengths: Sequence[int], rank: int) -> list[Value]:
    """Indices that keep the leading axes as they are, among indices of this rank."""
    return [
        lax.broadcasted_iota("int32", [n if other == axis else 1 for other in range(rank)], axis)
        for axis, n in enumerate(lengths)
    ]


def _element_index(indices: Value, axis: int) -> list[Value]:
    index = _counters(indices.shape, indices.rank)
    index[axis] = indices
    return index


def _coordinates(indices: Value) -> list[Value]:
    need(indices.shape[-1], "an index without coordinates picks nothing in JAX")
    return [lax.index_in_dim(indices, each, -1, False) for each in range(indices.shape[-1])]


@rule("Gather", "BatchGather")
def gather(node: Node, x: Value, indices: Value) -> Value:
    axis = x.axis(node["axis"])
    batch = indices.axis(node["batch_dims"]) if node.op == "BatchGather" else 0
    if (indices.values < 0).any():
        need(node.op == "Gather", "BatchGather leaves negative indices open")
        return jnp.take(x, indices, axis)
    after = axis + indices.rank - batch
    numbers = lax.GatherDimensionNumbers(
        offset_dims=[*range(batch, axis), *range(after, after + x.rank - axis - 1)],
        collapsed_slice_dims=[axis],
        start_index_map=[axis],
        operand_batching_dims=range(batch),
        start_indices_batching_dims=range(batch),
    )
    need(x.shape[axis], "JAX gathers from no empty axis")
    sizes = [min(n, 1) if each < batch or each == axis else n for each, n in enumerate(x.shape)]
    return lax.gather(x, lax.expand_dims(indices, [-1]), numbers, sizes)


@rule("GatherElements")
def gather_elements(node: Node, x: Value, indices: Value) -> Value:
    axis = node["axis"]
    if indices.resized(axis, 0) == x.resized(axis, 0):
        return jnp.take_along_axis(x, indices, axis)
    return at.get(x, _element_index(indices, axis))


@rule("GatherND")
def gather_nd(node: Node, x: Value, indices: Value) -> Value:
    batches = _counters(x.shape[: node["batch_dims"]], indices.rank - 1)
    return at.get(x, [*batches, *_coordinates(indices)])


@rule("Scatter", "ScatterElements", "ScatterND")
def scatter(node: Node, x: Value, indices: Value, updates: Value) -> Value:
    reduction = "none" if node.op == "Scatter" else node["reduction"]
    need(reduction in _UPDATES, f"JAX's scatters have no {reduction}")
    if node.op == "ScatterND":
        return _UPDATES[reduction](x, _coordinates(indices), updates)
    return _UPDATES[reduction](x, _element_index(indices, node["axis"]), updates)


@rule("OneHot")
def one_hot(node: Node, indices: Value, depth: Value, values: Value) -> Value:
    need(is_integer(indices.dtype), "jax.nn.one_hot takes integer indices")
    count = depth.ints[0]
    if (indices.values < 0).any():
        # JAX leaves the row of a negative index cold.
        indices = lax.convert_element_type(indices, "int64")
        indices = jnp.where(jnp.less(indices, 0), jnp.add(indices, count), indices)
    is_hot = nn.one_hot(indices, count, dtype="bool", axis=node["axis"])
    return jnp.where(is_hot, *(lax.index_in_dim(values, each, 0, False) for each in (1, 0)))
