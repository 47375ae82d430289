"""The normalisations."""

from math import prod

from opconform.adapters.lowerings.aten.graph import Graph, Rules, Value, need, single

RULES = Rules()

_EPSILON = single(1e-5)


def _need_one_dtype(*values: Value | None) -> None:
    need(len({each.dtype for each in values if each}) == 1, "ATen's parameters have x's dtype")


@RULES.of("BatchNormalization")
def batch_normalization(
    graph: Graph,
    x: Value,
    *parameters: Value,
    epsilon: float = _EPSILON,
    momentum: float = 0.9,
    training_mode: int = 0,
) -> Value:
    need(graph.case.opset >= 7, "before opset 7 it trains by default")
    need(not training_mode, "ATen's running variance is the unbiased one")
    need(x.size, "ATen's batch norm kernel takes no empty input")
    _need_one_dtype(x, *parameters)
    batch = graph.view(x, (*x.shape, 1)) if x.rank == 1 else x
    results = [(x.dtype, shape) for shape in (batch.shape, (0,), (0,))]
    op = "_native_batch_norm_legit_no_training"
    return graph.view(graph.several(results, op, batch, *parameters, 0.0, epsilon)[0], x.shape)


@RULES.of("InstanceNormalization")
def instance_normalization(
    graph: Graph, x: Value, scale: Value, bias: Value, *, epsilon: float = _EPSILON
) -> Value:
    """As ATen's instance_norm does it: a batch norm whose channels are the instances."""
    need(x.size, "ATen's batch norm kernel takes no empty input")
    count = prod(x.shape[:2])
    instances = graph.view(x, (1, count, *x.shape[2:]))
    scale, bias = (graph.view(graph.expand(each, x.shape[:2]), (count,)) for each in (scale, bias))
    results = [(x.dtype, shape) for shape in (instances.shape, (count,), (count,))]
    op = "_native_batch_norm_legit.no_stats"
    normal = graph.several(results, op, instances, scale, bias, True, 0.0, epsilon)[0]
    return graph.view(normal, x.shape)


def _over_trailing(graph: Graph, parameter: Value, x: Value, axis: int) -> Value:
    shape = x.shape[axis:]
    need(prod(parameter.shape[: -len(shape)]) == 1, "ATen's parameters span the normalised axes")
    return graph.expand(graph.view(parameter, parameter.shape[-len(shape) :]), shape)


@RULES.of("LayerNormalization")
def layer_normalization(
    graph: Graph,
    x: Value,
    scale: Value,
    bias: Value | None = None,
    *,
    axis: int = -1,
    epsilon: float = _EPSILON,
    stash_type: int = 1,
) -> list[Value]:
    if graph.wants(1) or graph.wants(2):
        need(x.dtype == "float32" and stash_type == 1, "ATen chooses its statistics' dtype itself")
    normalised = x.shape[axis:]
    parameters = [each and _over_trailing(graph, each, x, axis) for each in (scale, bias)]
    statistic = (*x.shape[:axis], *[1] * len(normalised))
    results = [(x.dtype, shape) for shape in (x.shape, statistic, statistic)]
    return graph.several(results, "native_layer_norm", x, normalised, *parameters, epsilon)


@RULES.of("RMSNormalization")
def rms_normalization(
    graph: Graph,
    x: Value,
    scale: Value,
    *,
    axis: int = -1,
    epsilon: float = _EPSILON,
    stash_type: int = 1,
) -> Value:
    _need_one_dtype(x, scale)
    need(stash_type != 11 or x.dtype == "float64", "ATen chooses its statistics' dtype itself")
    return graph.final(
        "rms_norm", x, x.shape[axis:], _over_trailing(graph, scale, x, axis), epsilon
    )


@RULES.of("GroupNormalization")
def group_normalization(
    graph: Graph,
    x: Value,
    scale: Value,
    bias: Value,
    *,
    num_groups: int,
    epsilon: float = _EPSILON,
    stash_type: int = 1,
) -> Value:
    need(stash_type != 11 or x.dtype == "float64", "ATen chooses its statistics' dtype itself")
    batch, channels = x.shape[:2]
    if graph.case.opset < 21:
        by_group = (num_groups, channels // num_groups)
        scale, bias = (
            graph.view(graph.expand(graph.view(each, (num_groups, 1)), by_group), (channels,))
            for each in (scale, bias)
        )
    results = [(x.dtype, shape) for shape in (x.shape, (batch, num_groups), (batch, num_groups))]
    sizes = batch, channels, prod(x.shape[2:]), num_groups
    return graph.several(results, "native_group_norm", x, scale, bias, *sizes, epsilon)[0]
