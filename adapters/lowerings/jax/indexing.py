"""Gathers and scatters. JAX's indexing counts negative indices from the end, as ONNX does."""

from collections.abc import Sequence

from opconform.adapters.lowerings.jax.calls import Rules, Term, at, jnp, lax, nn
from opconform.adapters.lowerings.rules import Value, need
from opconform.model.case import Case
from opconform.model.dtypes import is_integer

RULES = Rules()

_UPDATES = {"none": at.set, "add": at.add, "mul": at.multiply, "max": at.max, "min": at.min}


def _counters(lengths: Sequence[int], rank: int) -> list[Term]:
    """Indices that keep the leading axes as they are, among indices of this rank."""
    return [
        lax.broadcasted_iota(
            "int32", [length if other == axis else 1 for other in range(rank)], axis
        )
        for axis, length in enumerate(lengths)
    ]


def _element_index(indices: Value, axis: int) -> list[Term]:
    index = _counters(indices.shape, indices.rank)
    index[axis] = indices
    return index


def _coordinates(indices: Value) -> list[Term]:
    need(indices.shape[-1], "an index without coordinates picks nothing in JAX")
    return [lax.index_in_dim(indices, each, -1, False) for each in range(indices.shape[-1])]


@RULES.of("Gather", "BatchGather")
def gather(case: Case, x: Value, indices: Value, *, axis: int = 0, batch_dims: int = 0) -> Term:
    axis, batch = x.axis(axis), indices.axis(batch_dims)
    if (indices.values < 0).any():
        need(case.op == "Gather", "BatchGather leaves negative indices open")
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


@RULES.of("GatherElements")
def gather_elements(case: Case, x: Value, indices: Value, *, axis: int = 0) -> Term:
    if indices.resized(axis, 0) == x.resized(axis, 0):
        return jnp.take_along_axis(x, indices, axis)
    return at.get(x, _element_index(indices, axis))


@RULES.of("GatherND")
def gather_nd(case: Case, x: Value, indices: Value, *, batch_dims: int = 0) -> Term:
    return at.get(x, [*_counters(x.shape[:batch_dims], indices.rank - 1), *_coordinates(indices)])


@RULES.of("Scatter", "ScatterElements", "ScatterND")
def scatter(
    case: Case, x: Value, indices: Value, updates: Value, *, axis: int = 0, reduction: str = "none"
) -> Term:
    need(reduction in _UPDATES, f"JAX's scatters have no {reduction}")
    index = _coordinates(indices) if case.op == "ScatterND" else _element_index(indices, axis)
    return _UPDATES[reduction](x, index, updates)


@RULES.of("OneHot")
def one_hot(case: Case, indices: Value, depth: Value, values: Value, *, axis: int = -1) -> Term:
    need(is_integer(indices.dtype), "jax.nn.one_hot takes integer indices")
    count = depth.ints()[0]
    places: Term = indices
    if (indices.values < 0).any():
        # JAX leaves the row of a negative index cold.
        places = lax.convert_element_type(indices, "int64")
        places = jnp.where(jnp.less(places, 0), jnp.add(places, count), places)
    is_hot = nn.one_hot(places, count, dtype="bool", axis=axis)
    return jnp.where(is_hot, *(lax.index_in_dim(values, each, 0, False) for each in (1, 0)))
