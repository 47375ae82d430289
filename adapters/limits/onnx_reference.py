"""The words in which `onnx.reference` refuses.

It has no other limit: where it differs from a definition, "the official spec overrides this
implementation", as ReferenceEvaluator's docstring has it.
"""

from opconform.adapters.limits import Limits, Refusal

LIMITS = Limits(
    refusals=(
        Refusal(words="No implementation for operator", source="onnx/reference/ops/_op_list.py"),
        Refusal(words="Unknown activation function", source="onnx/reference/ops/op_rnn.py"),
        Refusal(words="Not implemented for mode=", source="onnx/reference/ops/op_upsample.py"),
        Refusal(
            words="ceil_mode is not supported with auto_pad",
            source="onnx/reference/ops/op_pool_common.py",
        ),
        Refusal(
            words=r"antilias=\w+ is not supported for mode",
            source="onnx/reference/ops/op_resize.py",
        ),
        Refusal(
            words=r"(?s)kernel_shape=.* is not implemented yet",
            source="onnx/reference/ops/op_deform_conv.py",
        ),
    )
)
