"""The operators that reach one of JAX's or TensorFlow's larger kernels, and not an expansion."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from small_cases import case, ramp

import opconform
from opconform.adapters.lowerings import jax, tensorflow
from opconform.model.case import Tensor
from opconform.suites.selection import find_case

LOWERINGS = {"jax": jax.lower, "tensorflow": tensorflow.lower}


def called(backend, given):
    calls = LOWERINGS[backend](given).meta["calls"]
    return {call.get("op") or call["function"].rpartition(".")[2] for call in calls}


@pytest.fixture(scope="module")
def session_on():
    opened = []

    @cache
    def open_once(backend):
        opened.append(opconform.Session(backend))
        return opened[-1]

    yield open_once
    for session in opened:
        session.close()


def on(backend, name, kernel):
    return pytest.param(backend, name, kernel, marks=pytest.mark.runtime(backend))


@pytest.mark.parametrize(
    ("backend", "name", "kernel"),
    [
        on("jax", "attention_4d_gqa_causal", "dot_product_attention"),
        on("jax", "attention_3d_diff_heads_with_past_and_present", "dot_product_attention"),
        on("jax", "gridsample_reflection_padding", "vmap"),
        on("jax", "gridsample_nearest", "vmap"),
        on("jax", "resize_upsample_sizes_cubic", "resize"),
        on("jax", "resize_downsample_scales_linear_antialias", "scale_and_translate"),
        on("jax", "roialign_aligned_true", "vmap"),
        on("jax", "unique_not_sorted_without_axis", "unique"),
        on("tensorflow", "convtranspose_group_2", "Conv2DBackpropInput"),
        on("tensorflow", "depthtospace_crd_mode_example", "DepthToSpace"),
        on("tensorflow", "gru_batchwise", "GRUBlockCell"),
        on("tensorflow", "lstm_with_peepholes", "BlockLSTMV2"),
        on("tensorflow", "maxpool_2d_dilations", "Dilation2D"),
        on("tensorflow", "maxpool_with_argmax_2d_precomputed_strides", "MaxPoolWithArgmax"),
        on("tensorflow", "resize_downsample_scales_linear_antialias", "ScaleAndTranslate"),
        on("tensorflow", "resize_tf_crop_and_resize_extrapolation_value", "CropAndResize"),
        on("tensorflow", "resize_upsample_scales_cubic_asymmetric", "ResizeBicubic"),
        on("tensorflow", "string_split_consecutive_delimiters", "StringSplitV2"),
        on("tensorflow", "strnormalizer_export_monday_empty_output", "ListDiff"),
        on("tensorflow", "unique_sorted_without_axis", "UniqueWithCountsV2"),
    ],
)
def test_it_passes_on_the_runtimes_own_kernel(session_on, backend, name, kernel):
    given = find_case(f"onnx/{name}")
    result = session_on(backend).run(given)
    assert result.status == "pass", result.message
    assert kernel in called(backend, given)


def test_jax_is_not_asked_for_the_attention_of_a_query_that_sees_no_key():
    def attention(mask):
        x = ramp((1, 1, 2, 2))
        return replace(case("Attention", x, x, x, Tensor.of(np.array(mask)), out=x), opset=23)

    assert "dot_product_attention" in called("jax", attention([[True, False], [False, True]]))
    assert "dot_product_attention" not in called("jax", attention([[True, True], [False, False]]))
