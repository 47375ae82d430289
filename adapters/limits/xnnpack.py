"""What XNNPACK doesn't promise, whichever runtime delegates to it."""

import numpy as np

from opconform.adapters.limits import Failure, OtherMeaning
from opconform.model.dtypes import is_float


def on_xnnpack(failure: Failure) -> bool:
    return failure.device == "cpu (xnnpack)"


def _is_lost_nan(failure: Failure) -> bool:
    if not (on_xnnpack(failure) and failure.got):
        return False
    # XNNPACK does test a NaN that finite numbers give, such as the logarithm of a negative one.
    floats = [each.values for each in failure.case.inputs if each and is_float(each.dtype)]
    if all(np.isfinite(values).all() for values in floats):
        return False
    return failure.is_wrong_only_where(failure.wanted[0] != failure.wanted[0])


def _is_root_of_huge(failure: Failure) -> bool:
    x = failure.case.inputs[0]
    if not (on_xnnpack(failure) and x and x.dtype == "float32"):
        return False
    return failure.is_wrong_only_where(x.values > np.finfo(np.float32).max / 4)


XNNPACK_EXCUSES = (
    OtherMeaning(
        reason="XNNPACK doesn't promise to pass NaN on",
        source='XNNPACK commit cc5da3dc60 propagates it "where it is zero-cost", and its'
        ' test/vbinary-microkernel-tester.cc says "not all our kernels do this"',
        covers=_is_lost_nan,
    ),
    OtherMeaning(
        reason="XNNPACK's square root holds only up to a quarter of the largest float32",
        source='XNNPACK test/unary-ops.h: "limit the range to that of normally inversible numbers"',
        ops=("Sqrt",),
        covers=_is_root_of_huge,
    ),
)
