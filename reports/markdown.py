"""Markdown for a CI job summary, ending on support tables that can be pasted into docs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from opconform.model.result import STATUSES, Header, Result
from opconform.reports.graphs import describe_place
from opconform.reports.merge import StoredRun
from opconform.reports.scores import Score, Standing
from opconform.reports.tally import NOT_RUN, Cell, Sample, Tally
from opconform.reports.wording import (
    CHANGES,
    baseline_headline,
    count_of,
    describe_change,
    describe_setup,
    describe_worst,
    plain,
    shorten,
    verdict_of,
)

_SHOWN = 25
# An underscore inside a word is the one kind that can't start emphasis.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#@:!]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.", re.IGNORECASE)
_SAFE_IN_BACKTICKS = re.compile(r"[\w./=,+:;(){}\[\]' -]+")
_MARKS: dict[Standing, str] = {"passing": "✓", "partial": "◐", "unsupported": "—", "untested": "○"}
_KEY = (
    "Cells show passes/tested cases. ✓ all pass, ✕ this many fail, ◐ some pass and the rest are "
    "unsupported, — unsupported, ○ most were not tested, ◇ composed of several of the runtime's "
    "operators."
)
_SHARES_KEY = (
    "Right is the share of judged cases that pass. Supported is the share of tested cases that the "
    "runtime takes. Untested is the share of all cases that opconform skipped or never reached, "
    "which says nothing about the runtime."
)
_DTYPE_COLUMNS: dict[Standing, str] = {
    "passing": "All pass",
    "partial": "Some pass, rest unsupported",
    "failing": "Some fail",
    "unsupported": "Unsupported",
    "untested": "Mostly untested",
}


def _text(text: str) -> str:
    # Character references are text to every Markdown dialect, in tables too.
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", plain(text))


def _code(text: str) -> str:
    """Code also keeps a forge from turning @names, #numbers and addresses into links."""
    if _SAFE_IN_BACKTICKS.fullmatch(text):
        return f"`{text}`"
    return f"<code>{_text(text)}</code>" if text else ""


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *rows])


def render_markdown(run: StoredRun, file: TextIO, *, require_support: bool = False) -> None:
    tally = Tally(run, limit=_SHOWN, require_support=require_support)
    file.write("\n\n".join(_sections(run, tally)) + "\n")


def _sections(run: StoredRun, tally: Tally) -> Iterator[str]:
    header = run.header
    yield "# Operator conformance"
    facts = [count_of(header.cases, "case"), ", ".join(header.suites), header.started[:10]]
    if header.shard:
        facts.append(f"shard {header.shard[0]}/{header.shard[1]}")
    facts.append(f"opconform {header.versions.get('opconform', '')}".strip())
    yield _text(" · ".join(filter(None, facts)))
    for warning in run.warnings:
        yield f"> **Warning:** {_text(warning)}"
    if header.baseline:
        yield from _changes(header, tally)
    yield from _sample("## Verdicts on whole models", tally.model_verdicts)
    yield "## Backends"
    yield _totals(run, tally)
    yield _SHARES_KEY
    for label in run.labels:
        if remarks := tally.remarks(label):
            yield f"**{_text(label)}.** {_text('. '.join(remarks))}."
    for note in header.notes:
        yield f"Note: {_text(note)}"
    yield from _failures(tally)
    yield from _sample("## Not judged, though support is required", tally.unjudged)
    yield from _sample("## Faults in opconform itself", tally.own_faults)
    yield from _sample("## Flaky", tally.flaky)
    yield from _sample("## Incidents", tally.incidents)
    yield from _support(tally)


def _changes(header: Header, tally: Tally) -> Iterator[str]:
    yield f"## {baseline_headline(header, tally.changed)}"
    expected = count_of(tally.expected, "other result" if tally.changed else "result")
    yield f"{_code(header.baseline or '')} expects {expected}."
    for change, sample in tally.changes.items():
        yield from _sample(f"### {CHANGES[change].capitalize()}", sample)
    if stale := header.baseline_outcome.stale:
        yield f"### Stale entries: {len(stale):,}"
        yield "\n".join(f"- {_code(entry)}" for entry in stale[:_SHOWN])
        if len(stale) > _SHOWN:
            yield f"And {len(stale) - _SHOWN:,} more."


def _totals(run: StoredRun, tally: Tally) -> str:
    totals = [tally.totals(label) for label in run.labels]
    statuses = [*STATUSES, NOT_RUN] if any(each[NOT_RUN] for each in totals) else STATUSES
    rows = [
        [_text(backend.label), _text(describe_setup(backend))]
        + [_text(str(share)) for share in tally.score(backend.label).shares.values()]
        + [f"{counts[status]:,}" for status in statuses]
        for backend, counts in zip(run.header.backends, totals, strict=True)
    ]
    return _table(["Backend", "Version", "Right", "Supported", "Untested", *statuses], rows)


def _result_cells(result: Result) -> list[str]:
    worst = "" if result.expected else describe_worst(result)
    if worst and (place := describe_place(result)):
        worst = f"{place}; {worst}"
    message = result.incident or worst or describe_change(result)
    cells = [_code(result.case), _text(result.backend), verdict_of(result)]
    return [*cells, _code(shorten(message, 200))]


def _sample(heading: str, sample: Sample) -> Iterator[str]:
    if sample.count:
        yield f"{heading}: {sample.count:,}"
        yield _table(["Case", "Backend", "Verdict", "Message"], map(_result_cells, sample.first))
        if sample.count > _SHOWN:
            yield f"And {sample.count - _SHOWN:,} more."


def _failures(tally: Tally) -> Iterator[str]:
    samples = tally.ranked_causes()
    if samples:
        failures = count_of(sum(sample.count for sample in samples), "failure")
        yield f"## {failures}, from {count_of(len(samples), 'likely cause')}"
        rows = [
            [f"{each.count:,}", *_result_cells(each.first[0]), each.first[0].severity or ""]
            for each in samples[:_SHOWN]
        ]
        yield _table(["Cases", "Example", "Backend", "Verdict", "Message", "Severity"], rows)
        if len(samples) > _SHOWN:
            yield f"And {count_of(len(samples) - _SHOWN, 'more cause')}."


def _support_cell(cell: Cell) -> str:
    if not cell.cases:
        return "not tried"
    score = cell.score
    text = f"{score.passed}/{score.tested}" + (" ◇" if cell.composed else "")
    return f"**✕{score.failed}** {text}" if score.failed else f"{_MARKS[score.standing]} {text}"


def _dtype_lists(cell: Cell) -> list[str]:
    by_dtype: dict[str, Counter[str]] = defaultdict(Counter)
    for (dtype, status), count in sorted(cell.by_dtype.items()):
        by_dtype[dtype][status] = count
    lists: dict[Standing, list[str]] = {standing: [] for standing in _DTYPE_COLUMNS}
    for dtype, counts in by_dtype.items():
        lists[Score.of(counts, counts.total()).standing].append(dtype)
    return [_text(", ".join(dtypes)) for dtypes in lists.values()]


def _support(tally: Tally) -> Iterator[str]:
    if tally.models and not (tally.ops or tally.families):
        return
    if tally.ops or not tally.families:
        yield "## Operator support"
        yield _support_table(tally, "Operator", tally.ops)
    if tally.families:
        yield "## Graphs"
        yield _support_table(tally, "Family", tally.families)
    yield _KEY


def _support_table(tally: Tally, corner: str, names: Sequence[str]) -> str:
    heads = [corner, *map(_text, tally.labels)]
    rows = [[_text(name), *map(_support_cell, tally.row(name))] for name in names]
    if len(tally.labels) == 1:
        # One backend leaves room for what a vendor's table lists: the dtypes.
        heads += _DTYPE_COLUMNS.values()
        for name, row in zip(names, rows, strict=True):
            row += _dtype_lists(tally.row(name)[0])
    return _table(heads, rows)
