"""`opconform backends --check`."""

from collections.abc import Sequence
from contextlib import closing

from opconform.backend import EVERY_INSTALLED, REFERENCE, Backend, parse_backends
from opconform.model.errors import UsageError
from opconform.plumbing.check import PlumbingCheck
from opconform.plumbing.faults import Finding, Grade
from opconform.reports.console import Console
from opconform.reports.wording import count_of, shorten

_HEADINGS: dict[Grade, tuple[str, str]] = {
    "right": ("Right", "green"),
    "untried": ("Not tried", "yellow"),
    "runtime": ("The runtime's faults", "yellow"),
    "unclear": ("Faults that may be the adapter's or the runtime's", "yellow"),
    "adapter": ("The adapter's faults", "red"),
}
_LONGEST_MESSAGE = 300


def _print_findings(console: Console, findings: Sequence[Finding]) -> None:
    """Those with the same cause share a paragraph, which shows the first one's evidence."""
    for grade, heading in _HEADINGS.items():
        alike: dict[tuple[str, str], list[Finding]] = {}
        for finding in (finding for finding in findings if finding.grade == grade):
            ops = finding.evidence.partition(":")[0] if grade != "adapter" else ""
            alike.setdefault((finding.hint, ops), []).append(finding)
        if alike:
            console.line(heading)
        for (hint, _), (first, *others) in alike.items():
            topics = ", ".join(dict.fromkeys(finding.topic for finding in (first, *others)))
            console.paragraph(topics, indent=2, style="bold" if first.evidence else "")
            example = f"for {first.topic}, " if others and first.evidence else ""
            console.paragraph(example + shorten(first.evidence, _LONGEST_MESSAGE), indent=4)
            console.paragraph(hint, indent=4, style="dim")


def _check(console: Console, backend: Backend, timeout: float) -> bool:
    with closing(PlumbingCheck(backend, timeout)) as check:
        console.line((f"{backend.label} {check.version}", "bold"))
        findings = list(check.findings())
    _print_findings(console, findings)
    faults = sum(finding.grade == "adapter" for finding in findings)
    unclear = sum(finding.grade == "unclear" for finding in findings)
    is_shown_to_work = bool(check.working_operators)
    if faults:
        console.line((f"The adapter has faults in {count_of(faults, 'check')}", "red"))
    elif not is_shown_to_work:
        console.line(
            ("No operator gave a right result, so the plumbing is not known to work", "red")
        )
    else:
        doubt = f", but {count_of(unclear, 'check')} can't tell" if unclear else ""
        tried = ", ".join(check.working_operators)
        console.paragraph(f"No fault was traced to the adapter{doubt}. Tried with {tried}.")
    return is_shown_to_work and not faults


def check_backends(console: Console, texts: Sequence[str], timeout: float) -> int:
    if not texts:
        raise UsageError("--check needs a backend, as it is typed after -b")
    backends = [backend for backend in parse_backends(texts) if backend.name != REFERENCE]
    if REFERENCE in texts or (not backends and EVERY_INSTALLED not in texts):
        raise UsageError("the reference has no adapter to check")
    passed = [_check(console, backend, timeout) for backend in backends]
    return 0 if passed and all(passed) else 1
