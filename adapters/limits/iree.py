"""What IREE doesn't promise.

Its guides are in docs/website/docs. Its importer, and the conversion of each of ONNX's operators,
are torch-mlir's.
"""

import ml_dtypes
import numpy as np

from opconform.adapters.limits import Failure, Lack, Limits, Opsets, Refusal
from opconform.adapters.limits.messages import raised
from opconform.adapters.runners.iree_settings import UNRANKED
from opconform.definitions import operator_names
from opconform.model.dtypes import is_complex, is_float

_NO_INSTRUCTION = r"failed to legalize operation '(arith|math|complex)\.\w+' that was explicitly"


def _lacks_arithmetic_in_its_dtype(failure: Failure) -> bool:
    """The compiler finds no instruction for an operation, or the linker no function."""
    dtypes = set(failure.case.dtypes) - {"float32"}
    is_unlinked = raised("failed to link")(failure) and "undefined symbol" in failure.stderr
    is_lacking = is_unlinked or raised(_NO_INSTRUCTION)(failure)
    return is_lacking and any(is_float(dtype) or is_complex(dtype) for dtype in dtypes)


def _does_not_saturate(failure: Failure) -> bool:
    if not failure.got or not failure.got[0].dtype.name.startswith("float8"):
        return False
    got, wanted = (values[0].astype(np.float32) for values in (failure.got, failure.wanted))
    is_at_an_end = np.abs(wanted) == ml_dtypes.finfo(failure.got[0].dtype).max.astype(np.float32)
    return failure.is_wrong_only_where(is_at_an_end & ~np.isfinite(got))


def _takes_it_for_onnxs_own(failure: Failure) -> bool:
    case = failure.case
    # IREE's RotaryEmbedding is this one, and the two Gelus mean the same.
    if case.domain == "com.microsoft" and case.op in ("RotaryEmbedding", "Gelu"):
        return False
    return bool(case.domain) and case.op in operator_names("")


_REFUSALS = (
    # Where an operator of PyTorch's has no lowering, the message may name a constant that it reads.
    Refusal(
        words=r"failed to legalize operation 'torch\.",
        source='guides/ml-frameworks/onnx.md: "The operator is not implemented, or the '
        'implementation is missing a case"',
    ),
    Refusal(
        words="FAILED_PRECONDITION; unimplemented: ",
        source="torch-mlir's TorchOnnxToTorch/DefaultDomainGtoP.cpp, which checks "
        "NonMaxSuppression's score_threshold as the model runs",
    ),
    Refusal(
        words="Unknown ONNX tensor element type",
        source="iree/compiler/extras/onnx_importer.py, for a dtype that its table lacks",
    ),
    Refusal(
        words="does not have integral number of total bytes",
        source="Dialect/Stream/Transforms/EncodeTensors.cpp, for an odd number of 4-bit values",
    ),
)

LIMITS = Limits(
    refusals=_REFUSALS,
    opsets=(
        Opsets(
            through="3.14",
            newest=22,
            source="torch-mlir's test-requirements.txt pins onnx 1.17.0, which is opset 22",
        ),
    ),
    excuses=(
        Lack(
            reason="IREE has no tensors of strings",
            source="torch-mlir's docs/importers/onnx_importer.md: \"String, sequence and sparse "
            'tensor types are presently not mapped"',
            covers=lambda failure: "string" in failure.case.dtypes,
        ),
        Lack(
            reason="IREE's target lacks this arithmetic in this dtype",
            source="developers/debugging/model-development.md: types other than i32 and f32 "
            '"may be supported partially or not at all on some targets"',
            covers=_lacks_arithmetic_in_its_dtype,
        ),
        Lack(
            ops=("CastLike",),
            reason="IREE doesn't saturate in a CastLike to float8",
            source="torch-mlir's TorchOnnxToTorch/DefaultDomainAtoF.cpp: "
            '"TODO: Add support to handle the `saturate` attribute"',
            covers=_does_not_saturate,
        ),
        Lack(
            reason="IREE lacks this domain's operator, and takes it for ONNX's of that name",
            source="torch-mlir's docs/importers/onnx_importer.md: \"This conversion only applies "
            'to the default (empty) domain"',
            covers=_takes_it_for_onnxs_own,
        ),
    ),
    graph_excuses=(
        Lack(
            reason="ONNX can't infer the rank of a tensor in this graph, and IREE needs it",
            source="torch-mlir's docs/importers/onnx_importer.md: \"We require that shape "
            'inference has run to produce ranked tensors"',
            covers=lambda failure: UNRANKED in failure.stderr,
        ),
    ),
)
