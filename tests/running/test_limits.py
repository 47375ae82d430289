"""A backend's stated limits excuse the failures that they name, and no others."""

from dataclasses import replace

import numpy as np
import pytest
from small_cases import case, ramp, results_on

import opconform
from opconform.adapters.backends import onnx_backend
from opconform.adapters.limits import Lack, Limits, Opsets, OtherMeaning, Refusal
from opconform.adapters.registry import adapter_names, find_adapter
from opconform.cli import main
from opconform.running import supervisor

RELU = case("Relu", ramp((3,)))  # last defined at opset 14
UP_TO_13 = Limits(opsets=(Opsets(through="1.2", newest=13, source="its README"),))


@pytest.fixture
def stating(monkeypatch):
    def state(limits, version="1.2.9"):
        monkeypatch.setattr(onnx_backend, "ADAPTER", replace(onnx_backend.ADAPTER, limits=limits))
        monkeypatch.setattr(
            supervisor.Worker,
            "version",
            property(lambda _: version, lambda *_: None),
            raising=False,
        )

    return state


def test_a_failure_under_a_newer_definition_is_unsupported(cheating, stating):
    stating(UP_TO_13)
    newer, older = results_on(cheating("wrong-from-opset-14"), RELU, replace(RELU, opset=13))
    assert (newer.status, newer.kind, newer.severity) == ("unsupported", None, None)
    assert "needs opset 14, and the runtime follows it up to opset 13 (its README)" in newer.message
    assert older.status == "pass"


def test_one_that_also_occurs_under_a_followed_definition_stays(cheating, stating):
    stating(UP_TO_13)
    floats, integers = results_on(cheating("wrong"), RELU, case("Relu", ramp((3,), "int32")))
    assert floats.status == "fail"
    assert "it fails at opset 13 too" in floats.message
    assert integers.status == "unsupported"  # opset 13 has no integer Relu


def test_a_limit_takes_no_pass_away(cheating, stating):
    stating(UP_TO_13)
    assert results_on(cheating("CPU"), RELU)[0].status == "pass"


def test_a_later_release_is_not_excused(cheating, stating):
    stating(UP_TO_13, version="1.10.0")
    assert results_on(cheating("wrong-from-opset-14"), RELU)[0].status == "fail"


@pytest.mark.parametrize(("kind", "status"), [(Lack, "unsupported"), (OtherMeaning, "skip")])
def test_an_excuse_covers_only_its_own_elements(cheating, stating, kind, status):
    def covers(failure):
        return failure.is_wrong_only_where(np.isnan(failure.case.inputs[0].values))

    stating(Limits(excuses=(kind(ops=("Neg",), reason="no NaN", source="docs", covers=covers),)))
    nan, both = (case("Neg", opconform.Tensor.of(np.float32([x, np.nan]))) for x in (1, np.inf))
    results = results_on(cheating("loses-nan"), nan, both, replace(nan, op="Abs"))
    assert [each.status for each in results] == [status, "fail", "fail"]
    assert results[0].message.startswith("no NaN (docs); what happened: output 0")


def test_a_refusal_is_known_by_its_words(cheating, stating):
    assert results_on(cheating("declines"), RELU)[0].status == "error"
    assert (
        results_on(cheating("declines", ",unsupported=E4[0-9]:"), RELU)[0].status == "unsupported"
    )
    assert results_on(cheating("declines", ",unsupported=E5"), RELU)[0].status == "error"
    stating(Limits(refusals=(Refusal(words="no such kernel", source="its messages"),)))
    assert results_on(cheating("declines"), RELU)[0].status == "unsupported"


def test_a_bad_pattern_is_named():
    with pytest.raises(opconform.UsageError, match="unsupported is not a regular expression"):
        opconform.Session("onnxruntime:unsupported=(")


@pytest.mark.parametrize("name", adapter_names())
def test_every_limit_shows_its_source(name, capsys):
    limits = find_adapter(name).limits
    assert main(["backends", name]) == 0
    shown = capsys.readouterr().out
    for entry in (*limits.refusals, *limits.opsets, *limits.excuses):
        assert entry.source
        assert entry.source in shown
