"""Normalisations. TensorFlow has ops for two, and the others follow their definitions."""

import math
from collections.abc import Sequence

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow.calls import constant, rule
from opconform.adapters.lowerings.tensorflow.reductions import norm
from opconform.model.dtypes import BY_ONNX_NUMBER


def _mean(x: Value, axes: Sequence[int]) -> Value:
    return tf.op("Mean", x, constant(axes), keep_dims=True)


def _inverse_root_mean_square(node: Node, x: Value, axes: Sequence[int]) -> Value:
    return tf.op("Rsqrt", tf.op("AddV2", _mean(tf.op("Square", x), axes), node["epsilon"]))


def _standardised(node: Node, x: Value, axes: Sequence[int]) -> list[Value]:
    """With its mean, and the inverse of its standard deviation."""
    mean = _mean(x, axes)
    deviation = tf.op("Sub", x, mean)
    inverse = _inverse_root_mean_square(node, deviation, axes)
    return [tf.op("Mul", deviation, inverse), mean, inverse]


def _stashed(node: Node, x: Value) -> Value:
    return tf.cast(x, BY_ONNX_NUMBER[node["stash_type"]])


def _scaled(y: Value, scale: Value, bias: Value | None = None) -> Value:
    y = tf.op("Mul", tf.cast(y, scale.dtype), scale)
    return tf.op("AddV2", y, bias) if bias else y


def _by_channel(rank: int, *vectors: Value) -> list[Value]:
    return [tf.reshape(each, (*each.shape, *[1] * (rank - 2))) for each in vectors]


def _over_channels_last(x: Value) -> Value:
    """`x` as an NHWC image. Its other axes don't matter to an op that works across channels."""
    need(x.rank >= 2, "the input has no channel axis")
    image = x if x.rank == 4 else tf.reshape(x, (*x.shape[:2], 1, math.prod(x.shape[2:])))
    return tf.move_axis(image, 4, 1, -1)


def _laid_out_as(y: Value, x: Value) -> Value:
    y = tf.move_axis(y, 4, -1, 1)
    return y if x.rank == 4 else tf.reshape(y, x.shape)


@rule("BatchNormalization", ignoring=["momentum"])  # which concerns only training
def batch_normalization(node: Node, x: Value, *parameters: Value) -> Value:
    need(not node["training_mode"], "in training, TensorFlow gives the unbiased variance")
    are_alike = len({each.dtype for each in parameters}) == 1
    need(are_alike, "TensorFlow's FusedBatchNormV3 takes one dtype for its parameters")
    wide = [tf.widened(each) for each in parameters]  # the op takes them only as float32
    image, dtypes = _over_channels_last(x), [x.dtype, *[wide[0].dtype] * 5]
    y, *_ = tf.several(
        "FusedBatchNormV3", image, *wide, dtypes=dtypes, epsilon=node["epsilon"], is_training=False
    )
    return _laid_out_as(y, x)


@rule("LRN")
def lrn(node: Node, x: Value) -> Value:
    need(node["size"] % 2, "TensorFlow's LRN spans an odd number of channels")
    image, radius, alpha = _over_channels_last(x), node["size"] // 2, node["alpha"] / node["size"]
    y = tf.op("LRN", image, depth_radius=radius, bias=node["bias"], alpha=alpha, beta=node["beta"])
    return _laid_out_as(y, x)


@rule("InstanceNormalization")
def instance_normalization(node: Node, x: Value, scale: Value, bias: Value) -> Value:
    y, *_ = _standardised(node, tf.widened(x), range(2, x.rank))
    return _scaled(y, *_by_channel(x.rank, scale, bias))


@rule("LayerNormalization")
def layer_normalization(node: Node, x: Value, *scale_and_bias: Value) -> list[Value]:
    y, *statistics = _standardised(node, _stashed(node, x), range(x.axis(node["axis"]), x.rank))
    return [_scaled(y, *scale_and_bias), *statistics]


@rule("RMSNormalization")
def rms_normalization(node: Node, x: Value, scale: Value) -> Value:
    stashed = _stashed(node, x)
    inverse = _inverse_root_mean_square(node, stashed, range(x.axis(node["axis"]), x.rank))
    return _scaled(tf.op("Mul", stashed, inverse), scale)


@rule("GroupNormalization")
def group_normalization(node: Node, x: Value, scale: Value, bias: Value) -> Value:
    grouped = x.shape[0], node["num_groups"], math.prod(x.shape[1:]) // node["num_groups"]
    y, *_ = _standardised(node, _stashed(node, tf.reshape(x, grouped)), [2])
    return _scaled(tf.reshape(y, x.shape), *_by_channel(x.rank, scale, bias))


@rule("LpNormalization")
def lp_normalization(node: Node, x: Value) -> Value:
    return tf.op("DivNoNan", x, norm(x, node["p"], [node["axis"]], keep_dims=True))
