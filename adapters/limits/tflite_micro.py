"""What TFLite Micro says that it lacks, or doesn't promise. Paths are in tensorflow/lite/micro."""

import re
from dataclasses import replace

import numpy as np

from opconform.adapters.limits import Failure, Lack, Limits, OtherMeaning, Refusal, litert
from opconform.model.case import Case, Tensor
from opconform.model.dtypes import is_float

_TAKEN_FOR_QUANTISED = re.compile(
    r"kernel_util\.cc:\d+ .* Node (FULLY_CONNECTED|(DEPTHWISE_)?CONV_2D|TRANSPOSE_CONV) "
)
_NO_REASON = re.compile(r"invocation failed\.: Node MIRROR_PAD ")
_GARBAGE = 'docs/error_handling_guide.md: "garbage data simply results in garbage output"'
_ABSENT_DTYPES = frozenset({"string", "int2", "uint4", "float8_e4m3fn", "float8_e5m2"})


def _is_layer_of_another_dtype(failure: Failure) -> bool:
    x = failure.case.inputs[0]
    if not (x and _TAKEN_FOR_QUANTISED.search(failure.message)):
        return False
    is_quantised = bool(x.quant) or x.dtype in ("int8", "uint8")  # as QLinearConv's is
    return not is_quantised and set(failure.meta["plain_dtypes"]) - {"float32"} != set()


def _is_mirror_of_another_dtype(failure: Failure) -> bool:
    x = failure.case.inputs[0]
    return bool(x and x.dtype not in ("float32", "int8") and _NO_REASON.search(failure.message))


def _has_non_finite(tensor: Tensor | None) -> bool:
    return bool(tensor and is_float(tensor.dtype) and not np.isfinite(tensor.values).all())


def _is_from_non_finite(failure: Failure) -> bool:
    return failure.kind == "value" and any(map(_has_non_finite, failure.case.inputs))


def _is_from_a_mask(failure: Failure) -> bool:
    """A masked score is minus infinity, and a row of them gives zeros."""
    return bool(failure.wrong) and all(
        ((wanted == 0) | (wanted == -np.inf))[wrong].all()
        for wanted, wrong in zip(failure.wanted, failure.wrong, strict=True)
    )


def _with_finite_inputs(case: Case) -> Case:
    def finite(tensor: Tensor | None) -> Tensor | None:
        if not (tensor and _has_non_finite(tensor)):
            return tensor
        values = tensor.values.copy()
        values[~np.isfinite(values)] = 1
        return replace(tensor, data=values)

    return replace(case, inputs=tuple(map(finite, case.inputs)), then=()).without_goldens()


LIMITS = Limits(
    # The runner adds what the runtime logged to its bare exception.
    refusals=(
        Refusal(
            words=r"Didn't find op",
            source="micro_op_resolver.cc: Didn't find op for builtin opcode",
        ),
        Refusal(
            words=r"(?i)\bunsupported\b|not (currently )?support|doesn't support",
            source="kernels/add.cc: Type FLOAT64 (11) not supported",
        ),
        Refusal(
            words=r"(?i)\bonly\b.*\bsupport",
            source="kernels/arg_min_max.cc: Only int32_t are supported currently",
        ),
        Refusal(
            words=r"type == kTfLite\w+ was not true|type != (kTfLiteFloat32|expected_type) \(",
            source="kernels/cumsum.cc, ceil.cc and others quote their failed check of a type",
        ),
        Refusal(
            words=r"quantization\.type != kTfLiteNoQuantization was not true",
            source="kernels/add_common.cc takes int16 only as a quantised type",
        ),
        Refusal(
            words=r"affine_quantization->scale->size == 1 was not true",
            source='kernels/quantize_common.cc: "Currently this only support affine per-layer'
            ' quantization"',
        ),
        Refusal(
            words=r"num_inputs <= kMaxInputNum was not true",
            source='kernels/concatenation.cc: "Maximum number of input tensors"',
        ),
        Refusal(
            words=r"input dim should not exceed",
            source="kernels/strided_slice_common.cc: input dim should not exceed 4",
        ),
        Refusal(
            words=r"internal_tensors_\[i\] == nullptr was not true",
            source='kernels/lstm_eval.cc: "Tensors from LSTM variants are invalid"',
        ),
    ),
    excuses=(
        Lack(
            reason="TFLite Micro has no tensors of this dtype",
            source="memory_helpers.cc, TfLiteTypeSizeOf, ends its list of types in an error",
            covers=lambda failure: not _ABSENT_DTYPES.isdisjoint(failure.meta["dtypes"]),
        ),
        Lack(
            reason="TFLite Micro takes a tensor with a length of 0 for a dynamic one",
            source='micro_interpreter_graph.cc: "Dynamic tensors are not supported"',
            covers=lambda failure: failure.meta["empty_tensor"],
        ),
        Lack(
            reason="this layer takes any dtype but float32 for a quantised one, and refuses it",
            source="kernels/fully_connected.cc, conv.cc and their kin list the types",
            covers=_is_layer_of_another_dtype,
        ),
        Lack(
            reason="MIRROR_PAD takes float32 and int8, and refuses the rest without a reason",
            source="kernels/mirror_pad.cc ends its list of types in an error",
            covers=_is_mirror_of_another_dtype,
        ),
        OtherMeaning(
            reason="TFLite Micro promises no result for an input that is NaN or infinite",
            source=_GARBAGE,
            covers=_is_from_non_finite,
            twin=_with_finite_inputs,
        ),
        OtherMeaning(
            reason="TFLite Micro promises no result for the infinities with which we mask scores",
            source=_GARBAGE,
            covers=_is_from_a_mask,
            ops=("Attention",),
        ),
        # Its FLOOR_MOD is LiteRT's own code.
        *(excuse for excuse in litert.LIMITS.excuses if excuse.ops == ("Mod",)),
    ),
)
