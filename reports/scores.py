"""How a backend's results are scored. What opconform didn't test never counts against it.

`page/scores.js` does the same for the HTML page, whose filters change the scores.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from opconform.model.result import FAILING

Standing = Literal["failing", "untested", "unsupported", "partial", "passing"]


@dataclass(frozen=True)
class Share:
    part: int
    whole: int

    def __str__(self) -> str:
        """Rounded down, but only nothing reads 0%, and only everything 100%."""
        if not self.whole:
            return "n/a"
        thousandths = self.part * 1000 // self.whole
        return "<0.1%" if self.part and not thousandths else f"{thousandths / 10:.1f}%"


@dataclass(frozen=True)
class Score:
    passed: int
    failed: int
    unsupported: int
    untested: int  # skipped, or not run

    @classmethod
    def of(cls, statuses: Mapping[str, int], cases: int) -> "Score":
        passed, unsupported = statuses.get("pass", 0), statuses.get("unsupported", 0)
        failed = sum(statuses.get(status, 0) for status in FAILING)
        return cls(passed, failed, unsupported, cases - passed - failed - unsupported)

    @property
    def tested(self) -> int:
        return self.passed + self.failed + self.unsupported

    @property
    def shares(self) -> dict[str, Share]:
        judged = self.passed + self.failed
        return {
            "right": Share(self.passed, judged),
            "supported": Share(judged, self.tested),
            "untested": Share(self.untested, self.tested + self.untested),
        }

    @property
    def standing(self) -> Standing:
        if self.failed:
            return "failing"
        if self.untested > self.tested or not self.tested:
            return "untested"
        if not self.passed:
            return "unsupported"
        return "partial" if self.unsupported else "passing"

    def describe(self) -> str:
        right, supported, untested = self.shares.values()
        return (
            f"Right: {right} of {right.whole:,} judged. "
            f"Supported: {supported} of {supported.whole:,} tested. "
            f"Untested: {untested} of {untested.whole:,}."
        )
