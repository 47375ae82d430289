import io

import pytest
from stored_runs import HOSTILE, backend, opened, result, store, wrong_values

from opconform.model.result import Header
from opconform.reports.causes import answer_of, cause_of
from opconform.reports.terminal import print_summary
from opconform.reports.wording import repro_command


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def summary(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)

    def render(results, file=None, require_support=False, **header):
        file = file or io.StringIO()
        run = opened(store(tmp_path / "run.jsonl", results, **header))
        print_summary(run, file, require_support=require_support)
        file.seek(0)
        return file.read()

    return render


def test_shows_the_matrix_the_worst_element_and_every_status(summary):
    text = summary(
        [result("a"), result("b", "fail", detail=wrong_values()), result("c", "skip", op="Mul")],
        backends=[backend(options={"precision": "tf32"})],
        cases=4,
        notes=["2 were left out"],
    )
    rows = [line.split() for line in text.splitlines()]
    assert ["Add", "1/2", "1F"] in rows
    assert ["Mul", "0/0", "?"] in rows
    assert "[1, 2]: got 2.5, wanted 3, allowed 1e-06" in text
    assert "ort (1.0, judged at precision=tf32)" in text
    assert "1 pass, 1 fail, 0 error, 0 crash, 0 timeout, 0 unsupported, 1 skip, 1 not run" in text
    assert "2 were left out" in text


@pytest.mark.parametrize("backends", [12, 30])
def test_many_operators_and_backends_fit_80_columns(backends, summary):
    results = [
        result(f"{op}", "fail" if op % 10 == 0 else "pass", f"backend-{on}", op=f"Operator{op}")
        for op in range(200)
        for on in range(backends)
    ]
    text = summary(results)
    assert max(map(len, text.splitlines())) <= 80
    assert {f"Operator{op}" for op in range(200)} <= set(text.split())
    assert text.count(" 1F") == 20 * backends


def test_changes_come_first_and_expected_failures_are_only_counted(summary):
    results = [
        result("known", "fail", change="expected"),
        result("fresh", "crash", change="new"),
        result("mended", change="fixed"),
    ]
    text = summary(results, baseline="base.yaml")
    assert text.lstrip().startswith("2 changes from the baseline; base.yaml expects 1 result")
    assert text.index("fresh") < text.index("mended") < text.index("Operator")
    assert "known" not in text


def test_lists_incidents_flaky_cases_and_required_support(summary):
    results = [
        result("shaky", "fail", flaky=True),
        result("once", incident="died of SIGSEGV"),
        result("absent", "unsupported"),
    ]
    assert "absent" not in summary(results)
    text = summary(results, require_support=True)
    assert all(part in text for part in ["Flaky: 1", "died of SIGSEGV", "unsupported absent"])


def test_names_stay_text_and_colour_needs_a_terminal(summary):
    results = [result(HOSTILE, "error", HOSTILE, op=HOSTILE, message=HOSTILE)]
    text = summary(results, notes=[HOSTILE], baseline=HOSTILE)
    assert text.replace("\n", "").isprintable()
    assert "\\x1b[31m" in text
    assert "\x1b[31merror\x1b[0m" in summary(results, Terminal())
    assert "\\xe9" in summary(results, io.TextIOWrapper(io.BytesIO(), encoding="ascii"))


def test_errors_that_differ_only_in_numbers_share_a_cause():
    def cause(message, op="Add"):
        return cause_of(result("some/case", "error", message=message, op=op))

    assert cause("bad shape {2,3} at 0x7f3a") == cause("bad shape {4,5,6} at 0x11", "Mul")
    assert cause("no float16") != cause("no float32")


def test_slight_errors_are_one_answer_only_when_equal():
    def answer(got):
        return answer_of(result("x", "fail", detail=wrong_values(got, wanted="3")))

    assert answer("7.0001") == answer("7.0002")
    assert answer("3.0001") != answer("2.9999")


def test_value_failures_part_by_operator_and_symptom():
    def cause(op, got):
        return cause_of(result("x", "fail", op=op, detail=wrong_values(got)))

    assert cause("Add", "1") == cause("Add", "2")
    assert len({cause("Add", "1"), cause("Mul", "1"), cause("Add", "nan")}) == 3


@pytest.mark.parametrize(
    ("case", "suite", "seed", "words"),
    [
        ("onnx/abs", "onnx", 0, "onnx/abs -b ort:opt=all --out repro"),
        (
            "a $(b)",
            "my specs",
            3,
            "'a $(b)' -b ort:opt=all --out repro --suite 'my specs' --seed 3",
        ),
    ],
)
def test_repro_command(case, suite, seed, words):
    command = repro_command(
        result(case, suite=suite), backend(spec="ort:opt=all"), Header(seed=seed)
    )
    assert command == f"opconform repro {words}"
