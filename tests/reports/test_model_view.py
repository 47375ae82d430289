"""The HTML page's view of whole models."""

import pytest
from model_runs import MADE_UP, depth, model_result, model_run, notable
from stored_runs import HOSTILE, result, store

from opconform.model.result import DepthPoint

pytestmark = [pytest.mark.slow, pytest.mark.runtime("chromium")]


@pytest.fixture
def page(visit, tmp_path):
    return visit(model_run(tmp_path / "r.jsonl"))


def test_a_run_without_models_has_no_such_view(visit, expect):
    page = visit(fragment="view=model")
    expect(page.locator("#views a").first).to_have_text("Operators")
    expect(page.locator("#views [aria-current]")).to_have_text("Operators")


def test_it_opens_on_the_verdicts(page, expect):
    expect(page.locator("#views a").first).to_have_attribute("aria-current", "page")
    expect(page.locator("#facts")).to_have_text("1 model · nets/net.onnx")
    verdicts = page.locator(".model-verdict")
    expect(verdicts.locator(".badge")).to_contain_text(["pass", "fail (value)", "unsupported"])
    for text in ["One Conv is wrong", "bfloat16, the runtime's default", "inner values"]:
        expect(verdicts.nth(1)).to_contain_text(text)
    expect(page.get_by_text(MADE_UP)).to_have_count(1)
    expect(page.locator(".notice, .scores")).to_have_count(0)
    verdicts.get_by_role("link", name="vino").click()
    expect(page.locator("#repro")).to_have_text("opconform model nets/net.onnx -b vino")


def test_zeros_and_missing_values_stay_off_the_scale(page, expect):
    def lanes(series):
        return page.locator(f".plot g.{series}").evaluate_all("s => s.map(g => g.dataset.lane)")

    assert lanes("series-0") == ["zero", ""]
    assert lanes("series-1") == ["", "none"]
    assert lanes("series-2") == []
    expect(page.locator(".depth .legend")).to_contain_text("cv (no finite values)")
    expect(page.locator(".plot .rounding polyline[stroke-dasharray]")).to_have_count(2)
    expect(page.locator(".plot text.badge")).to_have_count(3 + 164)


def test_the_plot_names_nodes_for_the_pointer_and_the_keyboard(page, expect):
    readout = page.locator(".readout")
    page.locator(".plot").focus()
    expect(readout).to_contain_text("Node 4, Conv /n4ort: 0 ·")
    page.keyboard.press("ArrowRight")
    expect(readout).to_contain_text("/n8")
    page.keyboard.press("End")
    expect(readout).to_contain_text("vino: no finite value")
    page.locator(".plot .role-wrong").hover()
    expect(readout).to_contain_text("/n200vino: gives wrong values")


@pytest.mark.parametrize("errors", [[0.0], [None], [1.0], [1e-300, 1e300], [0.0, None, 1e-7]])
def test_the_plot_takes_any_figures(errors, visit, tmp_path):
    points = [
        DepthPoint(position=at, node=f"n{at}", op="Relu", error=error, rounding=error)
        for at, error in enumerate(errors, 1)
    ]
    page = visit(store(tmp_path / "r.jsonl", [model_result("m", nodes=len(errors), depth=points)]))
    drawing = page.locator(".plot").inner_html()
    assert "marker" in drawing
    assert "NaN" not in drawing
    assert "Infinity" not in drawing


def test_many_alike_nodes_are_folded_and_each_leads_to_its_case(page, expect):
    vino, cv = page.locator(".findings").all()
    expect(vino.locator(".badge")).to_contain_text(["wrong values", "crashes", "nobody's fault"])
    expect(vino.locator(".finding").first).to_contain_text("a.yaml")
    expect(cv.locator(".finding")).to_contain_text(["164 nodes of Erf"])
    expect(cv.locator(".finding")).to_have_count(1)
    cv.locator("summary").click()
    expect(cv.get_by_role("button")).to_have_text("Show more (152 left)")
    vino.get_by_role("link").last.click()
    expect(page.locator("#repro")).to_have_text("opconform model b.onnx --inputs b.npz -b vino")


def test_nodes_that_only_ran_pass_only_if_the_model_does(page, expect):
    erf = page.locator(".matrix tbody tr").nth(1)
    expect(erf.locator(".cell")).to_have_text(["✓164 ran", "·164 ran", "\u2013164 unsupported"])
    page.locator(".matrix a.broken").click()
    expect(page.locator(".cases tbody th")).to_contain_text(["/n200", "/n302", "/n4"])


def test_a_model_is_no_operator_and_untried_nodes_are_not_missed(page, expect):
    page.get_by_role("link", name="Operators").click()
    expect(page.locator(".matrix tbody th")).to_have_text(["Conv", "Erf", "other graphs"])
    expect(page.locator("[name=op] option")).to_have_text(["Any operator", "Conv", "Erf"])
    expect(page.locator("[data-name=Untested]")).to_have_text(["0.0%"] * 3)
    page.get_by_role("link", name="Cases").click()
    expect(page.locator(".cases")).to_contain_text("not tried")
    expect(page.locator(".is-not-run")).to_have_count(0)


def test_several_models_beside_other_results(visit, expect, tmp_path):
    results = [model_result("a"), model_result("b"), model_result("b", on="cv"), result("ops/add")]
    stored = store(tmp_path / "r.jsonl", results)
    page = visit(stored)
    expect(page.locator("#facts")).to_have_text("2 models · 1 case of 1 operator")
    expect(page.locator(".model h2 b")).to_have_text(["nets/a.onnx", "nets/b.onnx"])
    page.get_by_text("Any backend").click()
    page.get_by_role("checkbox", name="cv").check()
    expect(page.locator(".model h2 b")).to_have_text(["nets/b.onnx"])
    expect(visit(stored, "op=Add").locator("#support .score").first).to_have_text("1/1")


def test_text_stays_text_and_fits_a_phone(visit, expect, tmp_path):
    text = HOSTILE + "x" * 200
    found = notable("wrong", 4, [text], text, case=text, file=text)
    whole = model_result(
        text,
        "fail",
        text,
        text,
        precision=text,
        remarks=[text],
        depth=depth(lambda at: 1.0, lambda at: 1e-7),
        notable=[found] * 3,
        operators={text: {"fail": 1}, "constructor": {"ran": 1}},
    )
    page = visit(store(tmp_path / "r.jsonl", [whole]))
    page.set_viewport_size({"width": 390, "height": 800})
    page.locator("summary.finding").click()
    page.locator(".plot").focus()
    expect(page.locator("details .rows .finding").first).to_contain_text("<img src=x")
    expect(page.locator("img, a:not([href^='#'])")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
