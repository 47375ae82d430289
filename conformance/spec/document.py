"""Splits a spec into its file-level keys and a stream of cases, holding one case at a time."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import yaml
from yaml import DocumentStartEvent, MappingStartEvent, SequenceEndEvent, SequenceStartEvent

from opconform.spec.nodes import Composer, Items, Mistake, Node, Table, is_null, line_of

_CASES_LINE = re.compile(rb"^cases:[^\r\n]*\r?(?=\n)", re.MULTILINE)
_UNINDENTED_LINE = re.compile(rb"\n[^\s#-]")
_HINTS = {
    "\t": "indent with spaces, not tabs",
    "\N{NO-BREAK SPACE}": "the line holds a no-break space",
    "```": "remove the Markdown fence",
}


def split_document(data: bytes, mistakes: list[Mistake]) -> tuple[Table, Iterator[Node]]:
    """The file-level keys, wherever they stand, and the cases. Lesser faults join `mistakes`."""
    with _syntax_errors(data):
        header = _header_around_cases(data) or _header(Composer(data))
    return header, _cases(data, mistakes)


def read_mapping(data: bytes, what: str, mistakes: list[Mistake]) -> Table:
    """The whole of a small file of another kind, such as "a profile"."""
    with _syntax_errors(data):
        composer = Composer(data)
        composer.mistakes = mistakes
        composer.next_event()
        if type(composer.next_event()) is not DocumentStartEvent:
            raise Mistake(1, f"the file is empty; {what} starts with 'format: 1'")
        table = composer.compose(composer.next_event(), 0)
        if not isinstance(table, Table):
            raise Mistake(table.line, f"{what} is a mapping that starts with 'format: 1'")
        _require_no_more(composer, what)
    return table


def _header_around_cases(data: bytes) -> Table | None:
    """Reads the header without parsing the cases, when the indentation shows where they lie."""
    start = _CASES_LINE.search(data)
    if start is None:
        return None
    end = _UNINDENTED_LINE.search(data, start.end())
    rest = b"\n" * data.count(b"\n", start.end(), end.start()) + data[end.start() :] if end else b""
    with suppress(yaml.YAMLError, Mistake):
        return _header(Composer(data[: start.start()] + b"cases: []" + rest))
    return None


def _header(composer: Composer) -> Table:
    header = Table(1)
    for _ in _walk(composer, header):
        pass
    return header


def _cases(data: bytes, mistakes: list[Mistake]) -> Iterator[Node]:
    composer = Composer(data)
    composer.mistakes = mistakes
    with _syntax_errors(data):
        yield from _walk(composer, Table(1))


def _walk(composer: Composer, header: Table) -> Iterator[Node]:
    """Yields the cases, and puts the other top-level entries in `header`."""
    next_event = composer.next_event
    next_event()
    if type(next_event()) is not DocumentStartEvent:
        raise Mistake(1, "the file is empty; a spec holds 'format' and 'cases'")
    if type(event := next_event()) is not MappingStartEvent:
        raise Mistake(line_of(event), "a spec is a mapping with the keys 'format' and 'cases'")
    header.line = line_of(event)
    for key in composer.keys(header, 1):
        event = next_event()
        if key == "cases" and type(event) is SequenceStartEvent:
            while type(event := next_event()) is not SequenceEndEvent:
                composer.start_case()
                yield composer.compose(event, 2)
        elif key == "cases":
            cases = composer.compose(event, 1)
            if not isinstance(cases, Items) and not is_null(cases):
                raise Mistake(cases.line, "'cases' must be a list; start each case with '- '")
        else:
            header.values[key] = composer.compose(event, 1)
    _require_no_more(composer, "a spec")


def _require_no_more(composer: Composer, what: str) -> None:
    next_event = composer.next_event
    next_event()
    while type(event := next_event()) is DocumentStartEvent:
        if not is_null(composer.compose(next_event(), 0)):
            raise Mistake(line_of(event), f"a second YAML document starts here; {what} is only one")
        next_event()


@contextmanager
def _syntax_errors(data: bytes) -> Iterator[None]:
    try:
        yield
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise Mistake(line, f"not text that YAML allows: {error.reason}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = f"invalid YAML: {error.problem}"
        if error.context and error.context_mark:
            cause += f" ({error.context} that starts on line {error.context_mark.line + 1})"
        raise Mistake(line, cause + line_hint(data, line)) from None
    except Mistake as mistake:
        raise Mistake(mistake.line, mistake.cause + line_hint(data, mistake.line or 1)) from None


def line_hint(data: bytes, line: int) -> str:
    """Names what is on the line that an editor would hide, or that came along with a paste."""
    text = b"".join(data.split(b"\n", line)[line - 1 : line])
    if text.lstrip().startswith((b"//", b"/*")):
        return "; a comment starts with #"
    return next((f"; {hint}" for sign, hint in _HINTS.items() if sign.encode() in text), "")
