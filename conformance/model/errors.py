"""Errors that are the user's to fix. The CLI prints them without a traceback and exits 2."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches


class UsageError(Exception):
    """Bad usage or bad input."""


class BackendError(UsageError):
    """A backend can't start, or its device is dead."""


@dataclass(frozen=True)
class Fault:
    """One mistake in an input file."""

    file: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return f"{place}: {self.cause}"


class SpecError(UsageError):
    """Input files are malformed; `faults` lists every mistake found."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = tuple(faults)
        super().__init__(self.faults)

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


def did_you_mean(word: str, valid: Iterable[str]) -> str:
    """The end of an error message that names the nearest valid word, or "" if none is near."""
    by_folded = {each.casefold(): each for each in valid}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return f"; did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
