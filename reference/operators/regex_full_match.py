"""RegexFullMatch."""

from collections.abc import Iterator, Sequence

import numpy as np

from opconform.model.dtypes import Array
from opconform.reference.errors import Undefined
from opconform.reference.expected import Expected, exact
from opconform.reference.recipes.coverage import SHAPES
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import choice, literal
from opconform.reference.registry import operator, recipe
from opconform.reference.regular_expressions import Expression


@operator("RegexFullMatch", since=20)
def regex_full_match(x: Array, *, pattern: str | None = None) -> Expected:
    if pattern is None:
        raise Undefined("pattern has no default")
    expression = Expression(pattern)
    matches = np.vectorize(expression.matches, [bool])(x)
    return exact(matches, undefined=np.vectorize(expression.is_doubtful, [bool])(x))


_ASCII = [chr(code) for code in range(1, 128)]
_BEYOND_ASCII = ["é", "\u0663", "\u00a0", "\u2003", "日", "😀"]
_LINES = ["a", "a\n", "\na", "a\nb", "a\r", "ab", "b", "\n", ""]
_RUNS = ["a" * length for length in range(7)]

# Each kind of syntax has a case of its own, with strings that match and strings that nearly do.
_PATTERNS: dict[str, tuple[str, Sequence[str]]] = {
    "whole-string": ("abc", ["abc", "abcd", "xabc", "ab", "ABC", "abc\n", ""]),
    "empty-pattern": ("", ["", "a", " ", "\n"]),
    "alternatives": ("a|ab|abc|", ["a", "ab", "abc", "", "abcd", "b", "aab"]),
    "groups": ("(ab|c)(?:d|ef)+", ["abd", "cefd", "ab", "abe", "cdd", "abcd"]),
    "named-group": ("(?P<year>[0-9]+)-x", ["2024-x", "-x", "20a-x"]),
    "star": ("ab*c", ["ac", "abc", "abbbc", "abb", "abcc"]),
    "plus": ("a+", _RUNS),
    "optional": ("aa?", _RUNS),
    "count": ("a{3}", _RUNS),
    "count-or-more": ("a{2,}", _RUNS),
    "count-between": ("a{2,4}", _RUNS),
    "count-of-1000": ("a{1000}", ["a" * length for length in (999, 1000, 1001)]),
    "lazy": ("a+?b*?c??", ["a", "aabbc", "abcc", "bc"]),
    "nested-stars": ("(a*)*b", ["aaab", "b", "aaaaaaaaaaaa", "ba"]),
    "dot": (".", [*_ASCII, "", "ab"]),
    "dot-beyond-ascii": (".", [*_BEYOND_ASCII, "e\u0301", "\u2028", "日本"]),
    "class": ("[a-cx-z_]", _ASCII),
    "negated-class": ("[^a-c]", [*_ASCII, *_BEYOND_ASCII]),
    "class-of-punctuation": (r"[\]\-^.$*\\]", _ASCII),
    "class-beyond-ascii": ("[à-ÿ日-本]+", ["é", "àÿ", "日本", "e", "語", "É"]),
    "digits": (r"\d", _ASCII),
    "words": (r"\w", _ASCII),
    "spaces": (r"\s", [each for each in _ASCII if each != "\v"]),
    "vertical-tab-is-no-space": (r"\s", [" ", "\v"]),
    "negated-perl-classes": (r"\D\W\S", ["a-b", "1-b", "aab", "a- ", "   ", "--1"]),
    "perl-classes-in-a-class": (r"[^\d\W]", _ASCII),
    "perl-classes-are-ascii": (r"[\d\w\s]", ["a", *_BEYOND_ASCII]),
    "ascii-classes": ("[[:upper:][:digit:][:space:]]", [*_ASCII, *_BEYOND_ASCII]),
    "ascii-punctuation": ("[[:punct:]]", _ASCII),
    "negated-ascii-class": ("[[:^alpha:]]", [*_ASCII, *_BEYOND_ASCII]),
    "escaped-punctuation": (r"\.\*\+\?\(\)\[\]\{\}\|\^\$\\", [".*+?()[]{}|^$\\", "a", ""]),
    "control-escapes": (r"\a|\f|\t|\n|\r|\v", _ASCII),
    "octal-and-hex": (r"\101|\x42|\xe9", ["A", "B", "é", "a", "101"]),
    "braced-hex": (r"\x{65E5}|\x{1F600}", _BEYOND_ASCII),
    "quoted": (r"\Qa.*\Eb+", ["a.*b", "a.*bb", "axb", "ab"]),
    "anchors": ("^a$", _LINES),
    "dollar-is-the-very-end": (r"a$\n?", _LINES),
    "text-anchors": (r"\Aa\z", _LINES),
    "word-boundaries": (r".\b.\B.", ["-ab", "a--", "abc", "-a-", "---"]),
    "word-boundaries-are-ascii": (r"a\b.", ["a-", "ab", "aé", "a日"]),
    "flag-i": ("(?i)ab[c-e]", ["abc", "ABE", "aBd", "abf", "ABF"]),
    "flag-i-negated-class": ("(?i)[^a-c]", _ASCII),
    "flag-m": (r"(?m)a$\n^b?", _LINES),
    "flag-s": ("(?s)a.b?", _LINES),
    "flag-U": ("(?U)a+b*", ["aab", "a", "b", "aba"]),
    "flag-in-a-group": ("a(?i:b)c", ["abc", "aBc", "Abc", "aBC"]),
    "flag-midway": ("a(?i)b(?-i)c", ["abc", "aBc", "Abc", "aBC"]),
}
_REFUSED = {
    "open-group": "(ab",
    "open-class": "[ab",
    "nothing-to-repeat": "*a",
    "backreference": r"(a)\1",
    "lookahead": "(?=a)a",
}


def _draft(name: str, x: Fill, pattern: str, tag: Tag) -> Draft:
    attrs, is_invalid = {"pattern": pattern}, tag == "invalid"
    return Draft("string", name, [x], attrs, tags=[tag], gives=["bool"], expect_error=is_invalid)


@recipe("RegexFullMatch")
def regex_full_match_cases(_: str) -> Iterator[Draft]:
    for tag, shape in SHAPES:
        options = ["ab1", "x22"] + ["ab", "1", "", "ab1 "] * bool(shape)
        yield _draft(words(shape), choice("string", shape, options), "[a-z]+[0-9]+", tag)
    for name, (pattern, texts) in _PATTERNS.items():
        yield _draft(name, literal("string", texts), pattern, "attributes")
    long = literal("string", ["ab" * 2050, "ab" * 2050 + "a"])
    yield _draft("long-strings", long, "(ab)*", "long")
    for name, pattern in _REFUSED.items():
        yield _draft(name, literal("string", ["a", "aa"]), pattern, "invalid")
