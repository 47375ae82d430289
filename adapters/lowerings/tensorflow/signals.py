"""The Fourier transform."""

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.tensorflow.calls import Calls, Value, constant, lowers

_COMPLEX = {"float32": "complex64", "float64": "complex128"}


@lowers("DFT")
def _dft(
    tf: Calls,
    x: Value,
    given_length: Value | None = None,
    given_axis: Value | None = None,
    *,
    axis: int | None = None,
    inverse: int = 0,
    onesided: int = 0,
) -> Value:
    if x.dtype not in _COMPLEX:
        raise NoLowering(f"TensorFlow has no complex numbers made of {x.dtype}")
    if axis is None:
        axis = given_axis.ints[0] if given_axis else 1 if tf.case.opset < 20 else -2
    axis %= x.rank
    rank, paired, is_real = x.rank - 1, _COMPLEX[x.dtype], x.shape[-1] == 1
    gives_real = inverse and onesided
    whole = 2 * (x.shape[axis] - 1) if gives_real else x.shape[axis]
    length = given_length.ints[0] if given_length else whole
    if x.shape[axis] != (length // 2 + 1 if gives_real else length):
        raise NoLowering("TensorFlow's FFT neither pads nor crops")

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
