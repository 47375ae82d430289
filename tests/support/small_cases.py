"""Small cases for tests of lowerings and backends."""

import numpy as np

import opconform
from opconform.model.case import Case, Quant, Tensor


def ramp(shape, dtype="float32", *, const=False, quant=None):
    values = np.arange(1, 1 + np.prod(shape, dtype=int)).reshape(shape) % 11
    return Tensor.of(np.asarray(values, dtype), const=const, quant=quant)


def scaled(*scales, zero_point=0, axis=None):
    return Quant(scales, (zero_point,) * len(scales), axis)


def case(op, *inputs, out=None, activation=None, expect_error=False, **attrs):
    return Case(
        id=op,
        op=op,
        opset=18,
        inputs=inputs,
        outputs=(out,) if out else (),
        attrs=attrs,
        activation=activation,
        expect_error=expect_error,
    )


def quantised_conv(weights_zero_point=0):
    """Per-channel and depthwise, with a bias and a fused activation."""
    weights = scaled(0.25, 0.125, zero_point=weights_zero_point, axis=0)
    return case(
        "Conv",
        ramp((1, 2, 4, 4), "int8", quant=scaled(0.25, zero_point=5)),
        ramp((2, 1, 2, 2), "int8", const=True, quant=weights),
        ramp((2,), "int32", const=True, quant=scaled(0.0625, 0.03125, axis=0)),
        out=Tensor("int8", (1, 2, 3, 3), quant=scaled(0.0625, zero_point=-20)),
        activation="relu6",
        group=2,
    )


def results_on(backend, *cases):
    with opconform.Session(backend) as session:
        return [session.run(each) for each in cases]
