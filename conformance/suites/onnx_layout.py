"""Reads a folder in ONNX's test layout: model.onnx beside test_data_set_N/input_I.pb."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec

from opconform.model.case import Case, Source, Tolerance
from opconform.model.dtypes import Array
from opconform.model.errors import Fault, SpecError
from opconform.spec.signature import case_faults
from opconform.spec.tensor_files import from_tensor_proto, read_proto
from opconform.suites.onnx_nodes import DEFAULT_ATOL, DEFAULT_RTOL, node_case, unfit_reason


class _Limits(msgspec.Struct):
    rtol: Annotated[float, msgspec.Meta(ge=0)] = DEFAULT_RTOL
    atol: Annotated[float, msgspec.Meta(ge=0)] = DEFAULT_ATOL


def layout_cases(model_path: Path, case_id: str) -> Iterator[Case]:
    """A case for each data set. A model that no case can hold gives one that is skipped."""
    folder = model_path.parent
    with _faults_of(model_path):
        model = read_proto(model_path, "ModelProto")
        if not model.graph.node:
            raise ValueError("has no nodes")
    if reason := unfit_reason(model):
        yield _skipped(case_id, model, reason)
        return
    source = Source(test=folder.resolve().name, tolerance=_tolerance(folder / "data.json"))
    data_sets = _numbered(folder, r"test_data_set_(\d+)")
    if not data_sets:
        raise SpecError([Fault(str(model_path), None, "has no test_data_set_0 folder beside it")])
    for number, data_set in data_sets.items():
        inputs, outputs = _tensors(data_set, "input"), _tensors(data_set, "output")
        set_id = f"{case_id}/{data_set.name}" if number else case_id
        with _faults_of(data_set):
            case = node_case(set_id, model, inputs, outputs, source)
        if causes := case_faults(case):
            raise SpecError(Fault(str(model_path), None, cause) for cause in causes)
        yield case


@contextmanager
def _faults_of(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SpecError([Fault(str(path), None, f"can't be read: {error.strerror}")]) from None
    except (ValueError, msgspec.MsgspecError) as error:
        raise SpecError([Fault(str(path), None, str(error))]) from None


def _skipped(case_id: str, model: Any, reason: str) -> Case:
    ops = {node.op_type for node in model.graph.node}
    return Case(
        id=case_id,
        op=ops.pop() if len(ops) == 1 else "(model)",
        opset=max((each.version for each in model.opset_import), default=1),
        inputs=(),
        skip=f"a case is one operator on plain tensors, and this model has {reason}",
    )


def _tolerance(path: Path) -> Tolerance:
    limits = _Limits()
    if path.exists():
        with _faults_of(path):
            limits = msgspec.json.decode(path.read_text("utf-8-sig"), type=_Limits)
    return Tolerance(rtol=limits.rtol, atol=limits.atol)


def _numbered(folder: Path, pattern: str) -> dict[int, Path]:
    with _faults_of(folder):
        matches = [re.fullmatch(pattern, path.name) for path in folder.iterdir()]
    return dict(sorted((int(match[1]), folder / match[0]) for match in matches if match))


def _tensors(data_set: Path, side: str) -> list[Array]:
    tensors = []
    for position, (number, path) in enumerate(_numbered(data_set, side + r"_(\d+)\.pb").items()):
        with _faults_of(path):
            if number != position:
                raise ValueError(f"has no {side}_{position}.pb before it")
            tensors.append(from_tensor_proto(read_proto(path, "TensorProto")))
    return tensors
