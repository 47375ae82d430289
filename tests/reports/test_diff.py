import pytest
from stored_runs import result, store

from opconform.cli import main


@pytest.fixture
def diff(tmp_path, capsys):
    def compare(*runs, options=()):
        paths = [str(store(tmp_path / f"{number}.jsonl", run)) for number, run in enumerate(runs)]
        status = main(["diff", *paths, *options])
        return status, "".join(capsys.readouterr())

    return compare


@pytest.mark.parametrize(
    ("old", "new", "status", "words"),
    [
        ("pass", "fail", 1, "1 regressed"),
        ("pass", "unsupported", 1, "1 regressed"),
        ("pass", "skip", 1, "1 regressed"),
        ("unsupported", "crash", 1, "1 regressed"),
        ("fail", "pass", 0, "1 fixed"),
        ("skip", "pass", 0, "1 fixed"),
        ("fail", "crash", 0, "1 changed otherwise"),
        ("fail", "unsupported", 0, "1 changed otherwise"),
        ("fail", "fail", 0, "no regressions, 1 with the same verdict"),
    ],
)
def test_each_change_of_verdict(old, new, status, words, diff):
    got, text = diff([result("x", old)], [result("x", new)])
    assert got == status
    assert words in text.splitlines()[-1]


def test_added_removed_renamed_and_edited_cases(diff):
    old = [result("gone"), result("before", digest="same"), result("edited")]
    new = [result("fresh", "fail"), result("after", digest="same"), result("edited", digest="new")]
    status, text = diff(old, new)
    assert status == 0
    assert "1 added:\n  fresh  fail (value)\n1 removed:\n  gone  pass\n" in text
    assert "1 renamed:\n  before -> after\n1 with changed content:\n  edited\n" in text


def test_a_rename_does_not_hide_a_regression(diff):
    status, text = diff([result("before", digest="d")], [result("after", "crash", digest="d")])
    assert status == 1
    assert "after  pass -> crash [was before]" in text


def test_two_backends_of_one_run(diff):
    run = [result("x"), result("x", "fail", "tract")]
    assert diff(run)[0] == 1
    assert diff(run, options=["-b", "tract", "-b", "ort"])[0] == 0
    assert diff(run, run)[0] == 0
    assert diff([*run, result("x", on="third")])[0] == 2
    status, text = diff(run, options=["-b", "trakt", "-b", "ort"])
    assert status == 2
    assert "did you mean 'tract'" in text


def test_lone_backends_are_compared_whatever_their_labels(diff):
    assert diff([result("x", on="old")], [result("x", "fail", "new")])[0] == 1


def test_what_was_not_compared_is_never_a_silent_success(diff):
    both = [result("x"), result("x", on="tract")]
    assert "tract is only in the old run" in diff(both, [result("x")])[1]
    assert diff(both, [result("x", on="other")])[0] == 2
    assert diff([result("x")], [result("y")])[0] == 2
