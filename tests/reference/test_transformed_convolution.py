"""Convolutions by Winograd's transforms and by FFT, as GPUs and fast CPU kernels do them."""

import numpy as np
import pytest
from small_cases import case

from opconform import Tensor
from opconform.judging.compare import relative_limit
from opconform.judging.expectation import expect
from opconform.judging.verdict import judge
from opconform.suites.generated import generated_cases

F43, F63 = [0, 1, -1, 2, -2], [0, 1, -1, 2, -2, 0.5, -0.5]


def winograd(x, w, points):
    side, tile = len(points) + 1, len(points) - 1

    def powers(count):
        return np.vstack([np.vander(points, count, increasing=True), np.eye(count)[-1]])

    norms = np.array([*(np.prod([p - q for q in points if q != p]) for p in points), 1])[:, None]
    to_output = powers(tile).T.astype(x.dtype)
    from_filter = (powers(3) / norms).astype(x.dtype)
    from_input = (np.linalg.inv(powers(side)).T * norms).round(6).astype(x.dtype)
    patches = np.lib.stride_tricks.sliding_window_view(x[0], (side, side), (1, 2))
    patches = from_input @ patches[:, ::tile, ::tile] @ from_input.T
    filters = from_filter @ w @ from_filter.T
    mixed = np.cumsum(patches * filters[:, :, None, None], 1)[:, -1]
    tiles = to_output @ mixed @ to_output.T
    return tiles.transpose(0, 1, 3, 2, 4).reshape(1, len(w), *(each - 2 for each in x.shape[2:]))


def layer(channels, data):
    random = np.random.default_rng(channels)
    x, w = (
        random.standard_normal((1, channels, 14, 14)),
        random.standard_normal((4, channels, 3, 3)),
    )
    x = {"noise": x, "rectified": np.maximum(x, 0), "offset": x / 20 + 1, "signs": np.sign(x)}[data]
    return x.astype(np.float32), w.astype(np.float32)


@pytest.mark.parametrize("points", [F43, F63], ids=["F(4,3)", "F(6,3)"])
@pytest.mark.parametrize("data", ["noise", "rectified", "offset", "signs"])
@pytest.mark.parametrize("channels", [3, 64, 512])
def test_winograd_is_well_within_the_limit_on_the_whole_output(points, data, channels):
    x, w = layer(channels, data)
    expectation = expect(case("Conv", Tensor.of(x), Tensor.of(w)))
    verdict = judge([winograd(x, w, points)], expectation)
    assert verdict.status == "pass"
    assert verdict.relative_error < relative_limit(expectation.outputs[0]) / 2


def by_fft(op, x, w, b=None, *, strides=(1, 1), pads=(0, 0, 0, 0), kernel_shape=None):
    """In float32, whatever the tensors hold."""
    dtype, x, w = x.dtype, x.astype(np.float32), w.astype(np.float32)
    (top, left, bottom, right), (rows, columns) = pads, w.shape[2:]
    if op == "Conv":
        w = w[..., ::-1, ::-1]
        x = np.pad(x, [(0, 0), (0, 0), (top, bottom), (left, right)])
    else:
        w = w.swapaxes(0, 1)
        spread = np.zeros((*x.shape[:2], *((np.array(x.shape[2:]) - 1) * strides + 1)), x.dtype)
        spread[..., :: strides[0], :: strides[1]] = x
        x = spread
    full = x.shape[2] + rows - 1, x.shape[3] + columns - 1
    size = [1 << (each - 1).bit_length() for each in full]
    spectrum = np.einsum("nchw,mchw->nmhw", np.fft.rfft2(x, size), np.fft.rfft2(w, size))
    y = np.fft.irfft2(spectrum, size)
    if op == "Conv":
        y = y[..., rows - 1 : x.shape[2] : strides[0], columns - 1 : x.shape[3] : strides[1]]
    else:
        y = y[..., top : full[0] - bottom, left : full[1] - right]
    return (y if b is None else y + b[:, None, None]).astype(dtype)


@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_convolution_by_fft_passes(op, dtype):
    refs = [ref for ref in generated_cases(ops=[op]) if ref.dtypes == (dtype,)]
    verdicts = {}
    for each in (ref.load() for ref in refs if "model-size" not in ref.tags):
        inputs = [tensor.values for tensor in each.inputs if tensor]
        is_plain = each.attrs.keys() <= {"strides", "pads", "kernel_shape"} and not each.activation
        # A transform that overflows, or spreads a NaN over the image, is not admitted.
        is_finite = all(
            values.size and (abs(values.astype(float)) < 1e30).all() for values in inputs
        )
        if is_plain and is_finite and inputs[0].ndim == 4 and not each.expect_error:
            verdicts[each.id] = judge([by_fft(op, *inputs, **each.attrs)], expect(each))
    assert any("11x11" in name for name in verdicts)
    assert {name: each.message for name, each in verdicts.items() if each.status != "pass"} == {}


def test_a_lost_term_still_shows_in_an_exact_sum():
    x, w = np.ones((1, 64, 11, 11), np.float32), np.ones((1, 64, 11, 11), np.float32)
    expectation = expect(case("Conv", Tensor.of(x), Tensor.of(w)))
    assert judge([np.float32([[[[64 * 121 - 1]]]])], expectation).status == "fail"
