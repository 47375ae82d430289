"""What NonMaxSuppression and RoiAlign leave open, and that RoiAlign admits honest kernels."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from opconform import Case, Tensor
from opconform.definitions import definition_of
from opconform.judging.expectation import expect
from opconform.judging.verdict import judge
from opconform.model.graph import Node
from opconform.reference import Invalid, NoReference, evaluate
from opconform.suites.generated import generated_cases

SQUARE, SHIFTED, APART = [0, 0, 4, 4], [0, 2, 4, 6], [10, 10, 12, 12]  # the first two overlap by ⅓
FLAT = [1, 1, 1, 3]


def output_of(op, *inputs, **attrs):
    tensors = tuple(Tensor.of(np.asarray(each)) for each in inputs)
    return evaluate(Case(id="t", op=op, opset=16, inputs=tensors, attrs=attrs))[0]


def chosen(boxes, scores, limit=9, iou=0.25, score=-1):
    """The boxes' indices, with None for one that isn't judged."""
    boxes, scores, iou, score = map(np.float32, ([boxes], [[scores]], iou, score))
    rows = output_of("NonMaxSuppression", boxes, scores, np.int64(limit), iou, score)
    assert rows.judged[:, :2].all()
    return np.where(rows.judged[:, 2], rows.want[:, 2], None).tolist()


@pytest.mark.parametrize(
    ("boxes", "scores", "limits", "words"),
    [
        ([SQUARE, SHIFTED], [2, 1], {"iou": 1 / 3}, "within rounding"),
        ([SQUARE, APART], [2, 1], {"iou": 0}, "within rounding"),
        ([SQUARE, FLAT], [2, 1], {}, "no finite area"),
        ([SQUARE, [0, 0, np.nan, 1]], [2, 1], {}, "no finite area"),
        ([SQUARE, APART], [2, 1], {"score": 1}, "score_threshold"),
        ([SQUARE, APART], [2, 1e-40], {"score": 0}, "score_threshold"),
        ([SQUARE, SHIFTED], [1, 1], {}, "equal score"),
        ([APART, SQUARE, SHIFTED], [1, 1, 1], {}, "equal score"),
        ([SQUARE, APART], [1, np.nan], {}, "NaN"),
        ([SQUARE], [1], {"limit": -1}, "negative"),
    ],
)
def test_a_doubt_that_could_change_the_length_leaves_no_reference(boxes, scores, limits, words):
    with pytest.raises(NoReference, match=words):
        chosen(boxes, scores, **limits)


@pytest.mark.parametrize(
    ("boxes", "scores", "limits", "want"),
    [
        ([SQUARE, SHIFTED], [2, 1], {"iou": 0.33334}, [0, 1]),
        ([SQUARE, SHIFTED], [2, 1], {"iou": 0.33333}, [0]),
        ([SQUARE, FLAT], [2, 1], {"limit": 1}, [0]),
        ([SQUARE, SHIFTED], [2, 1], {"score": 1}, [0]),
        ([SQUARE, SHIFTED, SHIFTED], [2, 1, 1], {}, [0]),
        ([SQUARE, SQUARE, APART], [2, 2, 1], {}, [None, 2]),
        ([SQUARE, APART, [20, 20, 21, 21]], [1, 1, 2], {}, [2, None, None]),
        ([SQUARE, SHIFTED], [1, 1], {"limit": 1}, [None]),
    ],
)
def test_other_doubts_leave_only_their_own_index_open(boxes, scores, limits, want):
    assert chosen(boxes, scores, **limits) == want


def test_a_threshold_beyond_one_is_invalid():
    with pytest.raises(Invalid, match="iou_threshold"):
        chosen([SQUARE], [1], iou=1.5)


def judged_bins(region, **attrs):
    x = np.arange(48, dtype=np.float32).reshape(1, 1, 4, 12)
    return output_of("RoiAlign", x, np.float32([region]), [0], **attrs).judged.ravel().tolist()


@pytest.mark.parametrize(
    ("region", "attrs", "want"),
    [
        ([0, 0, 6, 2], {"output_width": 2}, [True] * 2),
        ([0, 0, 6, 2], {"output_width": 3}, [False] * 3),  # 6 times a rounded ⅓ may exceed 2
        ([0, 0, 6, 2], {"output_width": 3, "sampling_ratio": 2}, [True] * 3),
        ([0.1, 0, 2.1, 2], {}, [False]),
        ([-1, 0, 1, 2], {"output_width": 2}, [False, True]),
        ([11, 0, 13, 2], {"output_width": 2}, [True, False]),
        ([1, 1, 1.5, 2], {}, [True]),
        ([1, 1, 1.5, 2], {"coordinate_transformation_mode": "output_half_pixel"}, [False]),
        ([1, 1, 1, 2], {}, [False]),
        ([3, 1, 1, 2], {"sampling_ratio": 1}, [False]),
        ([1, 1, np.nan, 2], {}, [False]),
        ([1, 1, np.inf, 2], {}, [False]),
        ([0, 0, 6, 2], {"mode": "max"}, [False]),
    ],
)
def test_which_bins_are_judged(region, attrs, want):
    assert judged_bins(region, **attrs) == want


@pytest.mark.parametrize(("opset", "mode"), [(10, "output_half_pixel"), (16, "half_pixel")])
def test_rules_are_told_each_opsets_coordinates(opset, mode):
    definition = definition_of("RoiAlign")
    (node,) = definition.modernise(
        Node("RoiAlign", [], [], definition.defaults_at(opset), opset=opset)
    )
    assert node["coordinate_transformation_mode"] == mode


def neighbours(start, end, size, bins, ratio):
    """For each sample's two pixels, their indices and weights by bin. It divides by reciprocals."""
    number = type(start)
    step = (end - start) * (number(1) / number(bins))
    count = ratio or max(int(np.ceil(step)), 1)
    for sample in range(count):
        offset = np.arange(bins).astype(number) + number(sample + 0.5) * (number(1) / number(count))
        at = np.clip(start + offset * step, number(0), number(size - 1)).astype(number)
        low = at.astype(int)
        share = at - low.astype(number)
        yield low, number(1) - share
        yield np.minimum(low + 1, size - 1), share


def corner_by_corner(case):
    """One running sum for each bin, with every step rounded to the tensors' own type."""
    x, rois, batches = (each.values for each in case.inputs)
    number = x.dtype.type
    attrs = definition_of(case.op).defaults_at(case.opset) | case.attrs
    is_shifted = case.opset >= 16 and attrs["coordinate_transformation_mode"] == "half_pixel"
    bins, ratio = (attrs["output_height"], attrs["output_width"]), attrs["sampling_ratio"]
    y = np.zeros((len(rois), x.shape[1], *bins), x.dtype)
    corners = rois * number(attrs["spatial_scale"]) - number(is_shifted / 2)
    for total, batch, (left, top, right, bottom) in zip(y, batches, corners, strict=True):
        rows = list(neighbours(top, bottom, x.shape[2], bins[0], ratio))
        columns = list(neighbours(left, right, x.shape[3], bins[1], ratio))
        for (row, down), (column, across) in product(rows, columns):
            total += x[batch][:, row[:, None], column] * (down[:, None] * across)
        total *= number(1) / number(len(rows) * len(columns) // 4)
    return y


@pytest.mark.parametrize("every", [5, pytest.param(1, marks=pytest.mark.slow)])
def test_an_honest_kernel_passes_and_one_that_misplaces_regions_fails(every):
    cases = [ref.load() for ref in generated_cases(ops=["RoiAlign"])][::every]
    for case in cases:
        expectation = expect(case)
        with np.errstate(invalid="ignore"):
            assert judge([corner_by_corner(case)], expectation).status == "pass", case.id
            x, rois, batches = case.inputs
            if x.dtype == "float32" and expectation.outputs[0].want.size:
                moved = replace(case, inputs=(x, Tensor.of(rois.values * 1.001), batches))
                assert judge([corner_by_corner(moved)], expectation).status == "fail", case.id
