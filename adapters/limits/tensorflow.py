"""TensorFlow's raw ops. The runner itself knows the codes NOT_FOUND and UNIMPLEMENTED."""

from opconform.adapters.limits import Failure, Limits, OtherMeaning, Refusal


def _differs_only_in_the_sign_of_zero(failure: Failure) -> bool:
    if failure.case.attrs.get("fmod") or not failure.got:
        return False
    return failure.is_wrong_only_where((failure.got[0] == 0) & (failure.wanted[0] == 0))


LIMITS = Limits(
    refusals=(
        Refusal(
            words="scales elements must be all positive",
            source='UniformDequantize: "rhs scales elements must be all positive."',
        ),
        Refusal(
            words=r"of \w+ is not in the list of allowed values",
            source="\"Value for attr 'out_type' of int16 is not in the list of allowed values\"",
        ),
        Refusal(
            words="not yet support dilation rates larger than 1",
            source='"Current CPU implementations do not yet support dilation rates larger than 1."',
        ),
        Refusal(
            words="only supports dilated rates of 1",
            source='"CPU implementation of Conv3D currently only supports dilated rates of 1."',
        ),
        Refusal(
            words="Unhandled input dimensions",
            source='"ReverseSequenceOp : Unhandled input dimensions: 6"',
        ),
    ),
    excuses=(
        OtherMeaning(
            ops=("Mod",),
            reason="FloorMod promises no sign for a remainder of zero",
            source='tf.math.floormod follows Python only "in that the result here is consistent '
            'with a flooring divide"',
            covers=_differs_only_in_the_sign_of_zero,
        ),
    ),
)
