"""Models of several nodes in ONNX's test layout."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node

import opconform
from opconform.cli import main
from opconform.judging.golden import check_golden
from opconform.reference import tracing
from opconform.suites.files import file_cases

X, W = np.float32([1, -3]), np.float32([2, 1])
Y = np.float32([3, 0])
ADD_RELU = [make_node("Add", ["x", "w"], ["t"]), make_node("Relu", ["t"], ["y"])]


def model_of(nodes, weights=None, outputs="y", functions=(), **opsets):
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, None)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(values, name) for name, values in (weights or {"w": W}).items()],
    )
    imports = [helper.make_opsetid(*opset) for opset in {"": 18, **opsets}.items()]
    return helper.make_model(graph, opset_imports=imports, functions=functions)


def function_of(name, nodes, opset=18, **more):
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("own", 1)]
    return helper.make_function("own", name, ["a"], ["b"], nodes, imports, **more)


def calling(*functions):
    call = make_node(functions[0].name, ["x"], ["y"], domain="own")
    return model_of([call], functions=functions, own=1)


@pytest.fixture
def stored(tmp_path):
    """Stores a test in `tmp_path`, and gives its only case."""

    def stored(model, *goldens):
        data = tmp_path / "test_data_set_0"
        data.mkdir(exist_ok=True)
        (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        onnx.save_tensor(numpy_helper.from_array(X), data / "input_0.pb")
        for number, golden in enumerate(goldens or [Y]):
            onnx.save_tensor(numpy_helper.from_array(golden), data / f"output_{number}.pb")
        (ref,) = file_cases(tmp_path)
        return ref.load()

    return stored


def exit_codes(*cases):
    return [opconform.run([case], "onnxruntime", jobs=1).exit_code for case in cases]


def test_a_model_of_several_nodes_is_a_graph_case(stored, tmp_path):
    case = stored(model_of(ADD_RELU, {"w": W, "unread": W}))
    assert [node.op for node in case.graph] == ["Add", "Relu"]
    assert [(tensor.name, tensor.const) for tensor in case.inputs] == [("x", False), ("w", True)]
    assert check_golden(case).verdict == "agrees"
    assert exit_codes(case, stored(model_of(ADD_RELU), Y + 1)) == [0, 1]
    assert main(["check", str(tmp_path)]) == 1


@pytest.mark.parametrize("limit", ["MOST_NODES", "MOST_GIVEN_ELEMENTS", "MOST_COMPUTED_ELEMENTS"])
def test_the_reference_declines_a_graph_over_a_limit(stored, monkeypatch, limit):
    monkeypatch.setattr(tracing, limit, 1)
    checked = check_golden(stored(model_of(ADD_RELU)))
    assert checked.verdict == "unchecked"
    assert "too large" in checked.message


def test_a_graph_too_large_for_the_reference_is_judged_by_its_goldens(stored):
    nodes = [
        make_node("Expand", ["x", "shape"], ["t"]),
        make_node("ReduceMax", ["t", "axes"], ["y"], keepdims=0),
    ]
    weights = {"shape": np.int64([tracing.MOST_COMPUTED_ELEMENTS, 2]), "axes": np.int64([0])}
    right, wrong = stored(model_of(nodes, weights), X), stored(model_of(nodes, weights), Y)
    assert check_golden(right).verdict == "unchecked"
    results = [next(iter(opconform.run([case], "onnxruntime", jobs=1))) for case in (right, wrong)]
    assert [result.status for result in results] == ["pass", "fail"]


def test_an_input_may_be_an_output_and_names_may_repeat_or_span_lines(stored):
    nodes = [
        make_node("Add", ["x", "w"], ["t\n"], name="same"),
        make_node("Relu", ["t\n"], ["y"], name="same"),
    ]
    case = stored(model_of(nodes, outputs="yx"), Y, X)
    assert check_golden(case).verdict == "agrees"
    assert exit_codes(case) == [0]


def test_a_function_is_inlined_with_its_defaults(stored):
    leaky = make_node("LeakyRelu", ["t"], ["b"])
    leaky.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    defaults = [helper.make_attribute("slope", 0.5)]
    body = function_of("F", [make_node("Neg", ["a"], ["t"]), leaky], attribute_protos=defaults)
    case = stored(calling(body), np.float32([-0.5, 3]))
    assert [node.op for node in case.graph] == ["Neg", "LeakyRelu"]
    assert check_golden(case).verdict == "agrees"


def doubling(depth):
    def twice(callee, **domain):
        return [make_node(callee, [a], [b], **domain) for a, b in ("at", "tb")]

    callers = [function_of(f"F{at}", twice(f"F{at + 1}", domain="own")) for at in range(depth)]
    return calling(*callers, function_of(f"F{depth}", twice("Neg")))


THROUGH_A_SEQUENCE = [
    make_node("SplitToSequence", ["x"], ["t"]),
    make_node("ConcatFromSequence", ["t"], ["y"], axis=0),
]


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (model_of(THROUGH_A_SEQUENCE), "a sequence, an optional or a map between its nodes"),
        (model_of(ADD_RELU[::-1]), "doesn't allow its graph"),
        (model_of(ADD_RELU, {"w": np.int64([2, 1])}), "doesn't allow its graph"),
        (model_of(ADD_RELU, {"w": np.float32([1, 2, 3])}), "Incompatible dimensions"),
        (model_of([ADD_RELU[0], make_node("F", ["t"], ["y"], domain="own")]), "imports no opset"),
        (calling(function_of("F", [make_node("F", ["a"], ["b"], domain="own")])), "calls itself"),
        (calling(function_of("F", [make_node("Softmax", ["a"], ["b"])], 11)), "of opset 11"),
        (doubling(20), "over 100,000 nodes"),
    ],
)
def test_a_model_that_cant_be_taken_is_one_skip(stored, model, reason):
    assert reason in stored(model).skip


def test_a_body_that_onnx_got_wrong_is_skipped_and_a_sound_one_runs(stored):
    def expanded(filling):
        nodes = [make_node("Pad", ["x", "pads", "w"], ["t"]), ADD_RELU[1]]
        model = model_of(nodes, {"pads": np.int64([0, 1]), "w": filling})
        model.graph.name, model.producer_name = "test_attention_mask_expanded", "backend-test"
        return stored(model, np.float32([1, 0, 2]))

    assert "must be a scalar" in expanded(np.float32([2])).skip
    assert expanded(np.array(2, np.float32)).skip is None


def test_a_test_in_real_takes_its_model_from_light_and_is_fed_a_ramp(tmp_path):
    model = model_of(ADD_RELU)
    model.graph.input[0].type.tensor_type.shape.dim.add(dim_value=2)
    light, test = tmp_path / "light", tmp_path / "real/test_shufflenet"
    light.mkdir()
    test.mkdir(parents=True)
    onnx.save(model, light / "light_shufflenet.onnx")
    golden = numpy_helper.from_array(np.float32([2, 1.5]))
    onnx.save_tensor(golden, light / "light_shufflenet_output_0.pb")
    url = "onnx/backend/test/data/light/light_shufflenet.onnx"
    (test / "data.json").write_text(json.dumps({"model_name": "s", "url": url, "rtol": 0.25}))
    (case,) = (ref.load() for ref in file_cases(test))
    assert case.source.tolerance.rtol == 0.25
    assert case.inputs[0].values.tolist() == [0, 0.5]
    assert check_golden(case).verdict == "agrees"
