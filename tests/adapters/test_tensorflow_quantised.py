"""TensorFlow's quantised kernels: which one runs, and that our mapping adds no error of its own."""

from dataclasses import replace

import numpy as np
import pytest
from small_cases import case, quantised_conv, ramp, scaled

import opconform
from opconform.adapters.lowerings.tensorflow import lower
from opconform.adapters.lowerings.tensorflow.stored import Stored
from opconform.model.case import Tensor
from opconform.model.graph import Value

IN_FLOATS = "computed in float32, so no quantised kernel ran"
SHIFTED = "uint8 was shifted into int8, since no uint8 kernel fits"
INT8, UINT8 = scaled(0.3, zero_point=-3), scaled(0.3, zero_point=4)


def stored(shape, dtype):
    return ramp(shape, dtype, quant=INT8 if dtype == "int8" else UINT8)


def result(shape, dtype, scale=0.7):
    return Tensor(dtype, shape, quant=scaled(scale, zero_point=9))


def unscaled(op, x, shape, **attrs):
    return case(op, x, out=Tensor(x.dtype, shape, quant=x.quant), **attrs)


def binary(op, dtype, **attrs):
    return case(op, *[stored((3, 3), dtype)] * 2, out=result((3, 3), dtype), **attrs)


def conv(op, dtype, length, **attrs):
    inputs = stored((1, 2, 4, 4), dtype), stored((2, 2, 2, 2), dtype)
    return case(op, *inputs, out=result((1, 2, length, length), dtype), **attrs)


def quantising(values, scale):
    inputs = np.float32(values), np.array(scale, "float32"), np.array(1, "int8")
    return case("QuantizeLinear", *map(Tensor.of, inputs), out=Tensor("int8", (len(values),)))


def ops_of(given):
    return [call["op"] for call in lower(given).meta["calls"]]


@pytest.fixture(scope="module")
def session():
    with opconform.Session("tensorflow") as opened:
        yield opened


IMAGE = stored((1, 2, 4, 4), "uint8")
KERNELS = [
    (binary("MatMul", "int8"), "UniformQuantizedDot", "native", ""),
    (binary("MatMul", "uint8"), "QuantizedMatMul", "composed", ""),
    (binary("Gemm", "int8", transA=1, transB=1), "UniformQuantizedDot", "native", ""),
    (binary("Add", "int8"), "UniformQuantizedAdd", "composed", ""),
    (binary("Add", "uint8", activation="relu6"), "QuantizedRelu6", "composed", ""),
    (binary("Mul", "uint8"), "QuantizedMul", "composed", ""),
    (binary("Mul", "int8"), "UniformDequantize", "composed", IN_FLOATS),
    (quantised_conv(weights_zero_point=2), "UniformQuantizedClipByValue", "composed", ""),
    (conv("Conv", "int8", 3), "UniformQuantizedConvolution", "native", ""),
    (conv("Conv", "uint8", 5, pads=[1] * 4), "QuantizedConv2D", "composed", ""),
    (
        conv("Conv", "uint8", 2, dilations=[2, 2]),
        "UniformQuantizedConvolution",
        "composed",
        SHIFTED,
    ),
    (conv("ConvTranspose", "int8", 8, strides=[2, 2]), "UniformQuantizedConvolution", "native", ""),
    (
        unscaled("MaxPool", IMAGE, (1, 2, 3, 3), kernel_shape=[2, 2]),
        "QuantizedMaxPool",
        "native",
        "",
    ),
    (unscaled("Transpose", IMAGE, (4, 4, 2, 1)), "Transpose", "native", ""),
    (
        case("Transpose", IMAGE, out=result((4, 4, 2, 1), "uint8")),
        "UniformQuantize",
        "composed",
        IN_FLOATS,
    ),
    (quantising([0.3, 3, -1], 2), "UniformQuantize", "native", ""),
]


@pytest.mark.runtime("tensorflow")
@pytest.mark.parametrize(("given", "kernel", "route", "note"), KERNELS)
def test_the_result_says_which_kind_of_kernel_ran(session, given, kernel, route, note):
    ran = session.run(given)
    assert kernel in ops_of(given)
    assert (ran.status, ran.route, ran.note) == ("pass", route, note), ran.message


@pytest.mark.runtime("tensorflow")
@pytest.mark.parametrize(("tie", "scale"), [(1, 2), (-3, 2), (4.5, 3)])
def test_a_tie_that_tensorflow_may_round_otherwise_is_no_failure(session, tie, scale):
    ran = session.run(quantising([tie, 20], scale))
    assert "rounds ties up" in ran.message or (ran.status, ran.route) == ("pass", "composed")


@pytest.mark.runtime("tensorflow")
def test_only_quantize_linear_is_blamed_for_the_overflow_in_uniform_quantize(session):
    huge = case("Exp", ramp((11,), "int8", quant=scaled(8.0)), out=result((11,), "int8"))
    assert session.run(huge).status == "pass"
    assert session.run(quantising([1e20], 2)).status == "fail"


def test_a_bias_with_a_scale_of_its_own_is_not_added_to_the_sums():
    x, w, bias = quantised_conv().inputs
    other = replace(quantised_conv(), inputs=(x, w, replace(bias, quant=scaled(0.0625))))
    assert lower(other).note == IN_FLOATS


@pytest.mark.parametrize("scale", [1e-6, 0.0123, 1, 977.7])
def test_a_range_leads_back_to_its_zero_point(scale):
    for zero in range(256):
        ends = Stored(Value("uint8"), scaled(scale, zero_point=zero)).ends
        low, high = (end.values for end in ends)
        assert abs(-low * 255 / (high - low) - zero) < 1e-3
