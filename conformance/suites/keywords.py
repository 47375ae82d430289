"""Matches case ids against the text of `-k` and `--exclude`, which may be pytest's expressions."""

import re
from collections.abc import Callable
from typing import TypeAlias

_Test: TypeAlias = Callable[[str], bool]
_OPERATORS = ("and", "or", "not", "(", ")")


class _Malformed(Exception):
    pass


def _word(text: str) -> _Test:
    """Whether an id holds the text, in which `*` stands for anything."""
    pieces = text.casefold().split("*")

    def test(case_id: str) -> bool:
        at = 0
        for piece in pieces:
            if (at := case_id.find(piece, at)) < 0:
                return False
            at += len(piece)
        return True

    return test


class _Parser:
    """Unlike in pytest, a word may hold any sign, since ids are full of `=` and `,`."""

    def __init__(self, text: str) -> None:
        self._tokens = re.findall(r"[()]|[^\s()]+", text)[::-1]

    def whole(self) -> _Test:
        test = self._either()
        if self._tokens:
            raise _Malformed(f"`and` or `or` is missing before {self._tokens[-1]!r}")
        return test

    def _takes(self, token: str) -> bool:
        return self._tokens[-1:] == [token] and bool(self._tokens.pop())

    def _either(self) -> _Test:
        tests = [self._both()]
        while self._takes("or"):
            tests.append(self._both())
        return lambda case_id: any(test(case_id) for test in tests)

    def _both(self) -> _Test:
        tests = [self._one()]
        while self._takes("and"):
            tests.append(self._one())
        return lambda case_id: all(test(case_id) for test in tests)

    def _one(self) -> _Test:
        if self._takes("not"):
            test = self._one()
            return lambda case_id: not test(case_id)
        if self._takes("("):
            test = self._either()
            if not self._takes(")"):
                raise _Malformed("a `)` is missing")
            return test
        if not self._tokens or self._tokens[-1] in _OPERATORS:
            place = f"before {self._tokens[-1]!r}" if self._tokens else "at its end"
            raise _Malformed(f"a word is missing {place}")
        return _word(self._tokens.pop())


class Keyword:
    """An id that holds the whole text always matches: `-k not` finds the operator Not."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.has_matched = False
        self._tests = [_word(text)]
        self._flaw = ""
        if re.search(r"[\s()]", text):
            try:
                self._tests.append(_Parser(text).whole())
            except _Malformed as flaw:
                self._flaw = f" (as an expression, {flaw})"

    def matches(self, case_id: str) -> bool:
        folded = case_id.casefold()
        is_match = any(test(folded) for test in self._tests)
        self.has_matched |= is_match
        return is_match

    def describe_no_match(self, flag: str) -> str:
        return f"{flag} {self.text!r} matches no case{self._flaw}"
