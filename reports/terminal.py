"""The summary that ends a run."""

from collections.abc import Callable, Sequence
from typing import TextIO

from opconform.model.result import FAILING, Header, Result
from opconform.reports.console import Console, Span
from opconform.reports.graphs import bare_message, describe_place, family_of, ops_of
from opconform.reports.merge import StoredRun
from opconform.reports.scores import Standing
from opconform.reports.tally import NOT_RUN, Cell, Sample, Tally
from opconform.reports.wording import (
    CHANGES,
    baseline_headline,
    count_of,
    describe_change,
    describe_setup,
    describe_severity,
    describe_worst,
    gist,
    plain,
    repro_command,
    shorten,
    verdict_of,
)

_SHOWN = 10  # results of each sort
_STALE_SHOWN = 20
_ROWS = 40  # beyond this, operators that need no attention are folded into a list
_WIDEST_NAME = 26

_Text = tuple[str, str]  # (text, style)
_MARKS: dict[Standing, _Text] = {
    "passing": ("ok", "green"),
    "failing": ("F", "red"),
    "partial": ("~", "yellow"),
    "unsupported": ("-", "dim"),
    "untested": ("?", "dim"),
}
_KEY = "ok all pass, 3F three fail, ~ some are unsupported, - all are, ? most were not tested"


def print_summary(run: StoredRun, file: TextIO, *, require_support: bool = False) -> None:
    console = Console(file)
    tally = Tally(run, limit=_SHOWN, require_support=require_support)
    if run.header.baseline:
        print_changes(console, tally, run.header)
    _print_matrix(console, tally)
    _print_failures(console, tally, run)
    _print_sample(console, "Not judged, though support is required", tally.unjudged)
    _print_sample(console, "Faults in opconform itself", tally.own_faults)
    _print_sample(console, "Flaky", tally.flaky)
    _print_sample(console, "Incidents", tally.incidents, lambda result: result.incident)
    _print_totals(console, tally, run)
    for note in run.header.notes:
        console.paragraph(f"Note: {note}", style="dim")


def print_changes(console: Console, tally: Tally, header: Header) -> None:
    console.heading(
        f"{baseline_headline(header, tally.changed)}; "
        f"{header.baseline} expects {count_of(tally.expected, 'result')}"
    )
    for change, sample in tally.changes.items():
        _print_sample(console, CHANGES[change].capitalize(), sample, describe_change)
    _print_stale(console, header.baseline_outcome.stale)


def _print_stale(console: Console, stale: Sequence[str]) -> None:
    if stale:
        console.heading(f"Stale baseline entries: {len(stale):,}")
    for entry in stale[:_STALE_SHOWN]:
        console.line("  ", entry)
    if len(stale) > _STALE_SHOWN:
        console.line((f"  and {len(stale) - _STALE_SHOWN:,} more", "dim"))


def _style(status: str) -> str:
    return "red" if status in FAILING else "green" if status == "pass" else "yellow"


def _describe_subject(result: Result) -> str:
    if result.model:
        return f"a model of {count_of(result.model.nodes, 'node')}"
    return family_of(result) and shorten(f"a graph of {', '.join(ops_of(result))}", 120)


def _print_result(console: Console, result: Result, message: str) -> None:
    style = _style(result.status)
    console.line(
        "  ", (verdict_of(result), style), f" {result.case} ", (f"on {result.backend}", "dim")
    )
    if about := "; ".join(
        filter(None, [_describe_subject(result), describe_severity(result), result.note])
    ):
        console.paragraph(about, indent=6, style="dim")
    if gist(message) == gist(result.message) and (place := describe_place(result)):
        # The message ends on this, where a long one is cut.
        console.paragraph(place, indent=6)
        message = bare_message(result)
    console.paragraph(shorten(gist(message), 300), indent=6)
    mismatch = result.detail.mismatch if result.detail else None
    if mismatch and f"got {mismatch.worst.got}, wanted {mismatch.worst.wanted}" not in message:
        console.paragraph(describe_worst(result), indent=6)


def _print_sample(
    console: Console,
    title: str,
    sample: Sample,
    message: Callable[[Result], str] = lambda result: result.message,
) -> None:
    if not sample.count:
        return
    console.heading(f"{title}: {sample.count:,}")
    for result in sample.first:
        _print_result(console, result, message(result))
    if sample.count > len(sample.first):
        console.line((f"  and {sample.count - len(sample.first):,} more", "dim"))


def _print_failures(console: Console, tally: Tally, run: StoredRun) -> None:
    samples = tally.ranked_causes()
    if samples:
        failures = count_of(sum(sample.count for sample in samples), "failure")
        console.heading(f"{failures}, from {count_of(len(samples), 'likely cause')}")
    for sample in samples[:_SHOWN]:
        _print_result(console, sample.first[0], sample.first[0].message)
        if sample.count > 1:
            console.line((f"      and {sample.count - 1:,} more like it", "dim"))
    if len(samples) > _SHOWN:
        rest = count_of(len(samples) - _SHOWN, "more cause")
        console.line((f"  and {rest}, in the HTML report", "dim"))
    examples = tally.changes["new"].first or (samples[0].first if samples else [])
    if examples:
        result = examples[0]
        backend = run.backend(result.backend)
        command = repro_command(result, backend, run.origins[result.backend])
        console.heading("To reproduce the first failure")
        console.line("  ", command)


def _full_cell(cell: Cell) -> _Text:
    if not cell.cases:
        return _MARKS["untested"]
    score = cell.score
    mark, style = _MARKS[score.standing]
    return f"{score.passed}/{score.tested} {score.failed or ''}{mark}", style


def _short_cell(cell: Cell) -> _Text:
    text, style = _full_cell(cell)
    return text.split()[-1], style


def _fold(tally: Tally) -> tuple[list[str], dict[str, list[str]]]:
    """The operators that get a row, and the titled lists of those that don't."""
    rows = tally.ops
    folded: dict[str, list[str]] = {}
    rules: dict[str, Callable[[Cell], bool]] = {
        "Every case passes": lambda cell: cell.score.passed == cell.cases,
        "Nothing fails, but not every case is judged": lambda cell: not cell.score.failed,
    }
    for title, holds in rules.items():
        if len(rows) > _ROWS:
            folded[title] = [op for op in rows if all(map(holds, tally.row(op)))]
            rows = [op for op in rows if op not in folded[title]]
    return rows, folded


def _print_matrix(console: Console, tally: Tally) -> None:
    ops, folded = _fold(tally)
    if rows := [*ops, *tally.families, *tally.models]:
        corner = "Operator" if ops else "Graphs" if tally.families else "Model"
        _print_rows(console, tally, rows, corner)
    for title, names in folded.items():
        if names:
            console.heading(f"{title}: {count_of(len(names), 'operator')}")
            console.paragraph(" ".join(names), indent=2)


def _print_rows(console: Console, tally: Tally, rows: Sequence[str], corner: str) -> None:
    names = [corner, *(shorten(plain(name), _WIDEST_NAME) for name in rows)]
    name_width = max(map(len, names))
    room = console.width - name_width
    labels = [plain(label) for label in tally.labels]
    numbers = [f"#{number}" for number in range(1, len(labels) + 1)]
    # From the most telling layout to the narrowest.
    layouts = [(labels, _full_cell, 2), (numbers, _full_cell, 2), (numbers, _short_cell, 1)]
    for heads, render, gap in layouts:
        table = [[(head, "bold") for head in heads]]
        table += [[render(cell) for cell in tally.row(row)] for row in rows]
        widths = [gap + max(len(text) for text, _ in column) for column in zip(*table, strict=True)]
        if sum(widths) <= room:
            break
    for band in _bands(widths, room):
        console.line()
        for name, row in zip(names, table, strict=True):
            cells = [
                (_align(row[column][0], widths[column], gap), row[column][1]) for column in band
            ]
            console.line((name.ljust(name_width), "bold" if row is table[0] else ""), *cells)
    console.paragraph(f"Passes/tested; {_KEY}" if render is _full_cell else _KEY, style="dim")
    if heads is numbers:
        pairs = (f"{number}={label}" for number, label in zip(numbers, labels, strict=True))
        console.paragraph(", ".join(pairs), style="dim")


def _align(text: str, width: int, gap: int) -> str:
    return (" " * gap + text).ljust(width)


def _bands(widths: Sequence[int], room: int) -> list[list[int]]:
    """Columns, split into as many tables as the terminal's width demands."""
    bands: list[list[int]] = [[]]
    for column, width in enumerate(widths):
        if bands[-1] and sum(widths[each] for each in bands[-1]) + width > room:
            bands.append([])
        bands[-1].append(column)
    return bands


def _print_totals(console: Console, tally: Tally, run: StoredRun) -> None:
    console.line()
    for backend in run.header.backends:
        totals = tally.totals(backend.label)
        console.line(
            (backend.label, "bold"),
            (f" ({describe_setup(backend)})", "dim"),
            f": {count_of(sum(totals.values()), 'case')}",
        )
        spans: list[Span] = [" "]
        for status, count in totals.items():
            if count or status != NOT_RUN:
                spans += [" ", (f"{count} {status}", _style(status) if count else "dim"), ","]
        console.line(*spans[:-1])
        console.paragraph(tally.score(backend.label).describe(), indent=2)
        for remark in tally.remarks(backend.label):
            console.paragraph(remark, indent=2, style="dim")
