"""Layers that sample, route or carry a state: honest kernels pass, and faulty ones are caught."""

from functools import cache, partial

import layer_kernels as kernels
import numpy as np
import pytest

from opconform import Case, Tensor
from opconform.definitions import definition_of
from opconform.judging.expectation import expect
from opconform.judging.verdict import judge
from opconform.reference import Invalid, NoReference, evaluate
from opconform.suites.generated import generated_cases

KERNELS = {
    "deformable": ("DeformConv", kernels.deform_conv),
    "fast-rcnn": ("MaxRoiPool", kernels.max_roi_pool),
    "unrounded-regions": ("MaxRoiPool", partial(kernels.max_roi_pool, reading="unrounded")),
    "disjoint-bins": ("MaxRoiPool", partial(kernels.max_roi_pool, reading="disjoint")),
    "mel": ("MelWeightMatrix", kernels.mel_weight_matrix),
    "causal": ("CausalConvWithState", kernels.causal_conv_with_state),
    "grouped": ("GroupedMatMul", kernels.grouped_matmul),
    "token-by-token": ("LinearAttention", kernels.linear_attention),
    "chunks-of-4": ("LinearAttention", partial(kernels.linear_attention, chunk=4)),
    "chunks-of-64": ("LinearAttention", partial(kernels.linear_attention, chunk=64)),
}
FAULTS = {
    "deformable": "x-before-y truncates repeats-the-edge pads-from-the-end offset-groups-alternate "
    "mask-loses-its-sign",
    "fast-rcnn": "ignores-the-scale y-before-x first-image skips-columns from-0",
    "mel": "one-step-fewer length-for-its-successor rounds-edges unit-area",
    "causal": "forgets-the-past ignores-dilation flips lacks-swish short-input-clears-the-state",
    "grouped": "only-1-transposes sorts-picks byte-indices first-bias one-tile",
    "token-by-token": "corrects-before-decay rounds-the-state reads-first scales-by-d_v "
    "heads-alternate",
    "chunks-of-64": "drops-the-state-between-chunks divides-by-the-decay",
}


@cache
def judged_case(ref_load):
    case = ref_load()
    return case, expect(case)


@cache
def refs_of(op, seed=0):
    return [ref for ref in generated_cases(seed, ops=[op]) if "invalid" not in ref.tags]


def verdict_on(ref, kernel, fault=None):
    case, expectation = judged_case(ref.load)
    attrs = definition_of(case.op).defaults_at(case.opset) | case.attrs
    if case.op == "LinearAttention":
        attrs["opset"] = case.opset
    with np.errstate(all="ignore"):
        outputs = kernel(*(each and each.values for each in case.inputs), fault=fault, **attrs)
    return judge(outputs[: len(case.outputs)], expectation)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(
    ("every", "seed"), [(7, 0), *(pytest.param(1, seed, marks=pytest.mark.slow) for seed in (0, 1))]
)
def test_an_honest_kernel_passes(name, every, seed):
    op, kernel = KERNELS[name]
    verdicts = {ref.id: verdict_on(ref, kernel) for ref in refs_of(op, seed)[::every]}
    assert {key: each.message for key, each in verdicts.items() if each.status != "pass"} == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "fault"), [(name, fault) for name in FAULTS for fault in FAULTS[name].split()]
)
def test_a_faulty_kernel_fails(name, fault):
    op, kernel = KERNELS[name]
    assert any(verdict_on(ref, kernel, fault).status == "fail" for ref in refs_of(op))


def outputs_of(op, opset, *inputs, **attrs):
    tensors = tuple(None if each is None else Tensor.of(np.asarray(each)) for each in inputs)
    return evaluate(Case(id="t", op=op, opset=opset, inputs=tensors, attrs=attrs))


@pytest.mark.parametrize(
    ("at", "pads", "want"),
    [
        (0, [0, 0], 8),
        (-0.25, [0, 0], None),
        (1.25, [0, 0], None),
        (-0.25, [1, 0], 6),
        (1.25, [1, 0], None),
        (1.25, [0, 1], 3),
        (-1, [0, 0], 0),
        (1e30, [0, 0], 0),
        (np.nan, [1, 1], None),
        (np.inf, [1, 1], None),
    ],
)
def test_a_deformed_sample_is_open_just_outside_an_unpadded_edge(at, pads, want):
    inputs = np.float32([[[8, 4]]]), np.float32([[[1]]]), np.float32([[[at + pads[0]]]])
    (y,) = outputs_of("DeformConv", 19, *inputs, pads=pads, strides=[9])
    assert (y.want.item() if y.judged.item() else None) == want


@pytest.mark.parametrize(
    ("region", "want", "is_judged"),
    [
        ([0, 0, 0, 3, 2], 7, True),
        ([0, 0, 0, 4, 2], 9, False),  # the last column decides
        ([0, 1.25, 0, 3, 2], 7, False),  # so does the first, if it is rounded down
        ([0, 0.75, 0, 3, 2], 7, True),
        ([0, -1, 0, 3, 2], 7, False),
        ([0, 1, 1, 1, 1], 7, False),
        ([0, 20, 0, 30, 2], 0, False),
        ([0.5, 0, 0, 3, 2], 7, False),
        ([0, 0, 0, np.nan, 2], 0, False),
    ],
)
def test_a_bin_has_the_usual_maximum_and_is_judged_if_all_readings_agree(region, want, is_judged):
    x = np.float32([[[[0, 1, 2, 3, 4, 0], [0, 7, 0, 0, 9, 0], [0, 0, 0, 0, 0, 0]]]])
    (y,) = outputs_of("MaxRoiPool", 13, x, np.float32([region]), pooled_shape=[1, 1])
    assert (y.want.item(), y.judged.item()) == (want, is_judged)


def test_a_triangle_with_an_edge_between_two_rows_is_open():
    # The edges are 700, 2100 and 4900 Hz, and a row is 700 Hz wide.
    (y,) = outputs_of("MelWeightMatrix", 17, 1, 29, 21000, np.float32(700), np.float32(10500))
    assert np.flatnonzero(~y.judged).tolist() == list(range(8))


@pytest.mark.parametrize("edges", [(-1, 100), (100, 100), (0, 4001), (0, np.nan)])
def test_a_mel_range_outside_the_spectrum_has_no_reference(edges):
    with pytest.raises(NoReference):
        outputs_of("MelWeightMatrix", 17, 2, 16, 8000, *np.float32(edges))


def test_linear_attention_is_spelt_out_from_opset_29():
    ones, heads = np.ones((1, 4, 2), np.float16), {"q_num_heads": 1, "kv_num_heads": 1}
    attend = partial(outputs_of, "LinearAttention", **heads, update_rule="linear")
    loose, tight = (attend(opset, ones, ones, ones)[0].allowed for opset in (27, 29))
    assert (loose > 4 * tight).all()
    with pytest.raises(NoReference, match="decay"):
        attend(27, ones, ones, ones, None, ones)
    with pytest.raises(Invalid, match="decay"):
        attend(29, ones, ones, ones, None, ones)


@pytest.mark.parametrize("index", [-1, 2])
def test_a_group_out_of_range_is_invalid(index):
    with pytest.raises(Invalid, match="out of bounds"):
        outputs_of("GroupedMatMul", 29, np.ones((1, 1)), np.ones((2, 1, 1)), [[index]])
