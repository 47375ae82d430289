import pytest
from imported_sources import confirmed, imported, reason

from opconform.model.case import Quant, Tolerance

# A 1x1 convolution with a fused ReLU. Its bias and its scales are hidden here.
MODEL = """
template <typename T>
std::vector<char> Build(std::vector<T>& filter, float outputScale = 2.0f) {
    using namespace tflite;
    flatbuffers::FlatBufferBuilder b;
    std::vector<int32_t> bias = {-4};
    std::vector<flatbuffers::Offset<Buffer>> buffers = {CreateBuffer(b),
        CreateBuffer(b, b.CreateVector(reinterpret_cast<const uint8_t*>(filter.data()),
            sizeof(T) * 2)),
        CreateBuffer(b, b.CreateVector(reinterpret_cast<const uint8_t*>(bias.data()), 4))};
    auto tensor = [&](std::vector<int32_t> shape, TensorType type, int buffer, float scale) {
        auto q = CreateQuantizationParameters(b, 0, 0,
            b.CreateVector<float>({scale}), b.CreateVector<int64_t>({0}));
        return CreateTensor(b, b.CreateVector<int32_t>(shape.data(), shape.size()),
            type, buffer, 0, q);
    };
    std::array<flatbuffers::Offset<Tensor>, 4> tensors = {
        tensor({1, 1, 2, 2}, TensorType_INT8, 0, 1), tensor({1, 1, 1, 2}, TensorType_INT8, 1, 0.5),
        tensor({1}, TensorType_INT32, 2, 9), tensor({1, 1, 2, 1}, TensorType_INT8, 0, outputScale)};
    auto options = CreateConv2DOptions(b, Padding_VALID, 1, 1, ActivationFunctionType_RELU).Union();
    auto op = CreateOperator(b, 0, b.CreateVector<int>({0, 1, 2}), b.CreateVector<int>({3}),
                             BuiltinOptions_Conv2DOptions, options);
    auto graph = CreateSubGraph(b, b.CreateVector(tensors.data(), tensors.size()),
        b.CreateVector<int>({0}), b.CreateVector<int>({3}), b.CreateVector(&op, 1));
    auto code = CreateOperatorCode(b, BuiltinOperator_CONV_2D);
    b.Finish(CreateModel(b, TFLITE_SCHEMA_VERSION, b.CreateVector(&code, 1),
        b.CreateVector(&graph, 1),
        b.CreateString("m"), b.CreateVector(buffers.data(), buffers.size())));
    return std::vector<char>(b.GetBufferPointer(), b.GetBufferPointer() + b.GetSize());
}
"""
OLDER = """
template <typename T>
void Drive(std::vector<armnn::BackendId>& backends,
           std::vector<T>& x, std::vector<T>& w, std::vector<T>& y) {
    std::vector<char> bytes = Build(w);
    std::unique_ptr<Interpreter> plain;
    CHECK(InterpreterBuilder(GetModel(bytes.data()), BuiltinOpResolver())(&plain) == kTfLiteOk);
    auto data = plain->typed_tensor<T>(plain->inputs()[0]);
    for (size_t i = 0; i < x.size(); ++i) data[i] = x[i];
    CHECK(plain->Invoke() == kTfLiteOk);
    std::vector<int32_t> shape {1, 1, 2, 1};
    armnnDelegate::CompareOutputData<T>(plain, plain, shape, y);
}
"""
CURRENT = """
template <typename T>
void Drive(std::vector<T>& x, std::vector<T>& w, std::vector<T>& y,
           const std::vector<armnn::BackendId>& backends = {}) {
    auto run = DelegateTestInterpreter(Build(w), CaptureAvailableBackends(backends));
    CHECK(run.FillInputTensor<T>(x, 0) == kTfLiteOk);
    CHECK(run.Invoke() == kTfLiteOk);
    std::vector<T> got = run.GetOutputResult<T>(0);
    std::vector<int32_t> shape = run.GetOutputShape(0);
    armnnDelegate::CompareOutputData<T>(got, got, y);
    armnnDelegate::CompareOutputShape(shape, shape, {1, 1, 2, 1});
}
"""


def suite(body, devices=("CpuRef",)):
    blocks = [
        f'TEST_CASE ("On_{device}") {{ '
        f"std::vector<armnn::BackendId> backends = {{armnn::Compute::{device}}}; {body} }}"
        for device in devices
    ]
    return (
        '#include "ConvTestHelper.hpp"\nnamespace armnnDelegate { TEST_SUITE("S") {\n'
        + "\n".join(blocks)
        + "\n} }"
    )


@pytest.mark.parametrize(
    ("driver", "call"),
    [(OLDER, "backends, x, w, y"), (CURRENT, "x, w, y")],
    ids=["older", "current"],
)
def test_a_driver_is_read_down_to_its_model(tmp_path, driver, call):
    (tmp_path / "ConvTestHelper.hpp").write_text(MODEL + driver)
    body = f"std::vector<int8_t> x {{2, 4, -6, 1}}, w {{2, 4}}, y {{4, 0}}; Drive<int8_t>({call});"
    result = imported(tmp_path, "armnn", suite(body, ["CpuRef", "GpuAcc"]))
    assert [account.status for account in result.accounts] == ["imported", "duplicate"]
    (case,) = result.cases
    x, weights, bias = case.inputs
    assert (case.op, case.activation, case.skip) == ("Conv", "relu", None)
    assert x.values.tolist() == [[[[2, -6]], [[4, 1]]]]
    assert (weights.dims, weights.const) == ((1, 2, 1, 1), True)
    assert (bias.values.tolist(), bias.quant) == ([-4], Quant((0.5,), (0,)))
    assert case.outputs[0].quant == Quant((2.0,), (0,))
    assert case.source.tolerance == Tolerance(steps=1)


@pytest.mark.parametrize("rest", ["backends, shape, x, y", "shape, x, y, 1.0f, 0, backends"])
def test_a_driver_that_hides_nothing_needs_no_header(tmp_path, rest):
    body = f"""std::vector<int32_t> shape {{2}}; std::vector<int8_t> x {{-1, 7}};
        std::vector<float> y {{-1, 7}};
        CastTest<int8_t, float>(::tflite::TensorType_INT8, ::tflite::TensorType_FLOAT32, {rest});"""
    (case,) = confirmed(imported(tmp_path, "armnn", suite(body)))
    assert (case.op, case.dtypes, case.is_quantised) == ("Cast", ("int8", "float32"), False)
    assert case.source.tolerance == Tolerance(rtol=1.1920929e-5, atol=1.1920929e-5)


def test_a_missing_header_is_named(tmp_path):
    result = imported(tmp_path, "armnn", suite("Drive(backends);"))
    assert reason(result).endswith("not defined in the files read: Drive")
    assert "includes ConvTestHelper.hpp, which is not beside it" in str(result.faults[0])
