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
    ids = {each.ref.id for each in select(["ops", "generated"], opconform.Filter())}
    named = re.findall(r"`(\w+/\w+/[^`]+)`", (ROOT / "docs" / "findings.md").read_text("utf-8"))
    assert len(named) > 30
    assert [each for each in named if {each, f"generated/{each}"}.isdisjoint(ids)] == []
