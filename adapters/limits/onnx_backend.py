"""The user's module may wrap ONNX Runtime. These entries match no other runtime's errors."""

from opconform.adapters.limits import Limits
from opconform.adapters.limits.onnxruntime import NO_KERNEL, REFUSALS

LIMITS = Limits(refusals=REFUSALS, excuses=(NO_KERNEL,))
