"""Gets an ONNX model ready for IREE's importer, in the runner and for a plain script."""

from __future__ import annotations

import onnx
import onnx.version_converter

# IREE declines these operators below these opsets, although ONNX has them there. The numbers are
# those of `patterns.onOp` in torch-mlir's lib/Conversion/TorchOnnxToTorch.
_TAKEN_FROM = {
    op: opset
    for opset, ops in {
        11: "Concat ConvTranspose Flatten",
        12: "Dropout MaxPool",
        13: "Ceil Erf Floor GatherElements GatherND Less Mod NegativeLogLikelihoodLoss NonZero "
        "ReduceMax ReduceMin ReduceProd Slice Softmax Unsqueeze",
        15: "BatchNormalization",
        16: "GreaterOrEqual",
        17: "GridSample",
        18: "LpPool",
        22: "Softsign",
    }.items()
    for op in ops.split()
}
# A case of another domain imports only that one, and IREE wants to know ONNX's opset too.
OPSET_BESIDE_ANOTHER_DOMAIN = 21


def own_opset(model: onnx.ModelProto) -> int | None:
    return next((each.version for each in model.opset_import if not each.domain), None)


def raised_opset(model: onnx.ModelProto) -> int | None:
    """What to give as `--opset-version`, which is IREE's remedy for an operator that is too old.

    None if ONNX's converter would rewrite a node, since a slip of its would pass for IREE's.
    """
    ops = [node.op_type for node in model.graph.node if not node.domain]
    needed = max((_TAKEN_FROM.get(op, 0) for op in ops), default=0)
    if needed <= (own_opset(model) or needed):
        return None
    try:
        raised = onnx.version_converter.convert_version(model, needed)
    except Exception:  # it raises several kinds, from C++
        return None
    return needed if _nodes(raised) == _nodes(model) else None


def _nodes(model: onnx.ModelProto) -> list[object]:
    return [
        (node.op_type, list(node.input), list(node.output), {a.name: a for a in node.attribute})
        for node in model.graph.node
    ]


def has_output_ranks(model: onnx.ModelProto) -> bool:
    return all(output.type.tensor_type.HasField("shape") for output in model.graph.output)


def has_inner_ranks(model: onnx.ModelProto) -> bool:
    """The importer takes a tensor without one for a scalar."""
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    values = (*graph.value_info, *graph.output)
    known = {value.name for value in values if value.type.tensor_type.HasField("shape")}
    return all(name in known for node in graph.node for name in node.output if name)


def importable(model: onnx.ModelProto) -> onnx.ModelProto | None:
    """None if an output's rank stays unknown: the importer refuses any such model, valid or not."""
    if own_opset(model) is None:
        model.opset_import.add(domain="", version=OPSET_BESIDE_ANOTHER_DOMAIN)
    if not has_output_ranks(model):
        model = onnx.shape_inference.infer_shapes(model, data_prop=True)
    return model if has_output_ranks(model) else None
