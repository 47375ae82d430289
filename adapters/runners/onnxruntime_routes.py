"""Tells how ONNX Runtime computes a case, from the nodes of the graph that it really runs."""

from __future__ import annotations

from . import onnx_bytes
from .onnx_bytes import Node
from .protocol import Request

_LAYOUT = {"Transpose", "ReorderInput", "ReorderOutput", "MemcpyFromHost", "MemcpyToHost"}
_WRAPPING = {"QuantizeLinear", "DequantizeLinear", "Relu", "Clip", "Cast"}
_HALVES = ("float16", "bfloat16")


def route_of(nodes: list[Node], request: Request) -> tuple[str, str]:
    """The route and the note of a case of one operator."""
    own = request.meta["op"]
    working = [node for node in nodes if node.op == own or node.op not in _LAYOUT]
    route = "native" if len(working) == 1 else "composed"
    if not request.meta["quantised"]:
        return route, _widening(nodes, request)
    if _is_dequantised(nodes, own):
        return "composed", "computed in float32, so no quantised kernel ran"
    return route, ""


def note_on_graph(nodes: list[Node], request: Request) -> str:
    added = _count_widenings(nodes) > _count_widenings(onnx_bytes.nodes_in(request.payload))
    return "computed in float32, in part or wholly" if added else ""


def _is_dequantised(nodes: list[Node], own: str) -> bool:
    """Whether all of the operator's work is left between DequantizeLinear and QuantizeLinear."""
    floats = {name for node in nodes if node.op == "QuantizeLinear" for name in node.inputs}
    for node in nodes:
        takes_floats = not floats.isdisjoint(node.inputs) and node.op != "QuantizeLinear"
        is_unfused = node.op == own and not floats.isdisjoint(node.outputs)
        if node.op == "DequantizeLinear" or takes_floats or is_unfused:
            floats |= node.outputs
        elif node.op == own or node.op not in _WRAPPING | _LAYOUT:
            return False
    return bool(floats)


def _count_widenings(nodes: list[Node]) -> int:
    return sum(node.to == "float32" for node in nodes)


def _widening(nodes: list[Node], request: Request) -> str:
    targets = {node.to for node in nodes}
    wide = next((dtype for dtype in ("float32", "float64") if dtype in targets), "")
    if wide and request.meta["op"] not in ("Cast", "CastLike") and (half := half_of(request)):
        return f"computed in {wide}, so no {half} kernel ran"
    return ""


def dtypes_of(request: Request) -> set[str]:
    return {tensor.dtype for tensor in request.inputs} | {dtype for _, dtype in request.outputs}


def half_of(request: Request) -> str:
    """The case's 16-bit float type, if it has one."""
    dtypes = dtypes_of(request) | onnx_bytes.initializer_dtypes(request.payload)
    return next((dtype for dtype in _HALVES if dtype in dtypes), "")


def may_be_rewritten(request: Request) -> bool:
    """Even unoptimised, functions are inlined, Constant is dropped and float16 is widened."""
    return bool(request.meta["function"] or not request.inputs or half_of(request))
