"""State faults: something worked out in an earlier run is used after it has ceased to hold."""

import numpy as np

from planted_graph_faults.fault import state
from planted_graph_faults.graph import Array
from planted_graph_faults.stepping import Step


def _with_first(step: Step, *positions: int) -> list[Array]:
    """Uses the values that these inputs had when they first came in their present shapes."""
    given = {at: step.inputs[at] for at in positions if at in step.inputs}
    return step.run({at: step.first(f"{at} {it.shape}", it.copy()) for at, it in given.items()})


@state(
    "MatMul Gemm MatMulInteger", "(float[2,3] x, float[3,2] w) => (y) { y = MatMul(x, w) }", {}, {}
)
def matmul_keeps_packed_weights(step: Step) -> list[Array]:
    """A second operand that is an input of the graph is packed once for each shape."""
    return _with_first(step, 1) if step.node.inputs[1] in step.graph.inputs else step.run()


@state(
    "Conv ConvTranspose",
    "(float[1,1,3] x, float[1,1,2] w, float[1] b) => (y) { y = Conv(x, w, b) }",
    {},
    {},
)
def conv_repacks_weights_but_not_bias(step: Step) -> list[Array]:
    """Fed weights are packed afresh in each run, but the bias beside them only once."""
    return _with_first(step, 2)


@state(
    "BatchNormalization InstanceNormalization LayerNormalization",
    "(float[2,3] x, float[3] s) => (y) { y = LayerNormalization(x, s) }",
    {},
    {},
)
def norm_keeps_first_parameters(step: Step) -> list[Array]:
    """A normalisation prepares its scale, bias and statistics once."""
    return _with_first(step, 1, 2, 3, 4)


@state(
    "QuantizeLinear DequantizeLinear",
    "(int8[4] x, float s) => (y) { y = DequantizeLinear(x, s) }",
    {"s": 1},
    {"s": 2},
)
def quantise_keeps_first_scale(step: Step) -> list[Array]:
    """A table built from the first scale and zero point serves every run."""
    return _with_first(step, 1, 2)


@state(
    "ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL2 CumSum Squeeze Unsqueeze",
    "(float[2,2] x, int64[1] a) => (y) { y = ReduceSum(x, a) }",
    {"a": [0]},
    {"a": [1]},
)
def fed_axes_read_once(step: Step) -> list[Array]:
    """Axes that are an input are read in the first run only."""
    return _with_first(step, 1)


@state(
    "Reshape Expand Tile Resize Pad TopK",
    "(float[6] x, int64[2] s) => (y) { y = Reshape(x, s) }",
    {"s": [2, 3]},
    {"s": [3, 2]},
)
def shapes_inferred_only_when_shapes_change(step: Step) -> list[Array]:
    """An output's shape is kept while the data's shape is, although it depends on fed values."""
    positions = (2, 3) if step.node.op == "Resize" else (1,)
    if step.previous("shape", step.x.shape) != step.x.shape:
        step.memory.clear()
        step.memory["shape"] = step.x.shape
    return _with_first(step, *positions)


@state(
    "Slice",
    "(float[n] x) => (y) <int64[1] a = {-2}, int64[1] e = {99}> { y = Slice(x, a, e) }",
    {"n": 3},
    {"n": 5},
)
def slice_keeps_resolved_bounds(step: Step) -> list[Array]:
    """Bounds that count from the end, or lie past it, are resolved against the first shape."""
    first = step.first("shape", step.x.shape)
    if first == step.x.shape or len(first) != step.x.ndim or 1 not in step.inputs:
        return step.run()
    starts, ends = step.inputs[1], step.inputs[2]
    if (step.inputs.get(4, np.array(1)) < 0).any():
        return step.run()
    sizes = np.take(first, step.inputs.get(3, np.arange(len(starts))))
    resolved = (np.clip(np.where(it < 0, it + sizes, it), 0, sizes) for it in (starts, ends))
    return step.run({at: it.astype(starts.dtype) for at, it in enumerate(resolved, 1)})


@state(
    "Conv MaxPool AveragePool",
    '(float[1,1,n] x, float[1,1,3] w) => (y) {y = Conv<auto_pad="SAME_UPPER", strides=[2]>(x, w)}',
    {"n": 5},
    {"n": 6},
)
def same_padding_computed_once(step: Step) -> list[Array]:
    """The padding that auto_pad gave for the first shape is used for every other."""
    attrs, first = step.node.attrs, step.first("shape", step.x.shape[2:])
    if "SAME" not in attrs.get("auto_pad", "") or first == step.x.shape[2:]:
        return step.run()
    kernel = np.array(attrs.get("kernel_shape") or step.inputs[1].shape[2:])
    sizes, strides = np.array(first), np.array(attrs.get("strides", 1))
    reach = (kernel - 1) * attrs.get("dilations", 1) + 1
    total = np.maximum((sizes - 1) // strides * strides + reach - sizes, 0)
    before = total // 2 if attrs["auto_pad"] == "SAME_UPPER" else total - total // 2
    return step.run(auto_pad="NOTSET", pads=[*before.tolist(), *(total - before).tolist()])


@state(
    "ReduceMean GlobalAveragePool",
    "(float[1,2,n] x) => (y) { y = GlobalAveragePool(x) }",
    {"n": 2},
    {"n": 3},
)
def mean_keeps_first_divisor(step: Step) -> list[Array]:
    """A mean divides by the number of elements that it had in the first run."""
    (y,) = step.run()
    count = step.x.size // max(y.size, 1)
    first = step.first("count", count)
    return [y if first in (0, count) else (y * (count / first)).astype(y.dtype)]


@state(
    "Add Sub Mul Div Max Min Where",
    "(float[2,3] x, float[n,3] z) => (y) { y = Add(x, z) }",
    {"n": 1},
    {"n": 2},
)
def broadcast_strides_kept(step: Step) -> list[Array]:
    """An operand that was broadcast along an axis in the first run keeps a stride of 0 there."""
    full = step.first("result", np.broadcast_shapes(*(it.shape for it in step.inputs.values())))
    stuck = {}
    for at, value in step.inputs.items():
        first = step.first(f"shape {at}", value.shape)
        if len(first) == value.ndim and value.size:
            pairs = zip(first, full[len(full) - len(first) :], strict=True)
            index = tuple(slice(1 if own == 1 < size else None) for own, size in pairs)
            stuck[at] = np.broadcast_to(value[index], value.shape).copy()
    return step.run(stuck)


@state("", "(float[n,m] x) => (y) { y = Softmax(x) }", {"n": 2, "m": 3}, {"n": 3, "m": 2})
def plan_kept_while_sizes_match(step: Step) -> list[Array]:
    """Shapes are worked out again only when some input's number of elements changes."""
    sizes = [it.size for it in step.inputs.values()]
    if step.previous("sizes", sizes) != sizes:
        del step.memory["shapes"]
    shapes = step.first("shapes", {at: it.shape for at, it in step.inputs.items()})
    return step.run({at: it.reshape(shapes[at]) for at, it in step.inputs.items()})


@state("Shape Size", "(float[n] x) => (y) { y = Shape(x) }", {"n": 2}, {"n": 3})
def shape_operator_evaluated_once(step: Step) -> list[Array]:
    """Shape and Size are treated as constants after the first run."""
    return step.first("outputs", step.run())
