"""Checks that a graph is wired up and typed, and that later runs fit the first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from opconform.definitions.operator_checks import (
    PlacedFault,
    is_held_to_signature,
    lacks_goldens,
    no_reference,
    operator_faults,
    output_dtype,
)
from opconform.model.case import GRAPH, Case, GraphNode, Tensor, position_among
from opconform.model.errors import did_you_mean


def graph_faults(case: Case, opset: int) -> Iterator[PlacedFault]:
    if faults := list(_form_faults(case)):
        yield from faults
        return
    at_opset = replace(case, opset=opset)
    dtypes = {tensor.name: tensor.dtype for tensor in case.inputs if tensor}
    for at, node in enumerate(case.graph):
        for place, cause in _node_faults(at_opset, node, dtypes):
            yield ("graph", at, *place), cause
    made = {name for node in case.graph for name in node.outputs}
    for at, tensor in enumerate(filter(None, case.outputs)):
        if tensor.name not in made:
            hint = did_you_mean(tensor.name, made)
            yield ("outputs", at), f"no node gives the output {tensor.name!r}{hint}"
        elif (dtype := dtypes[tensor.name]) not in ("", tensor.dtype):
            yield ("outputs", at), f"the output {tensor.name!r} is {dtype}, not {tensor.dtype}"
    read = {name for node in case.graph for name in node.inputs}
    for at, tensor in enumerate(filter(None, case.inputs)):
        if tensor.name not in read:
            yield ("inputs", at), f"no node reads the input {tensor.name!r}"


def _form_faults(case: Case) -> Iterator[PlacedFault]:
    if not case.graph:
        yield ("graph",), "a case needs an 'op', or a 'graph' of at least one node"
        return
    not_for_graphs = {
        "op": case.op != GRAPH,
        "domain": case.domain,
        "attrs": case.attrs,
        "activation": case.activation,
        "expect": case.expect_error,
    }
    for key in filter(not_for_graphs.get, not_for_graphs):
        yield (key,), f"{key!r} belongs to a case of one operator, and this one has a 'graph'"
    if not case.outputs:
        yield ("outputs",), "a graph needs 'outputs', each with a name and a dtype"
    for side, tensors in (("inputs", case.inputs), ("outputs", case.outputs)):
        for at, tensor in enumerate(tensors):
            if not (tensor and tensor.name):
                yield (side, at), f"each of a graph's {side} needs a 'name'"
            elif tensor.quant:
                cause = "in a graph, write QuantizeLinear and DequantizeLinear in place of 'quant'"
                yield (side, at, "quant"), cause
    for name in _repeated([node.label for node in case.graph if node.name]):
        yield ("graph",), f"two nodes are called {name!r}"
    for domain in _repeated([domain for domain, _ in {(n.domain, n.opset) for n in case.graph}]):
        yield ("graph",), f"the nodes of the domain {domain or 'ai.onnx'!r} differ in 'opset'"


def _repeated(names: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _node_faults(case: Case, node: GraphNode, dtypes: dict[str, str]) -> Iterator[PlacedFault]:
    """Adds the node's outputs to `dtypes`, with "" where the signature doesn't tell."""
    for name in node.inputs:
        if name and name not in dtypes:
            is_later = any(name in other.outputs for other in case.graph)
            hint = "; put its node first" if is_later else did_you_mean(name, dtypes)
            yield ("inputs",), f"{name!r} is no input, nor an output of an earlier node{hint}"
    alone = case.of_node(
        node, [Tensor(dtypes.get(n, ""), None) if n else None for n in node.inputs]
    )
    if bool(node.domain) != (node.opset is not None):
        yield ("opset",), "a node has an 'opset' of its own if, and only if, it has a 'domain'"
    elif not any(node.outputs):
        yield ("outputs",), "a node needs an output"
    elif is_held_to_signature(node.op, node.domain, lacks_goldens(case)):
        yield from operator_faults(alone, alone.opset)
    elif lacks_goldens(case):
        yield ("domain",), no_reference(node.op, node.domain)
    for at, name in enumerate(node.outputs):
        if name in dtypes:
            yield ("outputs",), f"the name {name!r} is taken by an input or an earlier output"
        elif name:
            dtypes[name] = output_dtype(alone, at)


def rerun_faults(case: Case) -> Iterator[PlacedFault]:
    for side, tensors in (("inputs", case.inputs), ("outputs", case.outputs)):
        for name in _repeated([tensor.name for tensor in tensors if tensor and tensor.name]):
            yield (side,), f"two {side} are called {name!r}"
    if case.then and case.expect_error:
        yield ("then",), "a case that must be refused can't be run again"
    for number, rerun in enumerate(case.then):
        for side, first, later in (
            ("inputs", case.inputs, rerun.inputs),
            ("outputs", case.outputs, rerun.outputs),
        ):
            taken: set[int | None] = set()
            for at, tensor in enumerate(later):
                if tensor and (cause := _later_fault(side, first, tensor, at, taken)):
                    yield ("then", number, side, at), cause


def _later_fault(
    side: str, first: Sequence[Tensor | None], later: Tensor, at: int, taken: set[int | None]
) -> str | None:
    position = position_among(first, later, at)
    title = f"{side[:-1]} {later.name!r}" if later.name else f"{side[:-1]} {at}"
    if position is None or (original := first[position]) is None:
        names = [tensor.name for tensor in first if tensor and tensor.name]
        return f"the first run lists no {title}{did_you_mean(later.name, names)}"
    if position in taken:
        return f"this run gives {title} twice"
    taken.add(position)
    if later.dtype != original.dtype:
        return f"{title} is {original.dtype} in the first run, so it can't be {later.dtype} here"
    if original.const or later.const:
        return f"{title} is const, so it is built into the program and a later run can't change it"
    if later.quant not in (None, original.quant):
        return f"the 'quant' of {title} is built into the program, so a later run can't change it"
    if side == "inputs" and later.data is None:
        return f"{title} needs values"
    return None
