"""Tells the files that opconform wrote from a user's own, which are never replaced."""

import re
from pathlib import Path

_LOOKED_AT = 1 << 20
_RESULTS_START = '{"format":1,"versions":{"opconform"'
# Reports of earlier releases must be recognised too.
_REPORT_STARTS = re.compile(
    r"<!doctype html>.{0,400}default-src 'none'.{0,200}<title>Operator conformance</title>"
    r"|# Operator conformance\s+[^\n]* opconform "
    r'|<\?xml [^\n]*\s+<testsuites name="opconform"'
    r'|"case","op","opset","backend","status"'
    r'|\{"header":\{"format":',
    re.DOTALL,
)
_TOTALS_OF_A_TEXT_REPORT = re.compile(r"^  \d+ pass, \d+ fail, \d+ error, \d+ crash", re.MULTILINE)


def _start_of(path: Path) -> str:
    """Empty where nothing would be lost: for no file, and for a pipe or a device."""
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(_LOOKED_AT)


def may_take_results(path: Path) -> bool:
    """A run that was killed at once leaves only part of its header."""
    return not path.is_dir() and _RESULTS_START.startswith(_start_of(path)[: len(_RESULTS_START)])


def may_take_report(path: Path, form: str) -> bool:
    start = _start_of(path)
    is_text_report = form == "text" and _TOTALS_OF_A_TEXT_REPORT.search(start)
    return not path.is_dir() and bool(not start or _REPORT_STARTS.match(start) or is_text_report)
