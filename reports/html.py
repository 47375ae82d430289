"""The HTML report: one file holding the page's code and the results as blocks of JSON.

Results are written as they stream by, in columns, and the scripts in `page/` draw them. Failure
details go into small blocks of their own, which the page decodes only when one is opened.
"""

import zlib
from base64 import b64encode
from collections import Counter
from collections.abc import Hashable, Iterable
from hashlib import sha256
from itertools import islice, starmap
from pathlib import Path
from typing import Generic, TextIO, TypeVar

import msgspec
from msgspec.structs import replace

from opconform.model.result import FAILING, NodeSketch, Result
from opconform.reports.causes import Cause, answer_of, cause_of
from opconform.reports.graphs import (
    culprits_of,
    explain_blame,
    failing_run,
    family_of,
    node_line,
    ops_of,
)
from opconform.reports.merge import StoredRun
from opconform.reports.output import replacing
from opconform.reports.wording import CHANGES, SEVERITY_WORDS, gist, repro_command

_PAGE = Path(__file__).with_name("page")
_SCRIPTS = (
    "dom",
    "data",
    "address",
    "place",
    "selection",
    "scores",
    "matrix",
    "lists",
    "baseline",
    "operator",
    "compare",
    "history",
    "about",
    "drawing",
    "case",
    "plot",
    "model",
    "filters",
    "main",
)
_RESULTS_PER_BLOCK = 4096
_DETAILS_PER_BLOCK = 64
_LONGEST_MESSAGE = 300  # in lists; a failure's details hold all of it
_LONGEST_REASON = 4000  # of a result that has no details
_COMPRESS_FROM = 1_500_000  # bytes of the page so far
# Bytes of details so far.
_FEWER_DETAILS_FROM = 8_000_000
_NO_DETAILS_FROM = 9_000_000
_DETAILS_PER_CAUSE = 3

_Value = TypeVar("_Value", bound=Hashable)


class _Numbering(dict[_Value, int], Generic[_Value]):
    """Gives each distinct value the next number."""

    def __missing__(self, value: _Value) -> int:
        self[value] = len(self)
        return self[value]


class _Writer:
    def __init__(self, run: StoredRun, file: TextIO) -> None:
        self._run = run
        self._file = file
        self._size = 0
        self._columns = {label: column for column, label in enumerate(run.labels)}
        self._cases: _Numbering[str] = _Numbering()
        self._facets: _Numbering[tuple[object, ...]] = _Numbering()
        self._verdicts: _Numbering[tuple[object, ...]] = _Numbering()
        self._causes: _Numbering[Cause] = _Numbering()
        self._shared_attrs: dict[Cause, dict[str, str]] = {}
        self._detailed: Counter[Cause] = Counter()
        self._details: list[object] = []
        self._detail_count = 0
        self._detail_size = 0
        self._details_left_out = 0

    def write(self) -> None:
        results = iter(self._run)
        while self._write_results(islice(results, _RESULTS_PER_BLOCK)):
            pass
        self._flush_details()
        origins = [self._run.origins[label] for label in self._run.labels]
        index = {
            "header": self._run.header,
            "hosts": [origin.host for origin in origins],
            "warnings": self._run.warnings,
            "changes": CHANGES,
            "severities": SEVERITY_WORDS,
            "facets": list(self._facets),
            "verdicts": list(self._verdicts),
            "causes": [
                [_name_of(cause), *cause[1:], self._shared_attrs[cause]] for cause in self._causes
            ],
            "series": self._run.series,
            "started": [origin.started for origin in origins],
            "detailsPerBlock": _DETAILS_PER_BLOCK,
            "detailsLeftOut": self._details_left_out,
        }
        self._write_block("index", index)

    def _write_results(self, results: Iterable[Result]) -> bool:
        new_cases: list[tuple[str, int]] = []
        messages: _Numbering[tuple[str, bool]] = _Numbering()
        rows: list[tuple[int, int, int, int, float | None, float | None, int]] = []
        extras: dict[int, dict[str, object]] = {}
        for result in results:
            if result.case not in self._cases:
                new_cases.append((result.case, self._facets[self._facet(result)]))
            if extra := self._extra(result):
                extras[len(rows)] = extra
            verdict = (
                result.status,
                result.kind,
                result.route,
                result.change,
                result.opset,
                result.device,
                result.reason,
                result.flaky,
                result.severity,
                result.note,
                result.after_earlier_work,
                result.own_fault,
                result.expected,
            )
            rows.append(
                (
                    self._cases[result.case],
                    self._columns[result.backend],
                    self._verdicts[verdict],
                    messages[result.message, result.status in FAILING],
                    result.ulp and float(f"{result.ulp:.3g}"),
                    result.relative_error,
                    result.unjudged,
                )
            )
        if rows:
            block = {
                "cases": list(zip(*new_cases, strict=True)),
                "columns": list(zip(*rows, strict=True)),
                "messages": list(starmap(_short_and_whole, messages)),
                "extras": extras,
            }
            self._write_block("results", block)
        return bool(rows)

    def _facet(self, result: Result) -> tuple[object, ...]:
        """What filters choose a case by. A model's nodes are filed under the model's own file."""
        model = self._run.model_of(result)
        suite = self._run.models[model] if model else result.suite
        place = "model" if result.model else "alone" if model else ""
        return family_of(result), ops_of(result), suite, result.dtypes, result.tags, place

    def _extra(self, result: Result) -> dict[str, object]:
        """What only a few results have."""
        extra: dict[str, object] = {"incident": result.incident} if result.incident else {}
        if result.model:
            extra["model"] = {"message": result.message, "facts": result.model}
        if result.status not in FAILING:
            return extra
        cause = cause_of(result)
        extra["cause"] = self._causes[cause]
        attrs = result.detail.attrs if result.detail else {}
        shared = self._shared_attrs.get(cause, attrs)
        self._shared_attrs[cause] = {
            key: text for key, text in shared.items() if attrs.get(key) == text
        }
        if answer := answer_of(result):
            extra["answer"] = answer
        if self._has_room_for(result, cause):
            extra["detail"] = self._add_detail(result)
            self._detailed[cause] += 1
        else:
            self._details_left_out += 1
        return extra

    def _has_room_for(self, result: Result, cause: Cause) -> bool:
        wanted = result.change in CHANGES or self._detailed[cause] < _DETAILS_PER_CAUSE
        return self._detail_size < (_NO_DETAILS_FROM if wanted else _FEWER_DETAILS_FROM)

    def _add_detail(self, result: Result) -> int:
        backend = self._run.backend(result.backend)
        command = repro_command(result, backend, self._run.origins[result.backend])
        self._details.append({"repro": command, **_shown_of(result)})
        self._detail_count += 1
        if len(self._details) == _DETAILS_PER_BLOCK:
            self._flush_details()
        return self._detail_count - 1

    def _flush_details(self) -> None:
        if self._details:
            before = self._size
            self._write_block("details", self._details)
            self._detail_size += self._size - before
            self._details = []

    def _write_block(self, role: str, content: object) -> None:
        data = msgspec.json.encode(content)
        if self._size + len(data) < _COMPRESS_FROM:
            # Without "<", no text can end the element or open a comment.
            form, text = "application/json", data.decode().replace("<", "\\u003c")
        else:
            form, text = "application/zlib", b64encode(zlib.compress(data, 4)).decode()
        self._size += self._file.write(f'<script type="{form}" class="{role}">{text}</script>\n')


def _shown_of(result: Result) -> dict[str, object]:
    detail, culprits = result.detail, culprits_of(result)
    shown = {
        "message": result.message,
        "detail": detail and replace(detail, graph=[]),
        "nodes": detail and [_shown_node(node, node in culprits) for node in detail.graph],
        "run": failing_run(result),
        "blame": explain_blame(result),
    }
    return {key: value for key, value in shown.items() if value}


def _shown_node(node: NodeSketch, is_culprit: bool) -> tuple[object, ...]:
    return node_line(node), is_culprit, node.op, node.inputs, node.outputs


def _clip(message: str, limit: int) -> str:
    return message if len(message) <= limit else message[:limit] + "..."


def _short_and_whole(message: str, has_details: bool) -> list[str]:
    short = _clip(gist(message), _LONGEST_MESSAGE)
    return [short] if has_details or short == message else [short, _clip(message, _LONGEST_REASON)]


def _name_of(cause: Cause) -> str:
    """For links, which should outlive this copy of the report."""
    return sha256(ascii(tuple(cause)).encode()).hexdigest()[:8]


def _asset(name: str) -> str:
    return (_PAGE / name).read_text(encoding="utf-8")


def render_html(run: StoredRun, file: TextIO) -> None:
    page = _asset("page.html").replace("/* style */", _asset("style.css"))
    page = page.replace("/* script */", "\n".join(_asset(f"{name}.js") for name in _SCRIPTS))
    before, after = page.split("<!-- data -->")
    file.write(before)
    _Writer(run, file).write()
    file.write(after)


def write_html(run: StoredRun, path: Path) -> None:
    with replacing(path) as file:
        render_html(run, file)
