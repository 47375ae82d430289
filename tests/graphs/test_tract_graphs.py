"""tract's stated limits for graphs and symbolic lengths, and the faults beside them."""

import numpy as np
import pytest

import opconform
from opconform import Case, Rerun, Tensor
from opconform.suites.selection import find_case

pytestmark = pytest.mark.runtime("tract")


@pytest.fixture(scope="module")
def run():
    with opconform.Session(["tract"]) as session:
        yield lambda case: session.run(find_case(case) if isinstance(case, str) else case)


def with_a_growing_input(op, *constants):
    first, second = (Tensor.of(np.arange(length, dtype=np.float32)) for length in (4, 6))
    rest = (None if each is None else Tensor.of(each, const=True) for each in constants)
    return Case(id="t", op=op, opset=18, inputs=(first, *rest), then=(Rerun((second,)),))


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("graphs/refeeds/parameter/fed=slice-axes", "only if axis is a const"),
        ("graphs/refeeds/parameter/fed=scales", "Neither sizes nor scales"),
        ("graphs/refeeds/parameter/fed=sizes", "Neither sizes nor scales"),
        ("graphs/reruns/any_lengths/step=flatten", "square of symbols"),
        ("graphs/reruns/any_lengths/step=one-hot-max", "Assumes known dimension"),
        ("graphs/reshapes/to_computed_shape/lengths=with-inferred", "Can't divide"),
        (with_a_growing_input("Slice", *np.int64([[0], [2**63 - 1], [0], [2]])), "with strides"),
        (with_a_growing_input("Resize", None, np.float32([1.5])), "Can not compute output shape"),
    ],
)
def test_what_tract_says_that_it_lacks_is_unsupported(run, case, words):
    result = run(case)
    assert result.status == "unsupported"
    assert words in result.message


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("graphs/refeeds/parameter/fed=slice-window", "SymbolScope"),
        ("graphs/reruns/any_lengths/step=slice-to-end", "Invalid range"),
        ("graphs/reruns/any_lengths/step=shape", "Undetermined symbol"),
        ("graphs/transposes/through_resize/to=all-axes", "Trying to substitute"),
    ],
)
def test_a_fault_beside_a_limit_stays_an_error(run, case, words):
    result = run(case)
    assert result.status == "error"
    assert words in result.message
