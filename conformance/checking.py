"""Goes through cases as `opconform check` does, and gathers everything that is wrong."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from opconform.judging.golden import check_golden
from opconform.model.errors import Fault, SpecError
from opconform.suites.case_ref import CaseRef
from opconform.suites.onnx_data_sets import damage_in


@dataclass
class Findings:
    faults: list[Fault] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)  # ONNX tests, which a run skips
    wrong: dict[str, str] = field(default_factory=dict)  # id to cause
    unchecked: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    unjudged: dict[str, int] = field(default_factory=dict)  # id to a count of elements
    counts: Counter[str] = field(default_factory=Counter)  # by `GoldenCheck.verdict`, or "skip"


def check_cases(refs: Iterable[CaseRef]) -> Findings:
    """The well-formed cases of a malformed file are still held against the reference."""
    findings = Findings()
    try:
        for ref in refs:
            case = ref.load()
            if damage := damage_in(case):
                findings.damaged.append(damage)
            if case.skip:
                findings.counts["skip"] += 1
                continue
            checked = check_golden(case)
            findings.counts[checked.verdict] += 1
            if checked.verdict in ("disagrees", "invalid"):
                findings.wrong[case.id] = checked.message
            elif checked.verdict == "unchecked":
                findings.unchecked[checked.message].append(case.id)
            elif checked.unjudged:
                findings.unjudged[case.id] = checked.unjudged
    except SpecError as error:
        findings.faults += error.faults
    return findings
