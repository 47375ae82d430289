"""What Arm NN and its TFLite parser say that they lack. With `delegate=`, LiteRT's limits apply."""

from dataclasses import replace

import numpy as np

from opconform.adapters.limits import Failure, Lack, Limits, OtherMeaning, Refusal
from opconform.model.dtypes import Array

# For each release, the TensorFlow that it is built for, and where it says so.
_FOLLOWS = {
    "20.08": ("1.15", "BuildGuideCrossCompilation.md"),
    "23.08": ("2.12", "scripts/get_tensorflow.sh"),
}


def _newer(builtin: str, version: int, feature: str, tensorflow: str, than: str = "20.08") -> Lack:
    """The parser never reads an operator's version, so it takes the node for the older kind."""

    def covers(failure: Failure) -> bool:
        if failure.status == "crash" and "in CreateNetworkFromBinaryFile" in failure.stderr:
            return False  # sizes that are fed kill the parser under every version
        nodes = zip(failure.meta["nodes"], failure.meta["versions"], strict=True)
        return any(name == builtin and since >= version for name, since in nodes)

    followed, source = _FOLLOWS[than]
    return Lack(
        reason=f"{feature} needs version {version} of {builtin}, from TensorFlow {tensorflow},"
        f" and Arm NN {than} follows TensorFlow {followed}",
        source=f"Arm NN's {source}, and LiteRT's runtime_version.cc",
        covers=covers,
        through=than,
    )


def _keeps_dimensions(failure: Failure) -> bool:
    a = failure.case.inputs[0]
    return bool(a and a.values.ndim != 2) and "does not match the inferred" in failure.message


def _has_per_axis_weights(failure: Failure) -> bool:
    weights = failure.case.inputs[1]
    if not (weights and weights.quant and len(weights.quant.scale) > 1):
        return False
    return "GetBiasTypeFromWeightsType(): Unsupported data type" in failure.stderr


def _is_clamped_half(failure: Failure) -> bool:
    is_alone = len(failure.meta.get("operator_nodes", ())) == 1  # or later nodes change the value

    def is_clamped(got: Array, wanted: Array, wrong: Array) -> bool:
        if got.dtype != np.float16:
            return not wrong.any()
        with np.errstate(over="ignore"):
            excused = np.isinf(wanted.astype(np.float16))
        if is_alone:
            excused &= got == np.copysign(np.finfo(np.float16).max, wanted)
        return not (wrong & ~excused).any()

    return bool(failure.got) and all(map(is_clamped, failure.got, failure.wanted, failure.wrong))


LIMITS = Limits(
    refusals=(
        Refusal(
            words=r"not supported|Unsupported (data type|DataType)",
            source="TfLiteParser.cpp: Operator not supported",
        ),
        Refusal(
            # The code may be printed as a raw byte.
            words=r"(?s)Operator code (\d+|.?) is out of range",
            source="TfLiteParser.cpp: Operator code { is out of range 0-w",
        ),
        Refusal(
            words=r"doesn't supp+ort",
            source="TfLiteParser.cpp: TfLite parser doesn't suppport fused activation",
        ),
        Refusal(
            words=r"Unexpected datatype when creating const tensor",
            source="TfLiteParser.cpp, CreateConstTensor",
        ),
        Refusal(
            words=r"inputs.size\(\) = 4 is not valid.*ParseTransposeConv",
            source="TfLiteParser.cpp takes three inputs; the bias came with operator version 3",
        ),
        Refusal(
            words=r"MaxNumOfTensorDimensions|(maximum|unexpected) number of dimensions",
            source="Tensor.cpp: Tensor numDimensions must be less than or equal to"
            " MaxNumOfTensorDimensions",
        ),
        Refusal(
            words=r"Failed to assign a backend to each layer",
            source="Network.cpp, in later releases, where the one backend lacks a layer",
        ),
        Refusal(
            words=r"only supports 1 subgraph",
            source="TfLiteParser.cpp: Current TfLite parser only supports 1 subgraph",
        ),
        Refusal(
            words=r"must have the same quantization space",
            source="TfLiteParser.cpp, CheckMatchingQuantization, in 23.08",
        ),
        Refusal(
            words=r"Block size should be >= 2",
            source="TfLiteParser.cpp, ParseDepthToSpace and ParseSpaceToDepth, in 23.08",
        ),
    ),
    excuses=(
        Lack(
            reason="Arm NN takes these weights only as a constant",
            source="TfLiteParser.cpp reads them from the model, with CreateConstTensor",
            # Buffer 0 is that of every tensor that is fed.
            covers=lambda failure: "Buffer #0 has 0 bytes" in failure.message,
            ops=(
                *("CausalConvWithState", "Conv", "ConvTranspose", "QLinearConv"),
                *("Gemm", "MatMul", "QLinearMatMul", "GRU", "LSTM", "RNN"),
            ),
        ),
        Lack(
            reason="Arm NN takes the bounds of a slice only as constants",
            source='TfLiteParser.cpp, ParseStridedSlice, in 23.08: "the begin vector is null"',
            covers=lambda failure: "the begin vector is null" in failure.message,
        ),
        # 20.08 copes with the other later versions, or refuses them. A failure under one of
        # those is one that the older version has too.
        _newer("CONV_2D", 6, "a grouped convolution", "2.9"),
        _newer("TRANSPOSE_CONV", 4, "a fused activation", "2.13", than="23.08"),
        _newer("PAD", 4, "a fifth dimension", "2.6"),
        _newer("QUANTIZE", 3, "a scale for each channel", "2.7"),
        _newer("DEQUANTIZE", 5, "a scale for each channel", "2.7"),
        _newer("RESIZE_BILINEAR", 3, "half-pixel sampling", "2.2"),
        _newer("RESIZE_NEAREST_NEIGHBOR", 3, "half-pixel or corner-aligned sampling", "2.3"),
        # Its version doesn't tell, since a layer without a bias has a later one still.
        replace(
            _newer("FULLY_CONNECTED", 5, "a result that is no matrix", "2.0"),
            covers=_keeps_dimensions,
            ops=("Gemm",),
        ),
        Lack(
            reason="Arm NN 20.08's fully connected layer takes no per-channel weights",
            source='RefLayerSupport.cpp: "Reference Fully Connected: weights type not supported"',
            covers=_has_per_axis_weights,
            ops=("Gemm",),
            through="20.08",
        ),
        Lack(
            reason="Arm NN's reductions take at most four dimensions",
            source='MeanLayer.cpp and ReduceLayer.cpp: "supports up to 4D input"',
            covers=lambda failure: "supports up to 4D input" in failure.stderr,
        ),
        OtherMeaning(
            reason="Arm NN gives the largest float16 in place of an infinity, on purpose",
            source='FloatingPointConverter.cpp, in 23.08: "round to the closest finite Fp16 value"',
            covers=_is_clamped_half,
        ),
    ),
)
