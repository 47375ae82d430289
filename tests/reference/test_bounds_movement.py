"""The bounds of the two movement operators that compute: scattering with a reduction, and Range."""

import numpy as np
import pytest

from opconform.judging.expectation import expect
from opconform.judging.verdict import judge
from opconform.suites.generated import generated_cases


def scatter_elements(case, working, backwards):
    data, indices, updates = (tensor.values for tensor in case.inputs)
    how = case.attrs["reduction"]
    result, terms = data.astype(working), np.ones(data.shape, working)
    for source in list(np.ndindex(indices.shape))[:: -1 if backwards else 1]:
        target = list(source)
        target[case.attrs.get("axis", 0)] = indices[source]
        combine = np.multiply if how == "mul" else np.add
        result[*target] = combine(result[*target], updates[source].astype(working))
        terms[*target] += 1
    return result / terms if how == "mean" else result


def range_of(case, working, accumulate):
    start, limit, delta = (tensor.values.astype(working) for tensor in case.inputs)
    count = max(int(np.ceil((float(limit) - float(start)) / float(delta))), 0)
    if accumulate:
        return np.cumsum(np.where(np.arange(count) == 0, start, delta), dtype=working)
    return start + np.arange(count).astype(working) * delta


KERNELS = {
    "add": ("ScatterElements", "reduction=add", scatter_elements),
    "mul": ("ScatterElements", "reduction=mul", scatter_elements),
    "mean": ("ScatterElements", "reduction=mean", scatter_elements),
    "range": ("Range", "", range_of),
}


def statuses(kind, dtype, working, other_order=False, narrowing=None):
    op, word, kernel = KERNELS[kind]
    found = set()
    for ref in generated_cases(ops=[op]):
        if f"/{dtype}/" in ref.id and word in ref.id and "long" not in ref.tags:
            case = ref.load()
            with np.errstate(all="ignore"):
                got = kernel(case, working, other_order).astype(dtype)
            found.add(judge([got], expect(case, narrowing)).status)
    return found


@pytest.mark.parametrize("other_order", [False, True])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("kind", KERNELS)
def test_honest_kernels_pass(kind, dtype, other_order):
    assert statuses(kind, dtype, dtype, other_order) == {"pass"}


@pytest.mark.parametrize("kind", KERNELS)
def test_a_float16_device_passes_at_its_own_precision(kind):
    assert statuses(kind, "float32", "float16", narrowing={"float32": "float16"}) == {"pass"}


@pytest.mark.parametrize(("dtype", "working"), [("float32", "float16"), ("float64", "float32")])
@pytest.mark.parametrize("kind", KERNELS)
def test_a_narrower_float_is_caught(kind, dtype, working):
    assert "fail" in statuses(kind, dtype, working)
