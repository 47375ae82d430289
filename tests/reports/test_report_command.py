import csv
import html
import io
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from stored_runs import HOSTILE, backend, result, store, wrong_values

from opconform.cli import main
from opconform.reports.output import replacing
from opconform.reports.wording import plain

# Never regenerate this file: results that people have stored must keep opening.
FROZEN = Path(__file__).with_name("format_1.jsonl")


@pytest.fixture
def report(capsys):
    def render(path, form, *options):
        assert main(["report", str(path), "--format", form, "--out", "-", *options]) == 0
        return capsys.readouterr().out

    return render


@pytest.fixture
def hostile(tmp_path):
    detail = wrong_values(HOSTILE, stderr=HOSTILE)
    failure = result(HOSTILE, "fail", HOSTILE, op=HOSTILE, message=HOSTILE, detail=detail)
    return store(tmp_path / "results.jsonl", [failure], notes=[HOSTILE], suites=[HOSTILE])


@pytest.mark.parametrize("form", ["html", "markdown", "junit", "csv", "json", "text"])
def test_format_1_opens(form, report):
    assert "my specs/conv/empty" in report(FROZEN, form)


def test_format_1_keeps_its_verdicts(report):
    totals = json.loads(report(FROZEN, "json"))["totals"]
    assert list(totals["alpha"].values()) == [2, 3, 0, 1, 0, 1, 0, 0]
    assert list(totals["beta"].values()) == [2, 1, 1, 0, 1, 1, 1, 0]


@pytest.mark.parametrize("form", ["html", "markdown", "junit", "csv", "json", "text"])
def test_a_run_that_recorded_nothing_still_reports(form, tmp_path, capsys):
    path = store(tmp_path / "run.jsonl", [], backends=[backend()], cases=3)
    assert main(["report", str(path), "--format", form, "--out", "-"]) == 0
    assert "is incomplete" in capsys.readouterr().err


def test_markdown_holds_no_markup_from_a_run(hostile, report):
    text = report(hostile, "markdown")
    assert not re.search(r"<(?!/?code>)|\*a\*|_b_|\[c\]|`e`|[\x00\x1b\r]", text)
    assert plain(HOSTILE) in html.unescape(text)
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        assert len({line.count("|") for line in table.splitlines()}) == 1


def test_markdown_for_one_backend_lists_its_dtypes(report):
    text = report(FROZEN, "markdown", "-b", "alpha")
    assert "| Add | ◐ 2/3 | float32, int32 |  |  | float16 |  |" in text
    assert "beta" not in text


def test_junit_is_valid_xml_whatever_the_names(hostile, report):
    failure = ElementTree.fromstring(report(hostile, "junit")).find(".//failure")
    assert "<img src=x" in failure.get("message")
    assert "\\x00" in failure.get("message")


@pytest.mark.parametrize(
    ("status", "change", "options", "marks"),
    [
        ("pass", None, [], []),
        ("fail", None, [], ["failure"]),
        ("crash", None, [], ["error"]),
        ("unsupported", None, [], ["skipped"]),
        ("skip", None, ["--require-support"], ["failure"]),
        ("fail", "expected", [], ["skipped"]),
        ("pass", "fixed", [], ["failure"]),
        ("unsupported", "lost", [], ["failure"]),
    ],
)
def test_junit_fails_what_fails_the_run(status, change, options, marks, report, tmp_path):
    path = store(tmp_path / "run.jsonl", [result("x", status, change=change)])
    [suite] = ElementTree.fromstring(report(path, "junit", *options))
    assert [mark.tag for mark in suite.find("testcase")] == marks
    for attribute, tag in [("failures", "failure"), ("errors", "error"), ("skipped", "skipped")]:
        assert int(suite.get(attribute)) == marks.count(tag)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "\r=1"])
def test_csv_holds_no_formulas(text, report, tmp_path):
    path = store(tmp_path / "run.jsonl", [result(text, "error", text, message=text, tags=(text,))])
    [row] = csv.DictReader(io.StringIO(report(path, "csv")))
    assert row["case"].endswith(text.strip())
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row.values())


def test_json_keeps_text_exactly(hostile, report):
    assert json.loads(report(hostile, "json"))["results"][0]["case"] == HOSTILE


def test_html_goes_beside_its_run_and_a_suffix_picks_the_format(hostile, tmp_path):
    assert main(["report", str(tmp_path)]) == 0
    assert "<img" not in (tmp_path / "index.html").read_text(encoding="utf-8")
    assert main(["report", str(tmp_path), "--out", str(tmp_path / "new/summary.md")]) == 0
    assert (tmp_path / "new/summary.md").read_bytes().startswith(b"# Operator conformance")


def test_an_input_is_never_overwritten(hostile, tmp_path, capsys):
    before = hostile.read_bytes()
    (tmp_path / "link.json").symlink_to(hostile)
    for out in (hostile, tmp_path / "link.json"):
        assert main(["report", str(tmp_path), "--format", "json", "--out", str(out)]) == 2
        assert "would overwrite stored results" in capsys.readouterr().err
    assert hostile.read_bytes() == before


@pytest.mark.parametrize("content", [b"", b"<html>", b"\xff\xfe{\x00", b"[]", b'{"format": 2}'])
def test_what_is_not_results_is_exit_2(content, tmp_path, capsys):
    (tmp_path / "results.jsonl").write_bytes(content)
    assert main(["report", str(tmp_path)]) == 2
    assert "results.jsonl" in capsys.readouterr().err


def test_a_failed_write_leaves_the_old_report(tmp_path):
    path = tmp_path / "index.html"
    path.write_text("old")

    def write_half():
        with replacing(path) as file:
            file.write("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(OSError, match=r"No space left.*index\.html"):
        write_half()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_failures_are_sorted_and_filtered_by_severity(tmp_path, capsys):
    results = [
        *(result(f"s/near{at}", "fail", op="Exp", severity="slight") for at in range(3)),
        result("s/nan", "fail", op="Max", severity="special"),
        result("s/wrong", "fail", op="Sub", severity="ordinary"),
        result("s/part", unjudged=4),
    ]
    stored = str(store(tmp_path / "r.jsonl", results))
    for form in ("text", "markdown"):
        assert main(["report", stored, "--format", form]) == 0
        shown = capsys.readouterr().out
        assert shown.index("s/wrong") < shown.index("s/nan") < shown.index("s/near0")
        assert "4 elements, in 1 passing case" in shown
    for form in ("text", "markdown", "csv", "json"):
        assert main(["report", stored, "--format", form, "--severity", "special"]) == 0
        shown = capsys.readouterr().out
        assert [name for name in ("s/wrong", "s/nan", "s/near") if name in shown] == ["s/nan"]
    assert main(["report", stored, "--severity", "special"]) == 2
