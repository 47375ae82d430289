"""YAML as a light tree of text, built from libyaml's events. No type is guessed here."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from yaml import (
    AliasEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from opconform.spec.surrogate_pairs import event_reader

MAX_NESTING = 64
MAX_ALIASED_IN_CASE = 1 << 22
MAX_ALIASED_IN_FILE = 1 << 25

NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_STRING_TAGS = ("!", "tag:yaml.org,2002:str")
_PLAIN_TAGS = {
    f"tag:yaml.org,2002:{name}" for name in ["int", "float", "bool", "null", "seq", "map", "merge"]
}


class Mistake(Exception):
    """Something wrong on one line of a spec."""

    def __init__(self, line: int | None, cause: str) -> None:
        super().__init__(cause)
        self.line = line
        self.cause = cause


@dataclass(slots=True)
class Scalar:
    line: int
    text: str
    quoted: bool = False


@dataclass(slots=True)
class Items:
    """A list. Unquoted scalars stay bare strings, which makes long lists of numbers fast."""

    line: int
    raw: list[Any]
    lines: "array[int]"  # of each item, from 0
    is_bare: bool  # all of `raw` is bare strings

    def __iter__(self) -> Iterator["Node"]:
        for line, item in zip(self.lines, self.raw, strict=True):
            yield Scalar(line + 1, item) if isinstance(item, str) else item


@dataclass(slots=True)
class Table:
    """A mapping, with its merge keys resolved."""

    line: int
    values: dict[str, "Node"] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)  # of each key


Node: TypeAlias = Scalar | Items | Table


def is_null(node: Node) -> bool:
    return isinstance(node, Scalar) and node.text in NULLS and not node.quoted


def line_of(event: Any) -> int:
    line: int = event.start_mark.line
    return line + 1


class Composer:
    """Builds one node at a time. It raises a `Mistake` only where reading can't go on."""

    def __init__(self, data: bytes) -> None:
        self.next_event: Any = event_reader(data)
        self.mistakes: list[Mistake] = []
        self._anchors: dict[str, tuple[Node, int, int]] = {}  # node, values in it, its nesting
        self._values = 0  # so far, counting each alias as what it stands for
        self._deepest = 0
        self._aliased = 0
        self._aliased_limit = MAX_ALIASED_IN_CASE

    def start_case(self) -> None:
        self._aliased_limit = min(self._aliased + MAX_ALIASED_IN_CASE, MAX_ALIASED_IN_FILE)

    def compose(self, event: Any, depth: int) -> Node:
        """The node that starts with `event`, inside `depth` collections."""
        if type(event) is AliasEvent:
            return self._alias(event, depth)
        if event.tag and event.tag not in _PLAIN_TAGS and event.tag not in _STRING_TAGS:
            self.mistakes.append(Mistake(line_of(event), f"a spec takes no YAML tag {event.tag!r}"))
        if event.anchor is None:
            return self._build(event, depth)
        values, deepest = self._values, self._deepest
        self._deepest = depth
        node = self._build(event, depth)
        self._anchors[event.anchor] = node, self._values - values + 1, self._deepest - depth
        self._deepest = max(deepest, self._deepest)
        return node

    def keys(self, table: Table, depth: int) -> Iterator[str]:
        """Yields each key of the open mapping, for the caller to read its value.

        Merged entries go straight into `table`, once the mapping has ended.
        """
        merged: list[Node] = []
        while type(event := self.next_event()) is not MappingEndEvent:
            self._values += 1
            key = self.compose(event, depth)
            if not isinstance(key, Scalar):
                raise Mistake(key.line, "a key must be a word, not a list or a mapping")
            if key.text == "<<" and not key.quoted:
                value = self.compose(self.next_event(), depth)
                merged += value if isinstance(value, Items) else [value]
            elif key.text in table.lines:
                cause = f"key {key.text!r} is repeated (first on line {table.lines[key.text]})"
                self.mistakes.append(Mistake(key.line, cause))
                self.compose(self.next_event(), depth)
            else:
                table.lines[key.text] = key.line
                yield key.text
        for other in merged:
            if not isinstance(other, Table):
                self.mistakes.append(Mistake(other.line, "'<<' merges only mappings"))
                continue
            for name, value in other.values.items():
                table.values.setdefault(name, value)
                table.lines.setdefault(name, other.lines[name])

    def _build(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        if type(event) is ScalarEvent:
            return Scalar(line, event.value, bool(event.style) or event.tag in _STRING_TAGS)
        self._reach(depth + 1, line)
        if type(event) is SequenceStartEvent:
            return self._items(line, depth + 1)
        assert type(event) is MappingStartEvent
        table = Table(line)
        for key in self.keys(table, depth + 1):
            table.values[key] = self.compose(self.next_event(), depth + 1)
        return table

    def _items(self, line: int, depth: int) -> Items:
        next_event = self.next_event
        raw: list[Any] = []
        lines = array("I")
        is_bare = True
        while type(event := next_event()) is not SequenceEndEvent:
            lines.append(event.start_mark.line)
            if type(event) is ScalarEvent and not (event.style or event.anchor or event.tag):
                raw.append(event.value)
            else:
                raw.append(self.compose(event, depth))
                is_bare = False
        self._values += len(raw)
        return Items(line, raw, lines, is_bare)

    def _alias(self, event: Any, depth: int) -> Node:
        line = line_of(event)
        if event.anchor not in self._anchors:
            raise Mistake(line, f"alias *{event.anchor} has no finished anchor above it")
        node, values, nesting = self._anchors[event.anchor]
        self._reach(depth + nesting, line)
        self._values += values
        self._aliased += values
        if self._aliased > self._aliased_limit:
            raise Mistake(
                line,
                f"YAML aliases expand to over {MAX_ALIASED_IN_CASE:,} values in one case, "
                f"or {MAX_ALIASED_IN_FILE:,} in the file",
            )
        return node

    def _reach(self, depth: int, line: int) -> None:
        if depth > self._deepest:
            if depth > MAX_NESTING:
                raise Mistake(line, f"nesting is deeper than {MAX_NESTING}")
            self._deepest = depth
