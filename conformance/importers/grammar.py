"""What the two front ends share: tree-sitter, and the reading of literals."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any, TypeAlias

from opconform.importers.evaluator import numbers, tree
from opconform.importers.evaluator.values import Unknown, Value
from opconform.model.errors import UsageError

Syntax: TypeAlias = Any  # a tree_sitter.Node

_GRAMMARS = {"cpp": "tree_sitter_cpp", "csharp": "tree_sitter_c_sharp"}
_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|\d+)([ulz]*)")
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)")
_ESCAPED = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
_NOT_UTF8 = Unknown("has a string that is not UTF-8")


@cache
def _parser(language: str) -> Any:
    try:
        tree_sitter = import_module("tree_sitter")
        grammar = import_module(_GRAMMARS[language])
    except ImportError as error:
        raise UsageError(f"{error}; importing needs: pip install 'opconform[import]'") from None
    return tree_sitter.Parser(tree_sitter.Language(grammar.language()))


def require_parser(language: str) -> None:
    _parser(language)


def parse(language: str, source: str) -> Syntax:
    return _parser(language).parse(source.encode()).root_node


def text(node: Syntax) -> str:
    return str(node.text.decode())


def line_of(node: Syntax) -> int:
    return int(node.start_point[0]) + 1


def first_error_line(node: Syntax) -> int:
    while faulty := next((child for child in node.children if child.has_error), None):
        node = faulty
    return line_of(node)


def children(node: Syntax, *kinds: str) -> Iterator[Syntax]:
    return (child for child in node.named_children if child.type in kinds)


def unreadable(node: Syntax) -> tree.NotUnderstood:
    if node.has_error:
        return tree.NotUnderstood(f"does not parse: line {first_error_line(node)}")
    return tree.NotUnderstood(f"uses syntax that is not understood: {node.type.replace('_', ' ')}")


def number_literal(written: str) -> Value:
    sign, word = written[0], written.lstrip("+-").replace("'", "").replace("_", "").lower()
    try:
        if whole := _INTEGER.fullmatch(word):
            digits, suffix = whole.groups()
            value = int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
            unsigned, long = "u" in suffix, bool(suffix.strip("u"))
            made = numbers.integer_literal(value, unsigned, long, decimal=digits[0] != "0")
            return numbers.unary("-", made) if sign == "-" and numbers.is_number(made) else made
        real = float.fromhex(word.rstrip("fl")) if "x" in word else float(word.rstrip("fld"))
    except (ValueError, OverflowError):
        return Unknown(f"has a literal that is not understood: {written[:40]}")
    real = -real if sign == "-" else real
    return numbers.cast(real, "float32") if word[-1] == "f" else real


def raw_string(content: str) -> Value:
    return _NOT_UTF8 if "\N{REPLACEMENT CHARACTER}" in content else content


def string_literal(written: str) -> Value:
    if raw_string(written) is _NOT_UTF8:
        return _NOT_UTF8

    def unescape(match: re.Match[bytes]) -> bytes:
        code = match[1]
        if len(code) > 1 and code[:1] in b"uU":
            return chr(int(code[1:], 16)).encode()
        if code.isdigit() or len(code) > 1:
            return bytes([int(code[1:], 16) if code[:1] == b"x" else int(code, 8)])
        return bytes([_ESCAPED.get(code[0], code[0])])

    quote = written[-1]
    try:
        return _ESCAPE.sub(unescape, written[written.index(quote) + 1 : -1].encode()).decode()
    except ValueError:
        return _NOT_UTF8
