"""CSV and JSON: a record for each result, sorted so that equal runs give equal files."""

import csv
from typing import TextIO

import msgspec

from opconform.model.result import BackendInfo, Result
from opconform.reports.graphs import ops_of
from opconform.reports.merge import StoredRun
from opconform.reports.tally import Tally, result_order
from opconform.reports.wording import plain

_RESULT_COLUMNS = (
    *("case", "op", "opset", "backend", "status", "kind", "route", "message", "suite", "dtypes"),
    *("tags", "ulp", "seconds", "device", "change", "reason", "flaky", "incident", "digest"),
)
# These follow the backend's columns, so that a column's place is the same in every release.
_LATER_COLUMNS = (
    "severity",
    "relative_error",
    "unjudged",
    "after_earlier_work",
    "own_fault",
    "note",
)
_GRAPH_COLUMNS = ("ops", "blame", "culprits", "run")
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def _cell(value: object) -> object:
    if isinstance(value, tuple):
        value = " ".join(value)
    if not isinstance(value, str):
        return value
    text = plain(value)
    # A spreadsheet takes the apostrophe to mean that text follows.
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def _row(result: Result, backend: BackendInfo) -> list[object]:
    values = [getattr(result, column) for column in _RESULT_COLUMNS]
    values += [backend.version, backend.options.get("precision", "")]
    values += [getattr(result, column) for column in _LATER_COLUMNS]
    culprits = tuple(name for group in result.culprits for name in group)
    values += [ops_of(result), result.blame, culprits, result.detail and result.detail.run]
    return [_cell(value) for value in values]


def _listed(run: StoredRun) -> list[Result]:
    return sorted(filter(run.lists, run), key=result_order)


def render_csv(run: StoredRun, file: TextIO) -> None:
    backends = {backend.label: backend for backend in run.header.backends}
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([*_RESULT_COLUMNS, "version", "precision", *_LATER_COLUMNS, *_GRAPH_COLUMNS])
    writer.writerows(_row(each, backends[each.backend]) for each in _listed(run))


def render_json(run: StoredRun, file: TextIO) -> None:
    tally = Tally(run, limit=0)
    document = {
        "header": run.header,
        "warnings": run.warnings,
        "totals": {label: tally.totals(label) for label in run.labels},
        "shares": {label: tally.score(label).shares for label in run.labels},
        "results": _listed(run),
    }
    file.write(msgspec.json.encode(document).decode())
    file.write("\n")
