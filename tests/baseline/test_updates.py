"""An update loses nothing, and a known failure can't get worse unseen."""

import fnmatch
import os
import random
from pathlib import Path

import pytest
from unruly import BACKEND, write_spec

import opconform
from opconform.baseline import patterns
from opconform.baseline.storage import read_baseline
from opconform.cli import main

FILE = Path("baseline.yaml")


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def spec(path, *, heading="", **cases):
    """Each case is Neg of 127 ones, with a golden that is `wrong` so many times, by `off`."""
    lines = ["format: 1", heading, "op: Neg", "cases:"]
    for name, how in cases.items():
        wrong, off = how if isinstance(how, tuple) else (how, 5)
        golden = [-1 + off] * wrong + [-1] * (127 - wrong)
        tensors = "inputs: [{dtype: float32, shape: [127], fill: 1}]"
        lines.append(
            f"- {{name: {name}, {tensors}, outputs: [{{dtype: float32, data: {golden}}}]}}"
        )
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("\n".join(lines))
    return path


def run(*targets, update=True, backend="reference", **options):
    return opconform.run(targets, backend, jobs=1, baseline=FILE, update_baseline=update, **options)


def reasons(label="reference"):
    return {entry.case: entry.reason for entry in read_baseline(FILE).backends[label]}


def give_reasons():
    FILE.write_text(FILE.read_text().replace('reason: ""', "reason: mine"))


@pytest.mark.parametrize(
    ("first", "second", "heading"),
    [
        ("a.yaml", "b.yaml", ""),
        ("a.yaml", "b.yaml", "suite: shared"),
        ("x/s.yaml", "y/s.yaml", ""),
        ("x/specs/a.yaml", "y/specs/b.yaml", "folders"),
        ("x/specs/a.yaml", "y/specs/a.yaml", "folders"),
    ],
)
@pytest.mark.parametrize("others", [1, 9], ids=["a copy", "its own"])
def test_updating_from_one_source_keeps_the_entries_of_another(first, second, heading, others):
    files = spec(first, heading=heading * (":" in heading), one=1), second
    spec(second, heading=heading * (":" in heading), two=others)
    targets = [str(Path(each).parent) if heading == "folders" else each for each in files]
    run(*targets)
    give_reasons()
    before = reasons()
    assert len(before) == 2
    for _ in range(2):
        assert run(targets[0]).stale == []
        assert reasons() == before


def test_entries_that_name_no_source_are_kept_where_they_may_be_another_folders():
    FILE.write_text("format: 1\nbackends: {reference: [{case: specs/b/two, status: fail}]}")
    spec("specs/a.yaml", one=1)
    for _ in range(2):
        (stale,) = run("specs").stale
        assert "specs/b/two matches no case here" in stale
        assert reasons().keys() == {"specs/a/one", "specs/b/two"}


def test_the_entries_of_a_deleted_file_are_dropped_and_those_of_a_renamed_one_follow_it():
    spec("specs/a.yaml", one=1), spec("specs/b.yaml", two=2), spec("c.yaml", three=3)
    run("specs", "c.yaml")
    give_reasons()
    os.remove("specs/b.yaml")
    os.rename("c.yaml", "d.yaml")
    run("specs", "d.yaml")
    assert reasons() == {"specs/a/one": "mine", "d/three": "mine"}


def test_an_update_keeps_the_files_mode_and_reads_utf_16():
    run(spec("a.yaml", one=1))
    FILE.write_text(FILE.read_text().replace('""}', "naïve} # é"), "utf-16", newline="\r\n")
    FILE.chmod(0o640)
    assert run("a.yaml").baseline_updated
    assert FILE.stat().st_mode & 0o777 == 0o640
    (entry,) = read_baseline(FILE).backends["reference"]
    assert (entry.reason, entry.comments) == ("naïve", ("# é",))


def test_paths_that_are_not_utf_8_and_an_escaped_emoji_beside_a_comment_are_taken():
    folder = os.fsdecode(b"caf\xe9")
    file, options = Path(folder, "known"), {"out": "out", "update_baseline": True}
    opconform.run(spec(f"{folder}/a.yaml", one=1), "reference", baseline=file, **options)
    file.write_text(file.read_text().replace('""}', '"\\ud83d\\ude00"}  # mine'))
    (result,) = opconform.run(f"{folder}/a.yaml", "reference", baseline=file, **options)
    assert (result.change, result.reason) == ("expected", "\N{GRINNING FACE}")


def test_a_baseline_that_cannot_be_written_is_refused_before_the_run():
    started = []
    with pytest.raises(opconform.UsageError, match=r"can't write a\.yaml/baseline"):
        opconform.run(
            spec("a.yaml", one=1),
            baseline="a.yaml/baseline.yaml",
            update_baseline=True,
            on_start=lambda *_: started.append(True),
        )
    assert not started


@pytest.mark.parametrize(
    ("recorded", "now", "change"),
    [
        (2, 120, "changed"),
        (120, 2, "changed"),
        (64, 127, "changed"),
        (2, 3, "expected"),
        ((127, 0.001), 127, "changed"),
    ],
)
def test_a_known_failure_that_grows_or_shrinks_is_a_change(recorded, now, change):
    run(spec("a.yaml", one=recorded))
    # Its golden stands in for the runtime, so the digest must not say that the case changed.
    (entry,) = read_baseline(FILE).backends["reference"]
    (case,) = opconform.cases(spec("a.yaml", one=now))
    FILE.write_text(FILE.read_text().replace(entry.digest, case.digest()))
    (result,) = run("a.yaml", update=False)
    assert result.change == change
    assert (f"{entry.wrong} wrong elements" in result.expected) == (change == "changed")
    run("a.yaml")
    assert run("a.yaml", update=False).exit_code == 0


@pytest.mark.usefixtures("unruly_state")
def test_many_new_errors_are_recorded_with_their_message_and_a_warning():
    write_spec(Path("s.yaml"), {"a": "behave", "b": "raise", "c": "raise", "d": "raise"})
    (warning,) = run("s.yaml", backend=BACKEND).warnings
    assert "3 of 4 cases" in warning
    assert "the kernel gave up" in warning
    assert FILE.read_text().count("the kernel gave up") == 3
    assert run("s.yaml", backend=BACKEND).warnings == []


def test_resuming_holds_the_stored_results_against_the_baseline_as_it_is_now():
    FILE.write_text("format: 1\nbackends: {reference: []}")
    assert run(spec("a.yaml", one=1), update=False, out="out").exit_code == 1
    FILE.write_text("format: 1\nbackends: {reference: [{case: a/one, status: fail, reason: r}]}")
    resumed = run("a.yaml", update=False, out="out", resume=True)
    assert resumed.exit_code == 0
    assert [(each.change, each.reason) for each in resumed] == [("expected", "r")]


def test_stored_shards_update_a_baseline_as_the_whole_run_would():
    run(spec("a.yaml", gone=1, kept=2))
    give_reasons()
    earlier = FILE.read_text()
    spec("a.yaml", kept=2, **{f"new{at}": at for at in range(3, 9)})
    run("a.yaml")
    whole = FILE.read_text()
    for shard in "12":
        main(["run", "a.yaml", "-b", "reference", "-j1", "--shard", f"{shard}/2", "--out", shard])

    FILE.write_text(earlier)
    assert main(["baseline", str(FILE), "1", "2"]) == 1
    assert FILE.read_text() == earlier
    assert main(["baseline", str(FILE), "1", "--update"]) == 0
    assert "a/gone" in reasons()
    assert main(["baseline", str(FILE), "1", "2", "--update"]) == 0
    assert FILE.read_text() == whole
    assert main(["baseline", str(FILE), "1", "2"]) == 0


def test_a_stored_run_that_was_filtered_drops_nothing():
    run(spec("a.yaml", one=1, two=2))
    main(["run", "a.yaml", "-b", "reference", "-j1", "--exclude", "two", "--out", "part"])
    assert main(["baseline", str(FILE), "part", "--update"]) == 0
    assert reasons().keys() == {"a/one", "a/two"}


def test_the_index_of_patterns_finds_what_trying_them_all_does():
    draw = random.Random(0)
    pieces = [*"ab/", "ababab/ab", "*", "?", "[ab]", "[!a]", "[*]", "[]]", "[", "]"]
    texts = list({"".join(draw.choices(pieces, k=draw.randint(1, 5))) for _ in range(300)})
    index = patterns.Patterns(texts)
    for _ in range(300):
        case_id = "".join(draw.choices([*"ab/*[]", "ababab/ab"], k=draw.randint(1, 5)))
        wanted = {text for text in texts if fnmatch.fnmatchcase(case_id, text)}
        assert set(index.matching(case_id)) == wanted


@pytest.mark.parametrize("form", ["s/case_{}_*", "*/case_{}_?", "s/*e_{}_*"])
def test_an_id_is_tried_against_few_of_many_patterns(form, monkeypatch):
    tried = []
    monkeypatch.setattr(patterns, "fnmatchcase", lambda *pair: tried.append(pair))
    index = patterns.Patterns([form.format(at) for at in range(1000)])
    for at in range(1000):
        index.matching(f"s/case_{at}_x")
    assert 1000 <= len(tried) <= 4000
