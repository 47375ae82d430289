import onnx
import pytest

import opconform
from opconform.adapters import ONNX_LOWERING
from opconform.graphs.drawing import fuzzed_case, random_graph
from opconform.graphs.drawing.from_recipes import ordinary_drafts
from opconform.judging.expectation import Unjudgeable
from opconform.reference.registry import operators
from opconform.running.prepared import Prepared
from opconform.shrinking import nodes, tensors
from opconform.suites.selection import find_case


def test_drawn_cases_are_valid_by_onnxs_own_checker():
    checked = 0
    for number in range(300):
        try:
            program = Prepared(fuzzed_case("drawn", str(number))).program(ONNX_LOWERING)
        except Unjudgeable:
            continue
        onnx.checker.check_model(onnx.load_from_string(program.payload), full_check=True)
        checked += 1
    assert checked > 290


def test_drawn_cases_read_back_from_specs(tmp_path):
    drawn = [fuzzed_case(f"drawn/{number}", str(number)) for number in range(100)]
    opconform.write_specs(tmp_path / "drawn.yaml", drawn)
    read = opconform.cases(tmp_path / "drawn.yaml")
    assert [case.digest() for case in read] == [case.digest() for case in drawn]


@pytest.mark.slow
def test_every_operator_of_the_reference_can_be_asked_for():
    for name in operators():
        if ordinary_drafts(name):
            assert name.rpartition(".")[2] in fuzzed_case("drawn", "key", [name]).ops


def test_a_seed_changes_only_what_is_fed():
    for key in map(str, range(20)):
        first, second = (random_graph("drawn", key, seed=seed) for seed in (0, 1))
        assert [node.op for node in first.graph] == [node.op for node in second.graph]
        for old, new in zip(first.inputs, second.inputs, strict=True):
            assert old.dims == new.dims
            assert not old.const or (old.values == new.values).all()
    assert first.digest() != second.digest()


def test_shrinking_keeps_an_attribute_that_runtimes_need():
    single = find_case("generated/RNN/float32/2x2x4x5,activations=ThresholdedRelu")
    graph = find_case("graphs/reruns/recurrent/op=GRU")
    forms = [case.attrs for case in tensors.barer(single)]
    forms += [x.attrs for case in nodes.barer(graph) for x in case.graph if x.op == "GRU"]
    assert all("hidden_size" in attrs for attrs in forms)
    assert any("activations" not in attrs for attrs in forms)
