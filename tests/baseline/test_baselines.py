import re
from pathlib import Path

import pytest
from unruly import BACKEND, by_name, write_spec

import opconform
from opconform.baseline.entries import Entry
from opconform.baseline.storage import read_baseline, write_baseline

FROZEN = Path(__file__).with_name("format_1.yaml")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "baseline.yaml"


@pytest.fixture
def run(unruly_state, tmp_path, file):
    def run(acts, update=False, keyword="", **options):
        spec, where = write_spec(tmp_path / "s.yaml", acts), opconform.Filter(keyword=keyword)
        return opconform.run(
            spec, BACKEND, where, jobs=1, baseline=file, update_baseline=update, **options
        )

    return run


def entries(file):
    return {entry.case: entry for entry in read_baseline(file).backends["unruly"]}


def write(file, *lines):
    file.write_text("\n".join(["format: 1", "backends:", "  unruly:", *(f"  {x}" for x in lines)]))


def test_only_a_change_fails_the_run(run):
    before = {
        "a": "wrong",
        "b": "wrong",
        "c": "wrong",
        "d": "behave",
        "e": "behave",
        "f": "decline",
    }
    assert run(before, update=True).exit_code == 0
    assert run(before).exit_code == 0
    after = run({**before, "b": "raise", "c": "behave", "d": "wrong", "e": "decline"})
    changes = [result.change for result in after]
    assert changes == ["expected", "changed", "fixed", "new", "lost", "expected"]
    assert (after.failures, after.exit_code) == (4, 1)


def test_an_update_keeps_reasons_comments_and_what_did_not_run(run, file):
    write(
        file,
        "# above",
        "- {case: s/a, status: error, reason: 'no: # really'}  # beside",
        "- {case: s/b, status: fail}",
        "- {case: elsewhere/c, status: crash}",
    )
    run({"a": "wrong", "b": "behave"}, update=True, keyword="s/a")
    updated = entries(file)
    assert list(updated) == ["elsewhere/c", "s/a", "s/b"]
    assert (updated["s/a"].status, updated["s/a"].reason) == ("fail", "no: # really")
    assert updated["s/a"].comments == ("# above", "# beside")
    written = file.read_bytes()
    run({"a": "wrong", "b": "behave"}, update=True, keyword="s/a")
    assert file.read_bytes() == written


def test_a_pattern_is_kept_and_gets_exceptions(run, file):
    write(file, "- {case: 's/x*', status: fail, reason: known}")
    acts = {"xa": "wrong", "xb": "behave", "y": "behave"}
    assert [result.change for result in run(acts)] == ["expected", "fixed", None]
    run(acts, update=True)
    assert {case: entry.status for case, entry in entries(file).items()} == {
        "s/x*": "fail",
        "s/xb": "pass",
    }
    assert run(acts).exit_code == 0
    run({**acts, "xa": "behave"}, update=True)
    assert entries(file) == {}


def test_a_wholly_unsupported_folder_takes_one_line_but_not_from_a_partial_run(run, file):
    acts = dict.fromkeys(["xa", "xb", "xc"], "decline")
    run({**acts, "y": "behave"}, update=True, keyword="s/x")
    assert list(entries(file)) == ["s/xa", "s/xb", "s/xc"]
    file.unlink()
    run(acts, update=True)
    assert list(entries(file)) == ["s/*"]


def test_a_renamed_case_is_recognised_and_a_removed_one_reported(run, file):
    run({"old_a": "wrong", "b": "wrong", "c": "behave"}, update=True)
    file.write_text(file.read_text().replace('reason: ""', "reason: mine"))
    acts = {"new_a": "wrong", "c": "behave"}
    outcome = run(acts)
    assert outcome.exit_code == 0
    assert outcome.stale == ["unruly: s/b matches no case", "unruly: s/old_a is now called s/new_a"]
    run(acts, update=True)
    assert {case: entry.reason for case, entry in entries(file).items()} == {"s/new_a": "mine"}


def test_a_copy_of_a_case_neither_drops_its_entry_nor_is_held_to_it(run, file, tmp_path):
    spec = write_spec(tmp_path / "s.yaml", {"first_a": "behave", "second_a": "behave"})
    spec.write_text(spec.read_text().replace("name: first_a,", "name: first_a, skip: disputed,"))

    def again(keyword="", **options):
        where = opconform.Filter(keyword=keyword)
        return opconform.run(spec, BACKEND, where, jobs=1, baseline=file, **options)

    again(update_baseline=True)
    assert again().exit_code == 0
    file.write_text(re.sub(".*second_a.*\n", "", file.read_text()))
    assert again("second", update_baseline=True).stale == []
    assert entries(file)["s/first_a"].status == "skip"


def test_a_folder_named_like_a_suite_drops_none_of_the_suites_entries(
    run, file, tmp_path, monkeypatch
):
    write(file, "- {case: ops/where/where_32191, status: fail}")
    (tmp_path / "ops").mkdir()
    write_spec(tmp_path / "ops" / "mine.yaml", ["behave"])
    monkeypatch.chdir(tmp_path / "ops")
    opconform.run(".", BACKEND, jobs=1, baseline=file, update_baseline=True)
    assert list(entries(file)) == ["ops/where/where_32191"]


def test_an_update_keeps_what_was_written_to_the_file_during_the_run(run, file):
    def edit(_):
        write(file, "- {case: s/a, status: fail, reason: meanwhile}", "other: []")

    run({"a": "wrong"}, update=True, on_result=edit)
    assert entries(file)["s/a"].reason == "meanwhile"
    assert "other" in read_baseline(file).backends


def test_a_flaky_case_may_pass_or_fail(run, file):
    run({"z": "behave", "a": "alternate"}, update=True, repeat=4)
    assert entries(file)["s/a"].flaky
    assert [run({"a": act}).exit_code for act in ("behave", "wrong", "raise")] == [0, 0, 1]
    run({"a": "behave"}, update=True)
    assert entries(file)["s/a"].flaky


def test_a_baseline_for_other_backends_or_none_is_an_error(run, file):
    with pytest.raises(opconform.UsageError, match="--update-baseline"):
        run(["behave"])
    file.write_text("format: 1\nbackends: {other: []}")
    with pytest.raises(opconform.UsageError, match="is for other"):
        run(["behave"])
    assert by_name(run(["wrong"], update=True))["wrong"].change == "new"
    assert read_baseline(file).backends.keys() == {"other", "unruly"}


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("- {case: a, staus: fail}", r":4: unknown key 'staus'; did you mean 'status'"),
        ("- {case: a, status: failed}", r":4: status is 'failed'"),
        ("- {case: a}", r":4: an entry needs 'status'"),
        ("- {case: a, status: fail, status: error}", r":4: .*status"),
        ("- {case: */a, status: fail}", r"needs quotes"),
        ("a:\N{NO-BREAK SPACE}[]\n  b: []", r"space"),
        ("```", r":4: .*remove the Markdown fence"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_the_file_is_left_alone(run, file, line, complaint):
    write(file, line)
    before = file.read_bytes()
    with pytest.raises(opconform.SpecError, match=complaint):
        run(["behave"], update=True)
    assert file.read_bytes() == before


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_format_1_opens_whole_and_is_written_back_whole(file, start, newline):
    file.write_text(start + FROZEN.read_text("utf-8"), "utf-8", newline=newline)
    baseline = read_baseline(file)
    assert baseline.backends == {
        "unruly": [
            Entry(
                case="s/a",
                status="fail",
                kind="value",
                digest="0123456789abcdef",
                reason="bug 12: naïve",
                comments=("# waiting for the driver",),
            ),
            Entry(case="s/f", status="crash", flaky=True),
            Entry(case="t/*", status="unsupported"),
        ],
        "other": [],
    }
    write_baseline(baseline)
    assert read_baseline(file) == baseline


def test_digests_that_baselines_hold_never_change():
    (case,) = opconform.cases("upstream", opconform.Filter(ops="MatMul"))
    assert case.digest() == "767c27bf972a650f"
