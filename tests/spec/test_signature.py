import re
from dataclasses import replace

import numpy as np
import pytest

from opconform.definitions import definition_of, operator_names
from opconform.definitions.checks import case_faults, default_opset, first_valid_opset
from opconform.model.case import Case, Quant, Tensor


def add(tensor):
    return Case(id="a", op="Add", opset=13, inputs=(tensor, tensor))


@pytest.mark.parametrize(
    ("op", "opset"), [("Add", 18), ("CDist", 18), ("Gelu", 20), ("GroupNormalization", 21)]
)
def test_default_opset(op, opset):
    assert default_opset(op) == opset


def test_required_outputs():
    assert [definition_of(op).required_outputs(18) for op in ("MaxPool", "TopK", "LSTM")] == [
        1,
        2,
        1,
    ]


def test_first_valid_opset_follows_the_types():
    bools = add(Tensor.of(np.array([True])))
    assert first_valid_opset(add(Tensor.of(np.int8([1])))) == 14
    assert first_valid_opset(add(Tensor.of(np.int8([1]), quant=Quant((1.0,), (0,))))) == 13
    assert first_valid_opset(bools) is None
    assert first_valid_opset(replace(bools, expect_error=True)) == 13


def test_extensions_are_checked_like_onnx_operators():
    case = replace(add(Tensor.of(np.float32([[1]]))), op="CDist", attrs={"p": 1.0})
    assert case_faults(case) == []
    assert case_faults(replace(case, attrs={"p": "2"})) == ["attribute 'p' must be a number"]
    assert len(case_faults(replace(case, op="BatchGather", attrs={}))) == 1


def test_the_docs_list_the_steering_inputs_by_their_names(request):
    docs = (request.config.rootpath / "docs" / "spec-format.md").read_text()
    listed = {
        op: set(re.findall(r"`(\w+)`", inputs))
        for ops, inputs in re.findall(r"^\| ([A-Z][\w, ]+) \| (`.*`) \|$", docs, re.MULTILINE)
        for op in ops.split(", ")
    }
    steering = {op: definition_of(op).steering for op in operator_names("")}
    assert listed.keys() >= {op for op in steering if steering[op]}
    for op, positions in ((op, each) for op, each in steering.items() if each):
        schemas = [each for each in definition_of(op).history if len(each.inputs) > min(positions)]
        newest = schemas[-1].inputs
        assert listed[op] == {each.name for at, each in enumerate(newest) if at in positions}, op
