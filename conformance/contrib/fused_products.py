"""FusedMatMul, FusedGemm and FusedConv: products with what an optimiser has folded into them."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from opconform.contrib.fused_activations import ACTIVATIONS, activated
from opconform.operators import (
    FLOATS,
    Array,
    Expected,
    NoReference,
    Output,
    Real,
    define,
    either,
    magnitudes,
    operator,
    real,
    reference_of,
    signature,
    summed,
)

MATMUL, GEMM, CONV = (f"com.microsoft.Fused{op}" for op in ("MatMul", "Gemm", "Conv"))
IEEE_FLOATS = ("float32", "float64", "float16")
INTEGERS = ("int32", "int64", "uint32", "uint64")

define(
    MATMUL,
    signature=signature(
        inputs={"A": "T", "B": "T"},
        outputs={"Y": "T"},
        types={"T": FLOATS},
        attrs={"alpha": 1.0, "transA": 0, "transB": 0, "transBatchA": 0, "transBatchB": 0},
    ),
    term_sizes=magnitudes,
)
define(
    GEMM,
    signature=signature(
        inputs={"A": "T", "B": "T", "C": "T"},
        outputs={"Y": "T"},
        types={"T": IEEE_FLOATS + INTEGERS},
        attrs={"alpha": 1.0, "beta": 1.0, "transA": 0, "transB": 0, "activation": str}
        | dict.fromkeys(("activation_alpha", "activation_beta", "activation_gamma"), float),
        optional=["C"],
    ),
    jumps="values",  # with ThresholdedRelu
    picks_either_zero=True,
)
define(
    CONV,
    signature=signature(
        inputs={"X": "T", "W": "T", "B": "T", "Z": "T"},
        outputs={"Y": "T"},
        types={"T": IEEE_FLOATS},
        attrs={"activation": str, "activation_params": list[float], "auto_pad": "NOTSET"}
        | dict.fromkeys(("dilations", "kernel_shape", "pads", "strides"), list[int])
        | {"group": 1},
        optional=["B", "Z"],
    ),
    picks_either_zero=True,
)


def _arranged(x: Array, transposed: int, batch_first: int) -> Array:
    if transposed and x.ndim < 2:
        raise NoReference("transposing a vector is left open")
    x = np.moveaxis(x, 0, -2) if batch_first else x
    return x.swapaxes(-1, -2) if transposed else x


@operator(MATMUL)
def fused_matmul(
    a: Array,
    b: Array,
    *,
    alpha: float,
    transA: int,
    transB: int,
    transBatchA: int,
    transBatchB: int,
) -> Real:
    if (transBatchA or transBatchB) and not a.ndim == b.ndim > 2:
        raise NoReference("transBatch is defined only for two inputs of one rank, 3 or more")
    a, b = _arranged(a, transA, transBatchA), _arranged(b, transB, transBatchB)
    result: Real = reference_of("MatMul")(a, b)
    if alpha == 1:
        return result
    # Kernels apply alpha to the whole sum, or to an operand or to parts of the sum.
    result = either(summed(np.matmul, real(a) * alpha, real(b)), result * alpha)
    return result.undefined_where(np.isnan(result.value) & (alpha == 0))


@operator(GEMM)
def fused_gemm(
    a: Array,
    b: Array,
    c: Array | None = None,
    *,
    alpha: float,
    beta: float,
    transA: int,
    transB: int,
    activation: str | None = None,
    activation_alpha: float | None = None,
    activation_beta: float | None = None,
    activation_gamma: float | None = None,
) -> Output:
    result: Real | Expected = reference_of("Gemm")(
        a, b, c, alpha=alpha, beta=beta, transA=transA, transB=transB, opset=13
    )
    if isinstance(result, Expected):
        if activation not in (None, "Relu"):
            raise NoReference(f"{activation} of integers is left open")
        return replace(result, want=np.maximum(result.want, 0)) if activation else result
    stated = {"alpha": activation_alpha, "beta": activation_beta, "gamma": activation_gamma}
    names = ACTIVATIONS[activation][1] if activation in ACTIVATIONS else ()
    parameters = [value for name in names if (value := stated.get(name)) is not None]
    return activated(result, activation, parameters)


@operator(CONV)
def fused_conv(
    x: Array,
    w: Array,
    b: Array | None = None,
    z: Array | None = None,
    *,
    auto_pad: str,
    group: int,
    kernel_shape: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    dilations: Sequence[int] | None = None,
    pads: Sequence[int] | None = None,
    activation: str | None = None,
    activation_params: Sequence[float] = (),
) -> Real:
    window = {"kernel_shape": kernel_shape, "strides": strides, "dilations": dilations}
    result = reference_of("Conv")(x, w, b, pads=pads, auto_pad=auto_pad, group=group, **window)
    if z is not None:
        if z.shape != result.shape:
            raise NoReference("a Z of another shape than the output's is left open")
        # A sum that starts from Z puts it through every addition.
        residual, additions = real(z), prod(w.shape[1:]) + 1
        lost = additions * residual.format.sum_unit * np.abs(residual.value)
        result = result + residual.widened(lost)
    return activated(result, activation, activation_params)
