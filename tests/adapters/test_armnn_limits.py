import re
from dataclasses import replace

import numpy as np
import pytest
from armnn_releases import ARMNN_23_08
from small_cases import case, ramp, results_on

from opconform.adapters.limits import Failure
from opconform.adapters.limits.armnn import LIMITS
from opconform.model.case import Tensor
from opconform.suites.selection import find_case


@pytest.mark.runtime("armnn")
def test_what_is_newer_than_the_parser_is_unsupported():
    pads = Tensor.of(np.array([1, 0, 1, 0, 1, 0, 1, 0, 0, 2]), const=True)
    weights = Tensor.of(5 - ramp((2, 3, 2, 2)).values, const=True)
    wanted = [
        (find_case("ops/quantize_linear/per_axis"), "version 3 of QUANTIZE"),
        (find_case("ops/dequantize_linear/per_axis"), "version 5 of DEQUANTIZE"),
        (find_case("ops/resize/linear_half_pixel"), "version 3 of RESIZE_BILINEAR"),
        (find_case("generated/Resize/float32/boundary,7,sizes,12,mode=nearest"), "RESIZE_NEAREST"),
        (find_case("generated/Gemm/int8/per-channel,33x8x17"), "per-channel weights"),
        (find_case("generated/GlobalAveragePool/float32/plain,2x3x2x3x2"), "four dimensions"),
        (find_case("ops/conv/kernel_is_not_flipped"), "only as a constant"),
        (case("Conv", ramp((1, 4, 3, 3)), ramp((2, 2, 2, 2), const=True), group=2), "6 of CONV_2D"),
        (case("ConvTranspose", ramp((1, 2, 3, 3)), weights, activation="relu"), "fused activation"),
        (case("Pad", ramp((2, 3, 2, 2, 3)), pads), "version 4 of PAD"),
        (replace(case("Gemm", ramp((2, 2, 3)), ramp((3, 4), const=True)), opset=29), "no matrix"),
    ]
    results = results_on("armnn", *(given for given, _ in wanted))
    for result, (_, reason) in zip(results, wanted, strict=True):
        assert (result.status, reason in result.message) == ("unsupported", True), result.message


@pytest.mark.runtime("armnn")
def test_a_fault_in_a_form_that_it_follows_stays():
    wanted = {
        "generated/Pad/int8/2x3x6x7,pads=0_0_1_2_0_0_2_1,quantised": "fail",
        "generated/Neg/int32/integer-limits": "fail",
        "generated/ReduceMean/float32/fed-axes": "crash",
    }
    sizes = Tensor.of(np.array([1, 1, 4, 4]))  # fed, which kills it without half pixels too
    resize = case("Resize", ramp((1, 1, 2, 2)), None, None, sizes, mode="linear")
    results = results_on("armnn", *map(find_case, wanted), resize)
    assert {each.case: each.status for each in results} == {**wanted, "Resize": "crash"}


@pytest.mark.slow
@pytest.mark.runtime("armnn")
def test_23_08_is_excused_only_by_its_own_words():
    wanted = {
        "generated/Abs/float16/inf": "skip",
        "generated/Split/float16/3x8x5,split=4_1_3,axis=1,inf": "skip",
        "generated/ReduceLogSum/float16/inf,4x19,axes=1": "skip",
        "generated/ConvTranspose/float32/1x1,maps=9,activation=relu": "unsupported",
        "generated/DepthToSpace/float32/1x1x3x2,blocksize=1": "unsupported",
        "generated/Equal/int8/quantised": "unsupported",
        "generated/GlobalMaxPool/float32/plain,2x3x2x3x2": "unsupported",
        "generated/Cast/float16/typical,to=int8": "fail",
        "ops/resize/linear_half_pixel": "fail",  # which 20.08 is too old for
    }
    results = results_on(ARMNN_23_08, *map(find_case, wanted))
    assert {result.case: result.status for result in results} == wanted


@pytest.mark.parametrize(
    ("builtin", "version", "release", "is_excused"),
    [
        ("QUANTIZE", 3, "20.08", True),
        ("QUANTIZE", 2, "20.08", False),
        ("QUANTIZE", 3, "23.08", False),
        ("QUANTIZE", 3, "API 23.0.0", False),
        ("FULLY_CONNECTED", 6, "20.08", False),
        ("TRANSPOSE_CONV", 4, "20.08", True),
        ("TRANSPOSE_CONV", 4, "23.08", True),
        ("TRANSPOSE_CONV", 4, "API 33.1.0", False),
    ],
)
def test_only_the_newer_version_on_the_old_release_is_excused(
    builtin, version, release, is_excused
):
    failure = Failure(
        case=case("Gemm", ramp((2, 3)), ramp((3, 2))),
        status="fail",
        kind="value",
        message="",
        meta={"nodes": [builtin], "versions": [version]},
    )
    assert bool(LIMITS.excuse_for(failure, release)) == is_excused


@pytest.mark.parametrize(
    ("message", "is_refusal"),
    [
        ("Operator code 156 is out of range 0-119", True),
        ("Operator code \x7f is out of range 0-w", True),
        ("Operator code \udc9c is out of range 0-w", True),
        ("Current TfLite parser only supports 1 subgraph. Current one has: 2", True),
        ("inputs.size() = 3 is not valid, not in {2}. at function ParseAdd", False),
        ("TensorShape set on OutputSlot[0] does not match the inferred shape", False),
    ],
)
def test_words_of_refusal(message, is_refusal):
    assert any(re.search(each.words, message) for each in LIMITS.refusals) == is_refusal
