"""Finds the patterns that match an id, without trying each in turn."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase

_CLUE_LENGTH = 8
_WILDCARD = re.compile(r"\[!?\]?[^]]*\]|[*?]")


def _pieces(text: str, length: int) -> set[str]:
    return {text[at : at + length] for at in range(len(text) - length + 1)}


def _clues(pattern: str) -> set[str]:
    """Short texts that every id that it matches must hold."""
    spelt_out = _WILDCARD.split(pattern)
    return {clue for text in spelt_out for clue in _pieces(text, min(len(text), _CLUE_LENGTH))}


class Patterns:
    """Each pattern is filed under the clue that the fewest others share."""

    def __init__(self, patterns: Sequence[str]) -> None:
        clues = {pattern: _clues(pattern) for pattern in patterns}
        users = Counter(clue for own in clues.values() for clue in own)
        self._by_clue: dict[str, list[str]] = defaultdict(list)
        for pattern, own in clues.items():
            rarest = min(own, key=lambda clue: (not clue, users[clue], -len(clue)))
            self._by_clue[rarest].append(pattern)
        self._lengths = {len(clue) for clue in self._by_clue}

    def matching(self, case_id: str) -> list[str]:
        return [
            pattern
            for length in self._lengths
            for clue in self._by_clue.keys() & _pieces(case_id, length)
            for pattern in self._by_clue[clue]
            if fnmatchcase(case_id, pattern)
        ]
