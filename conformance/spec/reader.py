"""Reads a spec in format 1, one case at a time."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from opconform.definitions.checks import default_opset, has_default_opset, placed_faults
from opconform.definitions.operator_checks import operator_fault
from opconform.definitions.schemas import latest_opsets
from opconform.model.case import ACTIVATION_RANGES, GRAPH, Case, Rerun, Source, Tensor
from opconform.model.errors import Fault, SpecError
from opconform.spec import fields as read
from opconform.spec.attributes import attribute_schema, read_attributes
from opconform.spec.built_cases import with_const_settled
from opconform.spec.document import split_document
from opconform.spec.fields import Fields
from opconform.spec.graphs import default_graph_opset, read_graph
from opconform.spec.nodes import Items, Mistake, Node, Table, is_null
from opconform.spec.source_text import name_as_text, read_text
from opconform.spec.tensors import INPUT_KEYS, OUTPUT_KEYS, read_tensor

FORMAT = 1

SHARED_KEYS = (
    *("op", "domain", "opset", "attrs", "tolerance", "source", "tags"),
    "golden_from_reference",
)
FILE_KEYS = ("format", "suite", *SHARED_KEYS, "cases")
CASE_KEYS = (
    *("name", "id", *SHARED_KEYS, "inputs", "outputs", "activation", "expect", "skip"),
    *("graph", "then"),
)
RERUN_KEYS = ("inputs", "outputs")
_OPERATOR_KEYS = ("op", "domain", "attrs")  # those of the file don't reach a case with a graph
_NO_REASON = re.compile(r"|true|yes|false|no?|off|none|null|nil|[-+0.]+", re.IGNORECASE)


def read_spec(path: Path, prefix: str = "") -> Iterator[Case]:
    """Yields the well-formed cases, then raises one `SpecError` if anything else was found."""
    for _, case in read_spec_lines(path, prefix):
        yield case


def read_spec_lines(path: Path, prefix: str = "") -> Iterator[tuple[int, Case]]:
    """Like `read_spec`, with the line on which each case starts."""
    mistakes: list[Mistake] = []
    try:
        header, nodes = split_document(read_bytes(path), mistakes)
        yield from _SpecFile(path, prefix, header, mistakes).cases(nodes)
    except Mistake as fatal:
        mistakes.append(fatal)
    if mistakes:
        raise SpecError(faults_in(path, mistakes))


def faults_in(path: Path, mistakes: list[Mistake]) -> list[Fault]:
    # A mistake in what cases share comes up once for each of them.
    faults = dict.fromkeys(Fault(str(path), each.line, each.cause) for each in mistakes)
    return sorted(faults, key=lambda fault: fault.line or 0)


def read_bytes(path: Path) -> bytes:
    try:
        return read_text(path).encode()
    except OSError as error:
        raise Mistake(None, f"can't be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Mistake(line, "not UTF-8 text; save the file as UTF-8") from None
    except ValueError as error:
        raise Mistake(None, str(error)) from None


class _SpecFile:
    def __init__(self, path: Path, prefix: str, header: Table, mistakes: list[Mistake]) -> None:
        self.folder = path.parent
        self.mistakes = mistakes
        self.header = Fields(header, "the file", FILE_KEYS, mistakes)
        version = self.header.need("format", read.integer)
        if version not in (None, FORMAT):
            mistakes.clear()
            cause = f"format {version} is unknown; this version of opconform reads format {FORMAT}"
            raise Mistake(header.lines["format"], cause)
        suite = self.header.get("suite", read.word) or prefix
        self.prefix = name_as_text("/".join(filter(None, (suite.strip("/"), path.stem))))
        self.shared = self._shared(self.header)
        self.is_sound = not mistakes

    def cases(self, nodes: Iterator[Node]) -> Iterator[tuple[int, Case]]:
        first_lines: dict[str, int] = {}
        node = None
        known = len(self.mistakes)
        for node in nodes:
            try:
                case = self._case(node, first_lines)
            except Mistake as mistake:
                self.mistakes.append(mistake)
                case = None
            if case and self.is_sound and len(self.mistakes) == known:
                yield node.line, case
            known = len(self.mistakes)
        if node is None and "cases" in self.header.table.lines:
            raise Mistake(self.header.table.lines["cases"], "'cases' is empty")
        if node is None:
            self.header.miss("cases")

    def _shared(self, fields: Fields) -> dict[str, Any]:
        """The entries that may stand on the file or on a case; a wrong or null one is None."""
        readers: dict[str, tuple[Any, ...]] = {
            "op": (read.word,),
            "domain": (read.text,),
            "opset": (read.integer,),
            "attrs": (read.table,),
            "tolerance": (read.tolerance, self.mistakes),
            "source": (read.source_entries, self.mistakes),
            "tags": (read.words,),
            "golden_from_reference": (read.single, "bool"),
        }
        return {
            key: fields.get(key, *readers[key]) for key in readers if key in fields.table.values
        }

    def _case(self, node: Node, first_lines: dict[str, int]) -> Case | None:
        fields = Fields(node, "a case", CASE_KEYS, self.mistakes)
        case_id = self._id(fields, first_lines)
        own = self._shared(fields)
        given = self.shared | own
        is_checked = not _is_placeholder(fields)
        if has_graph := fields.node("graph") is not None:
            given = {k: v for k, v in self.shared.items() if k not in _OPERATOR_KEYS} | own
            op, domain, opset = (
                given.get("op") or GRAPH,
                given.get("domain") or "",
                given.get("opset"),
            )
            if opset is None:
                opset = default_graph_opset(fields.table.values["graph"])
        else:
            op, domain, opset = self._operator(fields, given, is_checked)
        known = len(self.mistakes)
        tables = [None if has_graph else self.shared.get("attrs"), own.get("attrs")]
        attrs = self._attributes(tables, op or "", opset, domain)
        graph = fields.get("graph", read_graph, opset, self.folder, self.mistakes)
        stated: list[bool | None] = []
        inputs = fields.need("inputs", self._inputs, stated)
        outputs = fields.get("outputs", self._outputs) if fields.node("outputs") else ()
        then = fields.get("then", self._reruns)
        activation: Any = fields.get("activation", read.choice, ACTIVATION_RANGES)
        expect = fields.get("expect", read.choice, ("error",))
        skip = fields.get("skip", _reason)
        if op is None or inputs is None or outputs is None or len(self.mistakes) > known:
            return None
        source = (self.shared.get("source") or {}) | (own.get("source") or {})
        case = Case(
            id=case_id,
            op=op,
            opset=opset,
            inputs=inputs,
            outputs=outputs,
            attrs=attrs,
            domain=domain,
            activation=activation,
            expect_error=expect is not None,
            tolerance=given.get("tolerance"),
            source=Source(**source) if source else None,
            tags=tuple(dict.fromkeys((self.shared.get("tags") or []) + (own.get("tags") or []))),
            skip=skip,
            golden_from_reference=bool(given.get("golden_from_reference")),
            graph=graph or (),
            then=then or (),
        )
        case = with_const_settled(case, stated)
        for place, cause in placed_faults(case, opset) if is_checked else ():
            self._note(fields, place, cause)
        return case

    def _operator(
        self, fields: Fields, given: dict[str, Any], is_checked: bool
    ) -> tuple[str | None, str, int]:
        """Its name, domain and opset."""
        op = given.get("op")
        if op is None and not fields.node("op") and not self.header.node("op"):
            fields.misspelt += self.header.misspelt
            fields.miss("op", "graph")
        domain = "" if given.get("domain") in (None, "ai.onnx") else given["domain"]
        opset = given.get("opset")
        if opset is None:
            opset = default_opset(op or "", domain)
            if not has_default_opset(op or "", domain) and "opset" not in given:
                cause = f"ONNX doesn't define domain {domain!r}, so the case needs an 'opset'"
                cause += ", or --operators with the file that defines the operator"
                self._note(fields, ("domain",), cause)
        if (
            is_checked
            and op
            and domain in latest_opsets()
            and (fault := operator_fault(op, opset, domain))
        ):
            self._note(fields, *fault)
        return op, domain, opset

    def _id(self, fields: Fields, first_lines: dict[str, int]) -> str:
        case_id = fields.get("id", read.word)
        name = (
            fields.get("name", read.word) if fields.node("id") else fields.need("name", read.word)
        )
        if not case_id and not name:
            return ""
        # File systems and editors differ in how they store accents.
        case_id = unicodedata.normalize("NFC", case_id or f"{self.prefix}/{name}")
        if case_id in first_lines:
            cause = f"the id {case_id!r} is taken by the case on line {first_lines[case_id]}"
            self.mistakes.append(Mistake(fields.table.line, cause))
        first_lines.setdefault(case_id, fields.table.line)
        return case_id

    def _attributes(
        self, tables: list[Table | None], op: str, opset: int, domain: str
    ) -> dict[str, Any]:
        merged = Table(0)
        for table in filter(None, tables):
            merged.values |= table.values
        schema = attribute_schema(op, opset, domain)
        return read_attributes(merged, schema, self.folder, self.mistakes)

    def _inputs(
        self, node: Node, key: str, stated: list[bool | None]
    ) -> tuple[Tensor | None, ...] | None:
        """`stated` gains what each says of `const`."""
        entries = self._entries(read.items(node, key), "an input", INPUT_KEYS)
        stated += [each.get("const", read.single, "bool") if each else None for each in entries]
        const = {at for at, is_const in enumerate(stated) if is_const}
        return self._tensors(entries, const, needs_values=True)

    def _outputs(self, node: Node, key: str) -> tuple[Tensor | None, ...] | None:
        entries = self._entries(read.items(node, key), "an output", OUTPUT_KEYS)
        return self._tensors(entries, set(), needs_values=False)

    def _reruns(self, node: Node, key: str) -> tuple[Rerun, ...]:
        reruns = []
        for item in read.items(node, key):
            fields = Fields(item, "a later run", RERUN_KEYS, self.mistakes)
            inputs = fields.get("inputs", self._inputs, [])
            outputs = fields.get("outputs", self._outputs)
            reruns.append(Rerun(inputs or (), outputs or ()))
        return tuple(reruns)

    def _entries(self, nodes: Items, what: str, keys: tuple[str, ...]) -> list[Fields | None]:
        return [
            None if is_null(each) else Fields(each, what, keys, self.mistakes) for each in nodes
        ]

    def _tensors(
        self, entries: list[Fields | None], const: set[int], *, needs_values: bool
    ) -> tuple[Tensor | None, ...] | None:
        tensors = tuple(
            read_tensor(each, self.folder, needs_values=needs_values, const=at in const)
            if each
            else None
            for at, each in enumerate(entries)
        )
        return tensors if tensors.count(None) == entries.count(None) else None

    def _note(self, fields: Fields, place: tuple[str | int, ...], cause: str) -> None:
        """Notes a mistake on the line of `place`, in the case or else among the shared keys."""
        depth, line = _follow(fields.table, place)
        shared_depth, shared_line = _follow(self.header.table, place)
        self.mistakes.append(Mistake(shared_line if shared_depth > depth else line, cause))


def _is_placeholder(fields: Fields) -> bool:
    """A skipped case with no tensors only stands for a test that no case can hold."""
    inputs = fields.node("inputs")
    is_empty = isinstance(inputs, Items) and not inputs.raw and not fields.node("outputs")
    return is_empty and fields.node("skip") is not None


def _reason(node: Node, key: str) -> str:
    reason = read.text(node, key)
    if _NO_REASON.fullmatch(reason.strip()):
        raise Mistake(
            node.line, "'skip' takes the reason for skipping; leave it out to run the case"
        )
    return reason


def _follow(node: Node, place: tuple[str | int, ...]) -> tuple[int, int]:
    """How many steps of `place` exist below `node`, and the line of the last."""
    line = node.line
    for depth, step in enumerate(place):
        if isinstance(node, Table) and isinstance(step, str) and step in node.values:
            line, node = node.lines[step], node.values[step]
        elif isinstance(node, Items) and isinstance(step, int):
            line, node = node.lines[step] + 1, list(node)[step]
        else:
            return depth, line
    return len(place), line
