"""What a fault is, and the ways in which kernels commonly go wrong."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from planted_faults.call import Array, Call

Kernel = Callable[[Call], list[Array]]
Condition = Callable[[Call], Any]


@dataclass(frozen=True)
class Fault:
    name: str
    op: str  # whose cases are run
    kernel: Kernel
    when: Condition = lambda call: True  # the path through the kernel that has the fault
    inside: str = ""  # the node that goes wrong, if it is the quantising or activation around `op`

    @property
    def node(self) -> str:
        return self.inside or self.op

    def run(self, call: Call) -> list[Array]:
        return self.kernel(call) if self.when(call) else call.run()


def of(*dtypes: str) -> Condition:
    return lambda call: call.dtype in dtypes


def floats(call: Call) -> bool:
    return call.x.dtype.kind == "f"


def integers(call: Call) -> bool:
    return call.x.dtype.kind in "iu"


def given(position: int) -> Condition:
    return lambda call: call.has(position)


def having(**attrs: Any) -> Condition:
    return lambda call: all(call.attrs.get(key) == value for key, value in attrs.items())


def both(*conditions: Condition) -> Condition:
    return lambda call: all(condition(call) for condition in conditions)


def ignoring(*names: str) -> Kernel:
    return forcing(**dict.fromkeys(names))


def forcing(**attrs: Any) -> Kernel:
    return lambda call: call.with_attrs(**attrs).run()


def defaulting(**attrs: Any) -> Kernel:
    return lambda call: call.with_attrs(**{**attrs, **call.attrs}).run()


def misreading(name: str, change: Callable[[Any], Any]) -> Kernel:
    def kernel(call: Call) -> list[Array]:
        changes = {name: change(call.attrs[name])} if name in call.attrs else {}
        return call.with_attrs(**changes).run()

    return kernel


def on_input(position: int, change: Callable[[Array], Any]) -> Kernel:
    def kernel(call: Call) -> list[Array]:
        if not call.has(position):
            return call.run()
        values = call.inputs[position]
        return call.with_input(position, np.asarray(change(values)).astype(values.dtype)).run()

    return kernel


def dropping(position: int) -> Kernel:
    return lambda call: call.with_input(position, None).run()


def on_output(change: Callable[[Array, Call], Any], position: int = 0) -> Kernel:
    def kernel(call: Call) -> list[Array]:
        outputs = call.run()
        if position < len(outputs):
            honest = outputs[position]
            outputs[position] = np.asarray(change(honest, call)).astype(honest.dtype)
        return outputs

    return kernel


def formula(compute: Callable[..., Any]) -> Kernel:
    return on_output(lambda _, call: compute(*call.inputs))


def through(dtype: Any) -> Kernel:
    """The data passes through `dtype` on its way in and out."""

    def kernel(call: Call) -> list[Array]:
        def passed(values: Any) -> Any:
            is_data = values is not None and values.dtype == call.x.dtype
            return values.astype(dtype).astype(values.dtype) if is_data else values

        outputs = replace(call, inputs=tuple(map(passed, call.inputs))).run()
        return [passed(output) for output in outputs]

    return kernel


def to_tf32(values: Array) -> Array:
    bits = values.reshape(-1).view(np.uint32)
    rounded = ((bits + 0x1000) & 0xFFFFE000).view(np.float32).reshape(values.shape)
    return np.where(np.isfinite(values), rounded, values)


def zero_from(values: Array, start: int, axis: int = -1, stop: int | None = None) -> Array:
    changed = values.copy()
    np.moveaxis(changed, axis, 0)[start:stop] = 0
    return changed


def zero_tail(values: Array, width: int, axis: int = -1) -> Array:
    """Loses what is left over after at least one whole block."""
    if not values.ndim or values.shape[axis] < width:
        return values
    return zero_from(values, values.shape[axis] // width * width, axis)


def first_along(values: Array, axis: int = 0) -> Array:
    """Every position along `axis` reads the first."""
    if not (values.ndim and values.size):
        return values
    return np.broadcast_to(values.take([0], axis), values.shape)


def in_loop(part: str, width: int, wrong: Kernel) -> Kernel:
    """Only the "body" of a vector loop goes `wrong`, or only the scalar "tail" after it."""

    def mix(honest: Array, call: Call) -> Array:
        body = honest.size // width * width
        in_body = np.arange(honest.size).reshape(honest.shape) < body
        chosen = in_body if part == "body" else ~in_body & (body > 0)
        return np.where(chosen, wrong(call)[0], honest)

    return on_output(mix)


def zeros(honest: Array, _: Call) -> Array:
    return np.zeros_like(honest)


def round_half_away(values: Array) -> Array:
    return np.copysign(np.floor(np.abs(values) + 0.5), values)


def quantising(to_integer: Callable[[Array], Array], saturate: bool = True) -> Kernel:
    """Per-tensor QuantizeLinear to 8 bits, with another rounding or without saturation."""

    def change(honest: Array, call: Call) -> Array:
        if honest.dtype not in (np.int8, np.uint8) or call.inputs[1].size != 1:
            return honest
        zero_point = call.inputs[2].item() if call.has(2) else 0
        stored = to_integer((call.x / call.inputs[1].reshape(())).astype(np.float64)) + zero_point
        limits = np.iinfo(honest.dtype)
        return np.clip(stored, limits.min, limits.max) if saturate else stored.astype(np.int64)

    return on_output(change)


def reduced_axes(call: Call) -> tuple[int, ...]:
    axes = call.inputs[1].tolist() if call.has(1) else call.attrs.get("axes", [])
    if not axes and not call.attrs.get("noop_with_empty_axes"):
        axes = range(call.x.ndim)
    return tuple(axes)


def reducing(compute: Callable[[Array, tuple[int, ...]], Any]) -> Kernel:
    return on_output(lambda y, call: np.reshape(compute(call.x, reduced_axes(call)), y.shape))


def symmetric(pads: Any) -> list[int]:
    return list(pads[: len(pads) // 2]) * 2


def all_as_first(values: Any) -> list[Any]:
    return [values[0]] * len(values)
