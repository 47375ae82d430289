"""What ExecuTorch says that it lacks. For what an operator means, it defers to PyTorch."""

import numpy as np

from opconform.adapters.limits import Failure, Lack, Limits, OtherMeaning, Refusal
from opconform.adapters.limits.torch import UNDEFINED_SHIFTS
from opconform.adapters.limits.torch_quantised import RECIPROCAL_SCALE
from opconform.adapters.limits.xnnpack import XNNPACK_EXCUSES


def _refuses_float64_log_softmax(failure: Failure) -> bool:
    x = failure.case.inputs[0]
    is_refusal = "op_log_softmax.cpp" in failure.message and "failed (false)" in failure.message
    return is_refusal and x is not None and x.dtype == "float64"


def _lacks_bfloat16(failure: Failure) -> bool:
    """The log gives the dtype's number."""
    return any(f"Unhandled {side} dtype 15" in failure.stderr for side in ("input", "output"))


def _differs_only_in_the_sign_of_zeros(failure: Failure) -> bool:
    """As ATen's `remainder` does, whose zero has the dividend's sign."""
    dividend = failure.case.inputs[0]
    if failure.case.attrs.get("fmod") or not (failure.got and dividend):
        return False
    got, wanted, x = (
        each.astype(np.float64) for each in (failure.got[0], failure.wanted[0], dividend.values)
    )
    is_as_in_aten = np.signbit(got) == np.signbit(x)
    return failure.is_wrong_only_where((got == 0) & (wanted == 0) & is_as_in_aten)


_ASYMMETRIC_WEIGHTS = Lack(
    reason="the XNNPACK delegate's quantised weights are int8, with no zero point",
    source='xnnpack-quantization.md: "8-bit symmetric weights"; '
    'quant_params.py: "XNNPACK does not support unsigned quantization"',
    covers=lambda failure: bool(failure.meta.get("has_asymmetric_weights")),
)

LIMITS = Limits(
    # A dtype or rank that a kernel lacks has the same code as a bad argument. Only the log differs.
    refusals=(
        Refusal(
            words=r"Unhandled dtype \w+ for",
            source='scalar_type_util.h: "Unhandled dtype UInt16 for add.out"',
        ),
        Refusal(
            words="Unsupported input dtype",
            source='op_bitwise_not.cpp: "Unsupported input dtype"',
        ),
        Refusal(
            words="Expected to find a real type, but tensor has type",
            source='tensor_util.h: "Expected to find a real type, but tensor has type UInt16"',
        ),
        Refusal(
            words="Expected dtype int64 for index",
            source='index_util.cpp: "Expected dtype int64 for index"',
        ),
        Refusal(
            words="Indexing axis dim should be positive",
            source='index_util.cpp: "index_select: Indexing axis dim should be positive"',
        ),
        Refusal(
            words="Expect input tensor to be 3-D or 4-D, but got, 5",
            source='kernel_ops_util.cpp: "Expect input tensor to be 3-D or 4-D, but got, 5."',
        ),
        Refusal(
            words="Padding values must be non-negative",
            source='kernel_ops_util.cpp: "Padding values must be non-negative"',
        ),
        Refusal(
            words="onesided=False is not supported yet",
            source='op_fft_r2c.cpp: "onesided=False is not supported yet in _fft_r2c"',
        ),
    ),
    excuses=(
        Lack(
            reason="the optimised _log_softmax has no float64 form",
            source='kernels/optimized/cpu/op_log_softmax.cpp: "TODO: support Double as well"',
            covers=_refuses_float64_log_softmax,
        ),
        Lack(
            reason="uint16, uint32 and uint64 can't be mixed with another dtype, "
            "and to_edge refuses such a program",
            source='scalar_type_util.h: "promoteTypes not valid for barebone unsigned dtypes"',
            ops=("Pow",),
            covers=lambda failure: "not valid for barebone unsigned dtypes" in failure.stderr,
        ),
        Lack(
            reason="its quantise and dequantise kernels have no bfloat16 form, and abort on it",
            source='kernels/quantized/cpu/op_quantize.cpp: "Unhandled input dtype"; '
            'op_dequantize.cpp: "Unhandled output dtype"',
            ops=("QuantizeLinear", "DequantizeLinear"),
            covers=_lacks_bfloat16,
        ),
        UNDEFINED_SHIFTS,
        RECIPROCAL_SCALE,
        *XNNPACK_EXCUSES,
        _ASYMMETRIC_WEIGHTS,
        OtherMeaning(
            reason="a zero from remainder has the dividend's sign, as it has in ATen",
            source='kernel-library-overview.md: "strictly consistent with the original '
            'implementation"',
            ops=("Mod",),
            covers=_differs_only_in_the_sign_of_zeros,
        ),
    ),
    graph_excuses=(_ASYMMETRIC_WEIGHTS,),
)
