import json
from importlib.resources import files

import jsonschema
import pytest
import yaml

import opconform
from opconform import SpecError
from opconform.judging.golden import check_golden

SPEC = """\
format: 1
op: Gemm
attrs: {alpha: 2}
cases:
  - name: padded
    graph:
      - {op: Pad, inputs: [x, pads, null, axes], outputs: [t], attrs: {mode: edge}}
      - {op: Cast, name: whole, inputs: [t], outputs: [y], attrs: {to: int32}}
    inputs:
      - {name: x, dtype: float32, data: [1.5, 2.5]}
      - {name: pads, dtype: int64, data: [1, 0]}
      - {name: axes, dtype: int64, data: [0]}
    outputs: [{name: y, dtype: int32, data: [1, 1, 2]}]
    then:
      - inputs: [{name: pads, dtype: int64, data: [0, 1]}]
      - inputs: [{name: x, dtype: float32, data: [7]}]
        outputs: [{name: y, dtype: int32, data: [7, 7]}]
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "s.yaml").write_text(text)
        (case,) = opconform.cases(tmp_path / "s.yaml")
        return case

    return read


def test_a_later_run_changes_only_what_it_lists(read):
    case = read(SPEC)
    assert (case.op, case.attrs, case.ops) == ("(graph)", {}, ("Pad", "Cast"))
    assert [tensor.const for tensor in case.inputs] == [False, False, True]
    assert [[t.values.tolist() for t in run.inputs[:2]] for run in case.runs()] == [
        [[1.5, 2.5], [1, 0]],
        [[1.5, 2.5], [0, 1]],
        [[7], [0, 1]],
    ]
    assert [run.outputs[0].data is None for run in case.runs()] == [False, True, False]
    assert check_golden(case).verdict == "agrees"


def test_check_holds_a_later_golden_against_the_reference(read):
    checked = check_golden(read(SPEC.replace("[7, 7]", "[7, 8]")))
    assert (checked.verdict, checked.message[:6]) == ("disagrees", "run 3:")


def test_one_operator_is_run_again_by_position(read):
    case = read(
        "format: 1\ncases:\n- name: a\n  op: CumSum\n"
        "  inputs: [{dtype: float32, data: [[1, 2], [3, 4]]}, {dtype: int64, data: 0}]\n"
        "  then: [{inputs: [null, {dtype: int64, data: 1}]}]\n"
    )
    assert [run.inputs[1].values for run in case.runs()] == [0, 1]
    assert [result.status for result in opconform.run([case], "onnxruntime")] == ["pass"]


def test_it_is_written_as_it_reads(read, tmp_path):
    case = read(SPEC)
    opconform.write_specs(tmp_path / "again.yaml", [case])
    text = (tmp_path / "again.yaml").read_text()
    again = read(text)
    assert (again.digest(), again.graph[1].name) == (case.digest(), "whole")
    schema = json.loads((files("opconform.spec") / "spec.schema.json").read_text())
    for spelling in (SPEC, text):
        jsonschema.validate(yaml.safe_load(spelling), schema)


@pytest.mark.parametrize(
    ("old", "new"),
    [("mode: edge", "mode: reflect"), ("data: [7]", "data: [8]"), ("[7, 7]", "[7, 6]")],
)
def test_the_digest_covers_nodes_and_later_runs(read, old, new):
    assert read(SPEC.replace(old, new)).digest() != read(SPEC).digest()


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("op: Pad,", "op: Padd,", 7, "did you mean 'Pad'"),
        ("inputs: [t]", "inputs: [tt]", 8, "'tt' is no input"),
        ("[x, pads, null", "[y, pads, null", 7, "put its node first"),
        ("outputs: [t]", "outputs: [x]", 7, "the name 'x' is taken"),
        ("mode: edge", "mood: edge", 7, "no attribute 'mood'"),
        ("[x, pads, null", "[x, x, null", 7, "takes int64, not float32"),
        ("{name: y, dtype: int32, data: [1,", "{name: y, dtype: int64, data: [1,", 13, "not int64"),
        ("{name: y, dtype: int32, data: [1,", "{name: z, dtype: int32, data: [1,", 13, "no node"),
        ("{name: axes, dtype", "{dtype", 12, "needs a 'name'"),
        ("null, axes]", "]", 12, "no node reads the input 'axes'"),
        ("{name: axes,", "{name: pads,", 9, "two inputs are called 'pads'"),
        ("    graph:", "    op: Abs\n    graph:", 6, "this one has a 'graph'"),
        ("    graph:", "    activation: relu\n    graph:", 6, "this one has a 'graph'"),
        ("data: [1, 0]}", "data: [1, 0], const: true}", 15, "a later run can't change it"),
        ("[{name: pads, dtype: int64", "[{name: pad, dtype: int64", 15, "did you mean 'pads'"),
        ("[{name: pads, dtype: int64", "[{name: pads, dtype: int32", 15, "int64 in the first run"),
        ("op: Cast,", "op: Cast, domain: my.ops,", 8, "'opset' of its own"),
        ("- inputs: [{name: x", "- input: [{name: x", 16, "did you mean 'inputs'"),
    ],
)
def test_a_mistake_is_named_on_its_line(read, old, new, line, words):
    assert SPEC.count(old) == 1
    with pytest.raises(SpecError) as raised:
        read(SPEC.replace(old, new))
    assert line in [fault.line for fault in raised.value.faults if words in fault.cause]
