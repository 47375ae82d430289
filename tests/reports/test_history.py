import json

import pytest
from stored_runs import backend, nights, result, store

from opconform.cli import main
from opconform.reports.history import open_history


def series_of(*paths):
    return open_history(paths, pytest.fail).series


def test_runs_are_named_by_release_or_else_by_time(tmp_path):
    releases = [
        store(tmp_path / version, [result("x")], backends=[backend(version=version)])
        for version in ("1.9", "1.10")
    ]
    assert series_of(*releases) == {"ort": ["ort @ 1.9", "ort @ 1.10"]}
    assert series_of(*nights(tmp_path, "p", "f")) == {
        "ort": ["ort @ 2026-03-01", "ort @ 2026-03-02"]
    }
    assert series_of(*nights(tmp_path, "p", "f", started="")) == {
        "ort": ["ort @ run 1", "ort @ run 2"]
    }


def test_the_shards_of_a_run_stay_together(tmp_path):
    shards = [
        store(
            tmp_path / f"{day}-{at}", [result(f"x{at}")], shard=(at, 2), started=f"2026-03-0{day}"
        )
        for day in (1, 2)
        for at in (1, 2)
    ]
    run = open_history(shards, pytest.fail)
    assert run.labels == ["ort @ 2026-03-01", "ort @ 2026-03-02"]
    assert len(list(run)) == 4


def test_each_backend_has_a_series_which_can_be_chosen(tmp_path, capsys):
    runs = [
        str(store(tmp_path / status, [result("x", status, on, change="new") for on in "ab"]))
        for status in ("pass", "fail")
    ]
    assert main(["report", *runs, "--history", "-b", "b", "--format", "json"]) == 0
    results = json.loads(capsys.readouterr().out)["results"]
    assert [(each["backend"], each["status"], each.get("change")) for each in results] == [
        ("b @ run 1", "pass", None),
        ("b @ run 2", "fail", None),
    ]


def test_one_run_is_no_history(tmp_path, capsys):
    assert main(["report", *map(str, nights(tmp_path, "p")), "--history"]) == 2
    assert "two or more runs of one backend" in capsys.readouterr().err
