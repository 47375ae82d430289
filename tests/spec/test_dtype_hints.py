import re

import onnx
import pytest

from opconform.model.dtypes import BY_ONNX_NUMBER, dtype_hint

SPELLINGS = {
    "float16": "fp16 FP16 f16 half DT_HALF torch.half at::kHalf kTfLiteFloat16 <f2 flaot16",
    "float32": "f32 fp32 tensor(float) DT_FLOAT torch.float32 torch.float dtype('float32') <f4",
    "float64": "double f64 tensor(double) np.float64 DT_DOUBLE",
    "bfloat16": "bf16 BF16 tf.bfloat16 bfloat",
    "int8": "s8 qint8 int8_t |i1",
    "uint8": "u8 ui8 quint8 std::uint8_t unsigned_char",
    "int64": "i64 long torch.long <i8",
    "complex64": "c64 torch.cfloat",
    "bool": "boolean np.bool_ pred bol",
    "string": "str DT_STRING",
    "float8_e5m2": "f8E5M2 fp8_e5m2",
    "float8_e4m3fn float8_e4m3fnuz": "fp8_e4m3 e4m3",
    "float32 float64": "float np.float",
    "int8 int64": "i8",
    "": "float128 int9 fp24 complex32 banana ()",
}


def named(word):
    return re.findall(r"'(\w+)'", dtype_hint(word))


@pytest.mark.parametrize(("meant", "words"), SPELLINGS.items())
def test_another_projects_spelling_leads_to_ours(meant, words):
    assert {word: named(word) for word in words.split()} == dict.fromkeys(
        words.split(), meant.split()
    )


def test_each_of_onnxs_names_leads_to_its_dtype():
    for number, dtype in BY_ONNX_NUMBER.items():
        name = onnx.TensorProto.DataType.Name(number)
        for form in ("tensor({})", "TensorProto.{}", "ONNX_TENSOR_ELEMENT_DATA_TYPE_{}"):
            assert named(form.format(name)) == [dtype]


def test_a_spec_gives_the_hint_for_tensors_and_attributes(faults):
    assert faults(
        "format: 1\nop: Cast\ncases:\n"
        "- {name: a, attrs: {to: DT_FLOAT},\n   inputs: [{dtype: fp16, data: 1}]}"
    ) == [
        "4: unknown dtype 'DT_FLOAT'; did you mean 'float32'?",
        "5: unknown dtype 'fp16'; did you mean 'float16'?",
    ]
