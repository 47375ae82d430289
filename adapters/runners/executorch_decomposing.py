"""Turns each ATen call that has no ExecuTorch kernel into the core calls that exporting gives.

It traces with `to_edge`'s table of decompositions, which is far quicker than `torch.export`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from operator import getitem
from typing import Any

from .aten_calls import decoded, operator, torch, torch_dtype
from .protocol import Request, Skip, described

_HALVES = ("float16", "bfloat16")


@cache
def _table() -> dict[Any, Any]:
    from torch._decomp import core_aten_decompositions, get_decompositions

    added_by_to_edge = get_decompositions([operator("linalg_vector_norm")])
    return {**dict(core_aten_decompositions().items()), **added_by_to_edge}


def _name_of(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def _mutates(target: Any) -> bool:
    return hasattr(target, "_schema") and bool(target._schema.is_mutable)


class Decomposed:
    """A request's `values` and `calls`. `route` and `note` are for its reply."""

    def __init__(self, request: Request, has_kernel: Callable[[str], bool]) -> None:
        self.values: dict[str, Any] = dict(request.meta["values"])
        self.calls: list[dict[str, Any]] = []
        self.route: str | None = None
        self.note = ""
        self._names: dict[Any, Any] = {}  # of a traced node: one name, or a list of them
        for call in request.meta["calls"]:
            if has_kernel(call["op"]):
                self.calls.append(call)
            else:
                request.warming_up()  # the first trace imports the compiler
                self.route = "composed"
                self._decompose(call)

    def _traced(self, call: dict[str, Any]) -> tuple[list[str], Any]:
        """The names of its tensors, and a graph that takes them."""
        from torch.fx.experimental.proxy_tensor import make_fx

        op = operator(call["op"])
        names: list[str] = []
        decoded([*call["args"], *call["kwargs"].values()], names.append)

        def apply(*tensors: Any) -> list[Any]:
            find = dict(zip(names, tensors)).__getitem__
            kwargs = {key: decoded(each, find) for key, each in call["kwargs"].items()}
            made = _table().get(op, op)(*decoded(call["args"], find), **kwargs)
            return [made] if isinstance(made, torch.Tensor) else list(made)

        # Tensors without data, so that PyTorch neither computes nor picks a form for its own CPU.
        blanks = [
            torch.empty(shape, dtype=torch_dtype(dtype), device="meta")
            for dtype, shape in map(self.values.__getitem__, names)
        ]
        try:
            traced = make_fx(apply, _table())(*blanks)
            if any(_mutates(node.target) for node in traced.graph.nodes):
                traced = make_fx(torch.func.functionalize(traced), _table())(*blanks)
        except Exception as error:
            cause = described(error).partition("\n")[0]
            raise Skip(f"PyTorch can't decompose this aten::{call['op']}: {cause}") from error
        return names, traced.graph

    def _decompose(self, call: dict[str, Any]) -> None:
        names, graph = self._traced(call)
        inputs = iter(names)
        for node in graph.nodes:
            if node.op == "placeholder":
                self._names[node] = next(inputs)
            elif node.op == "output":
                for made, name in zip(node.args[0], call["results"]):
                    self._hand_over(made, name)
            elif node.op != "call_function":
                raise Skip(f"the core form of aten::{call['op']} has a constant that isn't traced")
            elif node.target is getitem:
                self._names[node] = self._names[node.args[0]][node.args[1]]
            else:
                self._add_node(node)

    def _hand_over(self, node: Any, name: str) -> None:
        made = self._names[node]
        if self.values[made] != self.values[name]:
            raise Skip(f"the core form gives {self.values[made]}, not {self.values[name]}")
        self._add("clone", [{"tensor": made}], {}, [name])

    def _add_node(self, node: Any) -> None:
        op, made = node.target, node.meta["val"]
        name = op.__name__.removesuffix(".default")
        if op.is_view:  # ExecuTorch's tensors never share memory
            base, dot, overload = name.partition(".")
            name = f"{base}_copy{dot}{overload}"
        is_one = isinstance(made, torch.Tensor)
        results = [self._new(each.dtype, each.shape) for each in ([made] if is_one else made)]
        self._names[node] = results[0] if is_one else results
        args = self._encoded(node.args)
        for at, (each, parameter) in enumerate(zip(node.args, op._schema.arguments)):
            if isinstance(each, (int, float)) and str(parameter.type) == "Tensor":
                args[at] = self._as_tensor(each, node)
        self._add(name, args, {key: self._encoded(v) for key, v in node.kwargs.items()}, results)
        if name == "_to_copy" and made.dtype == torch.float32:
            source = self.values[args[0]["tensor"]][0]
            if source in _HALVES:
                self.note = f"computed in float32, so no {source} kernel ran"

    def _as_tensor(self, number: float, node: Any) -> dict[str, str]:
        """`add.Tensor(x, 1)` is a call that only PyTorch's Python side takes."""
        name = self._new(torch.result_type(node.all_input_nodes[0].meta["val"], number), ())
        self._add("scalar_tensor", [number], {}, [name])
        return {"tensor": name}

    def _encoded(self, argument: Any) -> Any:
        if isinstance(argument, (list, tuple)):
            return [self._encoded(each) for each in argument]
        if isinstance(argument, torch.fx.Node):
            return {"tensor": self._names[argument]}
        if isinstance(argument, torch.dtype):
            return {"dtype": _name_of(argument)}
        if isinstance(argument, (torch.device, torch.layout, torch.memory_format)):
            return None  # every tensor is contiguous, and on the CPU
        return argument

    def _new(self, dtype: Any, shape: Any) -> str:
        name = f"core{len(self.values)}"
        self.values[name] = [_name_of(dtype), list(shape)]
        return name

    def _add(self, op: str, args: list[Any], kwargs: dict[str, Any], results: list[str]) -> None:
        self.calls.append({"op": op, "args": args, "kwargs": kwargs, "results": results})
