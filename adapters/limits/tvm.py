"""What TVM doesn't promise. Paths are those in the package of 0.27.0, or in its repository."""

from dataclasses import replace

from opconform.adapters.limits import Failure, Lack, Limits, Opsets, OtherMeaning, Refusal
from opconform.definitions import operator_names
from opconform.model.case import Case

_IMPORTER = "relax/frontend/onnx/onnx_frontend.py"


def _in_the_importer(*words: str) -> tuple[Refusal, ...]:
    return tuple(Refusal(words=pattern, source=_IMPORTER) for pattern in words)


_OPERATORS = _in_the_importer(
    "The following operators are not supported for frontend ONNX",
    "Scatter is deprecated in ONNX 11",
)

_DTYPES = (
    Refusal(words=r"unknown dtype `(object|complex\d+)`", source="tvm-ffi's src/ffi/dtype.cc"),
    Refusal(
        words="Check failed: dtype.bits % 8 == 0",
        source="src/runtime/memory/memory_manager.cc, which allocates only dtypes of whole bytes",
    ),
    Refusal(
        words="Unsupported (input datatype|output datatype attribute) for operation"
        "|(zero_point|scale) param datatype should be one of",
        source="src/relax/op/tensor/qdq.cc, which lists the dtypes that it quantises",
    ),
    Refusal(
        words="requires the input tensor to have float dtype",
        source="src/relax/op/op_common.h and nn/nn.cc, for an operator that has no integer kernel",
    ),
    Refusal(words="power only applies to float", source="src/tirx/op/op.cc"),
    Refusal(words="Unsupported input dtype", source="src/runtime/extra/contrib/sort/sort.cc"),
    *_in_the_importer(
        "GroupNormalization-18 currently only supports float32 inputs",
        "BatchNormalization with mixed input dtypes is currently supported only for",
    ),
)

_FEATURES = _in_the_importer(
    r"uantizeLinear [\w =-]+ is not supported yet",
    r"Only \[.*\] reductions are supported",
    "Ndim > 5 not supported for convolution",
    "Currently only 1D/2D/3D/ pooling is supported",
    "Only resize1d/resize2d/resize3d are supported",
    "LRN only supports 3D or 4D input",
    "GridSample only supports 4D or 5D input|GridSample with mode='cubic' is not supported",
    "GroupNormalization currently only supports stash_type=1",
    "TopK sorted must be 1 for Relax frontend",
    "(embedding|key and value|scale|attention|past_sequence_length) is not currently supported",
    "mask index should be in shape of",  # "For now, we only support case 2 & 3"
    "SkipLayerNormalization import currently only supports required beta and bias",
)

_RESIZING = Refusal(
    words="Unsupported coordinate_transformation_mode", source="topi/image/resize.py"
)

# TVM wants as a constant what ONNX allows to be fed.
_CONSTANTS = _in_the_importer(
    r"Only constant \w+ currently supported",
    "CumSum with non-constant axis input is not supported yet",
    "Dynamic (pads|axes) are not supported|Dynamic Split not yet supported",
    "Dynamic size of type .* is not supported|Type .* for (scale|size) is currently unsupported",
    "TopK k must be a constant",
)

_SYMBOLIC_LENGTHS = _in_the_importer(
    "requires a statically known",
    "cannot handle ShapeExpr inputs|does not support ShapeExpr input",
    "only statically known unit-size axes can be squeezed",
    "Cannot broadcast symbolic dimension",
    "on symbolic shape tensors only supports|with symbolic scalar inputs only supports",
    "Squeeze with symbolic axes not supported",
)


def _mistakes_it_for_another_domains(failure: Failure) -> bool:
    case = failure.case
    if case.op == "Attention":  # the importer has only ONNX Runtime's
        return case.domain != "com.microsoft"
    is_the_same = (case.domain, case.op) == ("com.microsoft", "Gelu")
    return bool(case.domain) and case.op in operator_names("") and not is_the_same


def _lacks_a_later_output(failure: Failure) -> bool:
    return failure.kind in ("shape", "dtype") and any(failure.case.outputs[1:])


def _with_its_first_output(case: Case) -> Case:
    return replace(case, outputs=case.outputs[:1])


def _took_a_bad_index(failure: Failure) -> bool:
    has_run = failure.kind == "accepted" or failure.status == "crash"
    return failure.case.expect_error and has_run


LIMITS = Limits(
    refusals=(*_OPERATORS, *_DTYPES, *_FEATURES, _RESIZING, *_CONSTANTS, *_SYMBOLIC_LENGTHS),
    opsets=(
        Opsets(
            through="0.27",
            newest=25,
            source="docker/install/ubuntu_install_onnx.sh: it is tested with onnx==1.20.1, "
            "which is opset 25",
        ),
    ),
    excuses=(
        Lack(
            reason="TVM lacks this domain's operator, and takes it for another's of that name",
            source=f'{_IMPORTER} looks an operator up by name alone: "TODO: handle other '
            'namespaces well"',
            covers=_mistakes_it_for_another_domains,
        ),
        Lack(
            ops=(
                "LayerNormalization",
                "com.microsoft.SkipLayerNormalization",
                "com.microsoft.Attention",
            ),
            reason="TVM gives only this operator's first output, and placeholders for the others",
            source=f'{_IMPORTER}: "only the first is used"',
            covers=_lacks_a_later_output,
            twin=_with_its_first_output,
        ),
        OtherMeaning(
            ops=("Gather",),
            reason="TVM leaves it to its user to keep indices in range",
            source='relax/op/index.py, of take: "user must make sure indices are in-bound"',
            covers=_took_a_bad_index,
        ),
    ),
)
