"""Pieces from which definitions make the rewrite of an old opset's form into the newest."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from opconform.model.dtypes import to_numpy
from opconform.model.graph import Node, Value

Rewrite: TypeAlias = Callable[[Node], Sequence[Node]]


def with_input(node: Node, position: int, value: Value) -> Node:
    inputs = [*node.inputs, *[None] * (position + 1 - len(node.inputs))]
    inputs[position] = value
    return replace(node, inputs=inputs)


def without_attributes(node: Node, *names: str) -> Node:
    return replace(
        node, attrs={key: value for key, value in node.attrs.items() if key not in names}
    )


def with_attributes(node: Node, **attrs: Any) -> Node:
    return replace(node, attrs={**node.attrs, **attrs})


def attributes_become_inputs(**positions: int) -> Rewrite:
    """Integers become a list of int64, and a float a scalar of the first input's type."""

    def rewrite(node: Node) -> list[Node]:
        for name, position in positions.items():
            if (value := node.attrs.get(name)) is not None:
                node = with_input(node, position, Value.of(_as_tensor(value, node.first)))
        return [without_attributes(node, *positions)]

    return rewrite


def _as_tensor(value: Any, like: Value) -> Any:
    if not isinstance(value, float):
        return np.array(value, np.int64).reshape(-1)
    with np.errstate(over="ignore"):
        return np.array(value, to_numpy("float32" if like.quant else like.dtype))
