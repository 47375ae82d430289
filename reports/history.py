"""Opens several runs as a history, in which each run has columns of its own."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from opconform.model.errors import UsageError
from opconform.model.result import BackendInfo, BaselineOutcome
from opconform.model.results_file import ResultsFile
from opconform.reports.merge import Part, StoredRun, Warn, open_runs

_Shards = list[ResultsFile]  # the files of one run


def _is_next_shard(file: ResultsFile, run: _Shards) -> bool:
    shard, first = file.header.shard, run[0].header
    return bool(
        shard
        and first.shard
        and (shard[1], file.header.selection) == (first.shard[1], first.selection)
        and file.header.backends == first.backends
        and all(shard != each.header.shard for each in run)
    )


def _runs_among(files: Sequence[ResultsFile]) -> list[_Shards]:
    runs: list[_Shards] = []
    for file in files:
        if runs and _is_next_shard(file, runs[-1]):
            runs[-1].append(file)
        else:
            runs.append([file])
    return runs


def _run_names(runs: Sequence[tuple[_Shards, BackendInfo]]) -> list[str]:
    """The shortest that tell them apart: by release, by day, by minute, or else by number."""
    started = [shards[0].header.started for shards, _ in runs]
    choices = (
        [backend.version for _, backend in runs],
        [time[:10] for time in started],
        [time[:16].replace("T", " ") for time in started],
    )
    numbers = [f"run {number}" for number in range(1, len(runs) + 1)]
    return next((names for names in choices if len(set(names) - {""}) == len(runs)), numbers)


def open_history(paths: Sequence[Path], warn: Warn) -> StoredRun:
    """`paths` go from the oldest run to the newest."""
    series: dict[str, list[str]] = defaultdict(list)

    def arrange(files: Sequence[ResultsFile]) -> list[Part]:
        runs = _runs_among(files)
        # As in `diff`, runs of one backend each belong together whatever their labels are.
        is_one_series = all(len(file.header.backends) == 1 for file in files)
        members: dict[str, list[tuple[_Shards, BackendInfo]]] = defaultdict(list)
        for shards in runs:
            for backend in shards[0].header.backends:
                named = runs[-1][0].header.backends[0] if is_one_series else backend
                members[named.label].append((shards, backend))
        if all(len(own) < 2 for own in members.values()):
            raise UsageError("a history needs two or more runs of one backend")
        parts = {file: Part(file, {}) for file in files}
        for label, own in members.items():
            for (shards, backend), name in zip(own, _run_names(own), strict=True):
                series[label].append(f"{backend.label} @ {name}")
                for file in shards:
                    parts[file].columns[backend.label] = series[label][-1]
        return list(parts.values())

    run = open_runs(paths, warn, arrange)
    # Each run's changes are from the baseline of its own day, so they don't add up.
    header = replace(run.header, baseline=None, baseline_outcome=BaselineOutcome())
    unmarked = dataclasses.replace(
        run,
        header=header,
        series=dict(series),
        mark=lambda result: replace(result, change=None, expected=""),
    )
    return unmarked.only(list(series))
