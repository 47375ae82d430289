"""Joining, splitting and cleaning strings."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from opconform.model.dtypes import Array
from opconform.reference.errors import Undefined, require, require_room
from opconform.reference.expected import Expected, exact
from opconform.reference.recipes.coverage import BROADCASTS, SHAPES
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import choice, literal, typical
from opconform.reference.recipes.movement import given
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import common_shape

_WHITESPACE = " \t\n\v\f\r"
# Whitespace to Python, Java or JavaScript, or to some version of Unicode, but not to C.
_DOUBTFUL_WHITESPACE = re.compile(rf"[^\S{_WHITESPACE}]|[\u180e\u200b\ufeff]")
_ENGLISH_OR_PLAIN = re.compile(r"(en|C|POSIX)(?![A-Za-z])")


@operator("StringConcat", since=20)
def string_concat(x: Array, y: Array) -> Array:
    shape = common_shape(x.shape, y.shape)
    require_room(shape)
    return np.add(x, y, out=np.empty(shape, object))


@recipe("StringConcat")
def string_concat_cases(_: str) -> Iterator[Draft]:
    def draft(name: str, x: Fill, y: Fill, tag: Tag) -> Draft:
        return Draft("string", name, [x, y], tags=[tag], expect_error=tag == "invalid")

    def plain(*shape: int) -> Fill:
        return choice("string", shape, ["a", "B", "two words", "0", "naïve", "日本語"])

    for tag, shape in (*SHAPES, ("boundary", (1025,))):
        yield draft(words(shape), plain(*shape), plain(*shape), tag)
    for first, second in BROADCASTS:
        yield draft(words(first, second), plain(*first), plain(*second), "broadcast")
    for name, texts in (
        ("empty-strings", ["", "a"]),
        ("whitespace", [" ", "a ", " a", "\t", "\r\n"]),
        ("combining-marks", ["e", "\u0301", "é", "😀"]),
        ("nul-inside", ["a\0b", "c"]),
    ):
        column = literal("string", [[text] for text in texts])
        yield draft(name, column, literal("string", texts), "basic")
    long = literal("string", ["ab" * length for length in (4, 8, 12, 128, 33_000)])
    yield draft("long-strings", long, long, "long")
    yield draft("const", typical("string", (3, 4)), plain(4).as_const(), "const")
    yield draft("shapes-differ", plain(2, 3), plain(2), "invalid")


@operator("StringSplit", since=20)
def string_split(
    x: Array, *, delimiter: str = "", maxsplit: int | None = None
) -> tuple[Expected, Expected]:
    texts: list[str] = x.ravel().tolist()
    if maxsplit is not None and maxsplit < 0:
        raise Undefined("a negative maxsplit is left open")
    if not delimiter and any(map(_DOUBTFUL_WHITESPACE.search, texts)):
        raise Undefined("what counts as whitespace, beyond ASCII's six characters, is left open")
    # Whether nothing splits into one empty substring or into none is left open.
    is_blank = np.array([not (text if delimiter else text.strip()) for text in texts], bool)
    if texts and is_blank.all():
        raise Undefined("the output's shape depends on how many substrings an empty string has")
    rows = [text.split(delimiter or None, -1 if maxsplit is None else maxsplit) for text in texts]
    counts = np.array(list(map(len, rows)), np.int64)
    shape = (*x.shape, int(counts.max(initial=0)))
    require_room(shape)
    padded = [part for row in rows for part in row + [""] * (shape[-1] - len(row))]
    # The text both removes trailing whitespace, and keeps the whole suffix after the last split.
    is_disputed = np.array([not delimiter and part != part.rstrip() for part in padded], bool)
    return (
        exact(np.array(padded, object).reshape(shape), undefined=is_disputed.reshape(shape)),
        exact(counts.reshape(x.shape), undefined=is_blank.reshape(x.shape)),
    )


_SPACED = ["one", "two words", "a b c d e", "x,y z"]
_SPLITS: dict[str, tuple[str | None, Sequence[str]]] = {
    "comma": (",", ["a,b", "one", "a,b,c,d,e", "x y, z"]),
    "consecutive": (",", ["a,,b", "a,,,b,c", "a,b"]),
    "at-the-ends": (",", [",a", "a,", ",", ",a,b,"]),
    "long-delimiter": ("::", ["a::b", "a:b", "a::b::c:d", "::"]),
    "overlapping": ("aa", ["baaab", "aaaa", "bab"]),
    "space-as-delimiter": (" ", ["a  b", " a", "a ", "a\tb c"]),
    "no-regular-expression": (".|", ["a.|b", "a.b|c", "a.|b.|c"]),
    "beyond-ascii": ("、", ["日本、語", "naïve、é、😀", "。"]),
    "unset": (None, _SPACED),
    "empty-delimiter": ("", _SPACED),
    "runs-of-spaces": (None, ["a   b", "  a b  c", "a b  ", " a "]),
    "tabs-and-newlines": (None, [f"a{each}b{each} c" for each in _WHITESPACE]),
    # Their UTF-8 has the bytes 0x85 and 0xa0, which are whitespace in Latin-1.
    "words-beyond-ascii": (None, ["voilà Åse", "日本 語 😀"]),
}


@recipe("StringSplit")
def string_split_cases(_: str) -> Iterator[Draft]:
    def draft(name: str, x: Fill, tag: Tag, **attrs: Any) -> Draft:
        return Draft("string", name, [x], given(**attrs), tags=[tag], gives=["string", "int64"])

    tag: Tag
    for (name, (delimiter, texts)), most in product(_SPLITS.items(), (None, 1)):
        x, tag = literal("string", texts), "defaults" if delimiter is None else "attributes"
        yield draft(words(name, maxsplit=most), x, tag, delimiter=delimiter, maxsplit=most)
    for name, most in product(("comma", "unset"), (0, 2, 4, 2**32)):
        delimiter, texts = _SPLITS[name]
        x, tag = literal("string", texts), "integer-limits" if most > 4 else "attributes"
        yield draft(words(name, maxsplit=most), x, tag, delimiter=delimiter, maxsplit=most)
    for tag, shape in (*SHAPES, ("empty", (0,))):
        yield draft(words(shape), choice("string", shape, _SPACED), tag)
    for name, delimiter in (("comma", ","), ("unset", None)):
        x = literal("string", ["", "a,b c", "  "])
        yield draft(words(name, "blank-strings"), x, "basic", delimiter=delimiter)
    yield draft("many-parts", literal("string", ["ab," * 1025, "c"]), "long", delimiter=",")


def _has_doubtful_case(text: str, locale: str | None) -> bool:
    """Tables of case differ beyond ASCII, and Turkish pairs I and i with other letters."""
    if locale and not _ENGLISH_OR_PLAIN.match(locale) and "i" in text.lower():
        return True
    return any(not each.isascii() and each.lower() != each.upper() for each in text)


def _loosely_folded(text: str) -> str:
    """Strings that any locale takes for each other's cases are equal in this form."""
    return text.lower().upper().casefold().replace("\N{COMBINING DOT ABOVE}", "")


def _is_stopword_in_any_case(text: str, stopwords: Sequence[str], locale: str | None) -> bool:
    alike = [word for word in stopwords if _loosely_folded(word) == _loosely_folded(text)]
    for word in alike:
        differing = "".join(a + b for a, b in zip(word, text, strict=False) if a != b)
        if word.lower() == text.lower() and not _has_doubtful_case(differing, locale):
            return True
    if alike:
        raise Undefined(f"whether {text!r} is the stop word {alike[0]!r} depends on the locale")
    return False


@operator("StringNormalizer", since=10)
def string_normalizer(
    x: Array,
    *,
    case_change_action: str = "NONE",
    is_case_sensitive: int = 0,
    locale: str | None = None,
    stopwords: Sequence[str] = (),
) -> Expected:
    changes = {"LOWER": str.lower, "UPPER": str.upper, "NONE": str.__str__}
    require(case_change_action in changes, "case_change_action must be LOWER, UPPER or NONE")
    require(x.ndim and x.shape[:-1] in ((), (1,)), "the input must have shape [C] or [1, C]")
    if not x.size:
        raise Undefined("whether all elements of an empty input count as dropped is left open")
    kept = [text for text in x.ravel().tolist() if text not in stopwords]
    if not is_case_sensitive:
        kept = [text for text in kept if not _is_stopword_in_any_case(text, stopwords, locale)]
    kept = kept or [""]
    shape = (*x.shape[:-1], len(kept))
    changed = np.array(list(map(changes[case_change_action], kept)), object)
    doubtful = [case_change_action != "NONE" and _has_doubtful_case(text, locale) for text in kept]
    return exact(changed.reshape(shape), undefined=np.reshape(doubtful, shape))


_SENTENCE = ["The", "cat", "AND", "the", "Dog", "and", "THE", "other", "R2-d2", "cat"]


@recipe("StringNormalizer")
def string_normalizer_cases(_: str) -> Iterator[Draft]:
    def draft(name: str, texts: Any, tag: Tag = "attributes", **attrs: Any) -> Draft:
        x, is_invalid = literal("string", texts), tag == "invalid"
        return Draft("string", name, [x], given(**attrs), tags=[tag], expect_error=is_invalid)

    stopwords = ["the", "AND"]
    for action, sensitive, stops in product(
        (None, "NONE", "LOWER", "UPPER"), (1, 0, None), (None, stopwords)
    ):
        yield draft(
            words("sentence", action=action, sensitive=sensitive, stopwords=stops),
            _SENTENCE,
            "defaults" if action is None and sensitive is None else "attributes",
            case_change_action=action,
            is_case_sensitive=sensitive,
            stopwords=stops,
        )
    # No locale has a say in these, so that they run where none is installed.
    plain: dict[str, Any] = {"is_case_sensitive": 1, "stopwords": stopwords}
    for name, texts in (
        ("one-row", [_SENTENCE]),
        ("one-word", ["cat"]),
        ("all-dropped", ["the", "AND", "the"]),
        ("all-dropped,one-row", [["the", "AND"]]),
        ("empty-strings", ["", "cat", "the", ""]),
        ("phrases", ["the cat", "the", " the", "cat AND dog"]),
        ("accents", ["naïve", "the", "É", "日本語"]),
    ):
        yield draft(name, texts, "basic", **plain)
    yield draft("many-words", _SENTENCE * 103, "long", **plain)
    yield draft("empty-stopword", ["", "cat"], is_case_sensitive=1, stopwords=[""])
    yield draft("stopword-beyond-ascii", ["日本", "語"], is_case_sensitive=1, stopwords=["語"])
    printable = ["".join(map(chr, range(33, 127))), "a b"]
    for action in ("LOWER", "UPPER"):
        change: dict[str, Any] = {"case_change_action": action}
        yield draft(words("all-of-ascii", action=action), printable, **change)
        yield draft(words("letters-without-case", action=action), ["aB日本😀", "語"], **change)
        # A locale's name depends on the platform, but every one has "C".
        name = words("sentence", action=action, locale="C")
        yield draft(name, _SENTENCE, **change, stopwords=stopwords, locale="C")
    yield draft("two-rows", [["a", "b"], ["c", "d"]], "invalid", **plain)
    yield draft("rank-3", [[["a", "b"]]], "invalid", **plain)
    yield draft("unknown-action", _SENTENCE, "invalid", **plain, case_change_action="TITLE")
