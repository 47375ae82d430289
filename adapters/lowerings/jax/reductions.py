"""Reductions, scans, ranking and softmax."""

from collections.abc import Callable
from math import prod

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.geometry import reduced_axes
from opconform.adapters.lowerings.jax.calls import cast, item, jnp, lax, nn, rule, widened
from opconform.model.dtypes import float_info

_Reduction = Callable[[Value, list[int]], Value]


def _widely(formula: _Reduction) -> _Reduction:
    return lambda x, axes: cast(formula(widened(x), axes), x.dtype)


def _log_sum_exp(x: Value, axes: list[int]) -> Value:
    """JAX keeps a sum of terms up to 1 in x's dtype, and promises no more range than that."""
    may_overflow = prod(x.shape[axis] for axis in axes) > float(float_info(x.dtype).max)
    return (_widely(nn.logsumexp) if may_overflow else nn.logsumexp)(x, axes)


_FOR_ANY_NUMBER: dict[str, _Reduction] = {
    "ReduceSum": lax.reduce_sum,
    "ReduceProd": lax.reduce_prod,
    "ReduceMax": lambda x, axes: (lax.reduce_or if x.dtype == "bool" else lax.reduce_max)(x, axes),
    "ReduceMin": lambda x, axes: (lax.reduce_and if x.dtype == "bool" else lax.reduce_min)(x, axes),
    "ReduceL1": lambda x, axes: lax.reduce_sum(jnp.abs(x), axes),
    "ReduceSumSquare": lambda x, axes: lax.reduce_sum(jnp.square(x), axes),
}
_FOR_FLOATS: dict[str, _Reduction] = {
    "ReduceMean": jnp.mean,
    "ReduceL2": _widely(lambda x, axes: lax.sqrt(lax.reduce_sum(lax.square(x), axes))),
    "ReduceLogSum": _widely(lambda x, axes: lax.log(lax.reduce_sum(x, axes))),
    "ReduceLogSumExp": _log_sum_exp,
}
_REDUCTIONS = _FOR_ANY_NUMBER | _FOR_FLOATS


@rule(*_REDUCTIONS)
def reduction(node: Node, x: Value, axes: Value | None = None) -> Value:
    need(x.is_float or node.op in _FOR_ANY_NUMBER, "JAX promotes these integers to float")
    chosen = reduced_axes(node)
    result = _REDUCTIONS[node.op](x, chosen)
    return lax.expand_dims(result, chosen) if node["keepdims"] else result


@rule("CumSum", "CumProd")
def scan(node: Node, x: Value, given_axis: Value) -> Value:
    axis, is_sum = x.axis(given_axis.item), node.op == "CumSum"
    if node["exclusive"] and x.size:
        shift = (-1, 1, 0) if node["reverse"] else (1, -1, 0)
        borders = [shift if each == axis else (0, 0, 0) for each in range(x.rank)]
        x = lax.pad(x, lax.full((), 0 if is_sum else 1, x.dtype), borders)
    return (lax.cumsum if is_sum else lax.cumprod)(x, axis, bool(node["reverse"]))


@rule("LogCumSumExp")
def log_cum_sum_exp(node: Node, x: Value) -> Value:
    """ONNX defines 16-bit floats as computed in float32."""
    return cast(lax.cumlogsumexp(widened(x), x.axis(node["axis"])), x.dtype)


@rule("ArgMax", "ArgMin")
def arg_extreme(node: Node, x: Value) -> Value:
    axis, find = x.axis(node["axis"]), lax.argmax if node.op == "ArgMax" else lax.argmin
    if node["select_last_index"]:
        found = jnp.subtract(x.shape[axis] - 1, find(lax.rev(x, [axis]), axis, "int64"))
    else:
        found = find(x, axis, "int64")
    return lax.expand_dims(found, [axis]) if node["keepdims"] else found


@rule("TopK", ignoring=["sorted"])  # unsorted, any order will do
def top_k(node: Node, x: Value, k: Value) -> list[Value]:
    axis = x.axis(node["axis"])
    if node["largest"]:
        both = lax.top_k(jnp.moveaxis(x, axis, -1), k.item)
        ranked = [jnp.moveaxis(item(both, each), -1, axis) for each in (0, 1)]
    else:
        both = lax.sort([x, lax.broadcasted_iota("int32", x.shape, axis)], axis, is_stable=True)
        ranked = [lax.slice_in_dim(item(both, each), 0, k.item, axis=axis) for each in (0, 1)]
    return [ranked[0], cast(ranked[1], "int64")]  # top_k's indices are always int32


@rule("Softmax", "LogSoftmax")
def softmax(node: Node, x: Value) -> Value:
    return (nn.softmax if node.op == "Softmax" else nn.log_softmax)(x, x.axis(node["axis"]))


@rule("Hardmax")
def hardmax(node: Node, x: Value) -> Value:
    axis = x.axis(node["axis"])
    need(x.shape[axis], "jax.lax.argmax takes no empty axis")
    return nn.one_hot(lax.argmax(x, axis, "int32"), x.shape[axis], dtype=x.dtype, axis=axis)
