"""What OpenCV's dnn module doesn't promise. The files named are under modules/dnn, in 5.1.0."""

from opconform.adapters.limits import (
    Failure,
    Lack,
    Limits,
    Opsets,
    OtherMeaning,
    Refusal,
    opencv_contrib,
)

_DENYLIST = "test/test_onnx_conformance_layer_parser_denylist.inl.hpp"
# Where a layer misuses a Mat, core's "not supported" is no word of that layer's.
_NOT_FROM_CORE = r"^(?!.*core[/\\]src).*"
_TYPE_TEST = r"== CV_(\d+[A-Z]+|Bool)\b"


def _broadcasts_shift(failure: Failure) -> bool:
    values, shifts = (each.dims for each in failure.case.inputs if each)
    # One amount, of whatever rank, is taken for a scalar. Only its rank is then lost.
    return shifts not in (values, ()) and failure.kind != "value"


def _resizes_other_axes(failure: Failure) -> bool:
    case = failure.case
    rank = len(case.tensors[0].dims)
    axes = {axis % rank for axis in case.attrs.get("axes", range(rank))}
    is_covered = (rank, axes) in ((4, {0, 1, 2, 3}), (4, {2, 3}), (3, {0, 1, 2}))
    checks = ("sizes must be NCHW", "ninputs == 1 ||", "sizes.size() == 4")
    return not is_covered and any(check in failure.message for check in checks)


def _resizes_a_line_without_fixed_sizes(failure: Failure) -> bool:
    case = failure.case
    has_fixed_sizes = any(each and each.const and each.values.size for each in case.inputs[3:])
    checks = ("expects sizes baked", "ninputs == 1 ||", "sizes.size() == 4")
    is_refused = any(check in failure.message for check in checks)
    return len(case.tensors[0].dims) == 3 and not has_fixed_sizes and is_refused


def _unpools_other_rank(failure: Failure) -> bool:
    checks = ("kernel_shape.size() == 2", "attribute_proto.ints_size() == 1")
    return len(failure.case.tensors[0].dims) != 4 and any(c in failure.message for c in checks)


def _has_padded_keys(failure: Failure) -> bool:
    return any(failure.case.inputs[6:]) and "declared optional inputs" in failure.message


def _trains(failure: Failure) -> bool:
    return bool(failure.case.attrs.get("training_mode")) and failure.status != "crash"


def _lacks_float64_kernel(failure: Failure) -> bool:
    return failure.case.dtypes[0] == "float64" and "func != nullptr" in failure.message


def _clamped_a_shape(failure: Failure) -> bool:
    """In another domain's operator, such a sum is only a part that the importer has made."""
    is_clamped = failure.kind == "accepted" and "Clamping to" in failure.stderr
    return is_clamped and not failure.case.domain


def _gives_none_for_an_empty_output(failure: Failure) -> bool:
    may_be_empty = failure.case.expect_error or not all(want.size for want in failure.wanted)
    return may_be_empty and "it gave None for the output" in failure.message


_HIDDEN_SHAPE = OtherMeaning(
    reason="its Python API may give None for an empty tensor, which hides its shape",
    source="modules/python/src2/cv2_convert.cpp, which returns None for an empty Mat",
    covers=_gives_none_for_an_empty_output,
)

LIMITS = Limits(
    refusals=(
        Refusal(
            words=_NOT_FROM_CORE + "[Uu]nsupported",
            source='src/onnx/onnx_importer2.cpp, "Unsupported operations:", and many layers',
        ),
        Refusal(
            words=_NOT_FROM_CORE + "not (yet |currently )?(supported|implemented)",
            source='src/layers/attention_onnxai_layer.cpp, "a last dim shorter than total_kv_seq '
            'is not supported"',
        ),
        Refusal(
            words=_NOT_FROM_CORE + r"(supports? only|[Oo]nly .*\bsupported)",
            source='src/layers/lrn_layer.cpp, "LRN layer supports only positive odd values"',
        ),
        Refusal(
            words=r"parseUpsample\) scales\.(total|size)\(\) == 4",
            source="src/onnx/onnx_importer2.cpp, whose parseUpsample asserts four scales",
        ),
        Refusal(words="Unknown reduction", source="src/layers/scatter_layer.cpp"),
        Refusal(
            words=rf"::getTypes\(.*{_TYPE_TEST}|{_TYPE_TEST}.* in function 'getTypes'",
            source="src/layer.cpp and each layer's getTypes, which lists the types that it takes",
        ),
        Refusal(
            words=rf"{_TYPE_TEST}.* in function "
            "'(softmax_|getScaleBias|setWeights|(de)?quantizeLinear)'",
            source="the type lists of Softmax, BatchNormalization, Conv and (De)QuantizeLinear, "
            'such as "inptype == CV_32F || inptype == CV_16F"',
        ),
        Refusal(
            words=r"\) block_size == 0 in function '(de)?quantizeLinear'",
            source='src/layers/quantlizelinear_layer.cpp, "block-wise FP8 quantization not yet '
            'supported"',
        ),
        Refusal(
            words=r"max_unpooling_layer.* input\.size\[0\] == 1 ",
            source="src/layers/max_unpooling_layer.cpp, which asserts a batch of 1",
        ),
        Refusal(
            words=r"lrn_layer.* inputs\[i\]\.dims == 4 ",
            source="src/layers/lrn_layer.cpp, which asserts rank 4",
        ),
        Refusal(
            words=r"gridsample_layer.* x\.size\(\) == 4 \|\| x\.size\(\) == 5 ",
            source="src/layers/gridsample_layer.cpp, which asserts rank 4 or 5",
        ),
        Refusal(
            words="score_threshold >= 0 in function 'NMSBoxes'",
            source='src/nms.cpp, which asserts "score_threshold >= 0"',
        ),
        Refusal(
            words="ndims <= PAD_MAX_DIMS",
            source='src/layers/pad2_layer.cpp, "PAD_MAX_DIMS = 5"',
        ),
        Refusal(
            words="residual added after convolution must have the same shape",
            source='src/layers/conv2_layer.cpp, "the only solution for now is to edit the model"',
        ),
    ),
    opsets=(
        Opsets(
            through="5.1",
            newest=27,
            # The first two name opset 28, and GatherND asks for the int32 indices of opset 29.
            operators={"BitShift": 28, "OneHot": 28, "GatherND": 29},
            source="test/test_onnx_conformance.cpp ends at ONNX 1.22, and three layers go further",
        ),
    ),
    excuses=(
        _HIDDEN_SHAPE,
        OtherMeaning(
            reason="OpenCV cuts operands that don't broadcast to the shorter length, and warns",
            source='src/layers/nary_eltwise_layers.cpp, "Shape mismatch detected at dimension 0 '
            '(3 vs 2). Clamping to 2."',
            covers=_clamped_a_shape,
        ),
        Lack(
            ops=("BitShift",),
            reason="BitShift takes only a scalar amount, or one of the input's shape",
            source='src/layers/bitshift_layer.cpp, "Broadcasting is NOT fully supported"',
            covers=_broadcasts_shift,
        ),
        Lack(
            ops=("Attention",),
            reason="Attention lacks nonpad_kv_seqlen",
            source=f'{_DENYLIST}, "which is not supported yet"',
            covers=_has_padded_keys,
        ),
        Lack(
            ops=("BatchNormalization",),
            reason="BatchNormalization lacks training mode",
            source='include/opencv2/dnn.hpp, "A network training is in principle not supported"',
            covers=_trains,
        ),
        Lack(
            ops=("ConvTranspose",),
            reason="ConvTranspose has no float64 kernel",
            source="src/layers/cpu_kernels/conv2_deconv.simd.hpp, getDeconvFunc_ takes only CV_32F",
            covers=_lacks_float64_kernel,
        ),
        Lack(
            ops=("MaxUnpool",),
            reason="MaxUnpool is only for two spatial axes",
            source='src/onnx/onnx_importer2.cpp, "CV_Assert(kernel_shape.size() == 2)"',
            covers=_unpools_other_rank,
        ),
        Lack(
            ops=("Resize",),
            reason="Resize takes sizes or scales only for NCHW, NCW, or H and W together",
            source='src/layers/resize2_layer.cpp, "all 4 dims (N,C,H,W) or only spatial dims '
            '(H,W)"',
            covers=_resizes_other_axes,
        ),
        Lack(
            ops=("Resize",),
            reason="Resize of NCW takes only constant sizes",
            source='src/layers/resize2_layer.cpp, "1-D Resize2 expects sizes baked as width param"',
            covers=_resizes_a_line_without_fixed_sizes,
        ),
        *opencv_contrib.EXCUSES,
    ),
    graph_excuses=(_HIDDEN_SHAPE,),
)
