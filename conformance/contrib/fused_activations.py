"""The activations of FusedConv and FusedGemm, on values that already carry an error."""

from collections.abc import Callable, Sequence
from math import inf

import numpy as np

from opconform.operators import Accuracy, NoReference, Real, exp, real, sigmoid, tanh

_SOFTPLUS = Accuracy(32, 3, floor=2)  # as for ONNX's own


def _with_negative_side(x: Real, function: Callable[[Real], Real]) -> Real:
    """Written as a sum, so that an error which reaches across zero meets both slopes."""
    return x.clip(0, inf) + function(x.clip(-inf, 0))


def _elu(x: Real, alpha: float) -> Real:
    return _with_negative_side(x, lambda below: (exp(below) - 1.0) * alpha)


def _celu(x: Real, alpha: float) -> Real:
    return _with_negative_side(x, lambda below: (exp(below / alpha) - 1.0) * alpha)


def _hard_sigmoid(x: Real, alpha: float, beta: float) -> Real:
    return (x * alpha + beta).clip(0, 1)


def _softplus(x: Real) -> Real:
    return x.apply(lambda values: np.logaddexp(0.0, values), _SOFTPLUS)


def _thresholded_relu(x: Real, alpha: float) -> Real:
    above, limit = x.value > alpha, real(alpha, x.dtype)
    doubt = x.error + limit.error
    is_unsure = ((doubt > 0) & (np.abs(x.value - alpha) <= doubt)) | np.isnan(x.value)
    return x.moved(lambda each: np.where(above, each, 0.0)).undefined_where(is_unsure)


def _clip(x: Real, low: float, high: float) -> Real:
    if not low <= high:
        raise NoReference("a Clip whose limits cross is left open")
    result = x.clip(low, high)
    for limit in (low, high):  # which a narrow dtype may round
        lost = real(limit, x.dtype).error
        result = result.widened(np.where(np.abs(result.value - limit) <= lost, lost, 0.0))
    return result


# Each one's function, and the names of its parameters.
ACTIVATIONS: dict[str, tuple[Callable[..., Real], tuple[str, ...]]] = {
    "Relu": (lambda x: x.clip(0, inf), ()),
    "Tanh": (tanh, ()),
    "Sigmoid": (sigmoid, ()),
    "LeakyRelu": (lambda x, alpha: _with_negative_side(x, lambda below: below * alpha), ("alpha",)),
    "HardSigmoid": (_hard_sigmoid, ("alpha", "beta")),
    "Clip": (_clip, ("min", "max")),
    "HardSwish": (lambda x: x * _hard_sigmoid(x, 1 / 6, 0.5), ()),
    "Silu": (lambda x: x * sigmoid(x), ()),
    "Elu": (_elu, ("alpha",)),
    "Celu": (_celu, ("alpha",)),
    "Selu": (lambda x, alpha, gamma: _elu(x, alpha) * gamma, ("alpha", "gamma")),
    "Softplus": (_softplus, ()),
    "Softsign": (lambda x: x / (abs(x) + 1.0), ()),
    "ThresholdedRelu": (_thresholded_relu, ("alpha",)),
    "ScaledTanh": (lambda x, alpha, beta: tanh(x * beta) * alpha, ("alpha", "beta")),
    "ParametricSoftplus": (lambda x, alpha, beta: _softplus(x * beta) * alpha, ("alpha", "beta")),
}


def activated(x: Real, name: str | None, parameters: Sequence[float]) -> Real:
    if name is None:
        return x
    if name not in ACTIVATIONS:
        raise NoReference(f"the reference lacks the activation {name!r}")
    function, names = ACTIVATIONS[name]
    if len(parameters) != len(names):
        raise NoReference(f"{name} is defined only with its {len(names)} parameters stated")
    return function(x, *parameters).undefined_where(~np.isfinite(x.value))
