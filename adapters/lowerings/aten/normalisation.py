"""The normalisations."""

from math import prod

from opconform.adapters.lowerings.aten.calls import final, rule, several
from opconform.adapters.lowerings.aten.layout import broadcast, view
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.model.dtypes import BY_ONNX_NUMBER, Shape

_OWN_STATISTICS = "ATen chooses its statistics' dtype itself"


def _need_one_dtype(*values: Value) -> None:
    need(len({value.dtype for value in values}) == 1, "ATen's parameters have x's dtype")


def _need_no_wider_statistics(node: Node, x: Value) -> None:
    need(BY_ONNX_NUMBER[node["stash_type"]] != "float64" or x.dtype == "float64", _OWN_STATISTICS)


def _with_statistics(x: Value, shape: Shape, op: str, *args: object) -> list[Value]:
    """`op(x, ...)`, which also gives a mean and an inverse deviation of this shape."""
    return several([x, x.like(shape), x.like(shape)], op, x, *args)


def _over_trailing(parameter: Value, shape: Shape) -> Value:
    need(prod(parameter.shape[: -len(shape)]) == 1, "ATen's parameters span the normalised axes")
    return broadcast(view(parameter, parameter.shape[-len(shape) :]), shape)


@rule("BatchNormalization", ignoring=["momentum"])
def batch_normalization(node: Node, x: Value, *parameters: Value) -> Value:
    need(not node["training_mode"], "ATen's running variance is the unbiased one")
    need(x.size, "ATen's batch norm kernel takes no empty input")
    _need_one_dtype(x, *parameters)
    batch = view(x, (*x.shape, 1)) if x.rank == 1 else x
    op = "_native_batch_norm_legit_no_training"
    return view(_with_statistics(batch, (0,), op, *parameters, 0.0, node["epsilon"])[0], x.shape)


@rule("InstanceNormalization")
def instance_normalization(node: Node, x: Value, scale: Value, bias: Value) -> Value:
    """As ATen's instance_norm does it: a batch norm whose channels are the instances."""
    need(x.size, "ATen's batch norm kernel takes no empty input")
    count = prod(x.shape[:2])
    instances = view(x, (1, count, *x.shape[2:]))
    scale, bias = (view(broadcast(value, x.shape[:2]), (count,)) for value in (scale, bias))
    op, settings = "_native_batch_norm_legit.no_stats", (True, 0.0, node["epsilon"])
    return view(_with_statistics(instances, (count,), op, scale, bias, *settings)[0], x.shape)


@rule("LayerNormalization")
def layer_normalization(
    node: Node, x: Value, scale: Value, bias: Value | None = None
) -> list[Value]:
    _need_no_wider_statistics(node, x)
    if any(node.outputs[1:]):
        need(x.dtype == BY_ONNX_NUMBER[node["stash_type"]] == "float32", _OWN_STATISTICS)
    outer, inner = x.shape[: node["axis"]], x.shape[node["axis"] :]
    parameters = [value and _over_trailing(value, inner) for value in (scale, bias)]
    statistic = (*outer, *[1] * len(inner))
    return _with_statistics(x, statistic, "native_layer_norm", inner, *parameters, node["epsilon"])


@rule("RMSNormalization")
def rms_normalization(node: Node, x: Value, scale: Value) -> Value:
    _need_one_dtype(x, scale)
    _need_no_wider_statistics(node, x)
    inner = x.shape[node["axis"] :]
    return final(node, "rms_norm", x, inner, _over_trailing(scale, inner), node["epsilon"])


@rule("GroupNormalization")
def group_normalization(node: Node, x: Value, scale: Value, bias: Value) -> Value:
    _need_no_wider_statistics(node, x)
    (batch, channels), groups = x.shape[:2], node["num_groups"]
    arguments = scale, bias, batch, channels, prod(x.shape[2:]), groups, node["epsilon"]
    return _with_statistics(x, (batch, groups), "native_group_norm", *arguments)[0]
