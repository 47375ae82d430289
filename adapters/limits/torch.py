"""What PyTorch says that it lacks, or leaves undefined."""

from opconform.adapters.limits import Failure, Limits, OtherMeaning, Refusal, torch_quantised


def _is_wrong_only_past_the_width(failure: Failure) -> bool:
    x, amounts = (each.values for each in failure.case.inputs if each)
    return failure.is_wrong_only_where((amounts < 0) | (amounts >= 8 * x.itemsize))


UNDEFINED_SHIFTS = OtherMeaning(
    reason="PyTorch defines no shift by a negative amount, or by the width or more",
    source='torch.bitwise_right_shift: "the behavior is undefined"; '
    "torch.bitwise_left_shift says only `input << other`",
    ops=("BitShift",),
    covers=_is_wrong_only_past_the_width,
)

LIMITS = Limits(
    # A missing kernel is mostly a NotImplementedError, which the runner knows by its type.
    refusals=(
        Refusal(
            words=r"not implemented for '\w+'",
            source="torch/headeronly/core/Dispatch.h: \"add_stub\" not implemented for 'UInt32'",
        ),
        Refusal(
            words="Low precision dtypes not supported",
            source='ATen/native/LinearAlgebraUtils.h: "Low precision dtypes not supported"',
        ),
        Refusal(
            words="expected target dtype to be Long or Byte",
            source='nll_loss: "expected target dtype to be Long or Byte, but got Int"',
        ),
        *torch_quantised.REFUSALS,
    ),
    excuses=(
        UNDEFINED_SHIFTS,
        *torch_quantised.EXCUSES,
    ),
)
