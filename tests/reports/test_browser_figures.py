"""What the page counts, and that each figure leads to what it counts."""

import pytest
from stored_runs import (
    HOSTILE,
    LONG_REFUSAL,
    backend,
    graph_run,
    mostly_skipped,
    nights,
    result,
    store,
    wrong_values,
)

from opconform.model.result import BaselineOutcome, NodeSketch
from opconform.reports.history import open_history

pytestmark = [pytest.mark.slow, pytest.mark.runtime("chromium")]


def test_skips_do_not_count_against_the_runtime(visit, expect, tmp_path):
    page = visit(mostly_skipped(tmp_path / "r.jsonl"))
    expect(page.locator(".scores .share")).to_have_text(["90.0%", "83.3%", "40.0%"])
    expect(page.locator(".matrix .mark")).to_have_text(["✓", "○", "✕ 1"])
    expect(page.locator(".matrix .score")).to_have_text(["8/8", "0/1", "1/3"])


def test_a_dtypes_cell_opens_as_many_failures_as_it_shows(visit, expect, tmp_path):
    dtypes = [("float16",), ("float16", "float32"), ("float32", "float16")]
    results = [result(f"{at}", "fail", dtypes=each) for at, each in enumerate(dtypes)]
    page = visit(store(tmp_path / "r.jsonl", results), "op=Add")
    expect(page.locator("#support .mark")).to_have_text(["✕ 2", "✕ 1"])
    page.locator("#support a.cell").first.click()
    expect(page.locator("#view h3")).to_have_text("2 failures, from 1 likely cause")


@pytest.fixture
def two_backends(tmp_path):
    pairs = ["pass pass", "pass fail", "pass crash", "fail pass", "skip fail", "pass unsupported"]
    results = [
        result(f"case{at}", status, on)
        for at, pair in enumerate([*pairs, "fail fail"])
        for on, status in zip(("cpu", "cuda", "npu"), [*pair.split(), "pass"], strict=True)
    ]
    return store(tmp_path / "r.jsonl", results)


def test_under_a_status_filter_each_cell_leads_to_its_own_cases(visit, expect, two_backends):
    page = visit(two_backends, "op=Add&status=skip")
    expect(page.locator("#support .mark")).to_have_text(["○", "✕ 1", "✓"])
    expect(page.locator("#view .empty")).to_contain_text("the same cases have 1 failure")
    for cell, shown in [(0, "skip"), (1, "1 failure, from"), (2, "pass")]:
        page.locator("#support a.cell").nth(cell).click()
        expect(page.locator("#view")).to_contain_text("case4")
        expect(page.locator("#view")).to_contain_text(shown)
        page.go_back()
    page.locator("#view .empty a").click()
    expect(page.locator(".result code")).to_have_text(["case4"])
    page = visit(two_backends, "status=skip")
    page.locator(".scores a.is-fail").click()
    expect(page.locator(".result code")).to_have_text(["case4"])


def test_several_backends_can_be_chosen_and_told_apart(visit, expect, two_backends):
    page = visit(two_backends, "view=cases")
    page.get_by_text("Any backend").click()
    for name in ("cpu", "cuda"):
        page.get_by_role("checkbox", name=name).check()
    page.select_option("[name=status]", "differing")
    page.reload()
    expect(page.locator(".matrix thead th")).to_have_text(["Case", "cpu1.0", "cuda1.0"])
    expect(page.locator(".matrix tbody th")).to_have_text(["case1", "case2", "case3", "case5"])


def test_compare_lists_what_fails_on_one_and_passes_on_the_other(visit, expect, two_backends):
    page = visit(two_backends, "view=compare")
    expect(page.locator("#view h3")).to_have_text("They differ on 4 of the 6 cases tested on both")
    section = page.locator("details", has_text="failing on cuda, and passing on cpu")
    section.locator("summary").click()
    expect(section.locator("code")).to_have_text(["case1", "case2"])
    section.locator(".result").last.click()
    expect(page.locator("dialog .verdict")).to_contain_text("crash on cuda")
    page.keyboard.press("Escape")
    page.wait_for_url(lambda url: "case=" not in url)
    page.select_option("[name=second]", "npu")
    expect(page.locator("#view h3")).to_contain_text("differ on 2 of the 6")


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("conv", ["Conv", "Pad"]),
        ("sign of zero", ["Where"]),
        ("could not conve", ["Adagrad"]),
        ("(2", ["Adagrad"]),
    ],
)
def test_search_finds_causes_and_not_parts_of_other_words(query, found, visit, expect, tmp_path):
    results = [
        result("a", "unsupported", op="Adagrad", message="Could not convert (2, 3)"),
        result("b", op="Conv"),
        result("c", "error", op="Pad", message="the fused Conv is wrong"),
        result("d", "fail", op="Where", detail=wrong_values("0.0", "-0.0")),
    ]
    page = visit(store(tmp_path / "r.jsonl", results))
    page.fill("[name=q]", query)
    expect(page.locator(".matrix tbody th")).to_have_text(found)


def test_a_first_baseline_is_no_alarm(visit, expect, tmp_path):
    outcome = BaselineOutcome(update="1 added, 0 changed, 0 dropped", first_for=["ort"])
    results = [result("x", "fail", change="new")]
    page = visit(store(tmp_path / "r.jsonl", results, baseline="b.yaml", baseline_outcome=outcome))
    expect(page.locator("#changes h2")).to_have_text("Recorded a first baseline")
    expect(page.locator("#changes .alert, #changes .result")).to_have_count(0)


def test_a_change_says_what_was_expected_and_stale_entries_show(visit, expect, tmp_path):
    outcome = BaselineOutcome(stale=[HOSTILE])
    results = [result("x", "crash", change="changed", expected="fail (shape)")]
    page = visit(store(tmp_path / "r.jsonl", results, baseline="b.yaml", baseline_outcome=outcome))
    expect(page.locator(".alert .result")).to_contain_text("The baseline expects fail (shape).")
    page.get_by_text("1 stale entry").click()
    expect(page.locator(".stale code")).to_contain_text("<img src=x")
    page.locator(".alert .result").click()
    expect(page.locator("dialog")).to_contain_text("fail (shape)")


def test_the_reason_for_unsupported_is_whole(visit, expect, tmp_path):
    results = [result("x", "unsupported", message=LONG_REFUSAL)]
    page = visit(store(tmp_path / "r.jsonl", results), "view=cases")
    expect(page.locator(".reason")).to_have_text("Opset 29 is not supported.")
    page.locator(".matrix td a").click()
    expect(page.locator("dialog pre")).to_have_text(LONG_REFUSAL)


def test_a_history_plots_counts_and_dates_each_failure(visit, expect, tmp_path):
    runs = nights(tmp_path, "fppf-fu", "ffps-uu", "pfuffuf")
    page = visit(open_history(runs, lambda _: None))
    expect(page.get_by_role("img", name="Failures: 3, 2, 4")).to_be_visible()
    expect(page.get_by_role("img", name="Untested: 1, 2, 0")).to_be_visible()
    expect(page.locator(".run h4")).to_have_text(["2026-03-03", "2026-03-02", "2026-03-01"])
    for summary in page.locator(".run summary").all():
        summary.click()
    expected = [
        {
            "first tested": ["case4"],
            "now passing": ["case0"],
            "passed before": ["case2"],
            "unsupported before": ["case6"],
        },
        {"passed before, now failing": ["case1"], "went: now unsupported": ["case5"]},
        {"first tested": ["case0", "case3", "case5"]},
    ]
    for run, events in zip(page.locator(".run").all(), expected, strict=True):
        expect(run.locator("details")).to_have_count(len(events))
        for title, cases in events.items():
            expect(run.locator("details", has_text=title).locator("code")).to_have_text(cases)


def test_a_history_of_releases_keeps_text_as_text(visit, expect, tmp_path):
    runs = [
        store(
            tmp_path / f"{at}", [result("x", on=HOSTILE)], backends=[backend(HOSTILE, version=at)]
        )
        for at in ("1.0", "2.0")
    ]
    page = visit(open_history(runs, lambda _: None))
    expect(page.locator(".run h4")).to_have_text(["2.0", "1.0"])
    expect(page.locator("img")).to_have_count(0)


def test_a_graph_is_drawn_with_its_culprit_marked(visit, expect, tmp_path):
    page = visit(graph_run(tmp_path / "r.jsonl", "<img src=x>"), "case=mine/g")
    expect(page.locator(".drawing text")).to_have_text(
        ["<img src=x>", "pads", "Pad", "✕ Relu", "y"]
    )
    expect(page.locator(".drawing .culprit")).to_have_text("✕ Relu")


def test_no_line_of_a_drawing_passes_through_a_node(visit, expect, tmp_path):
    reads = {"a": ["x"], "b": ["a"], "c": ["b", "w"], "y": ["c", "x", "a"]}
    graph = [NodeSketch(name=y, op="Sum", inputs=xs, outputs=[y]) for y, xs in reads.items()]
    failure = result("g", "fail", detail=wrong_values(graph=graph))
    page = visit(store(tmp_path / "r.jsonl", [failure]), "case=g")
    expect(page.locator(".drawing .node")).to_have_count(4)
    assert not page.evaluate("""() => {
        const all = (tag) => [...document.querySelectorAll(`.drawing ${tag}`)];
        const middles = all("path").map((line) => line.getPointAtLength(line.getTotalLength() / 2));
        return middles.some((point) => all("rect").some((box) => box.isPointInFill(point)));
    }""")
