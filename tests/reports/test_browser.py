import pytest
from stored_runs import HOSTILE, backend, graph_run, result, store, wrong_values

from opconform.model.result import TensorSketch
from opconform.reports import html

pytestmark = [pytest.mark.slow, pytest.mark.runtime("chromium")]


def test_first_screen(visit, expect):
    page = visit()
    scores = page.locator(".scores tbody tr").first
    expect(scores).to_contain_text("33.3%")
    expect(scores).to_contain_text("opt=all")
    expect(scores.get_by_role("img")).to_have_accessible_name(
        "2 pass, 3 fail, 1 crash, 1 unsupported"
    )
    expect(page.locator(".matrix tbody th")).to_have_text(["Add", "Conv", "Where"])
    expect(page.locator(".matrix tbody .composed")).to_have_count(1)
    expect(page.locator("main > section").first).to_contain_text("2 changes from the baseline")


@pytest.mark.parametrize(
    ("name", "value", "cases"),
    [
        ("op", "Conv", 3),
        ("dtype", "float16", 1),
        ("suite", "my specs", 3),
        ("tag", "broadcast", 1),
        ("status", "crash", 1),
        ("status", "failing", 4),
    ],
)
def test_filters_are_kept_in_the_url(name, value, cases, visit, expect):
    page = visit(fragment="view=cases")
    page.select_option(f"[name={name}]", value)
    expect(page.locator(".matrix tbody tr")).to_have_count(cases)
    page.reload()
    expect(page.locator(".matrix tbody tr")).to_have_count(cases)
    expect(page.locator(f"[name={name}]")).to_have_value(value)
    page.go_back()
    expect(page.locator(".matrix tbody tr")).to_have_count(7)


def test_search_and_open_a_failure_by_keyboard(visit, expect):
    page = visit()
    page.keyboard.press("/")
    page.keyboard.type("WHERE broad")
    expect(page.locator(".matrix tbody th")).to_have_text(["Where"])
    page.locator(".matrix tbody th a").focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    line = page.locator(".cause .result")
    line.press("Enter")
    expect(page.locator("dialog .got")).to_have_text("0")
    page.keyboard.press("Escape")
    expect(line).to_be_focused()
    page.wait_for_url(lambda url: "case=" not in url)
    line.press("Enter")
    expect(page.locator("dialog")).to_be_visible()


def test_a_deep_link_shows_the_whole_failure(visit, expect):
    panel = visit(fragment="case=ops/where/broadcast&on=alpha").locator("dialog")
    expect(panel.locator("#repro")).to_have_text(
        "opconform repro ops/where/broadcast -b alpha:opt=all --out repro"
    )
    expect(panel.locator(".picture .wrong")).to_have_count(1)
    expect(panel.locator("a[href^=https]")).to_have_count(1)
    for text in ["bool [2, 1]", "kernel warning", "agree with each other against the golden"]:
        expect(panel).to_contain_text(text)


def test_an_operator_opens_onto_dtypes_and_accuracy(visit, expect):
    page = visit()
    page.get_by_role("link", name="Add", exact=True).click()
    expect(page.locator("#support tbody th")).to_have_text(["float16", "float32", "int32"])
    expect(page.locator("#accuracy .mark")).to_have_text(["0.5", "1.5"])


@pytest.mark.parametrize(
    ("name", "third"),
    [
        ("ort", []),
        ("tract", [result("x", on="c")]),
        ("tract", [result("x", "fail", "c", detail=wrong_values(fingerprint="two"))]),
    ],
    ids=["one runtime twice", "one passes", "answers differ"],
)
def test_agreement_is_claimed_only_where_it_holds(name, third, visit, expect, tmp_path):
    results = [result("x", "fail", on, detail=wrong_values()) for on in "ab"] + third
    backends = [backend("a", name="ort"), backend("b", name=name), backend("c")]
    page = visit(store(tmp_path / "run.jsonl", results, backends=backends), "case=x")
    expect(page.locator("dialog .got")).to_be_visible()
    expect(page.locator("dialog .notice")).to_have_count(0)


def test_text_from_a_run_stays_text(visit, expect, tmp_path):
    detail = wrong_values(
        HOSTILE,
        attrs={HOSTILE: HOSTILE},
        inputs=[None, TensorSketch(dtype="string", shape=[1], first=[HOSTILE])],
        source={"url": "javascript:alert(1)"},
        stderr=HOSTILE,
    )
    failure = result(HOSTILE, "fail", HOSTILE, op=HOSTILE, message=HOSTILE, detail=detail)
    page = visit(store(tmp_path / "run.jsonl", [failure], suites=[HOSTILE]))
    page.locator(".matrix tbody .cell").click()
    page.locator(".cause .result").click()
    expect(page.locator("dialog .got")).to_contain_text("<img src=x")
    assert page.locator("#case-title").text_content() == HOSTILE
    expect(page.locator("img, a:not([href^='#'])")).to_have_count(0)


def test_a_large_run_is_compressed_grouped_and_bounded(visit, expect, tmp_path, monkeypatch):
    monkeypatch.setattr(html, "_COMPRESS_FROM", 0)
    monkeypatch.setattr(html, "_FEWER_DETAILS_FROM", 30_000)
    results = [
        result(f"{number}", "fail", op=f"Op{number // 4900}", detail=wrong_values(str(number)))
        for number in range(5000)
    ]
    page = visit(store(tmp_path / "run.jsonl", results), "view=failures")
    expect(page.locator(".cause .count")).to_have_text(["4,900", "100"])
    expect(page.locator("#notices")).to_contain_text("without details")
    for case in ("130", "4901"):
        page.evaluate("(hash) => { location.hash = hash; }", f"case={case}")
        expect(page.locator("dialog .got")).to_have_text(case)
    page.evaluate("location.hash = 'case=4999'")
    expect(page.locator("dialog .notice")).to_contain_text("details were left out")


def test_headers_stay_in_view_and_missing_results_count(visit, expect, tmp_path):
    results = [result(f"{number}", op=f"Op{number}") for number in range(100)]
    page = visit(store(tmp_path / "run.jsonl", results, cases=200))
    expect(page.locator("[data-name=Untested]")).to_have_text("50.0%")
    expect(page.locator(".scores a.is-not-run")).to_have_text("100")
    page.get_by_role("link", name="Op99").scroll_into_view_if_needed()
    expect(page.locator(".matrix thead th").last).to_be_in_viewport()
    expect(page.get_by_role("link", name="Op0")).not_to_be_in_viewport()


def test_severity_error_and_unjudged_elements(visit, expect, tmp_path):
    results = [
        *(result(f"s/{at}", "fail", op="Exp", severity="slight") for at in range(3)),
        result("s/wrong", "fail", op="Sub", severity="ordinary", after_earlier_work=True),
        result("s/part", unjudged=4, relative_error=2.5e-7, note="computed in float32"),
    ]
    stored = store(tmp_path / "r.jsonl", results)
    page = visit(stored, "view=failures")
    expect(page.locator(".cause summary .severity")).to_have_text(["ordinary", "slight"])
    page.select_option("[name=severity]", "ordinary")
    expect(page.locator(".cause .result")).to_contain_text(["depends on earlier work"])
    page = visit(stored, "op=Add")
    expect(page.locator("#accuracy .mark")).to_have_text(["2.5e-7"])
    page = visit(stored, "view=cases&status=unjudged")
    expect(page.locator(".matrix tbody td")).to_contain_text(["4 unjudged"])
    page.locator(".matrix tbody td a").click()
    expect(page.locator("dialog")).to_contain_text("computed in float32")


def test_graphs_have_rows_of_their_own(visit, expect, tmp_path):
    page = visit(graph_run(tmp_path / "r.jsonl"))
    expect(page.locator("#facts")).to_contain_text("7 cases: 5 graphs, and the rest of 2 operators")
    rows = ["Pad", "Relu", "graphs/casts", "graphs/padding", "other graphs"]
    expect(page.locator(".matrix tbody th")).to_have_text(rows)
    expect(page.locator(".matrix .score")).to_have_text(["1/1", "0/1", "1/1", "1/3", "0/1"])
    page.locator(".matrix a.broken").first.click()
    expect(page.locator("#view")).to_contain_text("1 failure, from 1 likely cause")
    page.go_back()
    page.get_by_role("link", name="graphs/padding", exact=True).click()
    expect(page.locator("#support .score")).to_have_text(["1/3"])
    expect(page.locator(".symptom")).to_have_text(["graphs/padding/pool wrong values"])


def test_an_operator_finds_its_graphs_and_is_not_scored_on_them(visit, expect, tmp_path):
    page = visit(graph_run(tmp_path / "r.jsonl"), "op=Pad")
    expect(page.locator("#support .score")).to_have_text(["1/1"])
    expect(page.locator("#graphs tbody th")).to_have_text(["graphs/padding", "other graphs"])
    page.select_option("[name=op]", "Cast")
    expect(page.locator("#graphs tbody th")).to_have_text(["graphs/casts"])
    page = visit(tmp_path / "r.jsonl", "view=cases&q=relu")
    expect(page.locator(".matrix tbody tr")).to_have_count(5)


def test_a_graphs_panel(visit, expect, tmp_path):
    page = visit(graph_run(tmp_path / "r.jsonl", "<img src=x>"), "case=mine/g")
    lines = ["t = Pad(<img src=x>, pads, mode=edge)", "y = Relu(t)"]
    expect(page.locator(".nodes code")).to_have_text(lines)
    expect(page.locator(".culprit code")).to_have_text(lines[1:])
    expect(page.locator("#blame")).to_contain_text("run alone, the Relu 'y' fails too")
    expect(page.get_by_role("heading", name="Inputs of run 2 of 3")).to_be_visible()
    expect(page.get_by_role("cell", name="<img src=x>")).to_be_visible()
