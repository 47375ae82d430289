"""Normalisations. TensorFlow has ops for two, and the others follow their definitions."""

from collections.abc import Sequence

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.tensorflow.calls import Calls, Value, constant, lowers
from opconform.adapters.lowerings.tensorflow.reductions import norm
from opconform.model.dtypes import BY_ONNX_NUMBER

_EPSILON = float(np.float32(1e-5))


def _mean(tf: Calls, x: Value, axes: Sequence[int]) -> Value:
    return tf.op("Mean", x, constant(axes), keep_dims=True)


def _inverse_root_mean_square(tf: Calls, x: Value, axes: Sequence[int], epsilon: float) -> Value:
    return tf.op("Rsqrt", tf.op("AddV2", _mean(tf, tf.op("Square", x), axes), epsilon))


def _standardised(tf: Calls, x: Value, axes: Sequence[int], epsilon: float) -> list[Value]:
    """With its mean, and the inverse of its standard deviation."""
    mean = _mean(tf, x, axes)
    deviation = tf.op("Sub", x, mean)
    inverse = _inverse_root_mean_square(tf, deviation, axes, epsilon)
    return [tf.op("Mul", deviation, inverse), mean, inverse]


def _scaled(tf: Calls, y: Value, scale: Value, bias: Value | None = None) -> Value:
    y = tf.op("Mul", tf.cast(y, scale.dtype), scale)
    return tf.op("AddV2", y, bias) if bias else y


def _by_channel(tf: Calls, rank: int, *vectors: Value) -> list[Value]:
    return [tf.reshape(each, (*each.shape, *[1] * (rank - 2))) for each in vectors]


def _over_channels_last(tf: Calls, x: Value) -> Value:
    """`x` as an NHWC image. Its other axes don't matter to an op that works across channels."""
    if x.rank < 2:
        raise NoLowering("the input has no channel axis")
    image = x if x.rank == 4 else tf.reshape(x, (*x.shape[:2], 1, int(np.prod(x.shape[2:]))))
    return tf.move_axis(image, 4, 1, -1)


def _laid_out_as(tf: Calls, y: Value, x: Value) -> Value:
    y = tf.move_axis(y, 4, -1, 1)
    return y if x.rank == 4 else tf.reshape(y, x.shape)


@lowers("BatchNormalization")
def _batch_normalization(
    tf: Calls,
    x: Value,
    *parameters: Value,
    epsilon: float = _EPSILON,
    momentum: float = 0.9,
    training_mode: int = 0,
) -> Value:
    if training_mode:
        raise NoLowering("in training, TensorFlow gives the unbiased variance")
    if len({each.dtype for each in parameters}) > 1:
        raise NoLowering("TensorFlow's FusedBatchNormV3 takes one dtype for its parameters")
    parameters = tuple(map(tf.widened, parameters))  # the op takes them only as float32
    image, dtypes = _over_channels_last(tf, x), [x.dtype, *[parameters[0].dtype] * 5]
    y, *_ = tf.several(
        "FusedBatchNormV3", image, *parameters, dtypes=dtypes, epsilon=epsilon, is_training=False
    )
    return _laid_out_as(tf, y, x)


@lowers("LRN")
def _lrn(
    tf: Calls,
    x: Value,
    *,
    size: int = 1,
    alpha: float = 1e-4,
    beta: float = 0.75,
    bias: float = 1.0,
) -> Value:
    if size % 2 == 0:
        raise NoLowering("TensorFlow's LRN spans an odd number of channels")
    image = _over_channels_last(tf, x)
    y = tf.op("LRN", image, depth_radius=size // 2, bias=bias, alpha=alpha / size, beta=beta)
    return _laid_out_as(tf, y, x)


@lowers("InstanceNormalization")
def _instance_normalization(
    tf: Calls, x: Value, scale: Value, bias: Value, *, epsilon: float = _EPSILON
) -> Value:
    y, *_ = _standardised(tf, tf.widened(x), range(2, x.rank), epsilon)
    return _scaled(tf, y, *_by_channel(tf, x.rank, scale, bias))


@lowers("LayerNormalization")
def _layer_normalization(
    tf: Calls,
    x: Value,
    scale: Value,
    bias: Value | None = None,
    *,
    axis: int = -1,
    epsilon: float = _EPSILON,
    stash_type: int = 1,
) -> list[Value]:
    stashed = tf.cast(x, BY_ONNX_NUMBER[stash_type])
    y, *statistics = _standardised(tf, stashed, range(x.rank)[axis:], epsilon)
    return [_scaled(tf, y, scale, bias), *statistics]


@lowers("RMSNormalization")
def _rms_normalization(
    tf: Calls,
    x: Value,
    scale: Value,
    *,
    axis: int = -1,
    epsilon: float = _EPSILON,
    stash_type: int = 1,
) -> Value:
    stashed = tf.cast(x, BY_ONNX_NUMBER[stash_type])
    inverse = _inverse_root_mean_square(tf, stashed, range(x.rank)[axis:], epsilon)
    return _scaled(tf, tf.op("Mul", stashed, inverse), scale)


@lowers("GroupNormalization")
def _group_normalization(
    tf: Calls,
    x: Value,
    scale: Value,
    bias: Value,
    *,
    num_groups: int = 1,
    epsilon: float = _EPSILON,
    stash_type: int = 1,
) -> Value:
    if tf.case.opset < 21:
        raise NoLowering("the TensorFlow lowering lacks the deprecated GroupNormalization")
    grouped = len(x.known), num_groups, int(np.prod(x.shape[1:])) // num_groups
    stashed = tf.cast(tf.reshape(x, grouped), BY_ONNX_NUMBER[stash_type])
    y, *_ = _standardised(tf, stashed, [2], epsilon)
    return _scaled(tf, tf.reshape(y, x.shape), *_by_channel(tf, x.rank, scale, bias))


@lowers("LpNormalization")
def _lp_normalization(tf: Calls, x: Value, *, axis: int = -1, p: int = 2) -> Value:
    return tf.op("DivNoNan", x, norm(tf, x, p, [axis], keep_dims=True))
