"""No format counts our own skips against a runtime, or calls a first baseline a change."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from stored_runs import LONG_REFUSAL, mostly_skipped, opened, result, store

import opconform
from opconform.cli import main
from opconform.model.result import BaselineOutcome
from opconform.reports.scores import Score, Share
from opconform.reports.wording import gist


@pytest.fixture
def report(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")

    def render(path, form, *options):
        capsys.readouterr()
        assert main(["report", str(path), "--format", form, "--out", "-", *options]) == 0
        return capsys.readouterr().out

    return render


def test_every_format_with_totals_has_the_three_shares(report, tmp_path):
    run = mostly_skipped(tmp_path / "r.jsonl")
    sentence = "Right: 90.0% of 10 judged. Supported: 83.3% of 12 tested. Untested: 40.0% of 20."
    assert sentence in report(run, "text")
    assert "| ort | 1.0 | 90.0% | 83.3% | 40.0% | 9 | 1 |" in report(run, "markdown")
    assert json.loads(report(run, "json"))["shares"]["ort"] == {
        "right": {"part": 9, "whole": 10},
        "supported": {"part": 10, "whole": 12},
        "untested": {"part": 8, "whole": 20},
    }
    properties = ElementTree.fromstring(report(run, "junit")).iter("property")
    assert {"name": "right", "value": "9 of 10"} in [each.attrib for each in properties]


def test_a_cell_of_skips_does_not_read_as_unsupported(report, tmp_path):
    run = mostly_skipped(tmp_path / "r.jsonl")
    assert "| Loop | ○ 0/1 |  |  |  |  | float32 |" in report(run, "markdown")
    assert ["Loop", "0/1", "?"] in [line.split() for line in report(run, "text").splitlines()]


@pytest.mark.parametrize(
    ("counts", "standing"),
    [
        ((5, 0, 0, 2), "passing"),
        ((5, 0, 1, 0), "partial"),
        ((0, 0, 2, 2), "unsupported"),
        ((1, 0, 1, 3), "untested"),
        ((0, 1, 0, 9), "failing"),
    ],
)
def test_standing(counts, standing):
    assert Score(*counts).standing == standing


def test_a_share_is_never_rounded_to_all_or_nothing():
    shares = [Share(9999, 10_000), Share(1, 10_000), Share(0, 5), Share(0, 0)]
    assert list(map(str, shares)) == ["99.9%", "<0.1%", "0.0%", "n/a"]


def test_a_reason_is_not_cut_off_before_it_starts(report, tmp_path):
    run = store(tmp_path / "r.jsonl", [result("x", "unsupported", message=LONG_REFUSAL)])
    for form in ("text", "markdown"):
        assert "Opset 29 is not supported" in report(run, form, "--require-support")
    assert "ValidateOpsetForDomain" in report(run, "junit")
    assert (
        gist("can't open /tmp/a.cc:3 (no such file) ") == "can't open /tmp/a.cc:3 (no such file) "
    )


@pytest.mark.parametrize(
    ("case", "dtype"),
    [
        ("generated/Where/float16/*", "float16"),
        ("generated/OneHot/float16/*", "float16"),
        ("generated/ConstantOfShape/uint8/*", "uint8"),
        ("generated/HannWindow/float64/*", "float64"),
        ("generated/Greater/int8/*", "int8"),
        ("generated/Not/bool/*", "bool"),
    ],
)
def test_a_case_is_filed_under_the_dtype_that_it_computes_in(case, dtype):
    wanted = opconform.Filter(ops=[case.split("/")[1]], keyword=case)
    results = opconform.run(["generated"], "reference", wanted, jobs=1)
    assert {each.dtypes[0] for each in results} == {dtype}


def write_cases(**goldens):
    tensors = "inputs: [{dtype: int32, data: [1]}], outputs: [{dtype: int32, data: %s}]"
    cases = [f"- {{name: {name}, {tensors % golden}}}" for name, golden in goldens.items()]
    Path("neg.yaml").write_text("\n".join(["format: 1", "op: Neg", "cases:", *cases]))


RUN = ["run", "neg.yaml", "-b", "reference", "--jobs", "1", "--out", "out"]


def test_a_first_baseline_is_no_change_and_stale_entries_are_stored(report, capsys):
    write_cases(right=[-1], wrong=[7], gone=[8])
    assert main([*RUN, "--baseline", "known.yaml", "--update-baseline"]) == 0
    assert "Recorded a first baseline; known.yaml expects 2 results" in capsys.readouterr().out
    assert "## Recorded a first baseline" in report("out", "markdown")
    assert ElementTree.fromstring(report("out", "junit"))[0].get("failures") == "0"
    assert main(["baseline", "second.yaml", "out", "--update"]) == 0
    assert "Recorded a first baseline; second.yaml" in capsys.readouterr().out

    write_cases(right=[9], wrong=[7])
    assert main([*RUN, "--baseline", "known.yaml"]) == 1
    assert capsys.readouterr().out.count("neg/gone matches no case") == 1
    for form in ("text", "markdown", "json"):
        assert "neg/gone matches no case" in report("out", form)
    assert len(list(opened(Path("out")))) == 2

    assert main([*RUN, "--baseline", "known.yaml", "--update-baseline"]) == 0
    assert "1 change from the baseline, now written to it" in capsys.readouterr().out


def test_a_first_baseline_for_one_backend_hides_no_change_on_another(report, tmp_path):
    results = [result("x", "fail", on, change="new") for on in ("known", "added")]
    outcome = BaselineOutcome(update="2 added", first_for=["added"])
    run = store(tmp_path / "r.jsonl", results, baseline="b.yaml", baseline_outcome=outcome)
    assert "1 change from the baseline" in report(run, "text")
    assert "1 change from the baseline" in report(run, "text", "-b", "known")
    assert "Recorded a first baseline" in report(run, "text", "-b", "added")
