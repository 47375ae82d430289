"""The user's module may wrap ONNX Runtime. These entries match no other runtime's errors."""

from opconform.adapters.limits import Limits, Refusal
from opconform.adapters.limits.onnxruntime import NO_KERNEL, REFUSALS

_NO_NUMPY_DTYPE = Refusal(
    words="can't be converted to MLDataType|No corresponding Numpy type for Tensor Type",
    source="ONNX Runtime's Python binding, which passes only NumPy's own dtypes",
)

LIMITS = Limits(refusals=(*REFUSALS, _NO_NUMPY_DTYPE), excuses=(NO_KERNEL,))
