"""What ONNX Runtime says that it lacks of its own layers."""

from opconform.adapters.limits import Excuse, Lack, Refusal
from opconform.adapters.limits.messages import raised

REFUSALS: tuple[Refusal, ...] = ()
EXCUSES: tuple[Excuse, ...] = (
    Lack(
        ops=("com.microsoft.FastGelu",),
        reason="its FastGelu takes no scalar",
        source='its message "Input 0 is expected to have 1 or more dimensions"',
        covers=raised("Input 0 is expected to have 1 or more dimensions, got 0"),
    ),
    Lack(
        ops=("com.microsoft.SkipLayerNormalization",),
        through="1.31",
        reason="its SkipLayerNormalization doesn't take bfloat16 yet",
        source="1.23's schema, whose T is float or float16",
        covers=raised(r"Type Error: Type 'tensor\(bfloat16\)' of input parameter"),
    ),
    Lack(
        ops=("SimplifiedLayerNormalization",),
        through="1.31",
        reason="it doesn't normalise rows of one element",
        source='1.23\'s message "Size of X.shape[axis:] must be larger than 1"',
        covers=raised(r"Size of X\.shape\[axis:\] must be larger than 1, got 1"),
    ),
)
