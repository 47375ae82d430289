"""The elementary functions that several operators share, and the accuracy asked of them."""

import math

import numpy as np

from opconform.model.dtypes import Array
from opconform.reference.real import Accuracy, Real

# The relative limits for float32 are WebNN's. The floors admit the rational and exp-based
# approximations of production kernels, whose error near a zero or in a tail is absolute.
EXP = Accuracy(32, 2, jitter=1)
LOG = Accuracy(8, 2, floor=2)
TANH = Accuracy(16, 2, floor=2)
SIGMOID = Accuracy(34, 3, floor=2)
ERF = Accuracy(16, 2, floor=2)


def logistic(x: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0.0, -x)))


def exp(x: Real) -> Real:
    return x.apply(np.exp, EXP)


def log(x: Real) -> Real:
    return x.apply(np.log, LOG, domain=(0.0, np.inf))


def tanh(x: Real) -> Real:
    return x.apply(np.tanh, TANH)


def sigmoid(x: Real) -> Real:
    # (1 + tanh(x / 2)) / 2 is off by half of the 18 ULPs of 1 that Tanh gets in its tails.
    return x.apply(logistic, SIGMOID).widened(0.0 if x.format.is_half else 7 * x.format.eps)


def _erf(x: Array) -> Array:
    values = np.fromiter(map(math.erf, np.ravel(x).tolist()), np.float64, np.size(x))
    return values.reshape(np.shape(x))


def erf(x: Real) -> Real:
    # Abramowitz and Stegun's 7.1.28 is 1 - 1 / p(x)^16. In ULPs of 1, rounding p costs 8, the
    # four squarings 7.5, the last two steps 1 and the formula itself 2.5. Their 7.1.26 loses 5.
    return x.apply(_erf, ERF).widened(0.0 if x.format.is_half else 17 * x.format.eps)
