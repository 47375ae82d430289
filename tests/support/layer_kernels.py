"""Kernels that round every step to their tensors' own type, each with faults that can be planted.

They take a case's inputs and attributes, and share no code with the reference.
"""

from itertools import product
from math import ceil, floor

import numpy as np

from opconform.model.dtypes import BY_ONNX_NUMBER, to_numpy


def deform_conv(x, w, offset, b=None, mask=None, *, fault, group, offset_group, **window):
    """One running sum for each output, corner by corner."""
    number, kernel, counts, sizes = x.dtype.type, w.shape[2:], offset.shape[2:], x.shape[2:]
    rank, depth, maps = len(kernel), w.shape[1], len(w) // group
    strides, dilations = (window[name] or [1] * rank for name in ("strides", "dilations"))
    pads = (window["pads"] or [0] * 2 * rank)[rank * (fault == "pads-from-the-end") :]
    y = np.zeros((len(x), len(w), *counts), x.dtype)
    batch = np.arange(len(x)).reshape(-1, *[1] * rank)
    for channel, (flat, tap) in product(range(x.shape[1]), enumerate(np.ndindex(kernel))):
        own = channel // (x.shape[1] // offset_group)
        slot = (channel % offset_group if fault == "offset-groups-alternate" else own) * w[
            0, 0
        ].size
        sides = []
        for axis, index in enumerate(np.indices(counts)):
            which = rank - 1 - axis if fault == "x-before-y" else axis
            moved = offset[:, (slot + flat) * rank + which] + number(tap[axis] * dilations[axis])
            at = moved + (index * strides[axis] - pads[axis]).astype(x.dtype)
            at = at.clip(number(-2), number(sizes[axis] + 1)).astype(x.dtype)
            low = np.trunc(at) if fault == "truncates" else np.floor(at)
            share, low = at - low, low.astype(int)
            sides.append([(low, number(1) - share), (low + 1, share)])
        gain = number(1) if mask is None else mask[:, slot + flat]
        gain = np.abs(gain) if fault == "mask-loses-its-sign" else gain
        outputs = slice(channel // depth * maps, (channel // depth + 1) * maps)
        for corner in product(*sides):
            term, places = gain, []
            for (place, share), size in zip(corner, sizes, strict=True):
                is_inside = (place >= 0) & (place < size) | (fault == "repeats-the-edge")
                term = term * np.where(is_inside, share, number(0))
                places.append(place.clip(0, size - 1))
            term = np.where(term != 0, term * x[(batch, channel, *places)], number(0))
            weights = w[(outputs, channel % depth, *tap)].reshape(-1, *[1] * rank)
            y[:, outputs] += term[:, None] * weights
    return [y if b is None else y + b.reshape(-1, *[1] * rank)]


def max_roi_pool(x, rois, *, fault, pooled_shape, spatial_scale, reading="fast-rcnn"):
    number = x.dtype.type
    y = np.zeros((len(rois), x.shape[1], *pooled_shape), x.dtype)
    scale = number(1 if fault == "ignores-the-scale" else spatial_scale)

    def bins(first, last, count):
        start, end = {
            "fast-rcnn": (floor(first * scale + 0.5), floor(last * scale + 0.5) + 1),
            "unrounded": (first * scale, (last + number(1)) * scale),
            "disjoint": (floor(first * scale), floor(last * scale)),
        }[reading]
        step = number(end - start) * (number(1) / number(count))
        edges = [float(start) + float(number(at) * step) for at in range(count + 1)]
        close = floor if reading == "disjoint" else ceil
        return [slice(max(floor(edges[at]), 0), close(edges[at + 1])) for at in range(count)]

    for pooled, (batch, *corners) in zip(y, rois, strict=True):
        left, top, right, bottom = corners
        if fault == "y-before-x":
            top, left, bottom, right = corners
        image = x[0 if fault == "first-image" else int(batch)]
        rows, columns = bins(top, bottom, pooled_shape[0]), bins(left, right, pooled_shape[1])
        for row, column in np.ndindex(*pooled_shape):
            pixels = image[:, rows[row], columns[column]].astype(np.float64)
            pixels = pixels[..., :: 1 + (fault == "skips-columns")]
            pooled[:, row, column] = pixels.max((1, 2), initial=0 if fault == "from-0" else -np.inf)
    return [y]


def mel_weight_matrix(bands, length, rate, lower, upper, *, fault, output_datatype):
    number = np.float32 if lower.itemsize == 8 else lower.dtype.type
    low, high = (number(1127) * np.log(number(1) + number(f) / number(700)) for f in (lower, upper))
    step = (high - low) / number(bands + 2 - (fault == "one-step-fewer"))
    mels = low + step * np.arange(bands + 2).astype(number)
    hertz = number(700) * (np.exp(mels / number(1127)) - number(1))
    rows = hertz * number((length + (fault != "length-for-its-successor")) / rate)
    rows = (np.rint(rows) if fault == "rounds-edges" else rows).astype(int)
    y = np.zeros((length // 2 + 1, bands))
    for band in range(bands):
        start, peak, end = rows[band : band + 3]
        corners = [min(start, peak - 1), peak, max(end, peak + 1)]
        y[:, band] = np.interp(np.arange(len(y)), corners, [0, 1, 0])
    y = y / y.sum(0) if fault == "unit-area" else y
    return [y.astype(to_numpy(BY_ONNX_NUMBER[output_datatype]))]


def causal_conv_with_state(x, w, bias=None, past=None, *, fault, activation, dilation):
    number, length, taps = x.dtype.type, x.shape[2], w.shape[2]
    if past is None or fault == "forgets-the-past":
        past = np.zeros((*x.shape[:2], (taps - 1) * dilation), x.dtype)
    whole, y = np.concatenate([past, x], 2), np.zeros_like(x)
    for tap in reversed(range(taps)):
        start = tap * (1 if fault == "ignores-dilation" else dilation)
        y += whole[..., start : start + length] * w[:, :, ~tap if fault == "flips" else tap]
    y = y if bias is None else y + bias[:, None]
    if activation == "silu" or (activation == "swish" and fault != "lacks-swish"):
        y = y / (number(1) + np.exp(-y))
    if fault == "short-input-clears-the-state":
        whole = np.concatenate([np.zeros_like(past), x], 2)
    return [y, whole[..., length:]]


def grouped_matmul(x, w, indices, bias=None, *, fault, transB):
    is_transposed = (
        transB == 1 if fault == "only-1-transposes" and w.shape[1] == w.shape[2] else transB
    )
    indices = np.sort(indices, 1) if fault == "sorts-picks" else indices
    indices = indices % 256 if fault == "byte-indices" else indices
    picked = (w.swapaxes(1, 2) if is_transposed else w)[indices]
    y = np.zeros((*indices.shape, picked.shape[3]), x.dtype)
    if bias is not None:
        y += bias[0 if fault == "first-bias" else indices]
    for term in reversed(range(min(x.shape[1], 256) if fault == "one-tile" else x.shape[1])):
        y += x[:, term, None, None] * picked[:, :, term]
    return [y]


def _in_turn(q, k, v, state, g, beta, fault, stored):
    for at in range(len(k)):
        old, state = state, state * np.exp(g[at])[:, None]
        update = v[at]
        if beta is not None:
            seen = old if fault == "corrects-before-decay" else state
            update = beta[at] * (update - sum(k[at][:, None] * seen))
        state = state + k[at][:, None] * update
        state = state.astype(stored).astype(k.dtype) if fault == "rounds-the-state" else state
        read = old if fault == "reads-first" else state
        yield sum(q[at][:, :, None].swapaxes(0, 1) * read[:, None]), state


def _in_chunks(q, k, v, state, g, beta, fault, chunk):
    """Yang and others' WY form, with the triangular matrix inverted outright."""
    number = k.dtype.type

    def times(a, b):
        return (a @ b).astype(k.dtype)

    for start in range(0, len(k), chunk):
        part = slice(start, start + chunk)
        state = state * number(not start or fault != "drops-the-state-between-chunks")
        total, keys, updates = np.cumsum(g[part], 0, dtype=k.dtype), k[part], v[part]
        is_past = np.tri(len(keys), dtype=bool)[..., None]
        between = np.where(is_past, np.exp(total[:, None] - total), number(0))
        if fault == "divides-by-the-decay":
            between = np.where(is_past, np.exp(total)[:, None] / np.exp(total), number(0))
        decayed = between * keys  # key j as token i sees it
        if beta is not None:
            mixing = np.tril((keys[:, None] * decayed).sum(-1, k.dtype) * beta[part], -1)
            inverse = np.eye(len(keys), dtype=k.dtype)
            for row in range(1, len(keys)):
                inverse[row] -= times(mixing[row], inverse)
            corrections = times(inverse, beta[part] * keys * np.exp(total))
            updates = times(inverse, beta[part] * updates) - times(corrections, state)
        before = state
        for at, queries in enumerate(q[part]):
            carried = times(queries * np.exp(total[at]), before)
            state = before * np.exp(total[at])[:, None] + times(decayed[at].T, updates)
            yield carried + times(times(queries, decayed[at].T), updates), state


def linear_attention(q, k, v, past=None, decay=None, beta=None, *, fault, opset, chunk=0, **attrs):
    (batch, length, _), keys = q.shape, attrs["kv_num_heads"]
    heads, sharing = attrs["v_num_heads"] or keys, attrs["q_num_heads"] // keys
    d_k, d_v, dtype = k.shape[2] // keys, v.shape[2] // heads, q.dtype
    past = np.zeros((batch, heads, d_k, d_v), dtype) if past is None else past
    number = np.float32 if opset >= 29 else min(dtype, past.dtype, key=lambda t: t.itemsize).type
    decay = np.zeros((batch, length, heads)) if decay is None else decay
    scale = attrs["scale"] or (d_v if fault == "scales-by-d_v" else d_k) ** -0.5
    q = (q.astype(number) * number(scale)).reshape(batch, length, keys, sharing, d_k)
    y = np.zeros((batch, length, heads, sharing, d_v), dtype)
    states, present = np.zeros((batch, length, *past.shape[1:]), past.dtype), past.copy()
    for b, head in np.ndindex(batch, heads * (length > 0)):
        own = head % keys if fault == "heads-alternate" else head // (heads // keys)
        operands = [
            q[b, :, own],
            k[b].reshape(length, keys, d_k)[:, own].astype(number),
            v[b].reshape(length, heads, d_v)[:, head].astype(number),
            past[b, head].astype(number),
            decay[b].reshape(length, heads, -1)[:, head].astype(number),
            None if beta is None else beta[b, :, head % beta.shape[2], None].astype(number),
            fault,
        ]
        steps = _in_chunks(*operands, chunk) if chunk else _in_turn(*operands, past.dtype)
        for at, (read, state) in enumerate(steps):
            y[b, at, head], states[b, at, head], present[b, head] = read, state, state
    return [y.reshape(batch, length, heads * sharing * d_v), present, states]
