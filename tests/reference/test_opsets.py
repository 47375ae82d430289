"""The same inputs mean, at each opset, what that opset's text says."""

import numpy as np
import pytest

from opconform import Case, Tensor
from opconform.definitions.checks import case_faults
from opconform.model.dtypes import ONNX_NUMBERS
from opconform.reference import Invalid, NoReference, evaluate


def ones(*shape, dtype="float32"):
    return np.ones(shape, dtype)


def first_output(op, opset, inputs, **attrs):
    tensors = tuple(None if each is None else Tensor.of(np.asarray(each)) for each in inputs)
    case = Case(id="t", op=op, opset=opset, inputs=tensors, attrs=attrs)
    assert not case_faults(case)
    return evaluate(case)[0]


def transform(name):
    return {"coordinate_transformation_mode": name}


DOUBLED = [ones(2), ones(0), np.float32([2])]
SCATTERED = [ones(2), [[0]], ones(1)]
SHORT_MASK = [ones(1, 1, 1, 2), ones(1, 1, 3, 2), ones(1, 1, 3, 2), ones(1, 2, dtype=bool)]


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "valid_at", "invalid_at", "words"),
    [
        ("Attention", SHORT_MASK, {}, 24, 23, "attn_mask"),
        ("DequantizeLinear", [ones(1, 2, dtype="int8"), ones(2)], {}, 13, 12, "scalar"),
        ("Gemm", [ones(2, 2, 2), ones(2, 2)], {}, 29, 28, "rank"),
        ("Gemm", [ones(2), ones(2, 2)], {}, 29, 28, "rank"),
        ("GridSample", [ones(1, 1, 2), ones(1, 2, 1)], {}, 20, 19, "4 dimensions"),
        ("GridSample", [ones(1, 1, 2, 2), ones(1, 1, 1, 2)], {"mode": "cubic"}, 20, 19, "mode"),
        ("Mod", [ones(2), ones(2)], {}, 28, 27, "floats need"),
        ("Pad", [ones(2), [1, 1]], {"mode": "wrap"}, 19, 18, "wrap"),
        ("QuantizeLinear", [ones(1, 2), ones(2)], {}, 13, 12, "scalar"),
        ("Resize", DOUBLED, transform("half_pixel_symmetric"), 19, 17, "symmetric"),
        ("Resize", DOUBLED, transform("tf_half_pixel_for_nn"), 12, 13, "for_nn"),
        ("ScatterND", SCATTERED, {"reduction": "mean"}, 29, 28, "mean"),
        ("Squeeze", [ones(1, 2), 0], {}, 22, 23, "rank 1"),
        ("Unsqueeze", [ones(2), 0], {}, 22, 23, "rank 1"),
    ],
)
def test_input_is_invalid_at_an_opset_that_forbids_it(
    op, inputs, attrs, valid_at, invalid_at, words
):
    assert first_output(op, valid_at, inputs, **attrs).want.size
    with pytest.raises(Invalid, match=words):
        first_output(op, invalid_at, inputs, **attrs)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "since", "want"),
    [
        ("BitShift", [np.uint8([3]), np.uint8([8])], {"direction": "LEFT"}, 28, 0),
        ("Gemm", [ones(1, 1), ones(1, 1), np.float32([np.nan])], {"beta": 0.0}, 29, 1),
        (
            "GridSample",
            [np.float32([[[[4, 7]]]]), np.zeros((1, 1, 1, 2), np.float32)],
            {"mode": "nearest"},
            20,
            4,
        ),
    ],
)
def test_an_element_is_undefined_until_an_opset_defines_it(op, inputs, attrs, since, want):
    defined = first_output(op, since, inputs, **attrs)
    assert defined.judged.all()
    assert defined.want.item() == want
    assert not first_output(op, since - 1, inputs, **attrs).judged.any()


@pytest.mark.parametrize("op", ["AveragePool", "MaxPool"])
def test_a_window_that_starts_in_the_padding_is_open_before_22(op):
    attrs = {"kernel_shape": [2], "strides": [2], "pads": [1, 1], "ceil_mode": 1}
    assert first_output(op, 22, [ones(1, 1, 3)], **attrs).want.shape == (1, 1, 2)
    with pytest.raises(NoReference):
        first_output(op, 21, [ones(1, 1, 3)], **attrs)


def test_hamming_window_has_each_opsets_coefficients():
    assert first_output("HammingWindow", 28, [4]).want[0] == np.float32(4 / 46)
    assert first_output("HammingWindow", 29, [4]).want[0] == np.float32(0.08)


def test_an_empty_hamming_window_is_open_until_29_forbids_it():
    with pytest.raises(NoReference):
        first_output("HammingWindow", 28, [0])
    with pytest.raises(Invalid, match="positive"):
        first_output("HammingWindow", 29, [0])


def test_infinity_saturates_to_fnuz_only_from_24():
    inputs, to = [np.float32([np.inf])], ONNX_NUMBERS["float8_e4m3fnuz"]
    assert np.isnan(first_output("Cast", 23, inputs, to=to).want.astype(float)).all()
    assert first_output("Cast", 24, inputs, to=to).want.astype(float).tolist() == [240]


def test_the_default_axis_of_dft_moves_at_20():
    signal = [ones(1, 4, 6, 1)]
    assert first_output("DFT", 19, signal, onesided=1).want.shape == (1, 3, 6, 2)
    assert first_output("DFT", 20, signal, onesided=1).want.shape == (1, 4, 4, 2)


def test_booleans_have_no_mean():
    inputs = [[True, False], [[0]], [True]]
    with pytest.raises(Invalid, match="no mean"):
        first_output("ScatterND", 29, inputs, reduction="mean")
