"""The dtype that a case computes in, under which reports file it."""

from opconform.definitions import definition_of
from opconform.model.case import Case, GraphNode


def _data_read_by(node: GraphNode) -> list[str]:
    definition = definition_of(node.op, node.domain)
    return [name for at, name in enumerate(node.inputs) if at not in definition.not_data]


def dtypes_of(case: Case) -> tuple[str, ...]:
    """Each once, starting with that of its first data: Where's values, and not its condition."""
    if case.graph:
        read = {name for node in case.graph for name in _data_read_by(node)}
        data = [tensor for tensor in case.inputs if tensor and tensor.name in read]
    else:
        others = definition_of(case.op, case.domain).not_data
        data = [tensor for at, tensor in enumerate(case.inputs) if tensor and at not in others]
    first = [tensor.dtype for tensor in (*data, *case.outputs) if tensor][:1]
    return tuple(dict.fromkeys((*first, *case.dtypes)))
