"""Baselines of graphs, and of cases with several runs."""

from pathlib import Path

import pytest
from haunted_backend import BACKEND, haunt
from stored_runs import graph_result, result, store

import opconform
from opconform.baseline.storage import read_baseline
from opconform.cli import main

FILE = Path("baseline.yaml")


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def entries():
    (own,) = read_baseline(FILE).backends.values()
    return {entry.case: entry for entry in own}


@pytest.fixture
def run(monkeypatch):
    def run(fault, **options):
        haunt(monkeypatch, fault)
        ran = opconform.run(["s.yaml"], BACKEND, jobs=1, baseline=FILE, **options)
        return {verdict.case: verdict for verdict in ran}

    return run


def test_an_overwrite_is_recorded_and_matched(run):
    run("one buffer", update_baseline=True)
    recorded = entries()["s/resized"]
    assert (recorded.kind, recorded.blame) == ("overwrite", "rerun")
    assert run("one buffer")["s/resized"].change == "expected"
    changes = {case: now.change for case, now in run("packed weights").items()}
    assert changes == {"s/resized": "changed", "s/once": None} | dict.fromkeys(
        ("s/relu", "s/product"), "fixed"
    )


def test_a_known_fault_of_reruns_hides_no_fault_of_the_first_run(run):
    run("one buffer", update_baseline=True)
    now = run("scratch input")["s/resized"]
    assert (now.kind, now.change) == ("overwrite", "changed")
    assert now.expected.endswith("right as the only run")


def test_an_update_under_op_touches_only_the_graphs_with_that_operator(run):
    run("kernel", update_baseline=True)
    before = entries()
    run("nothing", update_baseline=True, where=opconform.Filter(ops=["Neg"]))
    assert entries() == {case: before[case] for case in ("s/relu", "s/resized")}


@pytest.mark.parametrize(
    ("filters", "left"),
    [({"ops": ["Pad"]}, ["graphs/casts/*", "graphs/padding/p/other"]), ({}, [])],
)
def test_only_a_whole_run_drops_graphs_that_it_did_not_see(filters, left):
    FILE.write_text(
        "format: 1\nbackends:\n  ort:\n"
        "    - {case: graphs/casts/*, status: unsupported}\n"
        "    - {case: graphs/padding/p/plain, status: fail}\n"
        "    - {case: graphs/padding/p/other, status: fail}\n"
        "    - {case: generated/Pad/float32/gone, status: fail}\n"
    )
    results = [
        graph_result("graphs/padding/p/plain"),
        result("generated/Pad/float32/here", op="Pad", suite="generated"),
    ]
    stored = store(Path("r.jsonl"), results, suites=["generated", "graphs"], filters=filters)
    assert main(["baseline", str(FILE), str(stored), "--update"]) == 0
    assert list(entries()) == left
