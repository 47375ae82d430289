"""Back, reloading and shared links keep the reader's place, and the page fits the screen."""

import pytest
from stored_runs import backend, result, store, wrong_values

from opconform.model.result import TensorSketch

pytestmark = [pytest.mark.slow, pytest.mark.runtime("chromium")]

PHONE = {"width": 390, "height": 750}


@pytest.fixture
def long_run(tmp_path):
    """Op99 has 30 failures, and each other operator a lighter one."""
    results = [result(f"one/{at}", "fail", op=f"Op{at}", severity="slight") for at in range(99)]
    results += [result(f"many/{at:02}", "fail", op="Op99") for at in range(30)]
    return store(tmp_path / "r.jsonl", results)


def entries(page):
    return page.evaluate("history.length")


def test_back_undoes_a_search(visit, expect):
    page = visit()
    page.locator("[name=q]").press_sequentially("where", delay=120)
    page.wait_for_url(lambda url: url.endswith("q=where"))
    page.go_back()
    expect(page.locator(".matrix tbody th")).to_have_text(["Add", "Conv", "Where"])
    expect(page.locator("[name=q]")).to_have_value("")


def test_back_and_reload_return_to_the_same_row(visit, expect, long_run):
    page = visit(long_run)
    cell = page.locator("tr", has_text="Op80").locator("a.cell")
    cell.click()
    expect(page.locator("#view h3")).to_be_in_viewport()
    page.go_back()
    expect(cell).to_be_in_viewport()
    expect(cell).to_be_focused()
    page.reload()
    expect(cell).to_be_in_viewport()


def test_back_returns_to_a_list_that_was_made_longer(visit, expect, long_run):
    page = visit(long_run, "view=cases")
    page.get_by_role("button", name="Show more").click()
    page.get_by_role("link", name="About").click()
    page.go_back()
    expect(page.locator(".matrix tbody tr")).to_have_count(100)


def test_reloading_keeps_the_theme_and_the_unfolded_causes(visit, expect, long_run):
    page = visit(long_run, "view=failures")
    before = entries(page)
    page.get_by_role("button", name="Light / dark").click()
    for at in (3, 5, 7, 5):
        page.locator(".cause summary").nth(at).click()
    expect(page.locator(".cause[open]")).to_have_count(2)
    page.wait_for_url(lambda url: url.count("open=") == 2)
    unfolded = page.locator(".cause[open] code").all_text_contents()
    page.reload()
    expect(page.locator(".cause[open] code")).to_have_text(unfolded)
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    assert entries(page) == before


@pytest.mark.parametrize("case", ["many/29", "one/98"])
def test_a_shared_link_unfolds_its_cause(case, visit, expect, long_run):
    page = visit(long_run, f"view=failures&case={case}&on=ort")
    page.get_by_role("button", name="Close").click()
    expect(page.locator(".cause[open] summary")).to_be_in_viewport()
    expect(page.locator(".cause[open]")).to_contain_text(case)
    page.wait_for_url(lambda url: "case=" not in url and "open=" in url)
    page = visit(long_run, page.url.partition("#")[2])
    expect(page.locator(".cause[open] summary")).to_be_in_viewport()


def test_closed_cases_leave_nothing_in_the_history(visit, expect):
    page = visit()
    page.get_by_role("link", name="Cases").click()
    for at in range(3):
        page.locator(".matrix td a").nth(at).click()
        page.locator(".verdicts a:not([aria-current])").click()
        page.get_by_role("button", name="Close").click()
        page.wait_for_url(lambda url: "case=" not in url)
    page.go_back()
    expect(page.locator(".scores")).to_be_visible()


def test_stepping_through_a_menu_is_one_entry(visit, expect):
    page = visit()
    before = entries(page)
    page.locator("[name=op]").focus()
    for _ in range(3):
        page.keyboard.press("ArrowDown")
    expect(page.locator("h2.operator b")).to_have_text("Where")
    assert entries(page) == before + 1
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    assert entries(page) == before + 2


@pytest.fixture
def twenty_backends(tmp_path):
    numbers = ["-1.2345678e-07"] * 16
    inputs = [TensorSketch(dtype="float32", shape=[16], first=numbers)]
    detail = wrong_values(*numbers[:2], inputs=inputs)
    labels = [f"onnxruntime:provider=Number{at}" for at in range(20)]
    results = [
        result(f"{at}", "pass" if at else "fail", on, message=" ".join(numbers), detail=detail)
        for on in labels
        for at in range(120)
    ]
    backends = [backend(label, spec=f"{label},library=/{'x' * 90}") for label in labels]
    return store(tmp_path / "r.jsonl", results, backends=backends)


def overflows(element):
    return element.evaluate("(each) => each.scrollWidth > each.clientWidth")


def test_twenty_backends_fit_a_laptop_and_the_tabs_come_first(visit, expect, twenty_backends):
    page = visit(twenty_backends)
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    expect(page.locator("#views a").first).to_be_focused()
    assert not overflows(page.locator(".panel.scroll"))
    assert not overflows(page.locator(".frame"))
    assert not any(map(overflows, page.locator(".matrix .cell").all()))
    page.get_by_role("link", name="Cases").click()
    assert not overflows(page.locator(".frame"))


def test_a_phone_shows_names_and_whole_numbers(visit, expect, twenty_backends):
    page = visit(twenty_backends)
    page.set_viewport_size(PHONE)
    expect(page.locator("#views a").last).to_be_in_viewport()
    figures = page.locator(".scores tbody tr").first.locator("[data-name]")
    for figure in figures.all():
        expect(figure).to_be_in_viewport(ratio=1)
    names = figures.evaluate_all("(all) => all.map((x) => getComputedStyle(x, '::before').content)")
    assert [name.strip('" ') for name in names] == [
        "Right",
        "Supported",
        "Untested",
        "pass",
        "fail",
    ]
    for view in ("Failures", "Cases", "Compare", "About"):
        page.get_by_role("link", name=view).click()
        assert not overflows(page.locator("html")), view
    assert min(each.bounding_box()["width"] for each in page.locator("dd").all()) > 180
    page.evaluate("location.hash = 'case=0'")
    expect(page.locator("dialog .got")).to_be_visible()
    lines_of_each_number = page.evaluate("""() => {
        const dialog = document.querySelector("dialog");
        const texts = document.createTreeWalker(dialog, NodeFilter.SHOW_TEXT);
        const counts = [];
        while (texts.nextNode()) {
            for (const { index, 0: found } of texts.currentNode.data.matchAll(/-1.2345678e-07/g)) {
                const range = new Range();
                range.setStart(texts.currentNode, index);
                range.setEnd(texts.currentNode, index + found.length);
                counts.push(range.getClientRects().length);
            }
        }
        return counts;
    }""")
    assert lines_of_each_number == [1] * 34
