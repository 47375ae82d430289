"""A browser for the tests of the HTML page."""

import shutil
from pathlib import Path

import pytest
from stored_runs import opened

from opconform.reports import html

SAMPLE = Path(__file__).with_name("format_1.jsonl")
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    return expect


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a run's report; a script error or a request for anything else fails the test."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    path = tmp_path / "index.html"
    problems = []
    requests = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def open_report(results=SAMPLE, fragment=""):
        html.write_html(opened(results) if isinstance(results, Path) else results, path)
        page.goto("about:blank")
        page.goto(f"{path.as_uri()}#{fragment}")
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_report
    page.close()
    assert problems == []
    assert all(url.startswith((path.as_uri(), "blob:", "data:")) for url in requests)
