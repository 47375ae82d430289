"""Joins stored runs into one, with each case once on each backend."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from opconform.model.errors import UsageError, did_you_mean
from opconform.model.result import BackendInfo, BaselineOutcome, Header, Result
from opconform.model.results_file import ResultsFile
from opconform.reports.wording import MODEL_PREFIX, count_of, plain

_BEST_FIRST = ("pass", "skip", "unsupported", "fail", "error", "timeout", "crash")
# These say how a backend is started, not what it computes.
_LAUNCH_OPTIONS = frozenset({"label", "python", "jobs", "reset"})

Warn = Callable[[str], None]
_Traits = tuple[str, ...]


def as_recorded(result: Result, outcome: BaselineOutcome) -> Result:
    """A first baseline has nothing to differ from, so what went into it is no change."""
    is_first = result.change and result.backend in outcome.first_for
    return replace(result, change="expected") if is_first else result


@dataclasses.dataclass(frozen=True)
class Part:
    """One file, and the column that each of its labels goes to."""

    file: ResultsFile
    columns: dict[str, str]

    def __iter__(self) -> Iterator[Result]:
        for result in self.file:
            column = self.columns.get(result.backend)
            if column is None:
                raise UsageError(
                    f"{self.file.path}: has results for backend {result.backend!r}, "
                    "which its header does not list"
                )
            result = as_recorded(result, self.file.header.baseline_outcome)
            yield result if column == result.backend else replace(result, backend=column)


Arrange = Callable[[Sequence[ResultsFile]], list[Part]]


@dataclasses.dataclass(frozen=True)
class StoredRun:
    """One or more results files. Iterating streams the results, and can be repeated."""

    header: Header
    origins: dict[str, Header]  # by label: the header of the first file that holds that backend
    warnings: list[str]  # why these results may not be the whole truth
    _parts: list[Part]
    _settled: dict[tuple[str, str], Result]  # those that were recorded more than once
    severities: frozenset[str] = frozenset()  # if any, failures of the others are not listed
    is_complete: bool = True  # no shard is missing, and none stopped early
    mark: Callable[[Result], Result] = lambda result: result  # as a baseline does
    models: dict[str, str] = dataclasses.field(default_factory=dict)  # each one's file, by its id
    # In a history, each column is one run. For each backend, its columns from the oldest on.
    series: dict[str, list[str]] = dataclasses.field(default_factory=dict)

    @property
    def labels(self) -> list[str]:
        return [backend.label for backend in self.header.backends]

    @property
    def paths(self) -> list[Path]:
        return [part.file.path for part in self._parts]

    def backend(self, label: str) -> BackendInfo:
        if label not in self.labels:
            hint = did_you_mean(label, self.labels) or f"; there are {', '.join(self.labels)}"
            raise UsageError(f"no backend has the label {label!r}{hint}")
        return self.header.backends[self.labels.index(label)]

    def lists(self, result: Result) -> bool:
        return not self.severities or result.severity in self.severities

    def model_of(self, result: Result) -> str:
        """The id of the model whose nodes this result tries alone, or "".

        Which nodes are tried differs between backends, so `header.cases` leaves them out.
        """
        return _model_of(result.case, self.models)

    def only(self, labels: Sequence[str]) -> "StoredRun":
        columns = (column for label in labels for column in self.series.get(label, [label]))
        backends = [self.backend(column) for column in dict.fromkeys(columns)]
        return dataclasses.replace(self, header=replace(self.header, backends=backends))

    def __iter__(self) -> Iterator[Result]:
        labels = set(self.labels)
        for part in self._parts:
            for result in part:
                if result.backend in labels and (result.backend, result.case) not in self._settled:
                    yield self.mark(result)
        yield from (self.mark(each) for each in self._settled.values() if each.backend in labels)


def _model_of(case: str, models: Container[str]) -> str:
    if not case.startswith(MODEL_PREFIX):
        return ""
    stem, _, nodes = case.removeprefix(MODEL_PREFIX).partition("/")
    return MODEL_PREFIX + stem if nodes and MODEL_PREFIX + stem in models else ""


def open_runs(paths: Sequence[Path], warn: Warn, arrange: Arrange | None = None) -> StoredRun:
    """Reads the files through once, so every warning and error comes before any output."""
    warnings: list[str] = []

    def record(text: str) -> None:
        warnings.append(text)
        warn(plain(text))

    files = [ResultsFile(path, record) for path in paths]
    if not files:
        raise UsageError("no results were given")
    parts = arrange(files) if arrange else _columns_by_label(files, record)
    backends, origins = _describe_columns(parts)
    earlier = len(warnings)
    _check_shards(parts, record)
    cases, repeated, models = _survey(parts, record)
    is_complete = len(warnings) == earlier
    settled = _settle(parts, repeated, record) if repeated else {}
    header = _merge_headers([file.header for file in files], backends, cases)
    return StoredRun(
        header, origins, warnings, parts, settled, is_complete=is_complete, models=models
    )


def _traits(backend: BackendInfo, header: Header) -> _Traits:
    """What must be equal for two files' results to share a column."""
    options = sorted(item for item in backend.options.items() if item[0] not in _LAUNCH_OPTIONS)
    return (
        backend.name,
        backend.version,
        ",".join(f"{key}={value}" for key, value in options),
        backend.device,
        header.host.get("system", ""),
        header.host.get("machine", ""),
        f"seed {header.seed}",
        "strict" if header.strict else "",
    )


def _column_name(label: str, traits: _Traits, variants: Sequence[_Traits]) -> str:
    differences = [
        trait or "default"
        for position, trait in enumerate(traits)
        if any(other[position] != trait for other in variants)
    ]
    return f"{label} ({', '.join(differences)})" if differences else label


def _columns_by_label(files: Sequence[ResultsFile], warn: Warn) -> list[Part]:
    variants: dict[str, list[_Traits]] = defaultdict(list)
    for file in files:
        for backend in file.header.backends:
            traits = _traits(backend, file.header)
            if traits not in variants[backend.label]:
                variants[backend.label].append(traits)
    for label, kinds in variants.items():
        if len(kinds) > 1:
            names = "; ".join(_column_name(label, traits, kinds) for traits in kinds)
            warn(f"the label {label!r} stands for different set-ups, shown apart as: {names}")

    def column_of(backend: BackendInfo, header: Header) -> str:
        return _column_name(backend.label, _traits(backend, header), variants[backend.label])

    return [
        Part(file, {each.label: column_of(each, file.header) for each in file.header.backends})
        for file in files
    ]


def _describe_columns(parts: Sequence[Part]) -> tuple[list[BackendInfo], dict[str, Header]]:
    backends: dict[str, BackendInfo] = {}
    origins: dict[str, Header] = {}
    for part in parts:
        for backend in part.file.header.backends:
            column, spec = part.columns[backend.label], backend.spec or backend.label
            backends.setdefault(column, replace(backend, label=column, spec=spec))
            origins.setdefault(column, part.file.header)
    return list(backends.values()), origins


def _check_shards(parts: Sequence[Part], warn: Warn) -> None:
    present: dict[tuple[str, str, int], set[int]] = defaultdict(set)
    for part in parts:
        index, total = part.file.header.shard or (1, 1)
        for column in part.columns.values():
            present[column, part.file.header.selection, total].add(index)

    gaps: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for (column, selection, total), indices in present.items():
        missing = tuple(f"{i}/{total}" for i in range(1, total + 1) if i not in indices)
        if missing and (column, selection, 1) not in present:
            gaps[missing].append(column)
    for missing, columns in gaps.items():
        subject = "shard {} is" if len(missing) == 1 else "shards {} are"
        names = ", ".join(dict.fromkeys(columns))
        warn(f"{subject.format(', '.join(missing))} missing for {names}")

    sharded = {(selection, total) for _, selection, total in present if total > 1}
    if gaps and len(sharded) > 1:
        warn("the shards do not all come from one selection of cases, split one way")


def _survey(parts: Sequence[Part], warn: Warn) -> tuple[int, set[int], dict[str, str]]:
    """The number of cases, the hashes of (backend, case) that recur, and the whole models.

    Hashes take a fraction of the ids' memory; `_settle` compares the ids themselves.
    """
    seen: set[int] = set()
    repeated: set[int] = set()
    contents: dict[int, int] = {}
    differing: set[str] = set()
    models: dict[str, str] = {}
    maybe_nodes: set[str] = set()  # a user's folder called `model` gives such ids too
    for part in parts:
        counts: Counter[str] = Counter()
        for result in part:
            counts[result.backend] += 1
            key = hash((result.backend, result.case))
            (repeated if key in seen else seen).add(key)
            digest = hash(result.digest)
            if contents.setdefault(hash(result.case), digest) != digest:
                differing.add(result.case)
            if result.model:
                models.setdefault(result.case, result.suite)
            elif result.case.startswith(MODEL_PREFIX):
                maybe_nodes.add(result.case)
        planned = part.file.header.cases
        short = [column for column in part.columns.values() if counts[column] < planned]
        if short:
            figures = ", ".join(f"{counts[column]:,} on {column}" for column in short)
            warn(f"{part.file.path} is incomplete: of {count_of(planned, 'case')} it has {figures}")
    if differing:
        warn(
            f"the content of {count_of(len(differing), 'case')} differs between the runs, "
            f"such as {min(differing)}"
        )
    tried_alone = sum(1 for case in maybe_nodes if _model_of(case, models))
    return len(contents) - tried_alone, repeated, models


def _settle(parts: Sequence[Part], repeated: set[int], warn: Warn) -> dict[tuple[str, str], Result]:
    """Keeps the worst of each case's results, so that merging never hides a failure."""
    settled: dict[tuple[str, str], Result] = {}
    doubled: set[tuple[str, str]] = set()
    conflicts: set[tuple[str, str]] = set()
    for part in parts:
        for result in part:
            key = (result.backend, result.case)
            if hash(key) not in repeated:
                continue
            earlier = settled.setdefault(key, result)
            if earlier is result:
                continue
            doubled.add(key)
            flaky = earlier.flaky or result.flaky
            if (earlier.status, earlier.kind) != (result.status, result.kind):
                conflicts.add(key)
                flaky = flaky or earlier.digest == result.digest
            worst = max(earlier, result, key=_badness)
            settled[key] = replace(worst, flaky=flaky, incident=earlier.incident or result.incident)
    if agreeing := len(doubled - conflicts):
        warn(f"{count_of(agreeing, 'result')} given more than once; each counts once")
    if conflicts:
        backend, case = min(conflicts)
        warn(
            f"the runs disagree on {count_of(len(conflicts), 'result')}, "
            f"such as {case} on {backend}; the worst verdict counts"
        )
    return settled


def _badness(result: Result) -> tuple[bool, int, str]:
    return result.own_fault, _BEST_FIRST.index(result.status), result.kind or ""


def _join_values(tables: Sequence[dict[str, str]]) -> dict[str, str]:
    keys = dict.fromkeys(key for table in tables for key in table)
    return {
        key: ", ".join(dict.fromkeys(table[key] for table in tables if key in table))
        for key in keys
    }


def _join_outcomes(outcomes: Sequence[BaselineOutcome]) -> BaselineOutcome:
    return BaselineOutcome(
        stale=list(dict.fromkeys(entry for each in outcomes for entry in each.stale)),
        update="; ".join(each.update for each in outcomes if each.update),
        first_for=list(dict.fromkeys(label for each in outcomes for label in each.first_for)),
    )


def _merge_headers(headers: Sequence[Header], backends: list[BackendInfo], seen: int) -> Header:
    planned: dict[tuple[str, int], dict[int, int]] = defaultdict(dict)
    for header in headers:
        index, total = header.shard or (1, 1)
        planned[header.selection, total][index] = header.cases
    first = headers[0]
    baselines = dict.fromkeys(header.baseline for header in headers if header.baseline)
    return replace(
        first,
        versions=_join_values([header.versions for header in headers]),
        host=_join_values([header.host for header in headers]),
        backends=backends,
        started=min((header.started for header in headers if header.started), default=""),
        suites=list(dict.fromkeys(suite for header in headers for suite in header.suites)),
        cases=max(seen, *(sum(shards.values()) for shards in planned.values())),
        selection=first.selection if all(h.selection == first.selection for h in headers) else "",
        shard=first.shard if all(header.shard == first.shard for header in headers) else None,
        baseline=", ".join(baselines) or None,
        baseline_outcome=_join_outcomes([header.baseline_outcome for header in headers]),
        strict=all(header.strict for header in headers),
        filters=first.filters if all(each.filters == first.filters for each in headers) else None,
        notes=list(dict.fromkeys(note for header in headers for note in header.notes)),
    )
