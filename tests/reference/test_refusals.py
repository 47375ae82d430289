import numpy as np
import pytest

from opconform import Case, Tensor
from opconform.reference import Invalid, evaluate


def test_conv_transpose_refuses_an_output_padding_as_large_as_its_stride():
    ones = Tensor.of(np.ones((1, 1, 2), np.float32))

    def case(padding):
        attrs = {"strides": [2], "output_padding": [padding]}
        return Case(id="t", op="ConvTranspose", opset=18, inputs=(ones, ones), attrs=attrs)

    assert evaluate(case(1))[0].want.tolist() == [[[1, 1, 1, 1, 0]]]
    with pytest.raises(Invalid, match="output_padding"):
        evaluate(case(2))
