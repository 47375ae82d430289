"""What Arm NN and its TFLite parser say that they lack. With `delegate=`, LiteRT's limits apply."""

from dataclasses import replace

from opconform.adapters.limits import Failure, Lack, Limits, Refusal

_RELEASE_20_08 = "20.08"


def _newer(builtin: str, version: int, feature: str, tensorflow: str) -> Lack:
    """The parser never reads an operator's version, so it takes the node for the older kind."""

    def covers(failure: Failure) -> bool:
        if failure.status == "crash" and "in CreateNetworkFromBinaryFile" in failure.stderr:
            return False  # sizes that are fed kill the parser under every version
        nodes = zip(failure.meta["nodes"], failure.meta["versions"], strict=True)
        return any(name == builtin and since >= version for name, since in nodes)

    return Lack(
        reason=f"{feature} needs version {version} of {builtin}, from TensorFlow {tensorflow},"
        " and Arm NN 20.08 follows TensorFlow 1.15",
        source="Arm NN's BuildGuideCrossCompilation.md, and LiteRT's runtime_version.cc",
        covers=covers,
        through=_RELEASE_20_08,
    )


def _keeps_dimensions(failure: Failure) -> bool:
    a = failure.case.inputs[0]
    return bool(a and a.values.ndim != 2) and "does not match the inferred" in failure.message


def _has_per_axis_weights(failure: Failure) -> bool:
    weights = failure.case.inputs[1]
    if not (weights and weights.quant and len(weights.quant.scale) > 1):
        return False
    return "GetBiasTypeFromWeightsType(): Unsupported data type" in failure.stderr


LIMITS = Limits(
    refusals=(
        Refusal(
            words=r"not supported|Unsupported data type",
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
    ),
    excuses=(
        Lack(
            reason="Arm NN takes these weights only as a constant",
            source="TfLiteParser.cpp reads them from the model, with CreateConstTensor",
            # Buffer 0 is that of every tensor that is fed.
            covers=lambda failure: "Buffer #0 has 0 bytes" in failure.message,
            ops=(
                *("CausalConvWithState", "Conv", "ConvTranspose", "QLinearConv"),
                *("Gemm", "MatMul", "QLinearMatMul"),
            ),
        ),
        # The parser copes with the other later versions, or refuses them. A failure under one of
        # those is one that the older version has too.
        _newer("CONV_2D", 6, "a grouped convolution", "2.9"),
        _newer("TRANSPOSE_CONV", 4, "a fused activation", "2.13"),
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
            through=_RELEASE_20_08,
        ),
        Lack(
            reason="Arm NN's mean takes at most four dimensions",
            source='MeanLayer.cpp: "Mean supports up to 4D input"',
            covers=lambda failure: "Mean supports up to 4D input" in failure.stderr,
        ),
    ),
)
