"""Reads RE2's syntax (https://github.com/google/re2/wiki/Syntax), and matches whole strings.

Each single character, class or anchor is translated for Python's `re`. They are joined into an
automaton here, because `re` backtracks, and never finishes some patterns that RE2 matches at once.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NoReturn

from opconform.reference.errors import Invalid, NoReference, require

_MOST_REPEATS = 1000  # RE2's own limit
_MOST_DEPTH = 50
_ANY = "(?s:.)"
_PERL_CLASSES = {"d": "0-9", "s": r"\t\n\f\r ", "w": "0-9A-Za-z_"}
_ASCII_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "ascii": r"\x00-\x7f",
    "blank": r"\t ",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\t\n\v\f\r ",
    "upper": "A-Z",
    "word": "0-9A-Za-z_",
    "xdigit": "0-9A-Fa-f",
}
_ANCHORS = {"A": r"\A", "z": r"\Z", "b": r"\b", "B": r"(?!\b)"}
_CONTROLS = dict(zip("aftnrv", "\a\f\t\n\r\v", strict=True))
_SIGNS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_REPETITION = r"(?:([*+?])|\{(0|[1-9]\d{0,7})(,(0|[1-9]\d{0,7})?)?\})\??"
_NOTHING = re.compile("")


@dataclass(eq=False)
class _State:
    test: re.Pattern[str]  # takes one character, or none
    following: list["_State"]


@dataclass(frozen=True)
class _Piece:
    before: Callable[[_State], _State]  # makes its states, given the one that comes after them
    size: int = 1  # with its counted repetitions written out


def _single(translation: str, flags: frozenset[str]) -> _Piece:
    test = re.compile(translation, re.ASCII | (re.IGNORECASE if "i" in flags else 0))
    return _Piece(lambda after: _State(test, [after]))


def _either(branches: Sequence[Sequence[_Piece]]) -> _Piece:
    def before(after: _State) -> _State:
        firsts = [
            reduce(lambda state, piece: piece.before(state), reversed(branch), after)
            for branch in branches
        ]
        return _State(_NOTHING, firsts)

    return _Piece(before, max(1, sum(piece.size for branch in branches for piece in branch)))


def _repeated(piece: _Piece, least: int, most: int | None) -> _Piece:
    def before(after: _State) -> _State:
        state, needed = after, least
        if most is None:
            loop = _State(_NOTHING, [after])
            loop.following.append(piece.before(loop))
            state, needed = loop.following[-1] if least else loop, least - 1
        for _ in range((most or least) - least):
            state = _State(_NOTHING, [piece.before(state), after])
        for _ in range(needed):
            state = piece.before(state)
        return state

    copies = max(least, most or 1)
    require(copies <= _MOST_REPEATS, f"RE2 repeats nothing more than {_MOST_REPEATS} times")
    require(most is None or least <= most, "a repetition's counts are in the wrong order")
    if copies > 1 and piece.size * copies > _MOST_REPEATS:
        raise NoReference("the pattern may be too large for RE2")
    return _Piece(before, piece.size * copies)


def _among(members: str, is_negated: object) -> str:
    return f"(?!{members}){_ANY}" if is_negated else members


class Expression:
    """Raises Invalid for what RE2 is documented to refuse, and NoReference where we can't tell."""

    def __init__(self, pattern: str) -> None:
        self._pattern, self._at = pattern, 0
        self._names: set[str] = set()
        self._ignores_case = False
        whole = self._branches(frozenset(), 0)
        require(self._at == len(pattern), "the pattern closes a group that it never opened")
        self._end = _State(_NOTHING, [])
        self._start = whole.before(self._end)

    def matches(self, text: str) -> bool:
        waiting = [self._start]
        for at in range(len(text) + 1):
            here, waiting, seen = waiting, [], set()
            while here:
                if (state := here.pop()) not in seen:
                    seen.add(state)
                    if found := state.test.match(text, at):
                        (here if found.end() == at else waiting).extend(state.following)
        return self._end in seen

    def is_doubtful(self, text: str) -> bool:
        """Unicode takes the long s and the Kelvin sign for cases of S and K, and ASCII doesn't."""
        return self._ignores_case and not {"\u017f", "\u212a"}.isdisjoint(text)

    def _sees(self, syntax: str) -> re.Match[str] | None:
        return re.compile(syntax, re.ASCII | re.DOTALL).match(self._pattern, self._at)

    def _take(self, syntax: str) -> re.Match[str] | None:
        if found := self._sees(syntax):
            self._at = found.end()
        return found

    def _give_up(self) -> NoReturn:
        rest = self._pattern[self._at :][:12]
        raise NoReference(f"the reference lacks RE2's syntax at {rest!r}")

    def _branches(self, flags: frozenset[str], depth: int) -> _Piece:
        """Up to the end of the group. Flags that are set within it hold that far."""
        if depth > _MOST_DEPTH:
            self._give_up()
        branches: list[list[_Piece]] = [[]]
        while not self._sees(r"\)|\Z"):
            pieces = branches[-1]
            if self._take(r"\|"):
                branches.append([])
            elif found := self._take(_REPETITION):
                require(pieces, "a repetition has nothing to repeat")
                require(not self._sees(_REPETITION), "RE2 has no repetition of a repetition")
                sign, least, comma, most = found.groups()
                upper = most if comma else least
                counts = _SIGNS[sign] if sign else (int(least), int(upper) if upper else None)
                pieces.append(_repeated(pieces.pop(), *counts))
            elif found := self._take(r"\(\?(?!\))([imsU]*)(?:-([imsU]+))?([:)])"):
                changed = flags.union(found[1]).difference(found[2] or "")
                self._ignores_case |= "i" in changed
                if found[3] == ":":
                    pieces.append(self._group(changed, depth))
                elif self._sees(_REPETITION):
                    self._give_up()
                else:
                    flags = changed
            elif found := self._take(r"\((?:\?P<(\w+)>|(?!\?))"):
                if found[1] in self._names:
                    self._give_up()
                self._names.update(filter(None, found.groups()))
                pieces.append(self._group(flags, depth))
            elif found := self._take(r"\\Q(?!\\E)(.+?)(?:\\E|\Z)"):
                pieces += (_single(self._span(each, each, flags), flags) for each in found[1])
            else:
                pieces.append(_single(self._translated(flags), flags))
        return _either(branches)

    def _group(self, flags: frozenset[str], depth: int) -> _Piece:
        inner = self._branches(flags, depth + 1)
        require(self._take(r"\)"), "the pattern leaves a group open")
        return inner

    def _translated(self, flags: frozenset[str]) -> str:
        require(not self._sees(r"\(\?(<?[=!]|>)"), "RE2 has no lookaround and no atomic group")
        if self._sees(r"\(|\{[\d,]"):
            self._give_up()
        if self._take(r"\."):
            return _ANY if "s" in flags else r"[^\n]"
        if self._take(r"\^"):
            return r"(?<![^\n])" if "m" in flags else r"\A"
        if self._take(r"\$"):
            return r"(?![^\n])" if "m" in flags else r"\Z"
        if found := self._take(r"\\([AzbB])"):
            return _ANCHORS[found[1]]
        if found := self._take(r"\[(\^?)"):
            members = [self._member(flags)]  # which may be a ]
            while not self._take(r"\]"):
                members.append(self._member(flags))
            return _among("|".join(members), found[1])
        return self._perl_class() or self._span(only := self._character(), only, flags)

    def _perl_class(self) -> str | None:
        found = self._take(r"\\([dswDSW])")
        return found and _among(f"[{_PERL_CLASSES[found[1].lower()]}]", found[1].isupper())

    def _member(self, flags: frozenset[str]) -> str:
        if found := self._take(rf"\[:(\^?)({'|'.join(_ASCII_CLASSES)}):\]"):
            return _among(f"[{_ASCII_CLASSES[found[2]]}]", found[1])
        if self._sees(r"\[:"):
            self._give_up()
        if named := self._perl_class():
            return named
        first = self._character()
        last = self._character() if self._take(r"-(?!\])") else first
        require(first <= last, "a range of characters is in the wrong order")
        return self._span(first, last, flags)

    def _span(self, first: str, last: str, flags: frozenset[str]) -> str:
        if "i" in flags and not last.isascii():
            raise NoReference("the reference ignores the case of ASCII letters only")
        return rf"[\U{ord(first):08x}-\U{ord(last):08x}]"

    def _character(self) -> str:
        if found := self._take(r"([^\\])|\\([ -/:-@\[-`{-~])"):
            return str(found[1] or found[2])
        if found := self._take(r"\\([aftnrv])"):
            return _CONTROLS[found[1]]
        if found := self._take(r"\\(0[0-7]{0,2}|[1-7][0-7]{1,2})"):
            return chr(int(found[1], 8))
        if found := self._take(
            r"(?i:(?-i:\\x)(?:([\da-f]{2})|\{0*((?:10|[\da-f])?[\da-f]{1,4})\}))"
        ):
            return chr(int(found[1] or found[2], 16))
        if self._sees(r"\\[1-9]"):
            raise Invalid("RE2 has no backreferences")
        require(not self._sees(r"\\?\Z"), "the pattern ends within a class or an escape")
        self._give_up()
