"""LinearAttention. docs/operators/networks.md derives its bound."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from opconform.model.dtypes import Array, name_of
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.expected import Output
from opconform.reference.formats import format_named, working_format
from opconform.reference.functions import exp
from opconform.reference.real import Real, joined, real
from opconform.reference.recipes.linear_attention import linear_attention_drafts
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_rank, require_shape
from opconform.reference.statistics import coefficient

recipe("LinearAttention")(linear_attention_drafts)

_RULES = ("linear", "gated", "delta", "gated_delta")
_SPELT_OUT_SINCE = 29  # the float32 recurrence, and what is invalid
_PRODUCTS = 4  # in one term: of the query, a decay, the key and the rate with the value


def _reach(x: Real) -> Array:
    return np.asarray(np.abs(x.value) + x.error)


def _length(columns: Array) -> Array:
    return np.asarray(np.sqrt(np.square(columns).sum(-2, keepdims=True)))


def _dot(column: Array, matrix: Array) -> Array:
    return np.asarray(column.swapaxes(-1, -2) @ matrix)


@dataclass
class _State:
    """Matrices of (batch, head, d_k, d_v). Keys are columns beside them, and values are rows."""

    value: Array
    error: Array
    column_error: Array  # the 2-norm of each column's error, which the delta rule doesn't magnify
    size: Array  # the sum of its terms' magnitudes
    dtype: str
    tokens: int = 0

    def _rounding(self, size: Array, depth: int) -> Array:
        """Of a sum with a term for each token so far, whose factors are sums of `depth` terms."""
        limits, terms = working_format(self.dtype), self.tokens + depth + 1
        share = terms * limits.sum_unit + _PRODUCTS * limits.eps
        error = share * size + terms * np.minimum(size, limits.tiny)
        return np.where(size + error <= limits.largest, error, np.nan)

    def _add_error(self, error: Array) -> None:
        self.column_error = self.column_error + _length(error)
        self.error = np.minimum(self.error + error, self.column_error)

    def decay(self, factor: Real) -> None:
        most = _reach(factor)
        own = (factor.error + factor.format.eps * most) * self.size
        self.value, self.error = factor.value * self.value, most * self.error
        self.column_error = most.max(-2, keepdims=True) * self.column_error
        self.size = most * self.size
        self._add_error(own + np.minimum(self.size, factor.format.tiny))

    def write(self, key: Real, value: Real, rate: Real | None) -> None:
        keys, update, size, own = _reach(key), value.value, _reach(value), value.error
        if rate:
            rates, held = _reach(rate), np.abs(self.value) + self.error
            update = rate.value * (update - _dot(key.value, self.value))
            own = own + _dot(key.error, held)
            own = own + self._rounding(size + _dot(keys, self.size), key.shape[-2])
            size = size + _dot(keys, held)
            own, size = rates * own + rate.error * size, rates * size
            # The error so far is multiplied by I - rate k k^T.
            self.error = self.error + keys * rates * _dot(keys, self.error)
            stretch = np.abs(1 - rate.value * _dot(key.value, key.value))
            self.column_error = np.maximum(stretch, 1.0) * self.column_error
        self.value, self.size = self.value + key.value * update, self.size + keys * size
        limits = key.format
        own = keys * own + (key.error + limits.eps * keys) * size + limits.sum_unit * self.size
        self._add_error(own + np.minimum(self.size, limits.tiny))
        self.tokens += 1

    def snapshot(self) -> Real:
        return Real(self.value, self.error + self._rounding(self.size, 0), self.dtype)

    def read(self, queries: Real) -> Real:
        """A row for each column of `queries`."""
        most = _reach(queries)
        carried = np.minimum(_dot(most, self.error), _dot(_length(most), self.column_error))
        own = self._rounding(_dot(most, self.size), queries.shape[-2])
        error = carried + own + _dot(queries.error, np.abs(self.value))
        return Real(_dot(queries.value, self.value), error, self.dtype)


def _factors(decay: Real) -> Iterator[Real]:
    """Kernels that work on chunks take differences of the running sum of `decay`."""
    so_far = np.cumsum(np.abs(decay.value), 0)
    for at, total in enumerate(so_far):
        yield exp(decay[at].widened(decay.format.eps * total))


def _check_rule(rule: str, decay: Array | None, beta: Array | None, opset: int) -> None:
    require(rule in _RULES, "unknown update_rule")
    for name, given, is_used in (
        ("decay", decay, "gated" in rule),
        ("beta", beta, "delta" in rule),
    ):
        require(given is not None or not is_used, f"the rule {rule} needs {name}")
        if given is not None and not is_used:
            require(opset < _SPELT_OUT_SINCE, f"the rule {rule} takes no {name}")
            raise NoReference(f"what the rule {rule} does with {name} is left open")


def _width(packed: Array, heads: int, name: str) -> int:
    require_rank(packed, 3, name)
    require(packed.shape[2] % heads == 0, f"{name} doesn't divide into {heads} heads")
    return int(packed.shape[2] // heads)


@operator("LinearAttention", since=27)
def linear_attention(
    query: Array,
    key: Array,
    value: Array,
    past_state: Array | None = None,
    decay: Array | None = None,
    beta: Array | None = None,
    *,
    q_num_heads: int,
    kv_num_heads: int,
    v_num_heads: int = 0,
    update_rule: str = "gated_delta",
    scale: float = 0.0,
    chunk_size: int = 64,
    opset: int,
    outputs: int,
) -> Sequence[Output]:
    _check_rule(update_rule, decay, beta, opset)
    require(min(q_num_heads, kv_num_heads) > 0, "the numbers of heads must be positive")
    require(q_num_heads % kv_num_heads == 0, "q_num_heads must be a multiple of kv_num_heads")
    heads = v_num_heads or kv_num_heads
    require(heads > 0 and heads % kv_num_heads == 0, "v_num_heads must be a multiple of the keys'")
    require(not v_num_heads or q_num_heads == kv_num_heads, "v_num_heads needs a query for a key")
    d_k, d_v = _width(query, q_num_heads, "query"), _width(value, heads, "value")
    if not (d_k and d_v):
        require(opset < _SPELT_OUT_SINCE, "a head's width must be positive")
        raise NoReference("heads of width 0 are left open")
    batch, length = query.shape[:2]
    shape = (batch, heads, d_k, d_v)
    require_shape(key, (batch, length, kv_num_heads * d_k), "key")
    require_shape(value, (batch, length, heads * d_v), "value")
    require_shape(past_state, shape, "past_state")
    for name, gate, widths in (("decay", decay, (heads, heads * d_k)), ("beta", beta, (heads, 1))):
        fits = gate is None or gate.shape in [(batch, length, width) for width in widths]
        require(fits, f"{name} must have shape [{batch}, {length}, {widths[0]} or {widths[1]}]")
    require_room((length if outputs > 2 else 1, *shape))
    require_room((batch, length, heads * max(d_k, d_v), q_num_heads // kv_num_heads))

    past = np.zeros(shape, query.dtype) if past_state is None else past_state
    dtype, state_dtype = name_of(query.dtype), name_of(past.dtype)
    output_shape = (batch, length, max(heads, q_num_heads) * d_v)
    if not (batch and length):
        trajectory = np.zeros((batch, length, *shape[1:]), past.dtype)
        return [np.zeros(output_shape, query.dtype), past, trajectory][: max(outputs, 2)]
    coarsest = max(dtype, state_dtype, key=lambda name: format_named(name).eps)
    working = "float32" if opset >= _SPELT_OUT_SINCE else coarsest

    def columns(packed: Array, count: int, group: int = 1) -> Real:
        """(token, batch, state head, width, `group` heads that share it)."""
        split = packed.reshape(batch, length, count, group, -1).transpose(1, 0, 2, 4, 3)
        return real(split.repeat(heads // count, 2), working)

    queries = columns(query, kv_num_heads, q_num_heads // kv_num_heads)
    keys, values = columns(key, kv_num_heads), columns(value, heads).transpose((0, 1, 2, 4, 3))
    rates = None if beta is None else columns(beta, beta.shape[2])
    decays = None if decay is None else columns(decay, heads)
    factors = decays and _factors(decays)
    start = real(past, working)
    state = _State(start.value, start.error, _length(start.error), _reach(start), working)
    reads, snapshots = [], []
    for at in range(length):
        if factors:
            state.decay(next(factors))
        state.write(keys[at], values[at], rates and rates[at])
        reads.append(state.read(queries[at]))
        if outputs > 2 or at == length - 1:
            snapshots.append(state.snapshot())

    read, states = (joined(np.stack, each) for each in (reads, snapshots))
    # In a chunk, inf and NaN reach other tokens by way of zeros, so all of that head is left open.
    lost = np.zeros((1, batch, heads, 1, 1), bool)
    for part in filter(None, (read, states, decays)):
        lost = lost | ~np.isfinite(_reach(part)).all((0, 3, 4), keepdims=True)
    read, states = (
        each.undefined_where(lost).transpose((1, 0, 2, 3, 4)) for each in (read, states)
    )
    gain = coefficient(scale, working) if scale else 1.0 / real(float(d_k), working).sqrt()
    output = (read * gain).reshape(output_shape).cast(dtype)
    states = states.cast(state_dtype)
    return [output, states[:, -1], states][: max(outputs, 2)]
