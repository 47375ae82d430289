"""The results of whole models, in each format that is text."""

import json
from pathlib import Path

import pytest
from model_runs import model_result, model_run
from stored_runs import backend, opened, result, store

from opconform.cli import main
from opconform.model.result import Header
from opconform.reports.tally import Tally
from opconform.reports.wording import repro_command


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def report(capsys):
    def report(form, *more):
        assert main(["report", str(model_run(Path("r.jsonl"))), "--format", form, *more]) == 0
        printed = capsys.readouterr()
        assert printed.err == ""
        return printed.out

    return report


def test_a_model_counts_for_no_operator():
    tally = Tally(opened(model_run(Path("r.jsonl"))), limit=1)
    assert tally.ops == ["Conv", "Erf"]
    assert (tally.families, tally.models) == (["other graphs"], ["model/net"])
    assert [cell.cases for cell in tally.row("Conv")] == [0, 2, 0]


@pytest.mark.parametrize("form", ["text", "markdown", "junit"])
def test_a_report_gives_the_verdict_and_misses_nothing(form, report):
    text = report(form)
    assert "One Conv is wrong" in text
    for false in ["(model)", "not run", "incomplete", "0/0"]:
        assert false not in text


def test_records_hold_the_model(report):
    assert '"model/net","(model)"' in report("csv")
    document = json.loads(report("json", "-b", "ort"))
    assert (document["totals"]["ort"]["pass"], document["totals"]["ort"]["not run"]) == (1, 0)
    assert document["results"][0]["model"]["nodes"] == 400


def test_nodes_hide_no_case_that_a_merged_run_lacks():
    short = store(Path("short.jsonl"), [result("a", on="cv")], cases=10, selection="other")
    run = opened(model_run(Path("r.jsonl")), short)
    assert run.header.cases == 10
    assert len(run.warnings) == 1


def test_a_folder_called_model_holds_ordinary_cases():
    results = [result("model/file/a"), result("model/file/b", on="cv")]
    tally = Tally(opened(store(Path("r.jsonl"), results)), limit=1)
    assert tally.totals("ort")["not run"] == 1


@pytest.mark.parametrize(
    ("failure", "command"),
    [
        (model_result("a b"), "model 'nets/a b.onnx' -b ort:opt=all"),
        (result("model/m/n", suite="-n.onnx"), "model ./-n.onnx --inputs ./-n.npz -b ort:opt=all"),
        (result("model/m/n", suite="n.yaml"), "repro model/m/n -b ort:opt=all --out repro"),
        (result("model/x", suite="given.onnx"), "repro model/x -b ort:opt=all --out repro"),
    ],
)
def test_repro_command(failure, command):
    found = repro_command(failure, backend(spec="ort:opt=all"), Header(suites=["given.onnx"]))
    assert found.startswith(f"opconform {command}")


def test_diff_follows_the_verdict_on_the_whole(capsys):
    right = str(store(Path("right.jsonl"), [model_result("net", on="vino")]))
    wrong = str(model_run(Path("r.jsonl")))
    assert main(["diff", right, wrong, "-b", "vino"]) == 1
    assert main(["diff", wrong, right, "-b", "vino"]) == 0
    printed = capsys.readouterr()
    assert "model/net  pass -> fail (value)" in printed.out
    assert printed.err == ""


def test_nodes_that_were_not_tried_do_not_read_as_unsupported(report):
    assert ["Erf", "?", "?", "0/164", "-"] in [line.split() for line in report("text").splitlines()]
