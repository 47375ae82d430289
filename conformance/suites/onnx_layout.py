"""Reads a test in ONNX's layout: a model beside its data sets. What can't be taken is a skip."""

import dataclasses
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import onnx

from opconform.definitions.checks import first_valid_opset
from opconform.model.case import MAX_TENSOR_BYTES, Case, Source, Tolerance
from opconform.model.dtypes import BY_ONNX_NUMBER, Array, name_of
from opconform.model.errors import Fault, SpecError
from opconform.model.result import MODEL
from opconform.spec.source_text import name_as_text, read_text
from opconform.spec.tensor_files import from_raw_bits, read_proto
from opconform.suites.folders import NODE_NAME, SETTINGS_NAME, OnnxTest
from opconform.suites.onnx_data_sets import DAMAGED, Damaged, DataSet, reading
from opconform.suites.onnx_errata import erratum, light_model_erratum
from opconform.suites.onnx_functions import inlined
from opconform.suites.onnx_inference import refusal_of
from opconform.suites.onnx_nodes import DEFAULT_ATOL, DEFAULT_RTOL, bound_case
from opconform.suites.onnx_parts import Weights, unfit_reason

_Limit = Annotated[float, msgspec.Meta(ge=0, le=sys.float_info.max)]


class _Limits(msgspec.Struct):
    rtol: _Limit = DEFAULT_RTOL
    atol: _Limit = DEFAULT_ATOL


def layout_cases(test: OnnxTest) -> Iterator[Case]:
    """A case for each data set. A test that no case can hold gives one that is skipped."""
    if not (test.data_sets or test.problem):
        cause = "has no test_data_set_0 folder beside it; to check a model, use `opconform model`"
        raise SpecError([Fault(str(test.path), None, cause)])
    model = onnx.ModelProto()
    try:
        if test.problem:
            raise ValueError(test.problem)
        model = _read_model(test.path)
        if reason := unfit_reason(model) or unfit_reason(model := inlined(model)):
            raise ValueError(
                f"a case holds operators on plain tensors, and this model has {reason}; "
                "`opconform model` takes those"
            )
        folder = test.folder or test.path.parent
        name = name_as_text(folder.resolve().name)
        source = Source(test=name, tolerance=_tolerance(folder / SETTINGS_NAME))
    except (Damaged, ValueError) as error:
        yield _skipped(test.id, model, error)
        return
    weights = Weights(model)
    for data_set in test.data_sets:
        case_id = f"{test.id}/{data_set.name}" if data_set.name else test.id
        try:
            case = _case(name_as_text(case_id), model, weights, data_set, source)
            if test.path.name == NODE_NAME:
                case = dataclasses.replace(case, opset=first_valid_opset(case) or 1)
            if refusal := refusal_of(case, model):
                raise ValueError(refusal)
            skip = light_model_erratum(data_set.file_prefix) if data_set.implies_inputs else None
            case = dataclasses.replace(case, skip=case.skip or skip or erratum(case, model))
        except (Damaged, ValueError) as error:
            case = _skipped(case_id, model, error)
        yield case


def _read_model(path: Path) -> onnx.ModelProto:
    with reading(path):
        if path.name == NODE_NAME:
            model = _model_around(read_proto(path, "NodeProto"), path.resolve().parent.name)
        else:
            model = read_proto(path, "ModelProto")
        if not model.HasField("graph"):
            raise ValueError("has no nodes")
    if not model.opset_import and model.ir_version < 3:
        model.opset_import.add(version=1)  # as ONNX defines for models from before opsets
    return model


def _model_around(node: onnx.NodeProto, test_name: str) -> onnx.ModelProto:
    """onnx 1.0 stored a node test as the bare node."""
    model = onnx.ModelProto()
    model.graph.name = name_as_text(test_name)
    model.graph.node.append(node)
    for names, values in ((node.input, model.graph.input), (node.output, model.graph.output)):
        for name in filter(None, dict.fromkeys(names)):
            values.add(name=name).type.tensor_type.SetInParent()
    return model


def _case(
    case_id: str, model: onnx.ModelProto, weights: Weights, data_set: DataSet, source: Source
) -> Case:
    graph = model.graph
    weight_names = {each.name for each in graph.initializer}
    if data_set.implies_inputs:
        inputs = {x.name: _ramp(x) for x in graph.input if x.name not in weight_names}
    else:
        inputs = data_set.tensors("input", [each.name for each in graph.input], weight_names)
    goldens = data_set.tensors("output", [each.name for each in graph.output])
    for declared, tensors in ((graph.input, inputs), (graph.output, goldens)):
        for value in declared:
            if value.name in tensors:
                tensors[value.name] = _as_declared(tensors[value.name], value)
    return bound_case(case_id, model, weights, inputs, goldens, source)


def _ramp(declared: onnx.ValueInfoProto) -> Array:
    """What ONNX's own runner feeds to a light model."""
    lengths = declared.type.tensor_type.shape.dim
    shape = [length.dim_value if length.HasField("dim_value") else 1 for length in lengths]
    size = math.prod(shape)
    if size * 8 > MAX_TENSOR_BYTES:
        raise ValueError(f"its input {declared.name!r} is too large")
    return (np.arange(size).reshape(shape) / size).astype(np.float32)


def _as_declared(values: Array, declared: onnx.ValueInfoProto) -> Array:
    stored = name_of(values.dtype)
    dtype = BY_ONNX_NUMBER.get(declared.type.tensor_type.elem_type, stored)
    values = from_raw_bits(values, dtype)
    if name_of(values.dtype) != dtype:
        raise ValueError(f"{declared.name!r} is {dtype} in the model, but {stored} in the data")
    return values


def _skipped(case_id: str, model: onnx.ModelProto, cause: Exception) -> Case:
    ops = {node.op_type for node in model.graph.node}
    op = ops.pop() if len(ops) == 1 else ""
    return Case(
        id=name_as_text(case_id),
        op=op if isinstance(op, str) and op else MODEL,
        opset=max((each.version for each in model.opset_import), default=1),
        inputs=(),
        skip=name_as_text(f"{DAMAGED}{cause}" if isinstance(cause, Damaged) else str(cause)),
    )


def _tolerance(path: Path) -> Tolerance:
    limits = _Limits()
    if path.exists():
        with reading(path):
            limits = msgspec.json.decode(read_text(path), type=_Limits, strict=False)
    return Tolerance(rtol=limits.rtol, atol=limits.atol)
