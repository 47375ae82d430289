import numpy as np
from imported_sources import confirmed, imported, reason

from opconform.model.case import Quant, Tolerance


def graph(operator, tensors, check="EXPECT_EQ(golden, got);", prelude=""):
    """`tensors` are (DataType, C++ type, shape, values, quantisation); the last is the output."""
    lines = [
        prelude,
        "auto context = tim::vx::Context::Create();",
        "auto g = context->CreateGraph();",
    ]
    for at, (kind, ctype, shape, data, *quant) in enumerate(tensors):
        is_output = at == len(tensors) - 1
        role = "OUTPUT" if is_output else "CONSTANT" if at else "INPUT"
        spec = ", ".join(
            [f"tim::vx::DataType::{kind}", shape, f"tim::vx::TensorAttribute::{role}", *quant]
        )
        lines.append(f"std::vector<{ctype}> {'golden' if is_output else f'd{at}'} = {data};")
        lines.append(f"auto t{at} = g->CreateTensor(tim::vx::TensorSpec({spec}));")
        if not is_output:
            lines.append(f"t{at}->CopyDataToTensor(d{at}.data(), 1);")
    inputs = ", ".join(f"t{index}" for index in range(at))
    lines += [
        f"g->CreateOperation<tim::vx::ops::{operator}->BindInputs({{{inputs}}}).BindOutput(t{at});",
        "EXPECT_TRUE(g->Compile()); EXPECT_TRUE(g->Run());",
        f"std::vector<{ctype}> got(golden.size()); t{at}->CopyDataFromTensor(got.data());",
        check,
    ]
    return "TEST(Op, Case) {\n" + "\n".join(lines) + "\n}"


def floats(shape, data):
    return ("FLOAT32", "float", shape, data)


def asymmetric(scale, zero_point):
    return f"tim::vx::Quantization(tim::vx::QuantType::ASYMMETRIC, {scale}, {zero_point})"


def test_shapes_are_reversed_and_axes_mapped(tmp_path):
    tensors = [floats("{3, 2}", "{1, 2, 3, 4, 5, 6}"), floats("{2}", "{6, 15}")]
    check = "EXPECT_TRUE(ArraysMatch(golden, got, 1e-3f));"
    source = graph("ReduceSum>(std::vector<int>{0}, false)", tensors, check)
    (case,) = confirmed(imported(tmp_path, "tim-vx", source))
    assert case.inputs[0].values.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert case.inputs[1].values.tolist() == [1]
    assert case.source.tolerance == Tolerance(atol=1e-3)


def test_pool_pads_are_left_right_top_bottom(tmp_path):
    arguments = (
        "tim::vx::PoolType::AVG, pad, std::array<uint32_t, 2>{2, 1}, std::array<uint32_t, 2>{1, 1}"
    )
    tensors = [floats("{2, 1, 1, 1}", "{2, 4}"), floats("{2, 1, 1, 1}", "{1, 3}")]
    source = graph(f"Pool2d>({arguments})", tensors, prelude="std::array<uint32_t, 4> pad = {1};")
    (case,) = confirmed(imported(tmp_path, "tim-vx", source))
    assert case.attrs == {"kernel_shape": [1, 2], "pads": [0, 1, 0, 0], "count_include_pad": 1}


def test_a_quantised_depthwise_convolution(tmp_path):
    per_channel = (
        "tim::vx::Quantization(tim::vx::QuantType::SYMMETRIC_PER_CHANNEL, 2, {1.f, 2.f}, {0, 0})"
    )
    tensors = [
        (
            "INT8",
            "int8_t",
            "{1, 1, 2, 1}",
            "Quantize<int8_t>({1.25, -1.25}, 0.5, 0)",
            asymmetric(0.5, 0),
        ),
        ("INT8", "int8_t", "{1, 1, 2, 1}", "{2, 2}", per_channel),
        ("INT8", "int8_t", "{1, 1, 2, 1}", "{4, -5}", asymmetric(1, 1)),
    ]
    check = "EXPECT_TRUE(ArraysMatch(golden, got, (int8_t)1));"
    operator = "Conv2d>(tim::vx::PadType::VALID, one, one, 1)"
    source = graph(operator, tensors, check, "std::array<uint32_t, 2> one({1, 1});")
    (case,) = confirmed(imported(tmp_path, "tim-vx", source))
    x, weights = case.inputs
    assert x.values.ravel().tolist() == [3, -3]  # halves round away from zero
    assert (weights.dims, weights.const, case.attrs) == ((2, 1, 1, 1), True, {"group": 2})
    assert weights.quant == Quant((1.0, 2.0), (0, 0), axis=0)
    assert case.source.tolerance == Tolerance(steps=1)


def test_a_golden_that_is_checked_after_dequantising(tmp_path):
    quantised = ("UINT8", "uint8_t", "{2}", "{8, 14}", asymmetric(0.5, 10))
    check = """std::vector<float> real = {0, 2};
        for (int i = 0; i < 2; i++) EXPECT_NEAR(real[i], 0.5f * (got[i] - 10), 0.5);"""
    (case,) = confirmed(imported(tmp_path, "tim-vx", graph("Relu>()", [quantised] * 2, check)))
    assert case.outputs[0].values.tolist() == [10, 14]
    assert case.source.tolerance == Tolerance(steps=1)


def test_quantization_params_without_their_header(tmp_path):
    quantised = ("UINT8", "uint8_t", "{1}", "{200}", asymmetric("p.first", "p.second"))
    source = graph(
        "Relu>()", [quantised] * 2, prelude="auto p = QuantizationParams<uint8_t>(-1, 3);"
    )
    (case,) = confirmed(imported(tmp_path, "tim-vx", source))
    assert case.inputs[0].quant == Quant((float(np.float32(4 / 255)),), (64,))


def test_tests_that_give_no_golden_are_left(tmp_path):
    def cause(operator, golden, check="EXPECT_EQ(golden, got);"):
        source = graph(operator, [floats("{2}", "{1, 2}"), floats("{2}", golden)], check)
        return reason(imported(tmp_path, "tim-vx", source))

    assert "3 values for 2" in cause("Abs>()", "{1, 2, 3}")
    assert "only part" in cause("Abs>()", "{1, 2}", "EXPECT_EQ(got[0], 1);")
    assert "none of the result" in cause("Abs>()", "{1, 2}", "ArraysAreNice(got);")
    assert "a beta other than 1" in cause("Softmax>(2.f, 0)", "{0.1192, 0.8808}")
    assert "no counterpart among our operators: Svdf" in cause("Svdf>()", "{1, 2}")
