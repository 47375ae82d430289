from contextlib import suppress
from dataclasses import replace

import numpy as np
import onnx
import pytest
from small_cases import case, quantised_conv, ramp

import opconform
from opconform.adapters import ONNX_LOWERING, Adapter, Option
from opconform.backend import parse_backend
from opconform.definitions import definition_of
from opconform.definitions.revisions import difference_at
from opconform.graphs.builder import Builder, Setting
from opconform.judging.expectation import Unjudgeable
from opconform.model.case import Tensor
from opconform.model.errors import UsageError
from opconform.reference import NoReference, ReferenceRefusal
from opconform.reference.evaluation import operator_for, outputs_of
from opconform.reference.tracing import computing
from opconform.running.prepared import Prepared, lowering_name

X = ramp((1, 2, 3, 3))
PADS = Tensor.of(np.int64([0, 0, 1, 1] * 2), const=True)


def emitted(tried, opset):
    return Prepared(tried).program(lowering_name(parse_backend(f"onnxruntime:opset={opset}")))


def softmax_graph(axis):
    g = Builder(Setting(key="k"))
    return g.case("graph", g.Softmax(-g.input([2, 3, 4]), axis=axis))


@pytest.mark.parametrize(
    ("tried", "opset"),
    [
        (case("Add", X, X), 7),
        (case("Add", X, X), 22),
        (case("Softmax", X, axis=3), 11),
        (case("Relu", X, activation="relu6"), 11),
        (case("Pad", X, PADS, mode="edge"), 21),
        (quantised_conv(), 13),
        (quantised_conv(), 23),
        (softmax_graph(-1), 11),
    ],
)
def test_a_model_is_valid_at_the_chosen_opset(tried, opset):
    program = emitted(tried, opset)
    model = onnx.load_from_string(program.payload)
    onnx.checker.check_model(model, full_check=True)
    assert program.opset == model.opset_import[0].version == opset
    assert model.ir_version == max(onnx.helper.find_min_ir_version_for(model.opset_import), 4)


@pytest.mark.parametrize(
    ("tried", "opset", "reason"),
    [
        (case("Softmax", X), 11, "opset 13 revised the definition of Softmax"),
        (softmax_graph(1), 11, "opset 13 revised the definition of Softmax"),
        (case("Mish", X), 17, "Mish first appears at opset 18"),
        (case("ReduceMax", X, Tensor.of(np.int64([1]), const=True)), 17, "has 1 inputs"),
        (replace(case("Pad", X, PADS, mode="wrap"), opset=19), 18, "opset 19 revised"),
        (case("MaxPool", X, kernel_shape=[2, 2], ceil_mode=1), 22, "opset 22 revised"),
        (case("Add", X, ramp((5,)), expect_error=True), 13, "opset 14 revised"),
        (quantised_conv(), 12, "its quantisation or activation needs opset 13"),
    ],
)
def test_another_definition_is_skipped(tried, opset, reason):
    with pytest.raises(Unjudgeable, match=reason):
        emitted(tried, opset)


def answers(tried):
    with computing():
        made = outputs_of(operator_for(tried), tried, [x and x.values for x in tried.inputs])
    return [(y.want.shape, repr(y.want.tolist()), y.judged.tolist()) for y in made if y]


@pytest.mark.slow
def test_the_reference_agrees_wherever_a_definition_is_called_the_same():
    compared = 0
    for tried in opconform.cases(["ops", "generated"], opconform.Filter(shard=(1, 6))):
        is_plain = not (tried.graph or tried.domain or tried.is_quantised or tried.expect_error)
        if not is_plain or sum(x.values.size for x in tried.inputs if x) > 2000:
            continue
        try:
            tried = Prepared(tried).runs[0].without_answers
            own = answers(tried)
        except (ReferenceRefusal, Unjudgeable):
            continue
        for opset in (x.since for x in definition_of(tried.op).history if x.since >= 6):
            if difference_at(tried, opset) is None:
                with suppress(NoReference):  # it lacks some old versions
                    assert answers(replace(tried, opset=opset)) == own, (tried.id, opset)
                    compared += 1
    assert compared > 5000


@pytest.mark.runtime("onnxruntime")
def test_backends_share_no_program_across_opsets_even_from_the_cache(profile, spec):
    more = ("", ":opset=13", ":opset=22", f":profile={profile('opsets: [9-11, 20]')}")
    for _ in range(2):
        results = opconform.run(spec, [f"onnxruntime{x}" for x in more], jobs=1)
        assert [(x.status, x.opset) for x in results] == [("pass", n) for n in (14, 13, 22, 20)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("reference:opset=13", "isn't given ONNX models"),
        ("litert:opset=13", "isn't given ONNX models"),
        ("command:cmd=x,form=tflite,opset=13", "isn't given ONNX models"),
        ("onnxruntime:opset=0", "not one of the installed onnx's"),
        ("onnxruntime:opset=13.0", "not one of the installed onnx's"),
    ],
)
def test_a_wrong_use_is_named(text, message):
    with pytest.raises(UsageError, match=message):
        parse_backend(text)


def test_an_adapters_own_option_of_that_name_still_reaches_its_runner(monkeypatch):
    options = {"opset": Option(""), "profile": Option("")}
    own = Adapter(name="own", summary="", lowering=ONNX_LOWERING, runner=list, options=options)
    monkeypatch.setattr("opconform.backend.find_adapter", lambda _: own)
    backend = parse_backend("own:opset=new,profile=fast")
    assert backend.runner_options == {"opset": "new", "profile": "fast"}
    assert (backend.opset, backend.profile) == (None, None)
