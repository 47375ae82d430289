"""The Fourier transform."""

import numpy as np

from opconform.adapters.lowerings.core import Node, Value, need, record
from opconform.adapters.lowerings.tflite.calls import bridge, call, parameter, rule, scalar
from opconform.adapters.lowerings.tflite.layout import move_axis, part, reshape, stack


def _spectrum(rows: Value, length: int, is_onesided: bool, fed_by: Value | None) -> list[Value]:
    """The real and the imaginary parts, for each real row. RFFT2D pads or crops it to `length`."""
    count, given = rows.shape
    # RFFT2D halves its last axis. Along the one before, it gives every frequency.
    image, sizes = ((1, given), (1, length)) if is_onesided else ((given, 1), (length, 2))
    shape = (count, sizes[0], sizes[1] // 2 + 1)
    inputs = reshape(rows, (count, *image)), parameter(sizes, fed_by)
    spectrum = call("RFFT2D", *inputs, gives=Value("complex64", shape))
    sides = [
        record(side, [spectrum], {}, [rows.like(shape)], "layout")[0] for side in ("REAL", "IMAG")
    ]
    if is_onesided:
        return [reshape(side, (count, shape[2])) for side in sides]
    first_column = [range(count), range(length), range(1)]
    return [reshape(part(side, first_column), (count, length)) for side in sides]


@rule("DFT")
def dft(node: Node, x: Value, given_length: Value | None, given_axis: Value) -> Value:
    axis, is_inverse, is_onesided = x.axis(given_axis.item), node["inverse"], node["onesided"]
    need(not (is_inverse and is_onesided), "TFLite has no inverse of its real transform")
    length = given_length.item if given_length else x.shape[axis]
    is_power_of_two = length > 1 and length.bit_count() == 1
    need(is_power_of_two, "TFLite's RFFT2D takes only lengths that are powers of two")
    need(x.size, "TFLite doesn't say what RFFT2D makes of an empty tensor")
    signals = move_axis(x, axis, -2)
    *batches, given, sides = signals.shape
    count = x.size // (given * sides)
    rows = reshape(signals, (count, given, sides))

    def of_side(side: int) -> list[Value]:
        numbers = part(rows, [range(count), range(given), range(side, side + 1)])
        return _spectrum(reshape(numbers, (count, given)), length, is_onesided, given_length)

    real, imaginary = of_side(0)
    if sides == 2 or is_inverse:
        need(np.isfinite(x.values).all(), "TFLite transforms only real signals, and forwards")
    # Backwards, the sines change their sign.
    if is_inverse:
        imaginary = bridge("NEG", imaginary, gives=imaginary)
    if sides == 2:
        cosines, sines = of_side(1)
        real = bridge("ADD" if is_inverse else "SUB", real, sines, gives=real)
        imaginary = bridge("ADD", imaginary, cosines, gives=real)
    y = stack([real, imaginary], 2)
    if is_inverse:
        y = bridge("MUL", y, scalar(1 / length, y), gives=y)
    return move_axis(reshape(y, (*batches, *y.shape[1:])), -2, axis)
