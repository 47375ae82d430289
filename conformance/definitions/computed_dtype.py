"""The dtype that a case computes in, under which reports file it."""

from opconform.definitions import definition_of
from opconform.model.case import Case, GraphNode

_INDICES = frozenset({"int32", "int64"})


def _data_positions(op: str, domain: str, opset: int, count: int) -> list[int]:
    """The inputs that hold the operator's data, and not a condition, an index or a shape."""
    definition = definition_of(op, domain)
    schema = definition.schema_at(opset)
    if definition.typed_by is not None:
        return [at for at in definition.typed_by if at < count]
    if schema is None or not schema.inputs:
        return list(range(count))
    formals = [schema.inputs[min(at, len(schema.inputs) - 1)].dtypes for at in range(count)]
    return [
        at for at, dtypes in enumerate(formals) if not (dtypes <= _INDICES or dtypes == {"bool"})
    ]


def _data_read_by(node: GraphNode, opset: int) -> list[str]:
    positions = _data_positions(node.op, node.domain, node.opset or opset, len(node.inputs))
    return [node.inputs[at] for at in positions]


def dtypes_of(case: Case) -> tuple[str, ...]:
    """Each once, starting with that of its first data: Where's values, and not its condition."""
    if len(case.dtypes) < 2:
        return case.dtypes
    if case.graph:
        read = {name for node in case.graph for name in _data_read_by(node, case.opset)}
        data = [tensor for tensor in case.inputs if tensor and tensor.name in read]
    else:
        positions = _data_positions(case.op, case.domain, case.opset, len(case.inputs))
        data = [tensor for at in positions if (tensor := case.inputs[at])]
    first = [tensor.dtype for tensor in (*data, *case.outputs) if tensor][:1]
    return tuple(dict.fromkeys((*first, *case.dtypes)))
