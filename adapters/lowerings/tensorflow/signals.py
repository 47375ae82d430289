"""The Fourier transform."""

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow.calls import constant, rule

_COMPLEX = {"float32": "complex64", "float64": "complex128"}


@rule("DFT")
def dft(node: Node, x: Value, given_length: Value | None, given_axis: Value) -> Value:
    need(x.dtype in _COMPLEX, f"TensorFlow has no complex numbers made of {x.dtype}")
    axis, inverse, onesided = x.axis(given_axis.item), node["inverse"], node["onesided"]
    rank, paired, is_real = x.rank - 1, _COMPLEX[x.dtype], x.shape[-1] == 1
    gives_real = inverse and onesided
    whole = 2 * (x.shape[axis] - 1) if gives_real else x.shape[axis]
    length = given_length.item if given_length else whole
    taken = length // 2 + 1 if gives_real else length
    if x.shape[axis] != taken:  # FFT neither pads nor crops
        kept = min(taken, x.shape[axis])
        part = tf.bridge("Slice", x, constant([0] * x.rank), constant(x.resized(axis, kept)))
        x = tf.bridge(
            "Pad", part, constant([(0, (taken - kept) * (at == axis)) for at in range(x.rank)])
        )

    # Bitcast turns a last axis of two floats into one complex number, and back.
    signal = tf.squeeze(x, -1) if is_real else tf.layout("Bitcast", x, gives=paired, type=paired)
    signal = tf.move_axis(signal, rank, axis, -1)
    if gives_real:
        spectrum = tf.cast(signal, paired)
        y = tf.op("IRFFT", spectrum, constant([length]), gives=x.dtype, Treal=x.dtype)
    elif onesided:
        y = tf.op("RFFT", signal, constant([length]), gives=paired, Tcomplex=paired)
    else:
        y = tf.op("IFFT" if inverse else "FFT", tf.cast(signal, paired))
    y = tf.move_axis(y, rank, -1, axis)
    return tf.expand(y, -1) if gives_real else tf.layout("Bitcast", y, gives=x.dtype, type=x.dtype)
