"""What a composition is written with. Each function records ONNX operators and gives the result."""

from collections.abc import Callable, Collection, Sequence
from functools import wraps

import numpy as np
from numpy.typing import ArrayLike

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.core.target import COMPOSITIONS, RuleFunction
from opconform.adapters.lowerings.core.typed import constant, step
from opconform.model.dtypes import HALVES, ONNX_NUMBERS
from opconform.model.graph import integers

__all__ = ["constant", "step"]

_MOST_TIME_STEPS = 32
_MOST_ELEMENTS = 1 << 20


def composition(
    *ops: str, ignoring: Collection[str] = (), follows_reference: bool = False
) -> Callable[[RuleFunction], RuleFunction]:
    """Registers one like a rule. Its results are reshaped and cast to the node's outputs."""

    def register(compose: RuleFunction) -> RuleFunction:
        @wraps(compose)  # which keeps the count of inputs that it takes
        def fitted(node: Node, *inputs: Value | None) -> list[Value]:
            made = compose(node, *inputs)
            results = [made] if isinstance(made, Value) else made
            return [
                cast(reshape(result, *wanted.shape), wanted.dtype) if wanted else result
                for result, wanted in zip(results, node.outputs, strict=False)
            ]

        return COMPOSITIONS(*ops, ignoring=ignoring, follows_reference=follows_reference)(fitted)

    return register


def cast(x: Value, dtype: str) -> Value:
    return x if x.dtype == dtype else step("Cast", x, to=ONNX_NUMBERS[dtype])


def wide(x: Value) -> Value:
    """A fused kernel may round once, so several roundings to 16 bits would break its bound."""
    return cast(x, "float32") if x.dtype in HALVES else x


def reshape(x: Value, *shape: int) -> Value:
    if x.shape == shape:
        return x
    return step("Reshape", x, integers(*shape), allowzero=int(0 in shape))


def flat(x: Value) -> Value:
    return reshape(x, x.size)


def transpose(x: Value, *order: int) -> Value:
    return x if list(order) == sorted(order) else step("Transpose", x, perm=list(order))


def moved(x: Value, source: int, destination: int) -> Value:
    """With one axis in another place."""
    order = [axis for axis in range(x.rank) if axis != x.axis(source)]
    order.insert(x.axis(destination), x.axis(source))
    return transpose(x, *order)


def joined(parts: Sequence[Value], axis: int) -> Value:
    filled = [piece for piece in parts if piece.shape[axis]] or parts[:1]
    return filled[0] if len(filled) == 1 else step("Concat", *filled, axis=axis)


def part(x: Value, axis: int, start: int, stop: int, stride: int = 1) -> Value:
    if range(start, stop, stride) == range(x.shape[axis]):
        return x
    return step("Slice", x, *map(integers, (start, stop, axis, stride)))


def take(x: Value, positions: ArrayLike, axis: int) -> Value:
    """The positions must follow from shapes and attributes alone, or we would do the work."""
    return step("Gather", x, constant(positions, "int32"), axis=axis)


def repeated(x: Value, times: int, axis: int) -> Value:
    return x if times == 1 else take(x, np.arange(x.shape[axis]).repeat(times), axis)


def filled(x: Value, axis: int, length: int, number: float = 0) -> Value:
    """A constant like `x`, but of that length along one axis."""
    return constant(np.full(x.resized(axis, length), number), x.dtype)


def reduced(op: str, x: Value, *axes: int, keep: bool = False) -> Value:
    return step(op, x, integers(*axes), keepdims=int(keep)) if axes else x


def numbered(length: int, axis: int, rank: int, dtype: str = "int32") -> Value:
    """0, 1, 2, ... along one axis."""
    shape = [length if at == axis else 1 for at in range(rank)]
    return constant(np.arange(length).reshape(shape), dtype)


def along(vector: Value, axis: int, rank: int) -> Value:
    return reshape(vector, *(vector.size if at == axis else 1 for at in range(rank)))


def from_the_front(indices: Value, length: int) -> Value:
    """As int32, and with negative ones counted from the back."""
    need(np.abs(indices.values.astype(np.float64)).max(initial=0) < 2**31, "an index is huge")
    narrow = cast(indices, "int32")
    if (narrow.values >= 0).all():
        return narrow
    return step("Where", step("Less", narrow, 0), step("Add", narrow, length), narrow)


def need_short(sequence_length: int) -> None:
    need(
        0 < sequence_length <= _MOST_TIME_STEPS, f"only 1 to {_MOST_TIME_STEPS} steps are unrolled"
    )


def need_room(elements: int) -> None:
    need(elements <= _MOST_ELEMENTS, "a tensor within it would be too large")
