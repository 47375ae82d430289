"""What tract says of ONNX Runtime's own operators. The files named are in onnx/src/ops/nn."""

from dataclasses import replace

import numpy as np

from opconform.adapters.limits import Failure, Lack, OtherMeaning, Refusal
from opconform.adapters.limits.contrib_forms import GROUPED, MULTI_HEAD, N_BITS, has_a_buffer
from opconform.adapters.limits.messages import raised, refused
from opconform.adapters.limits.wiring import is_right_for


def _asks_for_scores(failure: Failure) -> bool:
    return any(failure.case.outputs[3:]) and raised("Wrong number of outputs")(failure)


def _attends_both_ways(failure: Failure) -> bool:
    case = failure.case
    if not case.attrs.get("unidirectional") or not failure.got:
        return False
    return is_right_for(replace(case, attrs={**case.attrs, "unidirectional": 0}), failure)


def _appends_to_a_buffer(failure: Failure) -> bool:
    is_longer = failure.kind == "shape" or raised("keys but the cache holds")(failure)
    return is_longer and has_a_buffer(failure.case)


def _rounds_its_scales(failure: Failure) -> bool:
    case = failure.case
    if not failure.got or not (scales := case.inputs[2]):
        return False
    with np.errstate(over="ignore"):
        rounded = scales.values.astype(np.float16).astype(scales.values.dtype)
    inputs = (*case.inputs[:2], replace(scales, data=rounded), *case.inputs[3:])
    return bool(np.isfinite(rounded).all()) and is_right_for(replace(case, inputs=inputs), failure)


# No excuse, since an invalid case that is refused in these words has not earned a pass.
LACKING_FORM = Refusal(
    words="(GroupQuery|MultiHead)Attention: .* is unsupported",
    source="the messages of group_query_attention.rs and multi_head_attention.rs",
)

EXCUSES = (
    refused(N_BITS, "it takes no 8-bit weights", "only bits=4 and bits=2 are supported"),
    refused(N_BITS, "it takes no g_idx", "g_idx (act-order) is unsupported"),
    refused(MULTI_HEAD, "it takes no packed inputs", "requires unpacked query, key and value"),
    refused(
        "com.microsoft.RotaryEmbedding",
        "it doesn't work out the number of heads from the caches",
        "RotaryEmbedding with a 3D input requires num_heads",
    ),
    Lack(
        ops=("com.microsoft.GatherBlockQuantized",),
        reason="it gathers only from a 4-bit table of rank 2",
        source='gather_block_quantized.rs: "Scoped to what the ORT-GenAI exports emit: a rank-2 '
        'table, `bits=4`"',
        covers=raised("only bits=4 is supported|expected a rank 2 table"),
    ),
    Lack(
        ops=(MULTI_HEAD,),
        reason="its MultiHeadAttention doesn't give qk",
        source='multi_head_attention.rs: "outputs: output(0), present_key(1?), present_value(2?)"',
        covers=_asks_for_scores,
    ),
    Lack(
        ops=(MULTI_HEAD,),
        reason="its MultiHeadAttention lacks unidirectional, and is right without it",
        source='multi_head_attention.rs: "scoped: unpacked Q/K/V, bidirectional"',
        covers=_attends_both_ways,
    ),
    OtherMeaning(
        ops=(GROUPED,),
        reason="tract takes every past for a cache that grows, and never for a buffer",
        source='group_query_attention.rs: "Past key/value are concatenated onto the new step"',
        covers=_appends_to_a_buffer,
    ),
    OtherMeaning(
        ops=(N_BITS, "com.microsoft.GatherBlockQuantized"),
        reason="tract rounds the scales to float16, and is right for those",
        source='gather_block_quantized.rs: "`Q4_0` fixes the zero point at 8 and rounds the scale '
        'to f16"; mat_mul_nbits.rs: "the f16-rounded scale the packer stores"',
        covers=_rounds_its_scales,
    ),
)
