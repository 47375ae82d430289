import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from small_cases import case, quantised_conv, ramp, scaled

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.core import Node, Value, lower_graph
from opconform.adapters.lowerings.tflite import lower
from opconform.adapters.lowerings.tflite.program import TARGET
from opconform.adapters.lowerings.tflite.schema import BUILTINS, TENSOR_TYPES
from opconform.model.case import Tensor
from opconform.model.dtypes import to_numpy
from opconform.model.graph import Graph, integers


def floats(*shape):
    return Tensor("float32", shape)


def conv(shape, **attrs):
    weights = ramp((2, 4 // attrs.get("group", 1), 3, 3), const=True)
    return case("Conv", ramp((1, 4, 5, 5)), weights, out=floats(1, 2, *shape), **attrs)


def operators(program):
    return [name for name in program.meta["nodes"] if name not in ("TRANSPOSE", "RESHAPE")]


def test_lowering_imports_no_runtime():
    script = (
        "import sys; from opconform.adapters.lowerings.tflite.program import TARGET;"
        "TARGET.rules.table; print(*sys.modules)"
    )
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
        (case("Abs", ramp((2,), "int8"), out=Tensor("int8", (2,))), "only as quantised"),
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
        (case("Selu", Tensor.of(np.array([-1e-20], "f")), out=floats(1)), "moderate"),
    ],
)
def test_what_tflite_defines_otherwise_is_skipped(given, reason):
    with pytest.raises(NoLowering, match=reason):
        lower(given)


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        (scaled(0.5, 0.25, axis=-1), scaled(0.5, 0.25, axis=1)),
        (scaled(0.5, axis=0), scaled(0.5)),
    ],
)
def test_how_a_case_spells_its_channel_axis_changes_nothing(written, plain):
    def product(quant):
        a, b = ramp((1, 3), "int8", quant=scaled(1.0)), ramp((3, 2), "int8", quant=quant)
        return lower(case("Gemm", a, b, out=Tensor("int8", (1, 2), quant=scaled(1.0))))

    assert product(written).payload == product(plain).payload
    assert operators(product(written)) == ["FULLY_CONNECTED"]


def tensor(values, dtype="float32", *, const=False):
    return Value.of(np.array(values, dtype), const=const)


def node(op, inputs, output, activation=None, **attrs):
    return Node(op, inputs, [output], attrs, opset=18, activation=activation)


def run_graph(nodes, outputs):
    from ai_edge_litert.interpreter import Interpreter

    program = lower_graph(Graph(nodes, outputs), TARGET)
    interpreter = Interpreter(model_content=program.payload)
    interpreter.allocate_tensors()
    for about, (_, values) in zip(interpreter.get_input_details(), program.inputs, strict=True):
        interpreter.set_tensor(about["index"], values)
    interpreter.invoke()
    return program, [interpreter.get_tensor(y["index"]) for y in interpreter.get_output_details()]


@pytest.mark.runtime("litert")
def test_a_graph_computes_each_operand_that_an_earlier_node_gives():
    a, b = tensor([[1, -2, 3], [-4, 5, 6]]), tensor([[1, 2], [3, -4], [5, 6]])
    weights = tensor(-b.values)
    product = tensor(a.values @ weights.values)
    total = tensor(product.values.sum(1))
    nodes = [
        node("Neg", [b], weights),
        node("Gemm", [a, weights], product),
        node("ReduceSum", [product, integers(-1)], total, keepdims=0),
    ]
    program, (got,) = run_graph(nodes, [total])
    assert program.meta["nodes"] == ["NEG", "TRANSPOSE", "FULLY_CONNECTED", "SUM"]
    assert len(program.inputs) == 2
    np.testing.assert_array_equal(got, total.values)


@pytest.mark.runtime("litert")
def test_an_activation_is_not_fused_into_an_earlier_node():
    x, doubled, y = tensor([-1, 2]), tensor([-2, 4]), tensor([0, 4])
    nodes = [node("Add", [x, x], doubled), node("Identity", [doubled], y, activation="relu")]
    _, got = run_graph(nodes, [doubled, y])
    np.testing.assert_array_equal(got, [doubled.values, y.values])


HALF, THREE = tensor(0.5, const=True), tensor(3, "int8", const=True)
STEPS = tensor([1, 7], "int8")
QUANTISING = node("QuantizeLinear", [tensor([-1.1, 2.1]), HALF, THREE], STEPS)


@pytest.mark.runtime("litert")
def test_a_result_that_is_quantised_only_to_tflite_can_be_dequantised():
    y = tensor([-1, 2])
    _, (got,) = run_graph([QUANTISING, node("DequantizeLinear", [STEPS, HALF, THREE], y)], [y])
    np.testing.assert_array_equal(got, y.values)


@pytest.mark.parametrize(
    ("reader", "reason"),
    [
        (node("Abs", [STEPS], STEPS.like()), "as plain integers"),
        (node("Cast", [STEPS], tensor([1, 7]), to=1), "as plain integers"),
        (node("Max", [STEPS, STEPS], STEPS.like()), "as plain integers"),
        (node("DequantizeLinear", [STEPS, HALF], tensor([0.5, 3.5])), "another scale"),
    ],
)
def test_but_not_be_read_as_anything_else(reader, reason):
    with pytest.raises(NoLowering, match=reason):
        lower_graph(Graph([QUANTISING, reader], reader.outputs), TARGET)


def test_a_scale_that_a_node_computes_is_not_written_into_the_model():
    scale, y = tensor(0.5), tensor([0.5, 3.5])
    nodes = [node("Abs", [tensor(-0.5)], scale), node("DequantizeLinear", [STEPS, scale], y)]
    builtins = lower_graph(Graph(nodes, [y]), TARGET).meta["nodes"]
    assert "ABS" in builtins
    assert "DEQUANTIZE" not in builtins


@pytest.fixture
def schema():
    from ai_edge_litert import schema_py_generated

    return schema_py_generated


@pytest.mark.runtime("litert")
def test_schema_facts_are_literts(schema):
    for dtype, number in TENSOR_TYPES.items():
        assert getattr(schema.TensorType, dtype.upper()) == number
    unions = [
        {number: name for name, number in vars(union).items()}
        for union in (schema.BuiltinOptions, schema.BuiltinOptions2)
    ]
    exceptions = {"BATCH_MATMUL": "batchmatmul", "SUM": "reducer", "MEAN": "reducer"}
    for name, builtin in BUILTINS.items():
        assert getattr(schema.BuiltinOperator, name) == builtin.code
        if builtin.options_type and not builtin.fields:
            table = unions[builtin.in_second_union][builtin.options_type].lower()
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


@pytest.mark.runtime("litert")
@pytest.mark.parametrize(("dtype", "steps"), [("int4", [-8, 7, -1]), ("int2", [-2, 1, 0, -1, 1])])
def test_a_narrow_constant_is_packed(dtype, steps):
    packed, real = tensor(steps, to_numpy(dtype), const=True), tensor(steps)
    y = tensor(2 * real.values)
    nodes = [node("Cast", [packed], real, to=1), node("Add", [real, tensor(steps)], y)]
    _, (got,) = run_graph(nodes, [y])
    np.testing.assert_array_equal(got, y.values)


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
