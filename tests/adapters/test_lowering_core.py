"""The lowering core, through a toy target whose calls are only listed."""

from dataclasses import replace

import numpy as np
import pytest
from small_cases import case, ramp, scaled

from opconform.adapters import NoLowering
from opconform.adapters.lowerings import core
from opconform.adapters.lowerings.core import Node, Value, lower_graph, lowering_to, record
from opconform.adapters.lowerings.core.target import COMPOSITIONS
from opconform.adapters.lowerings.core.typed import step
from opconform.model.case import Tensor
from opconform.model.graph import Graph
from opconform.running.prepared import Prepared

rule = core.Rules("opconform.definitions.operators")  # a package that adds no rule
PLAIN = "Add Sub Mul Div Exp Log Max Neg Relu Sigmoid Tanh Reshape Squeeze Clip Where Less Greater"


@rule(*PLAIN.split(), "Gather", "Cast", passes_faults=True, ignoring=["allowzero"])
def _plain(node, *inputs):
    if node.is_quantised and node.op != "Add":
        raise core.NoIntegerKernel("no such kernel")
    return record(node.op, inputs, {}, [node.result])[0]


@rule("Softmax", "LeakyRelu")
def _with_one_attribute(node, x):
    name = "axis" if node.op == "Softmax" else "alpha"
    return record(node.op, [x], {name: node[name]}, [Value("")])[0]


def _write(lowered):
    calls = [(call.op, call.kwargs) for call in lowered.calls]
    return lowered.program("toy", {"calls": calls, "ops": [op for op, _ in calls]})


TOY = core.Target(
    name="Toy",
    rules=rule,
    activate=lambda node, y, low, high: record("clamp", [y], {"to": (low, high)}, [y])[0],
    write=_write,
    quantisation=core.Quantisation(
        dequantise=lambda x: record("dequantise", [x], {}, [Value("float32")], "bridge")[0],
        quantise=lambda y, like: record("quantise", [y], {}, [like], "bridge")[0],
    ),
)


def lowered(tried, target=TOY, **changes):
    return lowering_to(target)(Prepared(replace(tried, **changes)).without_answers)


def floats(*values, dtype="float32"):
    return Tensor.of(np.array(values, dtype))


def test_a_later_rule_gets_the_shape_and_data_that_an_earlier_one_left_out():
    x = Value.of(np.ones((2, 3), np.float32), const=False)
    middle, y = replace(x, data=-x.values), x.like()
    seen = []
    target = replace(TOY, check=lambda node, calls: seen.append(node.first))
    nodes = [Node("LeakyRelu", [x], [middle], opset=18), Node("Add", [middle, x], [y], opset=18)]
    program = lower_graph(Graph(nodes, [y]), target)
    assert (program.meta["ops"], program.route) == (["LeakyRelu", "Add"], "composed")
    assert (seen[1].dtype, seen[1].shape, seen[1].values[0, 0]) == ("float32", (2, 3), -1)
    assert len(program.inputs) == 1


def test_defaults_are_those_of_the_nodes_own_opset():
    assert lowered(case("LeakyRelu", floats(1))).meta["calls"][0][1] == {"alpha": np.float32(0.01)}
    softmax = case("Softmax", ramp((2, 3, 4)))
    assert lowered(softmax).meta["calls"] == [("Softmax", {"axis": -1})]
    old = lowered(softmax, opset=11)
    assert (old.meta["ops"], old.route) == (["Reshape", "Softmax", "Reshape"], "native")
    assert old.inputs[1][1].tolist() == [2, 12]


def test_an_old_opsets_attribute_arrives_as_the_input_that_it_became():
    program = lowered(case("Squeeze", ramp((1, 2)), axes=[0]), opset=11)
    assert program.inputs[1][1].tolist() == [0]
    program = lowered(case("Clip", floats(1, dtype="float64"), max=2.0), opset=6)
    assert (program.inputs[1][1].dtype, program.inputs[1][1]) == (np.float64, 2)


def test_an_attribute_that_the_rule_never_reads_skips_the_case_unless_it_is_at_its_default():
    inputs = ramp((2, 2)), Tensor.of(np.int64([1]))
    assert lowered(case("Gather", *inputs, axis=0)).route == "native"
    with pytest.raises(NoLowering, match="lacks the attribute axis"):
        lowered(case("Gather", *inputs, axis=1))


def test_only_a_rule_that_passes_faults_on_gets_invalid_input():
    assert lowered(case("Add", ramp((2,)), ramp((3,)), expect_error=True)).meta["ops"] == ["Add"]
    with pytest.raises(NoLowering, match="would not reach a kernel"):
        lowered(case("Softmax", ramp((2,)), axis=3, expect_error=True))


def test_a_namesake_in_another_domain_has_no_rule():
    with pytest.raises(NoLowering, match="no rule for Relu of the domain mine"):
        lowered(case("Relu", floats(1), out=floats(1)), domain="mine", opset=1)


def test_the_activation_of_an_integer_gets_limits_that_its_dtype_holds():
    program = lowered(case("Add", *[ramp((2,), "uint8")] * 2, activation="relu"))
    assert program.meta["calls"][-1] == ("clamp", {"to": (0, 255)})


def test_a_quantised_node_without_an_integer_kernel_is_computed_in_floats():
    x, y = ramp((2,), "int8", quant=scaled(0.5)), Tensor("int8", None, quant=scaled(0.5))
    assert lowered(case("Add", x, x, out=y)).route == "native"
    program = lowered(case("Neg", x, out=y, activation="relu"))
    assert program.meta["ops"] == ["dequantise", "Neg", "clamp", "quantise"]
    assert program.note == "computed in float32, so no quantised kernel ran"
    with pytest.raises(NoLowering, match="takes no quantised tensors"):
        lowered(case("Add", x, x, out=y), replace(TOY, quantisation=None))


def test_an_operator_without_a_rule_is_expanded_through_onnxs_function_body():
    program = lowered(case("ThresholdedRelu", floats(1, 3), alpha=2.0))
    assert (program.meta["ops"], program.route) == (["Less", "Where"], "composed")
    assert [values.tolist() for _, values in program.inputs] == [2, [1, 3], 0]


def test_or_through_our_decomposition():
    program = lowered(case("BatchGather", ramp((2, 2)), Tensor.of(np.int64([1]))))
    assert (program.meta["ops"], program.route) == (["Gather"], "composed")


def test_a_composition_serves_an_operator_without_a_rule():
    program = lowered(case("Trilu", ramp((2, 2))))
    assert (program.meta["ops"], program.route) == (["Where"], "composed")
    assert program.note == "Trilu was expanded into other operators"


@rule("Pow")
def _of_one_dtype(node, base, exponent):
    core.need(base.dtype == exponent.dtype, "two dtypes")
    core.need(base.dtype == "float32", "only float32")
    return record("Pow", [base, exponent], {}, [node.result])[0]


def test_and_a_node_that_the_rule_declines():
    assert lowered(case("Pow", floats(2), floats(3))).route == "native"
    program = lowered(case("Pow", floats(2), Tensor.of(np.int64([3]))))
    assert (program.meta["ops"], program.route) == (["Cast", "Pow"], "composed")


def test_where_that_fails_too_the_skip_gives_the_rules_own_reason():
    with pytest.raises(NoLowering, match=r"^two dtypes$"):
        lowered(case("Pow", floats(2, dtype="float64"), floats(3)))


def test_a_composition_that_gives_a_wrong_answer_is_not_used(monkeypatch):
    wrong = replace(COMPOSITIONS.table["", "LpNormalization"], function=lambda _, x: step("Neg", x))
    monkeypatch.setitem(COMPOSITIONS.table, ("", "LpNormalization"), wrong)
    with pytest.raises(NoLowering, match="another answer"):
        lowered(case("LpNormalization", floats(3, 4)))


def test_a_body_that_breaks_an_operators_signature_is_not_used():
    x = Tensor.of(np.float64([1, 2, 4, 8]).reshape(2, 1, 1, 2))
    with pytest.raises(NoLowering, match="Add has inputs of two dtypes"):
        lowered(case("MeanVarianceNormalization", x))


def test_a_body_that_loses_the_operators_bound_is_not_used():
    with pytest.raises(NoLowering, match="another answer"):
        lowered(case("Softplus", floats(200)))


def test_a_body_whose_steps_could_add_up_to_more_than_the_bound_is_not_used():
    # The body is log(1 + exp(x)), which has few digits left here.
    with pytest.raises(NoLowering, match="further off than its bound"):
        lowered(case("Softplus", floats(0, -1, -2)))
