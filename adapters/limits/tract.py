"""What tract doesn't promise. Paths are those in the source distribution of 0.23.9."""

import re

from opconform.adapters.limits import (
    Failure,
    Lack,
    Limits,
    Opsets,
    OtherMeaning,
    Refusal,
    tract_contrib,
)
from opconform.adapters.limits.messages import raised
from opconform.definitions import operator_names
from opconform.model.dtypes import is_integer


def _asks_for_scores(failure: Failure) -> bool:
    return any(failure.case.outputs[3:]) and raised("Wrong number of outputs")(failure)


def _trains(failure: Failure) -> bool:
    case = failure.case
    is_training = case.attrs.get("training_mode") or any(case.outputs[1:])
    return bool(is_training) and raised("Wrong number of outputs")(failure)


def _mistakes_it_for_onnxs_own(failure: Failure) -> bool:
    """A crash stays one, as SECURITY.md has it."""
    case = failure.case
    # tract tells the two RotaryEmbeddings apart, and the two Gelus mean the same.
    has_it = case.domain == "com.microsoft" and case.op in ("RotaryEmbedding", "Gelu")
    is_namesake = bool(case.domain) and case.op in operator_names("")
    return is_namesake and not has_it and failure.status != "crash"


def _has_no_float64_kernel(failure: Failure) -> bool:
    return "float64" in failure.case.dtypes and raised("eval in-place not defined")(failure)


def _took_a_malformed_model(failure: Failure) -> bool:
    """Shapes are part of the model, so only fed integers, such as indices, can be bad data."""
    fed = (each for each in failure.case.inputs if each and not each.const)
    has_bad_attribute = failure.case.attrs.get("causal", 0) not in (0, 1)
    is_malformed = has_bad_attribute or not any(is_integer(each.dtype) for each in fed)
    return failure.kind == "accepted" and is_malformed


_OPERATORS = (
    tract_contrib.LACKING_FORM,
    Refusal(words=r"Unimplemented\(\w+\)", source="core/src/ops/unimpl.rs"),
    Refusal(
        words="Compress can not be typed",
        source='onnx/src/ops/array/compress.rs: "not_a_typed_op"',
    ),
)

_DTYPES = (
    Refusal(
        words="Unsupported input datum type for Multinomial",
        source='onnx-opl/src/multinomial.rs: "TODO: implement random for f16"',
    ),
    Refusal(
        words=r"Unknown DatumType|unknown ONNX TensorProto\.DataType", source="onnx/src/tensor.rs"
    ),
    Refusal(
        words=r"\b(Bool|U32|U64) is not a number",
        source="core/src/ops/nn/reduce.rs and data/src/macros.rs, for a dtype with no kernel",
    ),
    Refusal(
        words=r"\w does not support (Bool|[FIU]\d+)\b",
        source="core/src/ops/element_wise.rs, for a dtype with no kernel",
    ),
    Refusal(
        words="Epilogue only supports f32 and f16",
        source="core/src/ops/gru_cell.rs and lstm_cell.rs",
    ),
    Refusal(words="NonZero expects a plain number", source="onnx-opl/src/non_zero.rs"),
    Refusal(words="Mask must be floating point", source="transformers/src/ops/flash_sdpa.rs"),
)

_FEATURES = (
    Refusal(words=r"Attention: [\w ]+ is not supported", source="onnx/src/ops/nn/attention.rs"),
    Refusal(words="attribute 'spatial' is not supported", source="onnx/src/ops/nn/mod.rs"),
    Refusal(
        words="Dropout in training mode .* is not supported", source="onnx/src/ops/nn/dropout.rs"
    ),
    Refusal(words="blocked quantization is not supported", source="onnx/src/ops/quant.rs"),
    Refusal(
        words="Non (constant|uniform) seq_len is not supported|seq_len only supported for",
        source="onnx/src/ops/rec/common.rs",
    ),
    Refusal(words="Unsupported mode wrap", source="onnx/src/ops/array/pad.rs"),
    Refusal(words="Unknown scatter reduction: mean", source="core/src/ops/array/scatter_nd.rs"),
    Refusal(words="Need window or frame len", source="onnx/src/ops/fft.rs"),
    Refusal(
        words="Invalid axis geometry for SAME padding",
        source='core/src/ops/cnn/padding.rs: "expect (kernel_len - 1) * dilation > stride - 1"',
    ),
    Refusal(
        words=re.escape("Condition failed: `a_rank > 1 || b_rank > 1`"),
        source="hir/src/ops/matmul.rs, for a product of two vectors",
    ),
)

# tract wants as a constant what ONNX allows to be fed.
_CONSTANTS = (
    Refusal(
        words=r"(must be|[Ee]xpects?|to be|are not|axes as) (a )?const",
        source='onnx/src/ops, as in quant.rs: "y_scale must be a const"',
    ),
    Refusal(
        words="Expected dim and value to be determined", source="onnx/src/ops/array/one_hot.rs"
    ),
    Refusal(
        words="typable only if (stride|axis) is a const",
        source="core/src/ops/array/strided_slice.rs",
    ),
    Refusal(
        words="Neither sizes nor scales makes sense: .* scale: None, sizes: None",
        source="onnx-opl/src/resize.rs, whose output_facts reads them only if they are constants",
    ),
    Refusal(words="shape input is variable", source="hir/src/ops/array, as in reshape.rs"),
)

# tract works out each shape as a formula when it loads a model, and has none for these.
_SYMBOLIC_LENGTHS = (
    Refusal(
        words="Streaming dimensions with strides are not supported",
        source="core/src/ops/array/strided_slice.rs",
    ),
    Refusal(
        words="Can not compute a shape with square of symbols",
        source="hir/src/ops/array/flatten.rs",
    ),
    Refusal(words="Assumes known dimension on working axes", source="hir/src/ops/nn/layer_max.rs"),
    Refusal(
        words=r"Can not compute output shape\. inputs are .*Sym\(.* and scale",
        source="onnx-opl/src/resize.rs, for a symbolic length and a scale that is no integer",
    ),
    Refusal(
        words=r"Reshaping .* Can't divide \S+ by \S*[a-z]",
        source='doc/symbolic-shapes.md: "There is no symbolic / symbolic division"',
    ),
)

LIMITS = Limits(
    refusals=(*_OPERATORS, *_DTYPES, *_FEATURES, *_CONSTANTS, *_SYMBOLIC_LENGTHS),
    opsets=(
        # Its loader still warns outside opsets 9 to 18, but its tests and its code go further.
        Opsets(
            through="0.23",
            newest=27,
            operators={"Attention": 24},  # ONNX 1.22 has no Attention-25
            source="CHANGELOG.md, 0.23.8: the ONNX test suite runs 1.22.0, which is opset 27; "
            "test-rt/suite-onnx/node.txt has no test of Attention-25",
        ),
    ),
    excuses=(
        Lack(
            reason="tract lacks this domain's operator, and takes it for ONNX's of that name",
            source="onnx/src/model.rs looks an operator up by its op_type alone",
            covers=_mistakes_it_for_onnxs_own,
        ),
        Lack(
            ops=("Attention",),
            reason="tract doesn't give Attention's qk_matmul_output",
            source='onnx/src/ops/nn/attention.rs: "qk_matmul_output_mode is not supported"',
            covers=_asks_for_scores,
        ),
        Lack(
            ops=("BatchNormalization",),
            reason="tract doesn't give the statistics of training mode",
            source='doc/intro.md: "a neural network inference library. It takes trained networks"',
            covers=_trains,
        ),
        Lack(
            ops=("QuantizeLinear", "DequantizeLinear", "QLinearMatMul"),
            reason="tract takes only float32 scales",
            source="onnx/src/ops/quant.rs and math/mat_mul_integer.rs require a scale to be f32",
            covers=raised(r"Applying rule inputs\[[146]\]\.datum_type == F32"),
        ),
        Lack(
            ops=("IsNaN", "IsInf"),
            reason="tract has no float64 kernel for this operator",
            source="core/src/ops/math/mod.rs lists only f16 and f32 for is_nan and is_inf",
            covers=_has_no_float64_kernel,
        ),
        OtherMeaning(
            reason="tract doesn't promise to refuse a malformed model",
            source='SECURITY.md: "tract validates models loosely"',
            covers=_took_a_malformed_model,
        ),
        *tract_contrib.EXCUSES,
    ),
)
