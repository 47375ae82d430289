"""Reads a profile in format 1."""

import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from opconform.definitions import definition_of, operator_names
from opconform.definitions.names import full_name, split_name
from opconform.definitions.schemas import DTYPE_ATTRIBUTES, latest_opsets
from opconform.model.dtypes import ONNX_NUMBERS
from opconform.model.errors import SpecError, did_you_mean
from opconform.profiles.operands import GROUPS
from opconform.profiles.statements import Key, Numbers, Profile, Statement
from opconform.spec import fields as read
from opconform.spec.document import read_mapping
from opconform.spec.fields import Fields
from opconform.spec.nodes import Items, Mistake, Node, Scalar, Table, is_null
from opconform.spec.reader import faults_in, read_bytes
from opconform.spec.source_text import name_as_text

FORMAT = 1

_ANY = "any"
_LIMITS = ("dtypes", "ranks", "longest_axis", "opsets", "quantised", "constant")
_FILE_KEYS = ("format", "operators", *_LIMITS, "quantisation")
_OPERATOR_KEYS = (*_LIMITS, "quantisation", "attributes", "inputs")
_INPUT_KEYS = ("dtypes", "ranks")
_SCHEMES = ("activations", "weights")
_SCHEME_KEYS = ("dtypes", "symmetric", "per_channel")
_RUN = re.compile(r"([-+]?[0-9]{1,18})(?:\s*(?:-|\N{EN DASH}|\.\.|to)\s*([-+]?[0-9]{1,18}))?")


def read_profile(path: str) -> Profile:
    """Raises one `SpecError` with every mistake in it."""
    file, reader = Path(os.path.expanduser(path)), _Reader()
    try:
        data = read_bytes(file)
        reader.read_file(read_mapping(data, "a profile", reader.mistakes))
    except Mistake as fatal:
        reader.mistakes.append(fatal)
    if reader.mistakes:
        raise SpecError(faults_in(file, reader.mistakes))
    digest = hashlib.sha256(repr(reader.statements).encode()).hexdigest()[:16]
    return Profile(name_as_text(file.name), digest, tuple(reader.statements))


def _entries(node: Node, key: str) -> list[Node]:
    """Of a list, which may lack its brackets."""
    if isinstance(node, Table):
        raise Mistake(node.line, f"{key!r} must be a list")
    if isinstance(node, Items):
        return [entry for entry in node if not is_null(entry)]
    return [Scalar(node.line, word) for word in read.words(node, key)]


def _some(node: Node, key: str) -> list[Node]:
    if entries := _entries(node, key):
        return entries
    raise Mistake(node.line, f"{key!r} is empty, so nothing would be allowed")


def _dtypes(node: Node, key: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(read.dtype_name(entry, key) for entry in _some(node, key)))


def _numbers(node: Node, key: str, least: int | None = None) -> Numbers:
    runs = []
    for entry in _some(node, key):
        word = read.word(entry, key)
        match = _RUN.fullmatch(word)
        if not match or not (run := range(int(match[1]), int(match[2] or match[1]) + 1)):
            cause = f"in {key!r}, {word!r} is no whole number, nor a range such as 1-4"
            raise Mistake(entry.line, cause)
        if least is not None and run.start < least:
            raise Mistake(entry.line, f"in {key!r}, {word!r} is less than {least}")
        runs.append(run)
    return Numbers(tuple(runs))


def _opsets(node: Node, key: str) -> Numbers:
    opsets, latest = _numbers(node, key, 1), latest_opsets()[""]
    if min(run.start for run in opsets.runs) > latest:
        raise Mistake(node.line, f"the installed onnx knows only the opsets up to {latest}")
    return opsets


def _length(node: Node, key: str) -> int:
    if (length := read.integer(node, key)) < 1:
        raise Mistake(node.line, f"{key!r} must be at least 1")
    return length


def _truth(node: Node, key: str) -> bool:
    return bool(read.single(node, key, "bool"))


_READERS: dict[str, Callable[[Node, str], Any]] = {
    "dtypes": _dtypes,
    "ranks": lambda node, key: _numbers(node, key, 0),
    "longest_axis": _length,
    "opsets": _opsets,
    "quantised": _truth,
    # A device that takes any zero point takes 0 too, and one with a scale for each channel, one.
    "symmetric": lambda node, key: True if _truth(node, key) else None,
    "per_channel": lambda node, key: None if _truth(node, key) else False,
}


def _operator(node: Node) -> str:
    """Its full name. Other domains than ONNX's have more operators than we know of."""
    op, domain = split_name(written := read.word(node, "operators"))
    domain = "" if domain == "ai.onnx" else domain
    known = operator_names(domain)
    if op in known:
        return full_name(op, domain)
    if written in _OPERATOR_KEYS:
        raise Mistake(node.line, f"indent {written!r} further than its operator's name")
    if not op.isidentifier():
        raise Mistake(node.line, f"{written!r} is no operator's name; put commas between names")
    if domain not in latest_opsets():
        users = [name for name in known if definition_of(name, domain).origin == "user"]
        known = frozenset([*users, *(name for name in known if name.lower() == op.lower())])
        if not did_you_mean(op, known):
            return written
    hint = did_you_mean(op, known) or "; one of another domain is written as com.acme.Swish"
    raise Mistake(node.line, f"unknown operator {written!r}{hint}")


def _input_names(op: str) -> list[str]:
    history = definition_of(*split_name(op)).history
    return list(dict.fromkeys(formal.name for schema in history for formal in schema.inputs))


def _constant(node: Node, key: str, op: str) -> tuple[str, ...] | None:
    known = [*(_input_names(op) if op else ()), *GROUPS]
    names = [(entry.line, read.word(entry, key)) for entry in _entries(node, key)]
    for line, name in names:
        if name not in known:
            hint = did_you_mean(name, known) or f"; it takes {', '.join(known)}"
            cause = f"{op} has no input {name!r}{hint}"
            if not op:
                cause = f"{name!r} is no kind of input{hint}; name single ones under an operator"
            raise Mistake(line, cause)
    return tuple(name for _, name in names) or None


def _attribute_values(node: Node, key: str, kind: str) -> Collection[Any] | Numbers:
    if key in DTYPE_ATTRIBUTES:
        return tuple(ONNX_NUMBERS[dtype] for dtype in _dtypes(node, key))
    if kind.startswith("INT"):
        return _numbers(node, key)
    if kind.startswith("FLOAT"):
        return tuple(read.single(entry, key, "float32") for entry in _some(node, key))
    if kind.startswith("STRING"):
        return tuple(read.word(entry, key) for entry in _some(node, key))
    raise Mistake(node.line, f"{key!r} is a {kind.lower()}, whose values can't be listed")


def _is_any(node: Node) -> bool:
    return isinstance(node, Scalar) and node.text.lower() == _ANY


class _Reader:
    def __init__(self) -> None:
        self.mistakes: list[Mistake] = []
        self.statements: list[Statement] = []

    def read_file(self, table: Table) -> None:
        fields = Fields(table, "the profile", _FILE_KEYS, self.mistakes)
        version = fields.need("format", read.integer)
        if version not in (None, FORMAT):
            self.mistakes.clear()
            cause = f"format {version} is unknown; this version of opconform reads format {FORMAT}"
            raise Mistake(table.lines["format"], cause)
        self._state(fields, "", ("operators",), self._operators)
        self._limits(fields, "")

    def _state(self, fields: Fields, op: str, key: Key, reader: Any, *more: Any) -> None:
        name, table = key[-1], fields.table
        if name not in table.values:
            return
        if is_null(table.values[name]):
            cause = f"{name!r} has no value; write {_ANY} if there is no limit"
            self.mistakes.append(Mistake(table.lines[name], cause))
        value = None if _is_any(table.values[name]) else fields.get(name, reader, *more)
        self.statements.append(Statement(key, value, table.lines[name], op))

    def _within(self, fields: Fields, key: str, keys: Collection[str]) -> Iterator[Fields]:
        """The mapping under that key, if there is one."""
        if inner := fields.get(key, lambda node, _: Fields(node, repr(key), keys, self.mistakes)):
            yield inner

    def _limits(self, fields: Fields, op: str) -> None:
        for key in _LIMITS:
            reader = (_constant, op) if key == "constant" else (_READERS[key],)
            self._state(fields, op, (key,), *reader)
        for schemes in self._within(fields, "quantisation", _SCHEMES):
            for kind in _SCHEMES:
                for scheme in self._within(schemes, kind, _SCHEME_KEYS):
                    for key in _SCHEME_KEYS:
                        self._state(scheme, op, (kind, key), _READERS[key])

    def _operators(self, node: Node, key: str) -> tuple[str, ...]:
        """A list of names, a mapping from names to their own statements, or a list of both."""
        lines: dict[str, int] = {}
        for entry in [node] if isinstance(node, Table) else _some(node, key):
            named: list[tuple[Node, Node | None]] = [(entry, None)]
            if isinstance(entry, Table):
                named = [(Scalar(entry.lines[name], name), x) for name, x in entry.values.items()]
            for name, own in named:
                try:
                    op = _operator(name)
                    if op in lines:
                        raise Mistake(name.line, f"{op} is repeated (first on line {lines[op]})")
                    lines[op] = name.line
                    if own and not is_null(own):
                        self._of_operator(Fields(own, op, _OPERATOR_KEYS, self.mistakes), op)
                except Mistake as mistake:
                    self.mistakes.append(mistake)
        if not (lines or self.mistakes):
            raise Mistake(node.line, f"{key!r} is empty, so nothing would be allowed")
        return tuple(lines)

    def _of_operator(self, fields: Fields, op: str) -> None:
        history = definition_of(*split_name(op)).history
        if not history and (keys := fields.table.lines.keys() & {"attributes", "inputs"}):
            cause = (
                f"{op}'s {min(keys)} are unknown; name the file that defines it with --operators"
            )
            raise Mistake(fields.table.lines[min(keys)], cause)
        self._limits(fields, op)
        kinds = {name: kind for schema in history for name, kind in schema.attributes.items()}
        for attributes in self._within(fields, "attributes", kinds):
            for name, kind in sorted(kinds.items()):
                self._state(attributes, op, ("attributes", name), _attribute_values, kind)
        for inputs in self._within(fields, "inputs", _input_names(op)):
            for name in _input_names(op):
                for limits in self._within(inputs, name, _INPUT_KEYS):
                    for key in _INPUT_KEYS:
                        self._state(limits, op, ("inputs", name, key), _READERS[key])
