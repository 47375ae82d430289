"""Reads and writes a baseline file, keeping the comments that people have put in it."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import yaml

from opconform.baseline.entries import Baseline, Entry
from opconform.model.errors import Fault, SpecError, UsageError, did_you_mean
from opconform.model.result import SEVERITIES, STATUSES, Blame, Kind
from opconform.reports.output import check_can_be_written, replacing
from opconform.spec.document import line_hint
from opconform.spec.nodes import Composer, Items, Mistake, Node, Scalar, Table, is_null
from opconform.spec.surrogate_pairs import hide_pairs

BASELINE_FORMAT = 1
_HEADING = "# What opconform expects not to pass. `case` takes * and ?; updates keep each `reason`."
_ENTRY_KEYS = (
    *("case", "status", "kind", "severity", "wrong", "blame", "flaky"),
    *("digest", "source", "message", "reason"),
)
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}


def _table(node: Node, what: str, keys: Collection[str], required: Collection[str]) -> Table:
    if not isinstance(node, Table):
        raise Mistake(node.line, f"{what} must be a mapping with {' and '.join(required)}")
    for key in node.values:
        if key not in keys:
            raise Mistake(node.lines[key], f"unknown key {key!r}{did_you_mean(key, keys)}")
    for key in required:
        if key not in node.values:
            raise Mistake(node.line, f"{what} needs {key!r}")
    return node


def _text(table: Table, key: str) -> str:
    node = table.values.get(key)
    if node is None or is_null(node):
        return ""
    if not isinstance(node, Scalar):
        raise Mistake(node.line, f"{key} must be text; put it in quotes")
    return node.text


def _word(table: Table, key: str, words: Collection[str]) -> Any:
    word = _text(table, key).lower()
    if word not in words and (word or key == "status"):
        raise Mistake(table.lines[key], f"{key} is {word!r}, not one of {', '.join(words)}")
    return word or None


def _count(table: Table, key: str) -> int | None:
    text = _text(table, key)
    if text and not text.isdecimal():
        raise Mistake(table.lines[key], f"{key} is {text!r}, not a whole number")
    return int(text) if text else None


def _entry(node: Node) -> Entry:
    table = _table(node, "an entry", _ENTRY_KEYS, ("case", "status"))
    return Entry(
        case=_text(table, "case"),
        status=_word(table, "status", STATUSES),
        kind=_word(table, "kind", get_args(Kind)),
        severity=_word(table, "severity", SEVERITIES),
        wrong=_count(table, "wrong"),
        blame=_word(table, "blame", get_args(Blame)),
        flaky=_TRUTH.get(_word(table, "flaky", _TRUTH), False),
        digest=_text(table, "digest"),
        source=_text(table, "source"),
        message=_text(table, "message"),
        reason=_text(table, "reason"),
    )


def _backends(document: Node) -> Iterator[tuple[str, list[Node]]]:
    top = _table(document, "a baseline", ("format", "backends"), ("format", "backends"))
    if (version := _text(top, "format")) != str(BASELINE_FORMAT):
        cause = f"format is {version!r}, and this release reads baseline format {BASELINE_FORMAT}"
        raise Mistake(top.lines["format"], cause)
    backends = top.values["backends"]
    if not isinstance(backends, Table):
        raise Mistake(backends.line, "backends must map each backend's label to its entries")
    for label, entries in backends.values.items():
        if not (isinstance(entries, Items) or is_null(entries)):
            raise Mistake(entries.line, f"the entries of {label} must be a list")
        yield label, list(entries) if isinstance(entries, Items) else []


def _comments(text: str) -> Iterator[tuple[int, bool, str]]:
    """Each comment's line, whether it follows something on that line, and its text."""
    if "#" not in text.replace(_HEADING, ""):
        return
    used: dict[int, int] = {}
    lines = re.split("[\n\x85\u2028\u2029]", text)
    for token in yaml.scan(hide_pairs(text.encode()), yaml.CSafeLoader):
        start, end = token.start_mark, token.end_mark
        if (start.line, start.column) != (end.line, end.column):
            used.update((line, len(lines[line])) for line in range(start.line, end.line))
            used[end.line] = end.column
    for number, line in enumerate(lines):
        comment = line[used.get(number, 0) :].strip()
        if comment.startswith("#") and comment != _HEADING:
            yield number + 1, used.get(number, 0) > 0, comment


def _parse(path: Path, text: str, mistakes: list[Mistake]) -> Baseline:
    composer = Composer(text.encode())
    composer.next_event()
    if not isinstance(composer.next_event(), yaml.DocumentStartEvent):
        raise Mistake(None, "it is empty; delete it, and make a new one with --update-baseline")
    document = composer.compose(composer.next_event(), 0)
    composer.next_event()
    if not isinstance(ending := composer.next_event(), yaml.StreamEndEvent):
        raise Mistake(ending.start_mark.line + 1, "a baseline is one YAML document")
    mistakes += composer.mistakes

    backends: dict[str, list[Entry]] = {}
    lines: list[int] = []
    places: list[tuple[str, int]] = []
    for label, nodes in _backends(document):
        entries: dict[str, Entry] = {}
        for node in nodes:
            try:
                entry = _entry(node)
                if entries.setdefault(entry.case, entry) is not entry:
                    raise Mistake(node.line, f"{label} has two entries for {entry.case}")
                lines.append(node.line)
                places.append((label, len(entries) - 1))
            except Mistake as mistake:
                mistakes.append(mistake)
        backends[label] = list(entries.values())

    loose = []
    for line, trails, comment in _comments(text):
        at = bisect_right(lines, line) - 1 if trails else bisect_left(lines, line)
        if 0 <= at < len(places) and line > document.line:
            owners, position = backends[places[at][0]], places[at][1]
            owner = owners[position]
            owners[position] = replace(owner, comments=(*owner.comments, comment))
        else:
            loose.append(comment)
    return Baseline(path, backends, tuple(loose))


def read_baseline(path: Path) -> Baseline:
    mistakes: list[Mistake] = []
    try:
        content = path.read_bytes()
        text = re.sub("\r\n?", "\n", content.decode(json.detect_encoding(content)))
        baseline = _parse(path, text, mistakes)
        if not mistakes:
            return baseline
    except FileNotFoundError as error:
        raise UsageError(f"there is no baseline {path}; --update-baseline makes one") from error
    except OSError as error:
        mistakes.append(Mistake(None, f"can't be read: {error.strerror}"))
    except UnicodeError:
        mistakes.append(Mistake(None, "it is not UTF-8 or UTF-16 text; save it as UTF-8"))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error)
        hint = "; a pattern that starts with * needs quotes" if "alias" in str(error) else ""
        if mark:  # a slip may show only on the next line
            hints = (line_hint(text.encode(), line) for line in (mark.line + 1, mark.line))
            hint += next(filter(None, hints), "")
        mistakes.append(Mistake(mark and mark.line + 1, f"not YAML: {cause}{hint}"))
    except Mistake as mistake:
        mistakes.append(mistake)
    raise SpecError(Fault(str(path), each.line, each.cause) for each in mistakes)


def _quoted(text: str) -> str:
    if text.isprintable():
        return json.dumps(text, ensure_ascii=False)
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=2**30).strip()


def _line(entry: Entry) -> str:
    fields = {
        "case": _quoted(entry.case),
        "status": entry.status,
        "kind": entry.kind,
        "severity": entry.severity,
        "wrong": None if entry.wrong is None else str(entry.wrong),
        "blame": entry.blame,
        "flaky": entry.flaky and "true",
        "digest": entry.digest and _quoted(entry.digest),
        "source": entry.source and _quoted(entry.source),
        "message": entry.message and _quoted(entry.message),
        "reason": _quoted(entry.reason),
    }
    return f"- {{{', '.join(f'{key}: {value}' for key, value in fields.items() if value)}}}"


def write_baseline(baseline: Baseline) -> None:
    lines = [_HEADING, *baseline.comments, f"format: {BASELINE_FORMAT}", "backends:"]
    for label, entries in sorted(baseline.backends.items()):
        lines.append(f"  {_quoted(label)}:{'' if entries else ' []'}")
        for entry in sorted(entries, key=lambda each: each.case):
            lines += [f"    {line}" for line in (*entry.comments, _line(entry))]
    with replacing(baseline.path) as file:
        file.write("\n".join(lines) + "\n")


def baseline_for(path: Path, labels: Collection[str], *, updating: bool = False) -> Baseline:
    """Refuses one that says nothing about this run, since every change would then be noise."""
    if updating:
        check_can_be_written(path)
        if not path.exists():
            return Baseline(path)
    baseline = read_baseline(path)
    if not updating and baseline.backends.keys().isdisjoint(labels):
        raise UsageError(
            f"the baseline {path} is for {', '.join(baseline.backends) or 'no backend'}, "
            f"and this run has {', '.join(labels)}; set label=, or use --update-baseline"
        )
    return baseline
