import pytest
from stored_runs import backend, opened, result, store

from opconform.cli import main
from opconform.model.errors import UsageError

RESULTS = [
    result(f"suite/{number}", status, on, op=f"Op{number % 3}")
    for number, status in enumerate(["pass", "fail", "skip", "crash", "pass", "unsupported"] * 2)
    for on in ("ort", "tract")
]


@pytest.fixture
def shards(tmp_path):
    return [
        store(
            tmp_path / f"{index}.jsonl",
            [each for each in RESULTS if each.op == f"Op{index - 1}"],
            shard=(index, 3),
            selection="all",
        )
        for index in (3, 1, 2)
    ]


@pytest.mark.parametrize("form", ["csv", "json", "junit", "markdown", "text"])
def test_shards_report_exactly_as_the_whole_run(form, shards, tmp_path, capsys):
    whole = store(tmp_path / "whole.jsonl", RESULTS, selection="all")
    assert main(["report", str(whole), "--format", form]) == 0
    unsharded = capsys.readouterr()
    assert main(["report", *map(str, shards), "--format", form]) == 0
    assert capsys.readouterr() == unsharded
    assert unsharded.err == ""
    assert "suite/1" in unsharded.out


def test_a_missing_shard_is_named(shards):
    assert opened(*shards[:2]).warnings == ["shard 2/3 is missing for ort, tract"]


def test_a_shard_of_another_selection_fills_no_gap(shards, tmp_path):
    other = store(tmp_path / "other.jsonl", [result("x")], shard=(2, 3), selection="other")
    warnings = opened(*shards[:2], other).warnings
    assert "shard 2/3 is missing for ort, tract" in warnings
    assert "do not all come from one selection" in warnings[-1]


def test_a_file_cut_off_mid_line_still_opens_and_says_so_once(tmp_path):
    path = store(tmp_path / "run.jsonl", RESULTS)
    path.write_bytes(path.read_bytes()[:-20])
    run = opened(path)
    assert list(run) == list(run) == RESULTS[:-1]
    cut_off, incomplete = run.warnings
    assert "cut off" in cut_off
    assert "of 12 cases it has 11 on tract" in incomplete


def test_a_bom_and_crlf_change_nothing(tmp_path):
    path = store(tmp_path / "run.jsonl", RESULTS)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert list(opened(path)) == RESULTS


@pytest.mark.parametrize(
    ("fields", "labels"),
    [
        ({"backends": [backend(version="2.0")]}, ["ort (1.0)", "ort (2.0)"]),
        ({"backends": [backend(options={"opt": "all"})]}, ["ort (default)", "ort (opt=all)"]),
        ({"host": {"machine": "arm64"}}, ["ort (default)", "ort (arm64)"]),
        ({"seed": 7}, ["ort (seed 0)", "ort (seed 7)"]),
    ],
)
def test_one_label_for_two_setups_is_kept_apart(fields, labels, tmp_path):
    first = store(tmp_path / "a.jsonl", [result("x")])
    run = opened(first, store(tmp_path / "b.jsonl", [result("x", "fail")], **fields))
    assert {each.backend: each.status for each in run} == {labels[0]: "pass", labels[1]: "fail"}
    assert [each.spec for each in run.header.backends] == ["ort", "ort"]
    assert "different set-ups" in run.warnings[0]


def test_core_counts_and_launch_options_do_not_split_a_backend(tmp_path):
    first = store(tmp_path / "a.jsonl", [result("x")], host={"cpus": "2"})
    launched = [backend(options={"jobs": "4", "python": "/opt/python"})]
    second = store(tmp_path / "b.jsonl", [result("y")], host={"cpus": "8"}, backends=launched)
    run = opened(first, second)
    assert (run.labels, run.header.cases, run.warnings) == (["ort"], 2, [])


def test_a_file_given_twice_counts_once(tmp_path):
    path = store(tmp_path / "run.jsonl", RESULTS)
    run = opened(path, path)
    assert (list(run), run.header.cases) == (RESULTS, 12)
    assert run.warnings == ["24 results given more than once; each counts once"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("digest", "flaky"), [("digest of x", True), ("edited", False)])
def test_of_conflicting_verdicts_the_worst_counts(order, digest, flaky, tmp_path):
    paths = [
        store(tmp_path / "a.jsonl", [result("x")]),
        store(tmp_path / "b.jsonl", [result("x", "crash", digest=digest)]),
    ]
    run = opened(*paths[::order])
    assert [(each.status, each.flaky) for each in run] == [("crash", flaky)]
    assert "disagree on 1 result, such as x on ort" in run.warnings[-1]
    assert any("content of 1 case differs" in text for text in run.warnings) != flaky


def test_a_result_of_an_unlisted_backend_is_refused(tmp_path):
    path = store(tmp_path / "run.jsonl", [result("x", on="other")], backends=[backend()])
    with pytest.raises(UsageError, match="'other', which its header does not list"):
        opened(path)
