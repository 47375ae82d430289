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


@pytest.mark.parametrize(
    ("op", "others", "scalar"),
    [
        ("Clip", [], np.float32(0)),
        ("CumSum", [], np.int64(0)),
        ("Trilu", [], np.int64(0)),
        ("Pad", [np.ones(4, np.int64)], np.float32(0)),
    ],
)
def test_a_vector_of_one_is_not_taken_for_the_scalar_that_a_definition_asks_for(op, others, scalar):
    def case(last):
        inputs = np.ones((2, 2), np.float32), *others, np.array(last)
        return Case(id="t", op=op, opset=18, inputs=tuple(map(Tensor.of, inputs)))

    assert evaluate(case(scalar))[0].judged.all()
    with pytest.raises(Invalid, match="scalar"):
        evaluate(case([scalar]))
