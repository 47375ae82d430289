"""Devices that take float32 graphs and compute in less."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import ml_dtypes
import numpy as np

from opconform.definitions import definition_of
from planted_faults.call import Array, Call
from planted_faults.mutations import Kernel, to_tf32

Rounding = Callable[[Array], Array]


def rounding_to(dtype: type) -> Rounding:
    return lambda values: values.astype(dtype).astype(values.dtype)


def narrowed(kernel: Kernel, wide: str, operands: Rounding, results: Rounding) -> Kernel:
    """Rounds the `wide` data that goes into `kernel`, and what comes out of it."""

    def run(call: Call) -> list[Array]:
        kept = definition_of(call.op).steering
        inputs = tuple(
            np.asarray(operands(each))
            if each is not None and each.dtype == wide and at not in kept
            else each
            for at, each in enumerate(call.inputs)
        )
        outputs = kernel(replace(call, inputs=inputs))
        return [np.asarray(results(each)) if each.dtype == wide else each for each in outputs]

    return run


def _storing(wide: str, dtype: type) -> Callable[[Kernel], Kernel]:
    return partial(narrowed, wide=wide, operands=rounding_to(dtype), results=rounding_to(dtype))


NARROW_KERNELS: dict[str, Callable[[Kernel], Kernel]] = {
    "float32": _storing("float64", np.float32),
    "float16": _storing("float32", np.float16),
    "bfloat16": _storing("float32", ml_dtypes.bfloat16),
    "tf32": partial(narrowed, wide="float32", operands=to_tf32, results=np.asarray),
}
