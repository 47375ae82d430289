"""Recognises the forms of ONNX Runtime's own operators on which several runtimes differ."""

from opconform.adapters.limits import Failure, Lack
from opconform.adapters.limits.messages import raised
from opconform.model.case import Case

GROUPED = "com.microsoft.GroupQueryAttention"
MULTI_HEAD = "com.microsoft.MultiHeadAttention"
N_BITS = "com.microsoft.MatMulNBits"


def _rows_to_spare(case: Case) -> int | None:
    """In GroupQueryAttention's past, once it holds this call's tokens too."""
    if case.expect_error or case.attrs.get("sliding_window_cache"):
        return None
    past, total = case.inputs[3], case.inputs[6]
    return past.dims[2] - total.values.item() if past and total and past.dims[2] else None


def has_a_buffer(case: Case) -> bool:
    spare = _rows_to_spare(case)
    return spare is not None and spare >= 0


def has_a_growing_past(case: Case) -> bool:
    spare = _rows_to_spare(case)
    return spare is not None and spare < 0


def omits_its_weights(failure: Failure) -> bool:
    return any(0 in weights.dims for weights in failure.case.inputs[1:2] if weights)


def lack_of_omitted_weights(words: str) -> Lack:
    """For a runtime that refuses MatMulNBits' empty B in these words."""
    return Lack(
        ops=(N_BITS,),
        reason="it takes no empty B, which the definition allows only since ONNX Runtime 1.32",
        source=f'its message "{words}"',
        covers=lambda failure: omits_its_weights(failure) and raised(words)(failure),
    )
