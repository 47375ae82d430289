"""Operators whose result's length depends on values. Under jit, JAX must be told that length."""

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.jax.calls import at, cast, item, jnp, lax, rule, widened
from opconform.model.dtypes import HALVES

_NOTHING_LEFT = "JAX would be told that nothing is left, and compute nothing"


@rule("NonZero")
def non_zero(node: Node, x: Value) -> Value:
    need(node.result.size, _NOTHING_LEFT)
    return jnp.stack(jnp.nonzero(x, size=node.result.shape[1]))


@rule("Compress")
def compress(node: Node, x: Value, condition: Value) -> Value:
    need(node.result.size, _NOTHING_LEFT)
    axis = node["axis"]
    length = x.size if axis is None else x.shape[axis]
    need(condition.size <= length, "JAX takes no condition that is longer than its axis")
    return jnp.compress(condition, x, axis, size=node.result.shape[axis or 0])


@rule("Unique")
def unique(node: Node, x: Value) -> list[Value]:
    need(x.size, _NOTHING_LEFT)
    axis = None if node["axis"] is None else x.axis(node["axis"])
    need(node.wants(0), "only the values' shape would say how many there are")
    found = jnp.unique(x, True, True, True, axis, size=node.result.shape[axis or 0])
    y, firsts, inverse, counts = (item(found, place) for place in range(4))
    inverse = jnp.ravel(inverse)
    if not node["sorted"]:
        order = jnp.argsort(firsts)
        y, inverse = jnp.take(y, order, axis), at.get(jnp.argsort(order), inverse)
        firsts, counts = at.get(firsts, order), at.get(counts, order)
    return [y, *(cast(numbers, "int64") for numbers in (firsts, inverse, counts))]


@rule("Range", ignoring=["stash_type"])  # 16-bit floats count in at least float32
def arange(node: Node, start: Value, limit: Value, delta: Value) -> Value:
    """jax.numpy.arange takes no traced limits, and leaves static ones to NumPy."""
    need(node.result.size, _NOTHING_LEFT)
    counted = "float32" if start.dtype in HALVES else start.dtype
    first, step = (lax.reshape(widened(given), ()) for given in (start, delta))
    return cast(
        jnp.add(first, jnp.multiply(lax.iota(counted, node.result.size), step)), start.dtype
    )
