"""JUnit XML: a suite for each backend, and a test for each case."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import TextIO
from xml.etree.ElementTree import Element, SubElement, tostring

from opconform.model.result import BackendInfo, Header, Result, fails_run
from opconform.reports.graphs import culprits_of, explain_blame, family_of, graph_lines
from opconform.reports.merge import StoredRun
from opconform.reports.scores import Score
from opconform.reports.tally import Tally
from opconform.reports.wording import (
    CHANGES,
    describe_change,
    describe_severity,
    describe_worst,
    plain,
    repro_command,
    verdict_of,
)

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass
class _Suite:
    backend: BackendInfo
    origin: Header
    tests: list[tuple[str, str]] = field(default_factory=list)  # (case, its XML)
    outcomes: Counter[str] = field(default_factory=Counter)
    seconds: float = 0.0


def render_junit(run: StoredRun, file: TextIO, *, require_support: bool = False) -> None:
    suites = {each.label: _Suite(each, run.origins[each.label]) for each in run.header.backends}
    tally = Tally(run, limit=0)
    for result in run:
        suite = suites[result.backend]
        outcome = _outcome(result, require_support)
        suite.tests.append((result.case, _xml(_test(result, outcome, suite))))
        suite.outcomes[outcome] += 1
        suite.seconds += result.seconds
    file.write('<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="opconform">\n')
    for suite in suites.values():
        # Tests are held as text: a tree of them all would take several times the memory.
        element = _suite_element(suite, run, tally.score(suite.backend.label))
        opening, closing, _ = _xml(element).partition("</testsuite>")
        file.write(f"{opening}\n")
        file.writelines(f"{text}\n" for _, text in sorted(suite.tests))
        file.write(f"{closing}\n")
    file.write("</testsuites>\n")


def _xml(element: Element) -> str:
    return _NOT_IN_XML.sub(lambda match: plain(match[0]), tostring(element, encoding="unicode"))


def _outcome(result: Result, require_support: bool) -> str:
    """The name of the element that marks the test, or "" for a pass."""
    if fails_run(result, require_support):
        return "error" if result.status in ("error", "crash", "timeout") else "failure"
    return "" if result.status == "pass" else "skipped"


def _test(result: Result, outcome: str, suite: _Suite) -> Element:
    classname = f"{result.backend}.{family_of(result) or result.op}"
    test = Element("testcase", classname=classname, name=result.case, time=f"{result.seconds:.4f}")
    if outcome:
        change = "expected" if result.change == "expected" else CHANGES.get(result.change or "")
        message = ": ".join(filter(None, [change, verdict_of(result), describe_change(result)]))
        mark = SubElement(test, outcome, type=result.status, message=message)
        lines = [describe_severity(result), describe_worst(result), result.note, result.reason]
        if result.message not in message:
            lines.append(result.message)
        if outcome != "skipped":
            lines += graph_lines(result.detail.graph if result.detail else (), culprits_of(result))
            lines.append(explain_blame(result))
            lines.append(repro_command(result, suite.backend, suite.origin))
        mark.text = "\n".join(filter(None, lines))
    stderr = [result.incident, result.detail.stderr if result.detail else ""]
    if any(stderr):
        SubElement(test, "system-err").text = "\n".join(filter(None, stderr))
    return test


def _suite_element(suite: _Suite, run: StoredRun, score: Score) -> Element:
    backend = suite.backend
    element = Element(
        "testsuite",
        name=backend.label,
        tests=str(len(suite.tests)),
        failures=str(suite.outcomes["failure"]),
        errors=str(suite.outcomes["error"]),
        skipped=str(suite.outcomes["skipped"]),
        time=f"{suite.seconds:.3f}",
    )
    properties = SubElement(element, "properties")
    facts = [("backend", backend.name), ("version", backend.version), *backend.options.items()]
    facts += [(name, f"{share.part} of {share.whole}") for name, share in score.shares.items()]
    for name, value in facts + [("warning", warning) for warning in run.warnings]:
        SubElement(properties, "property", name=name, value=value)
    return element
