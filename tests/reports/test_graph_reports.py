"""Graphs, and cases with several runs, in each format that is text."""

import csv
import io
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from haunted_backend import BACKEND, haunt
from stored_runs import graph_result, graph_run, opened, result, store

import opconform
from opconform.cli import main
from opconform.reports.causes import cause_of
from opconform.reports.graphs import explain_blame
from opconform.reports.tally import Tally

RELEASED = Path(__file__).with_name("format_1.jsonl")


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def report(capsys):
    def report(form, path=None):
        path = path or graph_run(Path("r.jsonl"))
        assert main(["report", str(path), "--format", form]) == 0
        return capsys.readouterr().out

    return report


def test_a_graph_counts_for_its_family_and_for_no_operator():
    tally = Tally(opened(graph_run(Path("r.jsonl"))), limit=1)
    assert tally.ops == ["Pad", "Relu"]
    assert tally.families == ["graphs/casts", "graphs/padding", "other graphs"]
    scores = {
        name: (cell.score.passed, cell.score.failed) for (name, _), cell in tally.cells.items()
    }
    assert (scores["Pad"], scores["graphs/padding"]) == ((1, 0), (1, 2))
    assert sum(tally.totals("ort").values()) == 7
    assert tally.totals("ort")["not run"] == 0


def test_graphs_are_not_folded_into_a_count_of_operators(report):
    passes = [result(f"c{at}", op=f"Op{at}") for at in range(50)]
    text = report("text", store(Path("r.jsonl"), [*passes, graph_result("graphs/casts/p/plain")]))
    assert "Every case passes: 50 operators" in text
    assert "graphs/casts  1/1 ok" in text


@pytest.mark.parametrize("form", ["text", "markdown", "junit"])
def test_a_failure_says_where_it_lies(form, report):
    text = report(form)
    assert "(graph)" not in text
    assert "run 2 of 3" in text
    assert "the Relu 'y'" in text
    assert "--suite graphs" not in text


@pytest.mark.parametrize(("run", "has_an_earlier"), [(1, False), (2, True), (10, True)])
def test_the_first_run_is_not_put_down_to_an_earlier_one(run, has_an_earlier):
    failure = graph_result("g", "error", message=f"run {run} of 12: no", blame="rerun")
    assert ("earlier run" in explain_blame(failure)) == has_an_earlier


def test_markdown_has_a_table_of_graphs(report):
    operators, graphs = report("markdown").partition("## Operator support")[2].split("## Graphs")
    assert "graphs" not in operators
    assert "| graphs/padding | **✕2** 1/3 |" in graphs


def test_junit_files_graphs_by_family_and_shows_their_nodes(report):
    test = ElementTree.fromstring(report("junit")).find(".//testcase[@name='mine/g']")
    assert test.get("classname") == "ort.other graphs"
    assert "y = Relu(t)  <- to blame" in test.find("failure").text


def test_records_hold_the_operators_and_the_blame(report):
    rows = {row["case"]: row for row in csv.DictReader(io.StringIO(report("csv")))}
    told = [rows["mine/g"][key] for key in ("op", "ops", "blame", "culprits", "run")]
    assert told == ["(graph)", "Pad Relu", "kernel", "y", "2"]
    results = {line["case"]: line for line in json.loads(report("json"))["results"]}
    assert results["mine/g"]["culprits"] == [["y"]]


def test_a_result_of_the_released_format_has_its_one_operator(report):
    rows = list(csv.DictReader(io.StringIO(report("csv", RELEASED))))
    assert [row["ops"] for row in rows] == [row["op"] for row in rows]


def test_merging_and_comparing_tell_an_overwrite_from_wrong_values(report, capsys):
    old = store(Path("old.jsonl"), [graph_result("g", "fail")])
    new = store(Path("new.jsonl"), [graph_result("g", "fail", kind="overwrite")])
    assert main(["diff", str(old), str(new)]) == 0
    assert "g  fail (value) -> fail (overwrite)" in capsys.readouterr().out
    (merged,) = opened(old, new)
    assert (merged.flaky, merged.ops) == (True, ("Pad", "Relu"))


def test_combinations_go_together_by_pattern_or_else_by_operators():
    def cause(case, **fields):
        return cause_of(graph_result(case, "fail", blame="combination", **fields))

    assert cause("graphs/padding/a/plain") == cause("graphs/padding/a/value=1/2", ops=("Neg",))
    assert cause("graphs/padding/a/plain") != cause("graphs/padding/b/plain")
    assert cause("mine/a") == cause("mine/b", ops=("Relu", "Pad"))
    assert cause("mine/a") != cause("mine/b", ops=("Pad", "Conv"))
    in_a_folder = cause("graphs/file/a", suite="./graphs")
    assert in_a_folder == cause("mine/a")


@pytest.mark.parametrize(
    ("fault", "causes"),
    [
        ("kernel", {("Relu", "wrong values"): 3}),
        ("one buffer", {("", "changes an output of an earlier run"): 3}),
        ("raises", {("", "RuntimeError: the arena was freed"): 3}),
        ("packed weights", {("Mul + Relu", "wrong values, only among several runs"): 1}),
    ],
)
def test_one_real_fault_is_one_cause(fault, causes, monkeypatch):
    haunt(monkeypatch, fault)
    opconform.run(["s.yaml"], BACKEND, jobs=1, out="out")
    found = Tally(opened(Path("out")), limit=1).causes
    assert {(cause.op, cause.symptom): seen.count for cause, seen in found.items()} == causes


def test_list_and_check_take_graphs(monkeypatch, capsys):
    haunt(monkeypatch, "nothing")
    assert main(["list", "s.yaml", "--long", "--op", "neg"]) == 0
    assert capsys.readouterr().out.startswith("s/once  Neg,Relu  float32  ")
    wrong = "{inputs: [{dtype: float32, data: [-3, 4]}], outputs: [{dtype: float32, data: [3, 4]}]}"
    goldens = f"outputs: [{{dtype: float32, data: [1, 0]}}]\n    then: [{wrong}]"
    spec, rerun = Path("s.yaml"), "then: [{inputs: [{dtype: float32, data: [-3, 4]}]}]"
    spec.write_text(spec.read_text().replace(rerun, goldens))
    assert main(["check", "s.yaml"]) == 1
    assert "s/relu: run 2: the reference disagrees" in capsys.readouterr().out
