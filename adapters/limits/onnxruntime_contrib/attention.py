"""What ONNX Runtime says that it lacks of its own attention."""

from dataclasses import replace

from opconform.adapters.limits import Excuse, Failure, Lack, OtherMeaning, Refusal
from opconform.adapters.limits.contrib_forms import GROUPED, MULTI_HEAD
from opconform.adapters.limits.messages import raised, refused
from opconform.adapters.limits.wiring import is_right_for

_PROJECTING = "com.microsoft.Attention"


def _sees_one_key_more(failure: Failure) -> bool:
    attrs = failure.case.attrs
    window = attrs.get("local_window_size", -1)
    if window <= 0 or not failure.got:
        return False
    wider = replace(failure.case, attrs={**attrs, "local_window_size": window + 1})
    return is_right_for(wider, failure)


def _takes_heads_that_divide_nothing(failure: Failure) -> bool:
    case = failure.case
    if failure.kind != "accepted" or not (weights := case.inputs[1]):
        return False
    widths = case.attrs.get("qkv_hidden_sizes") or [weights.dims[-1] // 3]
    heads = case.attrs["num_heads"]
    return heads > 0 and any(width % heads for width in widths)


REFUSALS: tuple[Refusal, ...] = ()
EXCUSES: tuple[Excuse, ...] = (
    refused(
        _PROJECTING,
        "it takes no mask of rank 4",
        "4D mask in attention cpu kernel is not supported",
    ),
    refused(
        _PROJECTING,
        "it takes no attention_bias with a past",
        "Attention cannot have both past and attention_bias",
    ),
    refused(
        MULTI_HEAD,
        "it takes no packed Q, K and V",
        "Packed QKV of shape (B, L, N, 3, H) not implemented for CPU",
    ),
    refused(MULTI_HEAD, "it takes no packed K and V", "Packed KV not implemented for CPU"),
    refused(
        GROUPED,
        "it doesn't normalise Q and K",
        "q_norm_weight / k_norm_weight inputs are not supported",
    ),
    refused(GROUPED, "it takes only some head sizes", "head_size must be a multiple of 8"),
    refused(GROUPED, "it rotates only some head sizes", "head_size shall be a multiple of 16"),
    refused(
        GROUPED,
        "it rotates only some shares of a head",
        "cos_cache dimension 1 must be <= head_size / 2 and a multiple of 8",
    ),
    Lack(
        ops=(GROUPED,),
        reason="its GroupQueryAttention doesn't have this input yet, or still needs a present",
        source="its schema, which in 1.23 and 1.24 has 7 to 12 inputs, and 3 or 4 outputs",
        covers=raised(
            r"GroupQueryAttention:1\) has (input size 1[3-7]|output size [12]) not in range"
        ),
    ),
    Lack(
        ops=(_PROJECTING, MULTI_HEAD),
        through="1.23",
        reason="this operator doesn't take bfloat16 yet",
        source="1.23's schemas, whose T is float or float16",
        covers=raised(r"Type Error: Type 'tensor\(bfloat16\)' of input parameter"),
    ),
    Lack(
        ops=(_PROJECTING,),
        through="1.31",
        reason="its definition doesn't yet ask that num_heads divide the hidden sizes",
        source='1.31\'s schema, which lacks the "must be positive multiples of num_heads" of 1.32',
        covers=_takes_heads_that_divide_nothing,
    ),
    OtherMeaning(
        ops=(GROUPED,),
        through="1.23",
        reason="its local window holds one key more, since it doesn't count the query's own",
        source='attention_parameters.h, until pull request 25927: "The window size excludes '
        'current token"',
        covers=_sees_one_key_more,
    ),
)
