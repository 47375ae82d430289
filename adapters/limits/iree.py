"""What IREE doesn't promise."""

from opconform.adapters.limits import Limits, Refusal

LIMITS = Limits(
    refusals=(
        Refusal(
            words=r"failed to legalize operation 'torch\.[\w.]+' that was explicitly marked",
            source="ONNX guide",
        ),
    )
)
