"""What LiteRT and XNNPACK say that they lack, or don't promise.

What TFLite's operators take is in the lowering's `allowed_operands.py`: such a case never runs.
"""

import re

from opconform.adapters.limits import Failure, Lack, Limits, OtherMeaning, Refusal
from opconform.adapters.limits.xnnpack import XNNPACK_EXCUSES, on_xnnpack

_NO_REASON = re.compile(r"\w+: Node number \d+ \((SUM|MEAN|REDUCE_\w+|ONE_HOT)\) failed to \w+\.")
_ONE_HOT_DTYPES = frozenset({"float32", "int32", "int64", "int8", "uint8", "bool"})


def _is_tacit_refusal(failure: Failure) -> bool:
    if not (found := _NO_REASON.fullmatch(failure.message)):
        return False
    listed = _ONE_HOT_DTYPES if found[1] == "ONE_HOT" else _ONE_HOT_DTYPES | {"int16"}
    return not listed.issuperset(failure.meta["plain_dtypes"])


def _is_sign_of_zero(failure: Failure) -> bool:
    if not failure.got:
        return False
    return failure.is_wrong_only_where((failure.got[0] == 0) & (failure.wanted[0] == 0))


def _is_empty_matrix(failure: Failure) -> bool:
    if not (on_xnnpack(failure) and "failed to reshape runtime" in failure.message):
        return False
    shapes = [each.values.shape for each in failure.case.inputs if each]
    return "BATCH_MATMUL" in failure.meta["nodes"] and any(0 in shape[-2:] for shape in shapes)


LIMITS = Limits(
    # LiteRT has no error codes. A kernel says so in words, or quotes its failed check of a type.
    refusals=(
        Refusal(
            words=r"Didn't find op",
            source="tflite/core/api/op_resolver.cc: Didn't find op for builtin opcode",
        ),
        Refusal(
            words=r"(?i)\bunsupported\b|not (currently )?support|doesn't support",
            source="tflite/kernels/add.cc: Type FLOAT64 is unsupported by op Add",
        ),
        Refusal(
            words=r"(?i)\bonly\b.*\bsupport",
            source="tflite/kernels/add_n.cc: AddN only supports FLOAT32|INT32 now",
        ),
        Refusal(
            words=r"Output type is \w+, requires float",
            source="tflite/kernels/resize_bilinear.cc: Output type is 10, requires float",
        ),
        Refusal(
            words=r"Unknown (index )?output data type",
            source="tflite/kernels/range.cc: Unknown index output data type: INT16",
        ),
        Refusal(
            words=r"(is_supported_type|type [=!]= kTfLite\w+) was not true",
            source="tflite/kernels/concatenation.cc: is_supported_type was not true",
        ),
        Refusal(
            words=r"type != kTfLiteFloat32 \(",
            source="tflite/kernels/ceil.cc: input->type != kTfLiteFloat32 (FLOAT64 != FLOAT32)",
        ),
    ),
    excuses=(
        Lack(
            reason="LiteRT has no kernel for this dtype, and refuses it without a reason",
            source="tflite/kernels/reduce.cc and one_hot.cc end their lists of types in an error",
            covers=_is_tacit_refusal,
        ),
        OtherMeaning(
            reason="TFLite's FLOOR_MOD leaves a zero remainder with the dividend's sign",
            source="tflite/kernels/internal/reference/floor_mod.h",
            ops=("Mod",),
            covers=_is_sign_of_zero,
        ),
        *XNNPACK_EXCUSES,
        Lack(
            reason="XNNPACK multiplies no matrix without rows or columns",
            source='XNNPACK src/operators/batch-matrix-multiply-nc.c: "number of rows must be'
            ' non-zero"',
            covers=_is_empty_matrix,
        ),
    ),
)
