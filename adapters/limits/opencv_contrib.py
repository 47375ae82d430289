"""What OpenCV says of ONNX Runtime's own operators. The files named are under modules/dnn."""

from opconform.adapters.limits import Failure, Lack, OtherMeaning
from opconform.adapters.limits.contrib_forms import (
    GROUPED,
    MULTI_HEAD,
    has_a_buffer,
    lack_of_omitted_weights,
)
from opconform.adapters.limits.messages import raised, refused


def _gives_scores_for_a_whole_buffer(failure: Failure) -> bool:
    return failure.message.startswith("output 3 has shape") and has_a_buffer(failure.case)


EXCUSES = (
    Lack(
        ops=("com.microsoft.RotaryEmbedding",),
        reason="OpenCV lacks this domain's RotaryEmbedding, and takes it for ONNX's",
        source="src/onnx/onnx_importer2.cpp, whose table for com.microsoft doesn't list it, and "
        "whose parseCustomLayer then finds a layer by name alone",
        covers=raised("RotaryEmbeddingLayer: "),
    ),
    refused(
        "com.microsoft.Attention",
        "it doesn't work out the hidden sizes from the weights",
        "qkv_hidden_sizes is required",
    ),
    refused(MULTI_HEAD, "it takes no packed inputs", "separate key and value are required"),
    refused(
        MULTI_HEAD,
        "it takes no K and V that are split by head",
        "Query, key and value must have the same number of dimensions",
    ),
    refused(
        GROUPED,
        "it takes no padding in a cache that grows",
        "seqlens_k disagrees with past_key's length for a growing cache",
    ),
    lack_of_omitted_weights("packed weight size mismatch"),
    OtherMeaning(
        ops=(GROUPED,),
        reason="its output_qk is as wide as a buffer, and the definition gives no width",
        source='src/layers/attention_onnxai_layer.cpp, "the span is the buffer"',
        covers=_gives_scores_for_a_whole_buffer,
    ),
)
