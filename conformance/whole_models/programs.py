"""Some of a model's nodes as a program or a case of their own, on the values that reach them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import onnx
from onnx import helper, numpy_helper

from opconform.adapters import Program
from opconform.model.case import Case
from opconform.model.dtypes import BY_ONNX_NUMBER, ONNX_NUMBERS, Array, name_of
from opconform.suites.onnx_graphs import graph_case
from opconform.suites.onnx_nodes import one_node_case
from opconform.suites.onnx_parts import unfit_reason
from opconform.whole_models.network import Network, Step, read_from_outside

ValueOf = Callable[[str], Array]

_META = {"op": "(graph)", "quantised": False, "function": True, "graph": True}


def whole_program(network: Network, value_of: ValueOf) -> Program:
    """The file as it is."""
    return Program(
        form="onnx",
        payload=network.payload,
        meta=_META,
        inputs=[(name, value_of(name)) for name in network.inputs],
        outputs=[(name, name_of(value_of(name).dtype)) for name in network.outputs],
        route="composed",
    )


def onnx_program(
    network: Network,
    steps: Sequence[Step],
    outputs: Mapping[str, onnx.TypeProto],
    value_of: ValueOf,
    fixed: Collection[str],
    *,
    is_symbolic: bool = False,
) -> Program:
    """What is `fixed` becomes a weight. With `is_symbolic`, the model's inputs stay as declared."""
    model, feeds = network.outline(steps), []
    graph = model.graph
    for name in read_from_outside(steps):
        if name in network.weights:
            graph.initializer.append(network.weights[name])
        elif name in fixed:
            graph.initializer.append(numpy_helper.from_array(value_of(name), name))
        else:
            feeds.append((name, values := value_of(name)))
            is_open = is_symbolic and name in network.inputs
            kind = (
                network.inputs[name].type
                if is_open
                else type_of(name_of(values.dtype), values.shape)
            )
            graph.input.add(name=name, type=kind)
    for name, kind in outputs.items():
        value = graph.output.add(name=name)
        if kind.tensor_type.elem_type:
            value.type.CopyFrom(kind)
    # A runner uses these only to choose how it fetches them.
    dtypes = [BY_ONNX_NUMBER.get(x.tensor_type.elem_type, "float32") for x in outputs.values()]
    return Program(
        form="onnx",
        payload=model.SerializeToString(),
        meta=_META,
        inputs=feeds,
        outputs=list(zip(outputs, dtypes, strict=True)),
        route="composed",
    )


def type_of(dtype: str, shape: Sequence[int | None] | None) -> onnx.TypeProto:
    return helper.make_tensor_type_proto(ONNX_NUMBERS[dtype], shape)


def cases_of(
    case_id: str,
    network: Network,
    steps: Sequence[Step],
    outputs: Sequence[str],
    value_of: ValueOf,
    fixed: Collection[str],
) -> list[Case]:
    """As a graph, and before that as one operator if it is one. None if no case can hold them."""
    model = network.outline(steps)
    if unfit_reason(model) or not all(network.is_tensor(x) for step in steps for x in step.reads):
        return []
    given = {name: value_of(name) for name in read_from_outside(steps)}
    fed = {name: values for name, values in given.items() if name not in fixed}
    weights = {name: values for name, values in given.items() if name in fixed}
    cases = [graph_case(case_id, model, fed, weights, {name: value_of(name) for name in outputs})]
    if len(steps) == 1:
        goldens = {name: value_of(name) for name in steps[0].gives}
        cases.insert(0, one_node_case(case_id, model, fed, weights, goldens))
    return [replace(case, golden_from_reference=True) for case in cases]
