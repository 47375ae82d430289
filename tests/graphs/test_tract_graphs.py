"""tract's stated limits for graphs and symbolic lengths, and the faults beside them."""

from contextlib import closing

import numpy as np
import pytest

import opconform
from opconform import Case, Rerun, Tensor
from opconform.backend import parse_backend
from opconform.running.open_backends import OpenBackends
from opconform.running.prepared import Prepared
from opconform.running.settings import Settings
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


@pytest.mark.runtime("tract")
def test_a_wrong_result_fails_even_where_no_kernel_ran():
    x, start = Tensor.of(np.float32([1, 2, 3, 4])), Tensor.of(np.int64([1]))
    rest = [Tensor.of(np.int64([value]), const=True) for value in (4, 0, 2)]
    dropped = Case(id="dropped", op="Slice", opset=18, inputs=(x, start, *rest))
    idle = Case(id="idle", op="Identity", opset=18, inputs=(x,))
    with closing(OpenBackends([parse_backend("tract")], Settings())) as opened:
        statuses = [opened.result_of(Prepared(case), "tract").status for case in (dropped, idle)]
    assert statuses == ["fail", "skip"]


@pytest.mark.runtime("tract")
def test_a_node_that_is_folded_wrongly_is_to_blame_by_itself():
    (result,) = opconform.run([find_case("graphs/folding/generated/by=empty-Range")], "tract")
    assert (result.blame, len(result.culprits)) == ("kernel", 1)
