"""Reads the small values of a spec: words, numbers, dtypes, tolerances and credits."""

import dataclasses
import math
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

from opconform.model.case import Source, Tolerance
from opconform.model.dtypes import NAMES, Array, dtype_hint
from opconform.model.errors import did_you_mean
from opconform.spec.nodes import Items, Mistake, Node, Scalar, Table, is_null
from opconform.spec.numbers import BadElement, parse_elements, parse_integers

TOLERANCE_KEYS = ("rtol", "atol", "ulp", "steps")
SOURCE_KEYS = tuple(each.name for each in dataclasses.fields(Source))
_DTYPE_SYNONYMS = {"half": "float16", "single": "float32", "double": "float64", "bool_": "bool"}

_T = TypeVar("_T")


class Fields:
    """One mapping's entries. A mistake in one is noted, and the others are still read."""

    def __init__(
        self, node: Node, what: str, keys: Collection[str], mistakes: list[Mistake]
    ) -> None:
        self.table = table(node, what)
        self.what = what
        self.mistakes = mistakes
        self.misspelt: list[str] = []
        for key, line in self.table.lines.items():
            if key not in keys:
                hint = did_you_mean(key, keys)
                self.misspelt.append(hint)
                if ":" in key:
                    hint = "; put a space after the colon"
                hint = hint or f"; it takes {', '.join(keys)}"
                mistakes.append(Mistake(line, f"unknown key {key!r} in {what}{hint}"))

    def node(self, key: str) -> Node | None:
        node = self.table.values.get(key)
        return None if node is None or is_null(node) else node

    def get(self, key: str, read: Callable[..., _T], *more: Any) -> _T | None:
        """`read(node, key, *more)`, or None if the entry is absent or wrong."""
        node = self.node(key)
        if node is None:
            return None
        try:
            return read(node, key, *more)
        except Mistake as mistake:
            self.mistakes.append(mistake)
            return None

    def need(self, key: str, read: Callable[..., _T], *more: Any) -> _T | None:
        if self.node(key) is None:
            self.miss(key)
        return self.get(key, read, *more)

    def miss(self, *keys: str) -> None:
        """Notes that one of `keys` is needed, unless a misspelling already accounts for that."""
        if not any(repr(key) in hint for key in keys for hint in self.misspelt):
            wanted = " or ".join(map(repr, keys))
            self.mistakes.append(Mistake(self.table.line, f"{self.what} needs {wanted}"))


def table(node: Node, what: str) -> Table:
    if not isinstance(node, Table):
        raise Mistake(node.line, f"{what} must be a mapping of keys to values")
    return node


def items(node: Node, key: str) -> Items:
    if not isinstance(node, Items):
        raise Mistake(node.line, f"{key!r} must be a list")
    return node


def text(node: Node, key: str) -> str:
    if not isinstance(node, Scalar):
        raise Mistake(node.line, f"{key!r} must be a single value, not a list or a mapping")
    return node.text


def word(node: Node, key: str) -> str:
    """Text that names something, so is shown on one line."""
    value = text(node, key).strip()
    if not value or len(value.splitlines()) > 1 or any(each < " " for each in value):
        raise Mistake(node.line, f"{key!r} must be one line of text, with no control characters")
    return value


def words(node: Node, key: str) -> list[str]:
    if isinstance(node, Items):
        return [word(each, key) for each in node if not is_null(each)]
    # To YAML, a list that lacks its brackets is one word.
    return [each.strip() for each in word(node, key).split(",") if each.strip()]


def choice(node: Node, key: str, valid: Collection[str]) -> str:
    value = word(node, key)
    if value.lower() not in valid:
        hint = did_you_mean(value, valid) or f"; it takes {', '.join(valid)}"
        raise Mistake(node.line, f"unknown {key} {value!r}{hint}")
    return value.lower()


def dtype_name(node: Node, key: str) -> str:
    written = word(node, key)
    name = written.lower()
    if name in ("float", "int"):
        raise Mistake(node.line, f"dtype {name!r} is ambiguous; write {name}32 or {name}64")
    if name not in NAMES and name not in _DTYPE_SYNONYMS:
        hint = dtype_hint(written) or f"; it takes {', '.join(NAMES)}"
        raise Mistake(node.line, f"unknown dtype {written!r}{hint}")
    return _DTYPE_SYNONYMS.get(name, name)


def _texts(node: Node, key: str, dtype: str) -> Sequence[str]:
    if isinstance(node, Items) and node.is_bare and dtype != "string":
        return node.raw
    nodes = list(node) if isinstance(node, Items) else [node]
    for each in nodes:
        if not isinstance(each, Scalar):
            raise Mistake(each.line, f"{key!r} holds a list or a mapping where a value belongs")
        if dtype == "string" and is_null(each):
            raise Mistake(each.line, f"{key!r} holds a null; put quotes around a string")
    return [text(each, key) for each in nodes]


def _parse(parse: Callable[[Sequence[str], str], _T], node: Node, key: str, dtype: str) -> _T:
    try:
        return parse(_texts(node, key, dtype), dtype)
    except BadElement as error:
        line = node.lines[error.index] + 1 if isinstance(node, Items) else node.line
        raise Mistake(line, f"in {key!r}, {error}") from None


def elements(node: Node, key: str, dtype: str) -> Array:
    """A scalar or a flat list, as a flat array."""
    return _parse(parse_elements, node, key, dtype)


def integers(node: Node, key: str) -> list[int]:
    return _parse(parse_integers, node, key, "int64")


def integer(node: Node, key: str) -> int:
    text(node, key)
    return integers(node, key)[0]


def single(node: Node, key: str, dtype: str) -> Any:
    """One value of `dtype`, as a Python scalar."""
    text(node, key)
    return elements(node, key, dtype).item()


def _limit(node: Node, key: str) -> Any:
    value = integer(node, key) if key == "steps" else single(node, key, "float64")
    if not 0 <= value < math.inf:
        raise Mistake(node.line, f"{key!r} must be finite and not negative")
    return value


def tolerance(
    node: Node, key: str, mistakes: list[Mistake], may_combine: bool = False
) -> Tolerance:
    if isinstance(node, Scalar) and node.text.lower() == "exact":
        return Tolerance(exact=True)
    if not isinstance(node, Table) or not node.values:
        raise Mistake(node.line, "a tolerance is exact, {rtol, atol}, {ulp} or {steps}")
    fields = Fields(node, "a tolerance", TOLERANCE_KEYS, mistakes)
    limits = {name: fields.need(name, _limit) for name in TOLERANCE_KEYS if name in node.values}
    if len(limits) > 1 and limits.keys() != {"rtol", "atol"} and not may_combine:
        raise Mistake(node.line, "a tolerance is only one of {rtol, atol}, {ulp} and {steps}")
    given: dict[str, Any] = {name: value for name, value in limits.items() if value is not None}
    return Tolerance(**given)


def source_entries(node: Node, key: str, mistakes: list[Mistake]) -> dict[str, Any]:
    """The fields of `Source` that are given; a null one is None."""
    fields = Fields(node, "'source'", SOURCE_KEYS, mistakes)
    readers: dict[str, tuple[Any, ...]] = {
        "line": (integer,),
        "tolerance": (tolerance, mistakes, True),
    }
    given = [name for name in SOURCE_KEYS if name in fields.table.values]
    return {name: fields.get(name, *readers.get(name, (text,))) for name in given}
