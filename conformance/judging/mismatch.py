"""Describes a failure for people: the worst element, where the rest are, and the inputs."""

import hashlib
from dataclasses import asdict
from typing import Any

import numpy as np

from opconform.judging.compare import Comparison
from opconform.model.case import Case, GraphNode, Tensor
from opconform.model.dtypes import Array, is_float
from opconform.model.result import Detail, Element, Mismatch, NodeSketch, TensorSketch
from opconform.reference import Expected

_SAMPLES = 8
_LEADING_VALUES = 16
_PICTURE = (32, 64)
_TEXT_LIMIT = 200


def _text(value: Any) -> str:
    return (repr(value) if isinstance(value, str) else str(value))[:_TEXT_LIMIT]


def _picture(wrong: Array) -> list[str]:
    grid = wrong.reshape(-1, wrong.shape[-1] if wrong.ndim else 1)
    sizes = []
    for axis, limit in enumerate(_PICTURE):
        edges = np.linspace(0, grid.shape[axis], min(limit, grid.shape[axis]) + 1).astype(np.int64)
        grid = np.add.reduceat(grid, edges[:-1], axis, dtype=np.int64)
        sizes.append(np.diff(edges))
    digits = np.ceil(9 * grid / np.outer(*sizes)).astype(np.uint8) + np.uint8(ord("0"))
    return [row.tobytes().decode() for row in digits]


def _fingerprint(got: Array, expected: Expected) -> str:
    judged = got[expected.judged]
    if is_float(expected.dtype):
        mantissa, exponent = np.frexp(judged.astype(np.float64))
        judged = np.ldexp(np.rint(mantissa * 512), exponent)
        judged[np.isnan(judged)] = np.nan
    content = repr(judged.tolist()).encode() if judged.dtype == object else judged.tobytes()
    return hashlib.sha256(content).hexdigest()[:12]


def describe(output: int, got: Array, expected: Expected, comparison: Comparison) -> Mismatch:
    def element(flat: int) -> Element:
        index = np.unravel_index(flat, got.shape)
        return Element(
            index=[int(each) for each in index],
            got=_text(got[index]),
            wanted=_text(expected.want[index]),
            allowed=f"{expected.allowed[index]:.3g}",
        )

    wrong = np.flatnonzero(comparison.wrong)
    with np.errstate(all="ignore"):
        apart = comparison.distance.reshape(-1)[wrong]
        excess = np.nan_to_num(apart / expected.allowed.reshape(-1)[wrong], nan=0.0)
        fingerprint = _fingerprint(got, expected)
    worst = np.where(excess == excess.max(), apart, -1.0).argmax()
    return Mismatch(
        output=output,
        shape=list(got.shape),
        wrong=wrong.size,
        judged=int(expected.judged.sum()),
        worst=element(int(wrong[worst])),
        samples=[element(int(flat)) for flat in wrong[:_SAMPLES]],
        picture=_picture(comparison.wrong),
        fingerprint=fingerprint,
    )


def _sketch(tensor: Tensor) -> TensorSketch:
    quant = ""
    if tensor.quant:
        more = ", ..." if len(tensor.quant.scale) > 1 else ""
        scale, zero_point = tensor.quant.scale[0], tensor.quant.zero_point[0]
        quant = f"scale {scale:.6g}{more}; zero point {zero_point}{more}"
    return TensorSketch(
        dtype=tensor.dtype,
        shape=list(tensor.dims),
        first=[_text(value) for value in tensor.values.flat[:_LEADING_VALUES]],
        const=tensor.const,
        quant=quant,
        name=tensor.name,
    )


def _attribute(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_attribute, value[: _LEADING_VALUES * 2]))}]"
    return str(np.float32(value) if isinstance(value, float) else value)[:_TEXT_LIMIT]


def _node_sketch(node: GraphNode) -> NodeSketch:
    return NodeSketch(
        name=node.label,
        op=node.op,
        inputs=list(node.inputs),
        outputs=list(node.outputs),
        attrs={name: _attribute(value) for name, value in node.attrs.items()},
    )


def detail_of(case: Case, mismatch: Mismatch | None, stderr: str, run: int = 1) -> Detail:
    attrs = {name: _attribute(value) for name, value in case.attrs.items()}
    if case.activation:
        attrs["fused activation"] = case.activation
    source = asdict(case.source) if case.source else {}
    return Detail(
        attrs=attrs,
        inputs=[tensor and _sketch(tensor) for tensor in case.runs()[run - 1].inputs],
        source={key: str(value) for key, value in source.items() if value and key != "tolerance"},
        mismatch=mismatch,
        stderr=stderr,
        graph=list(map(_node_sketch, case.graph)),
        run=run,
    )
