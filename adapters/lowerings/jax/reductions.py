"""Reductions, scans, ranking and softmax."""

from collections.abc import Callable, Sequence
from math import prod

from opconform.adapters.lowerings.jax.calls import Call, Rules, Term, cast, jnp, lax, nn, widened
from opconform.adapters.lowerings.rules import Value, need
from opconform.model.case import Case
from opconform.model.dtypes import float_info

RULES = Rules()


def _widely(formula: Callable[[Term, list[int]], Term]) -> Callable[[Value, list[int]], Term]:
    return lambda x, axes: cast(formula(widened(x), axes), x.dtype)


def _log_sum_exp(x: Value, axes: list[int]) -> Term:
    """JAX keeps a sum of terms up to 1 in x's dtype, and promises no more range than that."""
    may_overflow = prod(x.shape[axis] for axis in axes) > float(float_info(x.dtype).max)
    return (_widely(nn.logsumexp) if may_overflow else nn.logsumexp)(x, axes)


_FOR_ANY_NUMBER: dict[str, Callable[[Value, list[int]], Term]] = {
    "ReduceSum": lax.reduce_sum,
    "ReduceProd": lax.reduce_prod,
    "ReduceMax": lambda x, axes: (lax.reduce_or if x.dtype == "bool" else lax.reduce_max)(x, axes),
    "ReduceMin": lambda x, axes: (lax.reduce_and if x.dtype == "bool" else lax.reduce_min)(x, axes),
    "ReduceL1": lambda x, axes: lax.reduce_sum(jnp.abs(x), axes),
    "ReduceSumSquare": lambda x, axes: lax.reduce_sum(jnp.square(x), axes),
}
_FOR_FLOATS: dict[str, Callable[[Value, list[int]], Term]] = {
    "ReduceMean": jnp.mean,
    "ReduceL2": _widely(lambda x, axes: lax.sqrt(lax.reduce_sum(lax.square(x), axes))),
    "ReduceLogSum": _widely(lambda x, axes: lax.log(lax.reduce_sum(x, axes))),
    "ReduceLogSumExp": _log_sum_exp,
}
_REDUCTIONS = _FOR_ANY_NUMBER | _FOR_FLOATS


@RULES.of(*_REDUCTIONS)
def reduction(
    case: Case,
    x: Value,
    fed_axes: Value | None = None,
    *,
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
    axes: Sequence[int] = (),
) -> Term:
    need(x.is_float or case.op in _FOR_ANY_NUMBER, "JAX promotes these integers to float")
    chosen = sorted(map(x.axis, fed_axes.ints() if fed_axes else axes))
    if not chosen and not noop_with_empty_axes:
        chosen = list(range(x.rank))
    result = _REDUCTIONS[case.op](x, chosen)
    return lax.expand_dims(result, chosen) if keepdims else result


@RULES.of("CumSum", "CumProd")
def scan(case: Case, x: Value, fed_axis: Value, *, exclusive: int = 0, reverse: int = 0) -> Term:
    axis, is_sum = x.axis(fed_axis.ints()[0]), case.op == "CumSum"
    terms: Term = x
    if exclusive and x.size:
        shift = (-1, 1, 0) if reverse else (1, -1, 0)
        borders = [shift if each == axis else (0, 0, 0) for each in range(x.rank)]
        terms = lax.pad(x, lax.full((), 0 if is_sum else 1, x.dtype), borders)
    return (lax.cumsum if is_sum else lax.cumprod)(terms, axis, bool(reverse))


@RULES.of("LogCumSumExp")
def log_cum_sum_exp(case: Case, x: Value, *, axis: int = 0) -> Term:
    """ONNX defines 16-bit floats as computed in float32."""
    return cast(lax.cumlogsumexp(widened(x), x.axis(axis)), x.dtype)


@RULES.of("ArgMax", "ArgMin")
def arg_extreme(
    case: Case, x: Value, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> Term:
    axis, find = x.axis(axis), lax.argmax if case.op == "ArgMax" else lax.argmin
    if select_last_index:
        found = jnp.subtract(x.shape[axis] - 1, find(lax.rev(x, [axis]), axis, "int64"))
    else:
        found = find(x, axis, "int64")
    return lax.expand_dims(found, [axis]) if keepdims else found


@RULES.of("TopK")
def top_k(
    case: Case, x: Value, fed_k: Value | None = None, *, axis: int = -1, **attrs: int
) -> list[Term]:
    k, axis = fed_k.ints()[0] if fed_k else attrs["k"], x.axis(axis)
    ranked: list[Call]
    if attrs.get("largest", 1):
        both = lax.top_k(jnp.moveaxis(x, axis, -1), k)
        ranked = [jnp.moveaxis(both.item(each), -1, axis) for each in (0, 1)]
    else:
        both = lax.sort([x, lax.broadcasted_iota("int32", x.shape, axis)], axis, is_stable=True)
        ranked = [lax.slice_in_dim(both.item(each), 0, k, axis=axis) for each in (0, 1)]
    return [ranked[0], cast(ranked[1], "int64")]  # top_k's indices are always int32


@RULES.of("Softmax", "LogSoftmax", "Hardmax")
def softmax(case: Case, x: Value, *, axis: int | None = None) -> Term:
    """Before opset 13 they span every axis from `axis` on."""
    is_old = case.opset < 13
    first = x.axis((1 if is_old else -1) if axis is None else axis)
    if case.op != "Hardmax":
        function = nn.softmax if case.op == "Softmax" else nn.log_softmax
        return function(x, range(first, x.rank) if is_old else first)
    need(x.size and (not is_old or first == x.rank - 1), "argmax takes one axis, not an empty one")
    return nn.one_hot(lax.argmax(x, first, "int32"), x.shape[first], dtype=x.dtype, axis=first)
