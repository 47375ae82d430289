import numpy as np
import pytest

from opconform import Case, Tensor
from opconform.definitions.checks import case_faults
from opconform.model.case import Quant
from opconform.reference import Invalid, NoReference, TooLarge, evaluate


def case_of(op, *inputs, outputs=(), **attrs):
    """A tuple stands for float32 ones of that shape."""
    arrays = (np.ones(each, np.float32) if isinstance(each, tuple) else each for each in inputs)
    tensors = tuple(None if each is None else Tensor.of(np.asarray(each)) for each in arrays)
    case = Case(id=op, op=op, opset=24, inputs=tensors, outputs=outputs, attrs=attrs)
    assert not case_faults(case)
    return case


def per_axis(axis):
    return (Tensor("int8", None, quant=Quant((0.5, 0.25), (0, 0), axis)),)


def name_of(value):
    return value.op if isinstance(value, Case) else None


BYTES = np.ones((2, 2), np.uint8)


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


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (case_of("Add", (2, 3), (2,)), "shapes [2, 3] and [2] don't broadcast"),
        (case_of("PRelu", (3,), (2, 3)), "slope has shape [2, 3], which doesn't broadcast to [3]"),
        (case_of("MatMul", (2, 3), (4, 2)), "A has 3 columns, but B has 4 rows"),
        (case_of("Conv", (1, 1, 3), (2, 1, 1), group=0), "group must be positive"),
        (case_of("Einsum", (2, 3), equation="ii"), "the axes named 'i' differ in length"),
        (case_of("Reshape", (2, 3), [4, 2]), "doesn't hold 6 elements"),
        (case_of("Unsqueeze", (2,), [0, -3]), "axes must not repeat"),
        (case_of("Slice", (4,), [0], [1, 2]), "must have the same length"),
        (case_of("Resize", (2,), None, (1,), axes=[1]), "axis 1 is out of range for rank 1"),
        (case_of("Relu", (3,), outputs=per_axis(1)), "axis 1 is out of range for rank 1"),
        # NumPy would take each of these.
        (case_of("Relu", (1,), outputs=per_axis(0)), "2 scales for the 1 channels"),
        (case_of("Conv", (1, 1, 3), (2, 1, 1), (1,)), "B must have shape [2], not [1]"),
        (case_of("Expand", (1,), [[2, 2]]), "shape must have rank 1, not 2"),
        (case_of("Attention", (2, 1, 3, 4), (1, 1, 3, 4), (1, 1, 3, 4)), "K, by head, must"),
        (case_of("MatMulInteger", BYTES, BYTES, BYTES), "doesn't broadcast to [2, 1]"),
        (case_of("RNN", (1, 2, 1), (1, 1, 1), (1, 1, 1), None, np.int32([1])), "sequence_lens"),
    ],
    ids=name_of,
)
def test_invalid_input_is_refused_in_the_definitions_terms(case, words):
    with pytest.raises(Invalid) as refusal:
        evaluate(case)
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("case", "refusal"),
    [
        (case_of("ArgMax", (0, 2)), NoReference),
        (case_of("Reshape", (0, 3), [0, -1]), NoReference),
        (case_of("Resize", (0,), None, None, [2]), NoReference),
        (case_of("Expand", (0,), [2**62, 2**62, 0]), TooLarge),
        (case_of("Reshape", (1,), [1] * 70), TooLarge),
    ],
    ids=name_of,
)
def test_what_only_numpy_objects_to_is_not_called_invalid(case, refusal):
    with pytest.raises(refusal):
        evaluate(case)
