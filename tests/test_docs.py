import re
from pathlib import Path

import pytest

import opconform
from opconform.suites.selection import select

ROOT = Path(__file__).parent.parent
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/*.md")])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", page.read_text("utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_cases_that_findings_name_exist():
    ids = {each.ref.id for each in select(["ops", "onnx", "generated"], opconform.Filter())}
    pages = [page.read_text("utf-8") for page in PAGES if "findings" in page.as_posix()]
    rows = [line for page in pages for line in page.splitlines() if line.startswith("|")]
    named = re.findall(
        r"`((?:ops|onnx(?!/src/)|generated|[A-Z]\w+)/[^` .]+[^` ]*)`", "\n".join(rows)
    )
    named = [each for each in named if not each.endswith(".cpp")]  # a runtime's source file
    assert len(named) > 200
    assert [each for each in named if {each, f"generated/{each}"}.isdisjoint(ids)] == []
