"""Normalisations that are spelt out, and are fused into one operator."""

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern

# On square data, each of these fits.
_AFFINE = {"last": [3], "column": [3, 1], "scalar": [], "whole": [3, 3], "larger": [2, 1, 1, 3]}
_SQUARES = ["pow", "mul", "fourth", "abs"]
_EPSILONS = {"large": 0.25, "usual": 1e-5, "none": None, "vector": [0.1, 0.5, 2.0]}
_PLACES = ["inside", "outside", "max"]
_DIVISIONS = ["div", "reciprocal", "pow", "mul", "no-root"]
_Epsilon = float | list[float] | None


def _squared(g: Builder, x: Wire, how: str) -> Wire:
    if how == "mul":
        return x * x
    return g.Abs(x) if how == "abs" else g.Pow(x, 2.0 if how == "pow" else 4.0)


def _divided(
    g: Builder, x: Wire, variance: Wire, epsilon: _Epsilon, place: str, how: str = "div"
) -> Wire:
    """By the root of `variance`, if `place` and `how` are the usual ones."""
    if place == "outside":
        return x / (g.Sqrt(variance) + epsilon)
    if epsilon is not None:
        variance = g.op("Max" if place == "max" else "Add", variance, epsilon)
    if how == "pow":
        return x * g.Pow(variance, -0.5)
    root = variance if how == "no-root" else g.Sqrt(variance)
    if how == "reciprocal":
        return x * g.Reciprocal(root)
    return x * root if how == "mul" else x / root


def _affine(g: Builder, y: Wire, scale: list[int] | None, bias: list[int] | None) -> Wire:
    y = y if scale is None else y * g.weight(scale, 0.5, 2)
    return y if bias is None else y + g.weight(bias)


@pattern(
    axes={
        "last": ([-1], [-1]),
        "positive": ([2], [2]),
        "middle": ([1], [1]),
        "first": ([0], [0]),
        "last-two": ([1, 2], [1, 2]),
        "last-two-reversed": ([-1, -2], [-1, -2]),
        "apart": ([0, 2], [0, 2]),
        "all": (None, None),
        "other-mean": ([1], [2]),
        "other-variance": ([2], [1]),
        "wider-variance": ([2], [1, 2]),
    },
    square=_SQUARES,
    epsilon=_EPSILONS,
    place=_PLACES,
    division=_DIVISIONS,
    scale={**_AFFINE, "none": None},
    bias={**_AFFINE, "none": None},
    odd=[None, "second-sub", "reversed-sub", "other-mean", "other-numerator", "uncentred", "sum"],
)
def layer_norm(
    g: Builder,
    axes: tuple[list[int] | None, list[int] | None],
    square: str,
    epsilon: _Epsilon,
    place: str,
    division: str,
    scale: list[int] | None,
    bias: list[int] | None,
    odd: str | None,
) -> Wire:
    """Epsilon is large, so that a fusion which drops it shows."""
    shape = [g.batch, 3, 3]
    x = g.input(shape, -1, 3)
    mean = g.ReduceMean(g.input(shape) if odd == "other-mean" else x, axes=axes[0])
    centred = x - mean
    squares = _squared(g, x if odd == "uncentred" else centred, square)
    variance = g.op("ReduceSum" if odd == "sum" else "ReduceMean", squares, axes=axes[1])
    if odd in ("second-sub", "other-numerator"):
        centred = (x if odd == "second-sub" else g.input(shape)) - mean
    elif odd == "reversed-sub":
        centred = mean - x
    return _affine(g, _divided(g, centred, variance, epsilon, place, division), scale, bias)


@pattern(
    keepdims={"neither": (0, 0), "variance": (0, 1), "mean": (1, 0), "both": (1, 1)},
    axis=[-1, 1, 0],
    dtypes=("float32",),
)
def square_layer_norm(g: Builder, keepdims: tuple[int, int], axis: int) -> Wire:
    """Without keepdims, the rows' means are broadcast along the columns: no LayerNorm."""
    x = g.input([3, 3], -1, 3)
    centred = x - g.ReduceMean(x, axes=[axis], keepdims=keepdims[0])
    variance = g.ReduceMean(g.Pow(centred, 2.0), axes=[axis], keepdims=keepdims[1])
    return _affine(g, centred / g.Sqrt(variance + 1e-5), [3], [3])


@pattern(
    axes={"last": [-1], "middle": [1], "first": [0], "last-two": [1, 2], "all": None},
    square=_SQUARES,
    epsilon=_EPSILONS,
    place=_PLACES,
    division=_DIVISIONS,
    scale={**_AFFINE, "none": None},
    odd=[None, "other-numerator", "sum", "no-keepdims", "scale-plus-one"],
)
def rms_norm(
    g: Builder,
    axes: list[int] | None,
    square: str,
    epsilon: _Epsilon,
    place: str,
    division: str,
    scale: list[int] | None,
    odd: str | None,
) -> Wire:
    """The data's mean is not zero, which tells this from a LayerNorm."""
    keepdims = int(odd != "no-keepdims")
    shape = [g.batch, 3, 3] if keepdims else [3, 3]
    x, reduce = g.input(shape, -1, 3), "ReduceSum" if odd == "sum" else "ReduceMean"
    mean = g.op(reduce, _squared(g, x, square), axes=axes, keepdims=keepdims)
    top = g.input(shape) if odd == "other-numerator" else x
    y = _divided(g, top, mean, epsilon, place, division)
    return y * (g.weight([3]) + 1.0) if odd == "scale-plus-one" else _affine(g, y, scale, None)


@pattern(stored=["float16", "int32"], centred=[False, True], dtypes=("float32",))
def norm_between_casts(g: Builder, stored: str, centred: bool) -> Wire:
    """The Casts are taken into the fused node. The squares would overflow in float16."""
    x = g.Cast(g.input([g.batch, 4], -900, 900, stored), to="float32")
    x = x - g.ReduceMean(x, axes=[-1]) if centred else x
    y = x / g.Sqrt(g.ReduceMean(g.Pow(x, 2.0), axes=[-1]) + 1e-5)
    return g.Cast(y, to=stored) * g.weight([4], 1, 3, stored)


@pattern(
    norm=["spelt", "ReduceL2", "ReduceL1"],
    place=["max", "inside", "outside"],
    axes={"last": [1], "first": [0], "both": [0, 1]},
    keepdims=[1, 0],
    square=_SQUARES,
    crossed=[("norm", "place"), ("norm", "keepdims")],
    unless=lambda norm, place, **_: norm != "spelt" and place == "inside",
)
def l2_norm(g: Builder, norm: str, place: str, axes: list[int], keepdims: int, square: str) -> Wire:
    """One row is shorter than epsilon, so it matters how that is applied."""
    x = g.input([3, 3]) * g.const([[1.0], [0.1], [2.0]])
    if norm == "spelt":
        total = g.ReduceSum(_squared(g, x, square), axes=axes, keepdims=keepdims)
        return _divided(g, x, total, 0.5, place)
    length = g.op(norm, x, axes=axes, keepdims=keepdims)
    return x / (g.Clip(length, 0.5) if place == "max" else length + 0.5)


@pattern(
    axes={"spatial": [2, 3], "with-channels": [1, 2, 3], "channels": [1], "with-batch": [0, 2, 3]},
    scale={"channels": [3, 1, 1], "last": [3]},
    variance=["centred", "mean-of-squares"],
    dtypes=("float32",),
)
def instance_norm(g: Builder, axes: list[int], scale: list[int], variance: str) -> Wire:
    """As TensorFlow writes it, with the mean folded into the bias."""
    x = g.input([g.batch, 3, 3, 3], -1, 3)
    mean = g.ReduceMean(x, axes=axes)
    if variance == "centred":
        spread = g.ReduceMean(_squared(g, x - mean, "mul"), axes=axes)
    else:
        spread = g.ReduceMean(x * x, axes=axes) - mean * mean
    factor = g.Reciprocal(g.Sqrt(spread + 0.25)) * g.weight(scale, 0.5, 2)
    return x * factor + (g.weight(scale) - mean * factor)


@pattern(
    groups=[2, 1, 4, 8],
    inner=["identity", "scaled", "shifted"],
    scale={"channels": [4, 1, 1], "last": [4], "scalar": []},
    back={"same": [-1, 4, 2, 4], "other": [-1, 4, 4, 2]},
)
def group_norm(g: Builder, groups: int, inner: str, scale: list[int], back: list[int]) -> Wire:
    """As PyTorch exports it: an InstanceNormalization of the groups, between two Reshapes."""
    grouped = g.Reshape(g.input([g.batch, 4, 2, 4], -1, 3), [0, groups, -1])
    ones = g.weight([groups], 0.5, 2) if inner == "scaled" else g.const([1] * groups)
    zeros = g.weight([groups]) if inner == "shifted" else g.const([0] * groups)
    y = g.InstanceNormalization(grouped, ones, zeros, epsilon=0.25)
    return _affine(g, g.Reshape(y, back), scale, scale)


@pattern(
    terms=["skip", "skip-and-bias"],
    skip={"same": None, "one-batch": [1, 3, 3], "matrix": [3, 3], "rows": [2, 3, 1], "row": [3]},
    bias={"last": [3], "column": [3, 1], "one": [1]},
    axis=[-1, 1, 0],
    scale=["normalised", "last"],
    epsilon=[0.25, None],
    shifted=[True, False],
    op=["Add", "Sub"],
    crossed=[("axis", "scale"), ("terms", "bias"), ("terms", "skip")],
    unless=lambda terms, bias, axis, scale, **_: (
        (terms == "skip" and bias != [3]) or (axis == -1 and scale == "last")
    ),
)
def add_then_layer_norm(
    g: Builder,
    terms: str,
    skip: list[int] | None,
    bias: list[int],
    axis: int,
    scale: str,
    epsilon: float | None,
    shifted: bool,
    op: str,
) -> Wire:
    """A residual Add is fused in, by a kernel that knows only the last axis."""
    shape = [g.batch, 3, 3]
    x = g.input(shape)
    x = x + g.weight(bias) if terms == "skip-and-bias" else x
    total, along = g.op(op, x, g.input(skip or shape)), [3] if scale == "last" else shape[axis:]
    gamma, beta = g.weight(along, 0.5, 2), g.weight(along) if shifted else None
    return g.LayerNormalization(total, gamma, beta, axis=axis, epsilon=epsilon)


@pattern(scale=_AFFINE, bias=_AFFINE, dtypes=("float32",))
def layer_norm_then_affine(g: Builder, scale: list[int], bias: list[int]) -> Wire:
    """A later Mul folds into both the scale and the bias."""
    y = g.LayerNormalization(g.input([g.batch, 3, 3]), g.weight([3], 0.5, 2), g.weight([3]))
    return _affine(g, y, scale, bias)
