"""Finds the nodes of a model that a backend's profile excludes."""

from collections.abc import Iterator

from opconform.backend import Backend
from opconform.model.case import GraphNode
from opconform.model.dtypes import BY_ONNX_NUMBER
from opconform.model.graph import Value
from opconform.profiles.cases import wired
from opconform.profiles.exclusions import first_objection
from opconform.profiles.quantised_nodes import as_a_device_sees
from opconform.suites.onnx_parts import attributes_of, domain_of, unfit_reason
from opconform.whole_models.network import Step
from opconform.whole_models.trace import Trace

_MOST_SCALES = 1 << 20


def _value(trace: Trace, name: str) -> Value:
    """Only scales and zero points need their values, and none of those has two axes."""
    if (weight := trace.network.weights.get(name)) is not None:
        value = Value(BY_ONNX_NUMBER.get(weight.data_type, ""), tuple(weight.dims))
    elif name in trace.values.stored and name not in trace.guessed:
        value = Value(*trace.values.stored[name][:2])
    else:
        return Value("", name=name)
    value.name, value.const = name, name in trace.fixed
    if value.const and value.rank <= 1 and value.size <= _MOST_SCALES:
        value.data = trace.values[name]
    return value


def _node(trace: Trace, step: Step) -> GraphNode:
    attrs = {} if unfit_reason(trace.network.outline([step])) else attributes_of(step.proto)
    inputs, outputs = list(step.proto.input), list(step.proto.output)
    return GraphNode(step.op, inputs, outputs, attrs, domain=domain_of(step.proto.domain))


def steps_outside(trace: Trace, backend: Backend) -> Iterator[tuple[int, str]]:
    """Each by its position, with the reason. What any converter folds never reaches a device."""
    if not (exclusions := backend.limits.exclusions):
        return
    network = trace.network
    names = {name for step in network.steps for name in (*step.reads, *step.gives)}
    values = {name: _value(trace, name) for name in names}
    nodes = wired(((_node(trace, step), step.opset) for step in network.steps), values)
    outputs = {values[name] for name in network.outputs if name in values}
    for at, node in as_a_device_sees(nodes, outputs).items():
        titled = [] if at in trace.folded else [(f"this {node.op}", node)]
        if objection := first_objection(exclusions, titled):
            yield at, objection
