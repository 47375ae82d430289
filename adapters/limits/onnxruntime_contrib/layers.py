"""What ONNX Runtime says that it lacks of its own layers."""

from opconform.adapters.limits import Excuse, Failure, Lack, Refusal


def _refuses_a_scalar(failure: Failure) -> bool:
    """No `Refusal`, which would also take in a FastGelu that its optimiser made."""
    return "Input 0 is expected to have 1 or more dimensions, got 0" in failure.message


REFUSALS: tuple[Refusal, ...] = ()
EXCUSES: tuple[Excuse, ...] = (
    Lack(
        ops=("com.microsoft.FastGelu",),
        reason="its FastGelu takes no scalar",
        source='bias_gelu_helper.cc: "Input 0 is expected to have 1 or more dimensions"',
        covers=_refuses_a_scalar,
    ),
)
