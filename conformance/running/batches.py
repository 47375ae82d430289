"""Cuts a run into batches, and works through one."""

import pickle
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from opconform.definitions.loading import has_users_operators
from opconform.model.errors import BackendError
from opconform.model.result import BackendInfo, Result
from opconform.running.open_backends import OpenBackends
from opconform.running.prepared import Prepared
from opconform.running.stored_cases import StoredCases
from opconform.suites.selection import Selected

_MOST_CASES = 32
_MOST_BYTES = 1 << 20

# Each case, pickled, with the labels of the backends that are to run it.
Batch: TypeAlias = list[tuple[bytes, Sequence[str]]]
IsWanted: TypeAlias = Callable[[str, str], bool]  # of a case's id and a label


@dataclass(frozen=True)
class Stopped:
    """A backend's device is dead."""

    label: str
    cause: str


class Executor(Protocol):
    """Somewhere to run cases: this process, child processes, or a cluster."""

    def start(self) -> list[BackendInfo]: ...

    def run(self, cases: StoredCases, is_wanted: IsWanted) -> Iterator[Result | Stopped]: ...

    def close(self) -> None: ...


def batches(
    cases: StoredCases, labels: Collection[str], is_wanted: IsWanted, workers: int
) -> Iterator[Batch]:
    """They shrink towards the end, so that the workers finish together."""
    batch: Batch = []
    size = 0
    for position, (case_id, pickled) in enumerate(cases):
        if wanted := [label for label in labels if is_wanted(case_id, label)]:
            batch.append((pickled, wanted))
            size += len(pickled)
        most = min(_MOST_CASES, (len(cases) - position) // (4 * workers))
        if batch and (len(batch) >= most or size >= _MOST_BYTES):
            yield batch
            batch, size = [], 0


def work_through(batch: Batch, opened: OpenBackends) -> Iterator[Result | Stopped]:
    for pickled, labels in batch:
        selected: Selected = pickle.loads(pickled)
        prepared = Prepared(selected.ref.load(), selected.ref.digest, selected.ref.tags)
        # Generated cases, which have no digest yet, are too many and too large to keep. Nor can
        # the cache tell when a user's operator changes.
        is_kept = selected.ref.digest and not has_users_operators()
        cache, lowerings = opened.cache, opened.lowerings(labels if is_kept else (), prepared.case)
        missed = [name for name in lowerings if not cache.recall(prepared, pickled, name)]
        for label in labels:
            try:
                result = opened.result_of(prepared, label, selected.suite)
            except BackendError as error:
                yield Stopped(label, str(error))
                continue
            yield result
            if result.incident and (cause := opened.cause_of_death(label)):
                yield Stopped(label, cause)
        for name in missed:
            cache.remember(prepared, pickled, name)
