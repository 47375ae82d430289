"""What OpenVINO says of ONNX Runtime's own operators."""

from opconform.adapters.limits import Failure, Lack, OtherMeaning
from opconform.adapters.limits.contrib_forms import (
    GROUPED,
    N_BITS,
    has_a_growing_past,
    lack_of_omitted_weights,
)
from opconform.adapters.limits.messages import raised, refused

_CONV, _GATHER = "com.microsoft.FusedConv", "com.microsoft.GatherBlockQuantized"


def _writes_in_place(failure: Failure) -> bool:
    is_past_the_end = raised("ScatterUpdate .* points to non-existing output tensor element")
    is_too_short = failure.message.startswith("output 1 has shape") or is_past_the_end(failure)
    return is_too_short and has_a_growing_past(failure.case)


EXCUSES = (
    OtherMeaning(
        ops=(GROUPED,),
        reason="OpenVINO takes a past of fixed length for a buffer, which can't grow",
        source='group_query_attention.hpp: "present keeps the past buffer\'s own capacity" where '
        '"the past, query and key sequence lengths are static"',
        covers=_writes_in_place,
    ),
    refused(
        "com.microsoft.Attention",
        "it takes no attention_bias with a past",
        "Cannot use both 'past' and 'extra_add' inputs",
    ),
    refused(
        "SimplifiedLayerNormalization",
        "it takes no scale of another dtype than the input's",
        "X and scale must be of same type",
    ),
    refused(
        N_BITS,
        "it takes no B or zero points that are fed",
        "MatMulNBits limitation: accepting only a constant",
    ),
    lack_of_omitted_weights("Expected input B shape is static and compatible"),
    refused(
        _GATHER,
        "it doesn't gather along the quantised axis",
        "'gather_axis' and 'quantize_axis' must differ",
    ),
    refused(
        _GATHER,
        "it takes data that is quantised only along its last axis",
        "'quantize_axis' must be the last dimension",
    ),
    refused(_GATHER, "it takes no short last block", "must be a multiple of block_size"),
    refused(
        _CONV,
        "it convolves along three axes at most",
        "Expected a 3D, 4D or 5D tensor for the input",
    ),
    Lack(
        ops=(_CONV,),
        reason="it can't fuse this activation into a convolution",
        source='com.microsoft/fused_conv.cpp: "Not supported: HardSwish activation function"',
        covers=raised(r"Not supported: \w+ activation function"),
    ),
)
