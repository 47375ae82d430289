import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from small_cases import case, quantised_conv, ramp, scaled

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.tflite import lower
from opconform.adapters.lowerings.tflite.schema import BUILTINS, TENSOR_TYPES
from opconform.model.case import Tensor


def floats(*shape):
    return Tensor("float32", shape)


def conv(shape, **attrs):
    weights = ramp((2, 4 // attrs.get("group", 1), 3, 3), const=True)
    return case("Conv", ramp((1, 4, 5, 5)), weights, out=floats(1, 2, *shape), **attrs)


def operators(program):
    return [name for name in program.meta["nodes"] if name not in ("TRANSPOSE", "RESHAPE")]


def test_lowering_imports_no_runtime():
    script = "import sys, opconform.adapters.lowerings.tflite; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"ai_edge_litert", "tensorflow"} & set(modules)


@pytest.mark.parametrize(
    ("given", "names", "route"),
    [
        (conv((5, 5), pads=[1, 1, 1, 1]), ["CONV_2D"], "native"),
        (conv((3, 3), activation="relu"), ["CONV_2D"], "native"),
        (conv((5, 5), pads=[2, 0, 0, 2]), ["PAD", "CONV_2D"], "composed"),
        (quantised_conv(), ["DEPTHWISE_CONV_2D"], "native"),
        (case("Neg", ramp((3,)), out=floats(3), activation="relu6"), ["NEG", "RELU6"], "composed"),
    ],
)
def test_route_says_whether_one_operator_does_the_work(given, names, route):
    program = lower(given)
    assert (operators(program), program.route) == (names, route)


def test_quantisation_outside_the_spec_runs_in_floats_and_is_not_native():
    program = lower(quantised_conv(weights_zero_point=3))
    assert program.route == "composed"
    assert program.meta["nodes"][0] == "DEQUANTIZE"
    assert program.meta["nodes"][-1] == "QUANTIZE"
    assert program.note == "computed in float32, so no quantised kernel ran"
    assert lower(quantised_conv()).note == ""


def test_an_input_that_steers_is_fed_only_if_the_case_feeds_it():
    def fed(const):
        axes = Tensor.of(np.array([-1]), const=const)
        program = lower(case("ReduceSum", ramp((2, 3)), axes, out=floats(2, 1)))
        return [values.tolist() for _, values in program.inputs[1:]]

    assert (fed(const=True), fed(const=False)) == ([], [[1]])


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        (case("Add", *[ramp((2,), "int8")] * 2, out=Tensor("int8", (2,))), "only as quantised"),
        (
            case(
                "QuantizeLinear", ramp((3,)), Tensor.of(np.array(2, "f")), out=Tensor("uint8", (3,))
            ),
            "ties",
        ),
        (case("Softmax", ramp((3,)), out=floats(3), expect_error=True, axis=4), "invalid input"),
        (case("Neg", ramp((3,)), out=floats(3), novelty=1), "attribute novelty"),
        (replace(case("Relu", ramp((3,)), out=floats(3)), domain="my.ops"), "domain my.ops"),
        (case("Sum", ramp((3,)), out=floats(3)), "no TFLite operator would run"),
        (case("Softsign", Tensor.of(np.array([np.inf], "f")), out=floats(1)), "moderate"),
    ],
)
def test_what_tflite_defines_otherwise_is_skipped(given, reason):
    with pytest.raises(NoLowering, match=reason):
        lower(given)


@pytest.fixture
def schema():
    from ai_edge_litert import schema_py_generated

    return schema_py_generated


@pytest.mark.runtime("litert")
def test_schema_facts_are_literts(schema):
    for dtype, number in TENSOR_TYPES.items():
        assert getattr(schema.TensorType, dtype.upper()) == number
    tables = {number: name for name, number in vars(schema.BuiltinOptions).items()}
    exceptions = {"BATCH_MATMUL": "batchmatmul", "SUM": "reducer", "MEAN": "reducer"}
    for name, builtin in BUILTINS.items():
        assert getattr(schema.BuiltinOperator, name) == builtin.code
        if builtin.options_type and not builtin.fields:
            table = tables[builtin.options_type].lower()
            assert exceptions.get(name, name.replace("_", "").lower())[:5] in table, name


@pytest.mark.runtime("litert")
def test_litert_reads_back_weights_quantisation_and_options(schema):
    payload = lower(quantised_conv()).payload
    model = schema.ModelT.InitFromPackedBuf(payload, 0)
    graph = model.subgraphs[0]
    node = graph.operators[1]
    weights = graph.tensors[node.inputs[1]]
    assert list(weights.shape) == [1, 2, 2, 2]
    assert list(weights.quantization.scale) == [0.25, 0.125]
    assert weights.quantization.quantizedDimension == 3
    stored = bytes([1, 5, 2, 6, 3, 7, 4, 8])
    assert bytes(model.buffers[weights.buffer].data) == stored
    assert payload.index(stored) % 16 == 0
    assert node.builtinOptions.fusedActivationFunction == schema.ActivationFunctionType.RELU6
    assert node.builtinOptions.padding == schema.Padding.VALID


BYTES = ramp((2, 3), "int8", quant=scaled(2.0))


@pytest.mark.runtime("litert")
@pytest.mark.parametrize(
    ("given", "version"),
    [
        (conv((3, 3)), 1),
        (conv((3, 3), group=2), 6),
        (quantised_conv(), 3),
        (case("Mul", BYTES, BYTES, out=Tensor("int8", (2, 3), quant=scaled(8.0))), 2),
        (case("Mul", BYTES, BYTES, out=Tensor("int8", (2, 3), quant=scaled(2.0))), 3),
        (case("Cast", ramp((2,)), out=Tensor("float64", (2,)), to=11), 5),
        (case("Expand", ramp((1,)), ramp((1,), "int64", const=True), out=floats(1)), 2),
        (
            case(
                "BatchGather",
                *(ramp((2, 11)), ramp((2, 1), "int32")),
                out=floats(2, 1),
                axis=1,
                batch_dims=1,
            ),
            5,
        ),
    ],
)
def test_operator_versions(schema, given, version):
    program = lower(given)
    model = schema.ModelT.InitFromPackedBuf(program.payload, 0)
    node = model.subgraphs[0].operators[program.meta["operator_nodes"][0]]
    assert model.operatorCodes[node.opcodeIndex].version == version
    assert program.meta["versions"][program.meta["operator_nodes"][0]] == version
