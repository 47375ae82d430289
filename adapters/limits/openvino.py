"""What OpenVINO doesn't promise. Paths are in its repository, and specifications in its manual.

The ONNX frontend promises ONNX's meaning, so a difference that it could have bridged is a bug even
where an OpenVINO operation's specification describes it.
"""

from functools import partial

import numpy as np

from opconform.adapters.limits import (
    Failure,
    Lack,
    Limits,
    Opsets,
    OtherMeaning,
    Refusal,
    openvino_contrib,
)
from opconform.adapters.limits.openvino_rewrites import (
    in_float32,
    is_explained_by,
    rounded_averages,
)
from opconform.adapters.limits.saturation import PRODUCTS, in_seven_bits, may_saturate
from opconform.adapters.limits.wiring import Wiring
from opconform.model.dtypes import Array
from opconform.reference import ReferenceRefusal

_READ = "2026.5"
_TABLE = "src/frontends/onnx/docs/supported_ops.md"
_WIDE_INTEGERS = ("int64", "uint64", "uint32")
_FLOAT8_GREATEST = {"float8_e4m3fn": 448, "float8_e5m2": 57344, "float8_e8m0fnu": 2.0**127}


def _beyond_int32(values: Array) -> Array:
    if values.dtype.name not in _WIDE_INTEGERS:
        return np.zeros(values.shape, bool)
    return np.asarray(values.astype(np.int32) != values)


def _may_narrow(failure: Failure) -> bool:
    return failure.options.get("narrowed") != "judge" and failure.device == "CPU"


def _needs_more_than_int32(failure: Failure) -> bool:
    case = failure.case
    if not _may_narrow(failure) or failure.kind not in ("value", "shape"):
        return False
    # Constant bounds are clamped, so the usual 2**63 - 1 for "to the end" loses nothing.
    inputs = (
        each
        for at, each in enumerate(case.inputs)
        if each and not (case.op == "Slice" and at and each.const)
    )
    if any(_beyond_int32(each.values).any() for each in inputs):
        return True
    pairs = zip(failure.wrong, failure.wanted, strict=False)
    return any((wrong & _beyond_int32(wanted)).any() for wrong, wanted in pairs)


def _passes_on_more_than_int32(failure: Failure) -> bool:
    """Whether each wrong output follows from such a value, which a lone Cast would have kept."""
    if not _may_narrow(failure) or failure.kind != "value" or not failure.wrong:
        return False
    try:
        wiring = Wiring(failure.case)
    except ReferenceRefusal:
        return False
    lost: set[str] = set()
    for node in failure.case.graph:
        outputs = [name for name in node.outputs if name and not wiring.are_constant(name)]
        if lost.isdisjoint(node.inputs):
            outputs = [name for name in outputs if _beyond_int32(wiring.values[name]).any()]
        lost.update(outputs)
    pairs = zip(filter(None, failure.case.outputs), failure.wrong, strict=True)
    return all(output.name in lost for output, wrong in pairs if wrong.any())


def _passes_on_float64(failure: Failure) -> bool:
    return _may_narrow(failure) and is_explained_by(in_float32, failure)


def _is_cast_to_float8_by_its_attributes(failure: Failure) -> bool:
    """Whether only elements that `saturate` or `round_mode` decides are wrong."""
    target = failure.wanted[0].dtype.name if failure.wrong else ""
    if target not in _FLOAT8_GREATEST:
        return False
    values = np.abs(failure.case.tensors[0].values.astype(np.float64))
    decided = values > _FLOAT8_GREATEST[target]
    if target == "float8_e8m0fnu":
        decided |= np.frexp(values)[0] != 0.5
    return failure.is_wrong_only_where(decided)


def _keeps_aspect_ratio(failure: Failure) -> bool:
    policy = failure.case.attrs.get("keep_aspect_ratio_policy", "stretch")
    return failure.kind == "shape" and policy != "stretch"


def _is_off_the_old_default_axis(failure: Failure) -> bool:
    """A one-sided DFT has the wrong rank under opset 17 too, so that stays a failure."""
    case = failure.case
    if case.opset < 20 or case.attrs.get("onesided") or failure.kind not in ("value", "shape"):
        return False
    given = case.inputs[2] if len(case.inputs) > 2 else None
    return (given.values.item() if given else -2) % len(case.tensors[0].dims) != 1


def _has_narrower_indices(failure: Failure) -> bool:
    return not failure.case.expect_error and "equal or intersecting dimensions" in failure.message


def _reduces_nothing(failure: Failure) -> bool:
    return failure.kind == "value" and not failure.case.tensors[0].values.size


def _took_index_out_of_range(failure: Failure) -> bool:
    if failure.kind != "accepted":
        return False
    data, indices = failure.case.tensors[:2]
    axis = failure.case.attrs.get("axis", 0)
    if not -len(data.dims) <= axis < len(data.dims):
        return False
    return bool(((indices.values < -data.dims[axis]) | (indices.values >= data.dims[axis])).any())


def _took_longer_axis(failure: Failure) -> bool:
    if failure.kind != "accepted":
        return False
    case = failure.case
    given = case.inputs[1] if len(case.inputs) > 1 else None
    axes, dims = given.values.flat if given else case.attrs.get("axes", ()), case.tensors[0].dims
    return any(-len(dims) <= axis < len(dims) and dims[axis] != 1 for axis in axes)


_SATURATION = OtherMeaning(
    ops=PRODUCTS,
    reason="on this CPU, which lacks VNNI, its sums of 8-bit products saturate in 16 bits; "
    "with 7-bit values it is right",
    source='Saturation (overflow) Issue Workaround: such CPUs "are prone to so-called saturation '
    '(overflow) of the intermediate buffer when calculating the dot product"',
    covers=may_saturate,
    twin=in_seven_bits,
)

LIMITS = Limits(
    refusals=(
        Refusal(words="No conversion rule found", source="unconverted_ops_report.cpp"),
        Refusal(words="[Uu]nsupported", source='"Unsupported padding mode: [wrap]"'),
        Refusal(
            # Those scalars are its own: it makes one of an empty constant.
            words="(?<!Scalars are )(not|n't|[Oo]nly) (yet |currently )?support|supports? only",
            source='"GridSample is only supported for 4D input tensors"',
        ),
        Refusal(
            words="[Nn]ot [Ii]mplemented",
            source='"Not Implemented: cpu_convert can\'t convert from: string precision"',
        ),
        Refusal(words="Bad format for f8 conversion type", source="fake_convert.cpp"),
        Refusal(
            words="[Ii]nput element type must be",
            source='"FFT op input element type must be f32, f16, or bf16"',
        ),
        Refusal(
            words="Unknown activation function", source='"Unknown activation function: softsign"'
        ),
        Refusal(
            words=r"Col2Im '\w+' attribute must have size \[[24]\]"
            r"|output_size must be a 1D input of shape \[2\]",
            source="col2im.cpp and col2im_shape_inference.hpp, which take only two dimensions",
        ),
        Refusal(words="must be divisible by the block size", source="quantize_linear.cpp"),
        Refusal(
            words="dimension of input data must be static",
            source="lp_pool.cpp, which takes no symbolic batch or channels for GlobalLpPool",
        ),
        Refusal(
            words="REFLECT padding mode requires",
            source="pad_shape_inference.hpp, which reflects no further than the axis's other end",
        ),
        Refusal(words="Batch size is zero", source="pooling_shape_inference_util.hpp"),
        Refusal(
            words="Input argument must have rank of at least 2",
            source="batch_norm_shape_inference.hpp",
        ),
    ),
    opsets=(
        Opsets(
            through=_READ,
            newest=27,
            # The table is no guide to the rest: most translators go further than it says.
            operators={"Attention": 24, "BatchNormalization": 14},
            source="its ONNX frontend holds the schemas up to opset 27, and Attention's up to 24; "
            f"{_TABLE} lists BatchNormalization up to 14",
        ),
    ),
    excuses=(
        Lack(
            ops=("DeformConv",),
            reason="its deformable convolution has two spatial axes",
            source='deformable_convolution_shape_inference.hpp: "Input must be of rank 4"',
            covers=lambda failure: (
                failure.status == "error" and len(failure.case.tensors[0].dims) != 4
            ),
        ),
        _SATURATION,
        OtherMeaning(
            ops=("Gather",),
            reason="OpenVINO gives zeros for an index out of range",
            source='Gather-8: "output data for corresponding index will be filled with zeros"',
            covers=_took_index_out_of_range,
        ),
        OtherMeaning(
            ops=("Squeeze",),
            reason="OpenVINO leaves an axis that is longer than 1",
            source='Squeeze-15: "otherwise it will be ignored and copied as is"',
            covers=_took_longer_axis,
        ),
        OtherMeaning(
            ops=("ReduceMax", "ReduceMin"),
            reason="OpenVINO leaves the extreme of no elements undefined",
            source='ReduceMax-1, ReduceMin-1: "Reducing empty tensor results in an undefined '
            'behavior"',
            covers=_reduces_nothing,
        ),
        Lack(
            reason="the device computes wide integers in int32, which can't hold these",
            source="the CPU Device page lists INT32 as its one integer precision",
            covers=_needs_more_than_int32,
        ),
        Lack(
            ops=("GatherElements",),
            reason="OpenVINO takes no indices that are smaller than the data on another axis",
            source='GatherElements-6: "the same shape as the data tensor except for the axis '
            'dimension"',
            covers=_has_narrower_indices,
        ),
        Lack(
            ops=("Cast", "CastLike"),
            reason="OpenVINO lacks saturate, of opset 19, and round_mode, of opset 24",
            source=f"{_TABLE} lists Cast 1 and CastLike 15; op/cast.cpp reads only `to`",
            covers=_is_cast_to_float8_by_its_attributes,
            through=_READ,
        ),
        Lack(
            ops=("Resize",),
            reason="OpenVINO lacks keep_aspect_ratio_policy, of opset 18",
            source=f"{_TABLE} lists Resize up to 11; op/resize.cpp doesn't read it",
            covers=_keeps_aspect_ratio,
            through=_READ,
        ),
        Lack(
            ops=("DFT",),
            reason="OpenVINO lacks opset 20's axis input and its new default",
            source=f"{_TABLE} lists DFT 17; op/dft.cpp reads only the attribute",
            covers=_is_off_the_old_default_axis,
            through=_READ,
        ),
        *openvino_contrib.EXCUSES,
    ),
    graph_excuses=(
        _SATURATION,
        OtherMeaning(
            reason="OpenVINO rounds an AveragePool of dequantised data to that data's grid",
            source='Low Precision Transformations, step 2: it "mathematically should return an f32 '
            'tensor", but "AvgPool operations become precision preserved operations to speed up '
            'model inference"',
            covers=partial(is_explained_by, rounded_averages),
        ),
        Lack(
            reason="the device computes a graph's float64 values in float32",
            source="the CPU Device page lists no float precision wider than FP32",
            covers=_passes_on_float64,
        ),
        Lack(
            reason="the device passes wide integers on in int32, which can't hold these",
            source="the CPU Device page lists INT32 as its one integer precision",
            covers=_passes_on_more_than_int32,
        ),
    ),
)
