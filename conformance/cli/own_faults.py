"""Reports the verdicts that opconform's own exceptions have cost."""

import sys
from collections.abc import Sequence

from opconform.model.result import Result
from opconform.reports.console import Console
from opconform.reports.wording import count_of


def print_own_faults(faults: Sequence[Result], outcome: str = "") -> None:
    console, first = Console(sys.stderr), faults[0]
    console.line(f"opconform: {first.case} on {first.backend}: {first.message}")
    for line in first.detail.stderr.splitlines() if first.detail else ():
        console.line("  ", line)
    console.line(f"opconform: its own faults cost {count_of(len(faults), 'verdict')}{outcome}")
