"""What ONNX Runtime says that it lacks of its own products."""

from opconform.adapters.limits import Excuse, Lack, Refusal
from opconform.adapters.limits.contrib_forms import N_BITS, omits_its_weights
from opconform.adapters.limits.messages import raised

_CONV, _GATHER = "com.microsoft.FusedConv", "com.microsoft.GatherBlockQuantized"


REFUSALS: tuple[Refusal, ...] = (
    Refusal(
        words="Only 4b and 8b quantization is supported for MatMulNBits",
        source='1.23\'s matmul_nbits.cc: "additional bits support is planned"',
    ),
    Refusal(
        words="Only (2b and )?4b quantization is supported for unpacked compute",
        source="matmul_nbits.cc, for g_idx and for zero points that are floats",
    ),
    Refusal(
        words="MatMulNBits on CPU does not support 8-bit weights with floating-point zero points",
        source="the message of its kernel",
    ),
    Refusal(
        words=r"g_idx \(reorder index\) is not supported for 2-bit quantization",
        source="matmul_nbits.cc, for zero points that are floats",
    ),
)

EXCUSES: tuple[Excuse, ...] = (
    *(
        Lack(
            ops=(_CONV,),
            through=through,
            reason=f"this release can't fuse {activation} into a convolution",
            source='fused_activation.cc: "unimplemented activation"',
            covers=raised("GetFusedActivationAttr", activation=activation),
        )
        for activation, through in (("HardSwish", "1.29"), ("Silu", "1.32"))
    ),
    Lack(
        ops=(N_BITS,),
        through="1.31",
        reason="this release's definition has no empty B",
        source='its schema, which gains the "omitted projection" in 1.32',
        covers=omits_its_weights,
    ),
    Lack(
        ops=(_GATHER,),
        through="1.26",
        reason="this release's definition has no 2-bit data",
        source='its schema: bits "Must be either 4 or 8"',
        covers=raised("only support bits==4 or 8|zero points shape and scales shape", bits=2),
    ),
    Lack(
        ops=(_GATHER,),
        through="1.30",
        reason="this release's definition has no float8 or float4 data",
        source="the types in its schema",
        covers=raised(r"Type 'tensor\(float[48]\w+\)' of input parameter"),
    ),
    Lack(
        ops=(_GATHER,),
        through="1.30",
        reason="this release's definition gives no zeros for an index that is out of range",
        source='its schema: "It is an error if any of the index values are out of bounds"',
        covers=raised("indices element out of data bounds"),
    ),
)
