"""The ATen lowering's calls as a graph, which PyTorch's compiler and exporter can trace."""

from __future__ import annotations

from operator import getitem
from typing import Any

from .aten_calls import decoded, operator, torch
from .protocol import Request


def tensors_read_by(call: dict[str, Any]) -> list[str]:
    names: list[str] = []
    decoded([*call["args"], *call["kwargs"].values()], names.append)
    return names


def graph_of(request: Request, device: Any) -> Any:
    """A module that takes all the inputs in their order, and returns a list of the outputs."""
    graph = torch.fx.Graph()
    nodes = {tensor.name: graph.placeholder(tensor.name) for tensor in request.inputs}
    for call in request.meta["calls"]:
        op = operator(call["op"])
        kwargs = {key: decoded(value, nodes.__getitem__) for key, value in call["kwargs"].items()}
        if any(argument.name == "device" for argument in op._schema.arguments):
            kwargs["device"] = device
        made = graph.call_function(op, tuple(decoded(call["args"], nodes.__getitem__)), kwargs)
        if [str(result.type) for result in op._schema.returns] == ["Tensor"]:
            nodes[call["results"][0]] = made
        else:
            for at, name in enumerate(call["results"]):
                nodes[name] = graph.call_function(getitem, (made, at))
    graph.output([nodes[name] for name, _ in request.outputs])
    graph.eliminate_dead_code()
    return torch.fx.GraphModule(torch.nn.Module(), graph)
