import json
import subprocess
import sys

import numpy as np
import pytest
from small_cases import case, ramp

from opconform.adapters import NoLowering
from opconform.adapters.lowerings.aten import lower
from opconform.model.case import Tensor

STRING = Tensor("string", (1,))


def floats(*shape):
    return Tensor("float32", shape)


def ints(*values, const=False):
    return Tensor.of(np.array(values, np.int64), const=const)


def calls(program):
    return [call["op"] for call in program.meta["calls"]]


def test_the_lowering_does_not_import_torch():
    check = "import sys, opconform.adapters.lowerings.aten; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_cdist_is_one_call_that_never_expands_into_a_matrix_product():
    program = lower(case("CDist", ramp((30, 2)), ramp((30, 2)), out=floats(30, 30), p=np.inf))
    (call,) = json.loads(json.dumps(program.meta, allow_nan=False))["calls"]
    assert (call["op"], call["args"][2:]) == ("_cdist_forward", [{"float": "inf"}, 2])
    assert program.route == "native"


@pytest.mark.parametrize(
    ("pads", "width", "wanted", "route"),
    [
        ([1, 1], 5, ["convolution"], "native"),
        ([0, 1], 4, ["constant_pad_nd", "convolution"], "composed"),
    ],
)
def test_only_uneven_padding_takes_a_call_of_its_own(pads, width, wanted, route):
    program = lower(
        case("Conv", ramp((1, 1, 4)), ramp((1, 1, 2)), out=floats(1, 1, width), pads=pads)
    )
    assert (calls(program), program.route) == (wanted, route)


def test_layout_changes_around_one_kernel_are_native():
    program = lower(case("Gemm", ramp((3, 2)), ramp((3, 4)), out=floats(2, 4), transA=1))
    assert (calls(program), program.route) == (["permute_copy", "mm"], "native")


@pytest.mark.parametrize(
    ("dtype", "wanted", "route", "note"),
    [
        ("float32", ["logcumsumexp"], "native", ""),
        (
            "float16",
            ["_to_copy", "logcumsumexp", "_to_copy"],
            "composed",
            "computed in float32, so no float16 kernel ran",
        ),
    ],
)
def test_a_16_bit_log_cum_sum_exp_is_widened_and_says_so(dtype, wanted, route, note):
    program = lower(case("LogCumSumExp", ramp((3,), dtype), out=Tensor(dtype, (3,))))
    assert (calls(program), program.route, program.note) == (wanted, route, note)


def test_attention_with_a_cache_and_a_causal_mask_reaches_the_fused_kernel():
    new, past = ramp((1, 1, 2, 2)), ramp((1, 1, 3, 2))
    program = lower(
        case("Attention", new, new, new, None, past, past, out=floats(1, 1, 2, 2), is_causal=1)
    )
    assert calls(program) == ["cat", "cat", "scaled_dot_product_attention"]
    (mask,) = (values for _, values in program.inputs if values.dtype == bool)
    assert mask.sum(1).tolist() == [4, 5]


def test_a_threshold_without_nan_is_its_own_kernel_alone():
    assert calls(lower(case("ThresholdedRelu", ramp((3,)), out=floats(3)))) == ["threshold"]


def test_an_operator_that_changes_nothing_still_makes_a_call():
    assert calls(lower(case("Max", ramp((3,)), out=floats(3)))) == ["clone"]


def test_the_kernel_gets_a_reductions_axes_and_a_slices_limits_as_the_case_has_them():
    total = lower(case("ReduceSum", ramp((2, 3, 4)), ints(-1, 0), out=floats(1, 3, 1)))
    assert total.meta["calls"][0]["args"][1] == [2, 0]
    part = lower(case("Slice", ramp((4,)), ints(-3), ints(99), out=floats(3)))
    assert part.meta["calls"][0]["args"][1:] == [0, -3, 99, 1]


def test_steering_inputs_become_arguments_and_weights_stay_tensors():
    reshape = lower(case("Reshape", ramp((2, 3)), ints(0, -1, 1), out=floats(2, 3, 1)))
    assert (len(reshape.inputs), reshape.meta["calls"][0]["args"][1]) == (1, [2, -1, 1])
    add = lower(case("Add", ramp((3,)), ramp((3,), const=True), out=floats(3)))
    assert add.meta["constants"] == [add.inputs[1][0]]


@pytest.mark.parametrize(
    ("values", "first_call"), [((3, 1, 2, 1), "topk"), ((3, 2, 2, 1), "sort.stable")]
)
def test_top_k_sorts_only_where_a_tie_matters(values, first_call):
    top_two = case("TopK", ints(*values), ints(2, const=True), out=Tensor("int64", (2,)))
    assert calls(lower(top_two))[0] == first_call


@pytest.mark.parametrize(
    ("skipped", "reason"),
    [
        (
            case("Add", ramp((2,)), ramp((2,)), out=floats(2), broadcast=1),
            "the attribute broadcast",
        ),
        (case("Identity", Tensor.of(np.array(["a"], object)), out=STRING), "no string"),
        (case("Pow", ints(2), ramp((1,)), out=Tensor("int64", (1,))), "promotes"),
        # The refusal would be of our guess at the result's shape, and prove nothing.
        (case("Add", ramp((2,)), ramp((3,)), out=floats(2), expect_error=True), "unchanged"),
        (
            case("Gather", ramp((2,)), ints(0), out=floats(1), axis=4, expect_error=True),
            "out of range",
        ),
        (case("LayerNormalization", *[ramp((2,))] * 2, out=floats(2), stash_type=11), "statistics"),
    ],
)
def test_what_has_no_faithful_form_is_skipped(skipped, reason):
    with pytest.raises(NoLowering, match=reason):
        lower(skipped)
