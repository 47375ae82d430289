"""TensorFlow's functions in ONNX's terms. Each entry takes the function's own arguments.

The output is added once the test has stated it.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from opconform.importers import operation as ops
from opconform.importers.dialects.overloads import Translator
from opconform.importers.evaluator import numbers
from opconform.importers.evaluator.arguments import array
from opconform.importers.operation import Operation, int64s, operation, require, unless
from opconform.model.case import Tensor
from opconform.model.dtypes import ONNX_NUMBERS

_LATER = Tensor("float32", None)


def _tensors(*operands: Any) -> list[Tensor]:
    """A number beside a tensor takes the tensor's dtype."""
    model = next((x for x in operands if isinstance(x, Tensor)), None)
    if model is None:
        return [Tensor.of(array([x], numbers.DTYPE_OF[type(x)], ())) for x in operands]
    return [x if isinstance(x, Tensor) else ops.scalar_like(model, x) for x in operands]


def _ints(value: Any) -> list[int]:
    return [int(item) for item in np.ravel(value.values if isinstance(value, Tensor) else value)]


def _direct(op: str, count: int, *operands: Any) -> Operation:
    require(len(operands) == count, "further arguments")
    return operation(op, _tensors(*operands), _LATER)


def _reduce(op: str, x: Tensor, axis: Any = None, keepdims: bool = False) -> Operation:
    return ops.reduction(op, x, _LATER, None if axis is None else _ints(axis), keepdims)


def _matmul(
    a: Tensor, b: Tensor, transpose_a: bool = False, transpose_b: bool = False
) -> Operation:
    return ops.matmul(a, b, _LATER, transpose_a, transpose_b)


def _cumsum(x: Tensor, axis: int = 0, exclusive: bool = False, reverse: bool = False) -> Operation:
    attrs = {"exclusive": unless(0, int(exclusive)), "reverse": unless(0, int(reverse))}
    return operation("CumSum", [x, int64s(axis)], _LATER, **attrs)


def _slice(x: Tensor, begin: Any, size: Any) -> Operation:
    return ops.sized_slice(x, _LATER, _ints(begin), _ints(size))


def _flip_image(axis: int, image: Tensor) -> Operation:
    return ops.flip(image, _LATER, [len(image.dims) + axis])


def _concat(values: Sequence[Tensor], axis: Any) -> Operation:
    return operation("Concat", values, _LATER, axis=_ints(axis)[0])


def _transpose(x: Tensor, perm: Any = None) -> Operation:
    return operation("Transpose", [x], _LATER, perm=None if perm is None else _ints(perm))


_UNARY = (
    "abs ceil cos erf exp floor log mish relu selu sigmoid sign sin softplus softsign sqrt swish"
)
_ONE = {name: name.title() for name in f"{_UNARY} tan tanh".split()}
_ONE |= {"invert": "BitwiseNot", "is_nan": "IsNaN", "logical_not": "Not", "negative": "Neg"}
_ONE |= {"hard_sigmoid": "HardSigmoid"}
_TWO = {name: name.title() for name in ("add", "equal", "greater", "less", "pow")}
_TWO |= {"subtract": "Sub", "multiply": "Mul", "maximum": "Max", "minimum": "Min", "power": "Pow"}
_TWO |= {f"bitwise_{name}": f"Bitwise{name.title()}" for name in ("and", "or", "xor")}
_TWO |= {f"logical_{name}": name.title() for name in ("and", "or", "xor")}
_REDUCTIONS = {f"reduce_{name}": name.title() for name in ("sum", "mean", "max", "min", "prod")}
_REDUCTIONS |= {"reduce_euclidean_norm": "L2", "prod": "Prod"}

OPERATORS: dict[str, Translator] = {
    **{name: partial(_direct, op, 1) for name, op in _ONE.items()},
    **{name: partial(_direct, op, 2) for name, op in _TWO.items()},
    **{name: partial(_reduce, f"Reduce{op}") for name, op in _REDUCTIONS.items()},
    **dict.fromkeys(("reverse", "reverse_v2"), lambda x, axis: ops.flip(x, _LATER, _ints(axis))),
    "cast": lambda x, dtype: operation("Cast", [x], _LATER, to=ONNX_NUMBERS[dtype]),
    "concat": _concat,
    "cumsum": _cumsum,
    "flip_left_right": partial(_flip_image, -2),
    "flip_up_down": partial(_flip_image, -3),
    "gather": lambda x, indices, axis=0: ops.gather(x, indices, _LATER, axis),
    # Keras's defaults, which for ELU are this port's own.
    "keras_elu": lambda x, alpha=0.1: operation("Elu", [x], _LATER, alpha=float(alpha)),
    "keras_leaky_relu": lambda x, alpha=0.3: operation(
        "LeakyRelu", [x], _LATER, alpha=float(alpha)
    ),
    "left_shift": lambda a, b: operation("BitShift", [a, b], _LATER, direction="LEFT"),
    "matmul": _matmul,
    "right_shift": lambda a, b: operation("BitShift", [a, b], _LATER, direction="RIGHT"),
    "slice": _slice,
    "softmax": lambda x, axis=-1: operation("Softmax", [x], _LATER, axis=axis),
    "transpose": _transpose,
}
# Keras's layers, by the entry that they apply.
LAYERS = {
    name: name.lower() for name in ("SELU", "Softmax", "Softplus", "Softsign", "Swish", "Tanh")
}
LAYERS |= {"ELU": "keras_elu", "LeakyReLU": "keras_leaky_relu", "Exponential": "exp"}
LAYERS |= {"HardSigmoid": "hard_sigmoid"}
