"""Steps that work along axes: reductions, rankings and normalisations."""

from opconform.graphs.builder import Wire
from opconform.graphs.drawing.elementwise import positive
from opconform.graphs.drawing.sketch import POSITIVE, WEIGHTS, Sketch
from opconform.graphs.drawing.step import FLOATS, NUMBERS, SHORT_FLOATS, step

_WITH_AXES = range(1, 6)
_EPSILONS = (1e-3, 1e-2, 0.1)


@step("ReduceSum ReduceMax ReduceMin", NUMBERS, ranks=_WITH_AXES, weight=3)
@step("ReduceMean", FLOATS, ranks=_WITH_AXES, weight=6)
@step("ReduceProd ReduceL1 ReduceL2 ReduceSumSquare", SHORT_FLOATS, ranks=_WITH_AXES, weight=1)
@step("ReduceLogSum ReduceLogSumExp", SHORT_FLOATS, ranks=_WITH_AXES, weight=1)
def reduce(g: Sketch, op: str, x: Wire) -> Wire:
    dice = g.dice
    axes = None if dice.chance(0.08) else dice.axes(x.rank)
    if x.rank > 2 and dice.chance(0.15):
        axes = list(range(2, x.rank))
    operand = positive(g, x) if op == "ReduceLogSum" else x
    result = g.op(op, operand, axes=axes, keepdims=dice.maybe(0, 0, 1))
    if dice.chance(0.25):  # as normalisations do; a square `x` allows it without `keepdims` too
        return g.op(dice.pick("Sub", "Sub", "Mul", "Add"), x, result)
    return result


@step("ArgMax ArgMin", (*FLOATS, "int32"), ranks=_WITH_AXES, weight=1)
def position_of_extreme(g: Sketch, op: str, x: Wire) -> Wire:
    dice = g.dice
    attrs = {"keepdims": dice.maybe(0), "select_last_index": dice.maybe(0, 1)}
    return g.op(op, x, axis=dice.axis(x.rank), **attrs)


@step("TopK", NUMBERS, ranks=_WITH_AXES)
def top(g: Sketch, op: str, x: Wire) -> list[Wire]:
    dice, axis = g.dice, g.dice.axis(x.rank)
    k = g.steering([dice.between(1, x.shape[axis])])
    values, indices = g.several(op, 2, x, k, axis=axis, largest=dice.maybe(0, 1))
    return dice.pick([values], [indices, values])


@step("CumSum", ("float32", "float64", "int32", "int64"), ranks=_WITH_AXES)
def running_sum(g: Sketch, op: str, x: Wire) -> Wire:
    dice = g.dice
    axis = g.steering(dice.axis(x.rank))
    return g.op(op, x, axis, exclusive=dice.maybe(0, 1), reverse=dice.maybe(0, 1))


@step("Softmax", FLOATS, ranks=_WITH_AXES, weight=6)
@step("LogSoftmax", FLOATS, ranks=_WITH_AXES)
@step("Hardmax", ("float32",), ranks=_WITH_AXES, weight=1)
def along_axis(g: Sketch, op: str, x: Wire) -> Wire:
    return g.op(op, x, axis=g.dice.axis(x.rank) if g.dice.chance(0.8) else None)


@step("LpNormalization", FLOATS, ranks=_WITH_AXES, weight=1)
def unit_length(g: Sketch, op: str, x: Wire) -> Wire:
    return g.op(op, x, axis=g.dice.axis(x.rank), p=g.dice.maybe(1, 2))


@step("BatchNormalization", FLOATS, ranks=range(2, 6), weight=5)
def batch_norm(g: Sketch, op: str, x: Wire) -> Wire:
    spreads = (None, WEIGHTS, WEIGHTS, POSITIVE)
    parameters = [g.parameter([x.shape[1]], x.dtype, spread) for spread in spreads]
    return g.op(op, x, *parameters, epsilon=g.dice.maybe(*_EPSILONS))


@step("InstanceNormalization", SHORT_FLOATS, ranks=range(3, 6))
def instance_norm(g: Sketch, op: str, x: Wire) -> Wire:
    scale, bias = (g.parameter([x.shape[1]], x.dtype) for _ in range(2))
    return g.op(op, x, scale, bias, epsilon=g.dice.maybe(*_EPSILONS))


@step("GroupNormalization", SHORT_FLOATS, ranks=range(3, 6))
def group_norm(g: Sketch, op: str, x: Wire) -> Wire:
    channels = x.shape[1]
    groups = g.dice.among([n for n in range(1, channels + 1) if channels % n == 0])
    scale, bias = (g.parameter([channels], x.dtype) for _ in range(2))
    return g.op(op, x, scale, bias, num_groups=groups, epsilon=g.dice.maybe(*_EPSILONS))


@step("LayerNormalization", FLOATS, ranks=_WITH_AXES, weight=5)
@step("RMSNormalization", SHORT_FLOATS, ranks=_WITH_AXES, weight=4)
def layer_norm(g: Sketch, op: str, x: Wire) -> Wire:
    dice = g.dice
    axis = dice.axis(x.rank) if dice.chance(0.5) else None
    has_bias = op == "LayerNormalization" and dice.chance(0.7)
    shape = x.shape[-1 if axis is None else axis :]
    parameters = [g.parameter(shape, x.dtype) for _ in range(1 + has_bias)]
    return g.op(op, x, *parameters, axis=axis, epsilon=dice.maybe(*_EPSILONS))


@step("LRN", ("float32",), ranks=(4,), weight=1)
def local_response(g: Sketch, op: str, x: Wire) -> Wire:
    dice = g.dice
    attrs = {"alpha": dice.pick(0.1, 1.0), "beta": dice.maybe(0.5, 1.0), "bias": dice.maybe(2.0)}
    return g.op(op, x, size=dice.pick(1, 3, 5), **attrs)
