"""Runs cases on an existing Dask cluster."""

import logging
import pickle
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from opconform.backend import Backend
from opconform.model.errors import BackendError, UsageError
from opconform.model.result import BackendInfo, Result
from opconform.running import cluster_node
from opconform.running.batches import Batch, IsWanted, Stopped, batches
from opconform.running.settings import Settings
from opconform.running.stored_cases import StoredCases

_CONNECT_SECONDS = 10
_LOOK_EVERY_SECONDS = 2


@dataclass
class _Stream:
    """One backend's share of the run."""

    backend: Backend
    nodes: set[str]  # the workers that have it
    waiting: Iterator[Batch] = field(default_factory=lambda: iter(()))
    returned: list[Batch] = field(default_factory=list)  # by a node whose device died
    sent: dict[Any, Batch] = field(default_factory=dict)  # by future


class Cluster:
    def __init__(self, address: str, backends: Sequence[Backend], settings: Settings) -> None:
        try:
            import distributed
        except ImportError as error:
            raise UsageError('--scheduler needs Dask: pip install ".[dask]"') from error
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise UsageError(f"can't reach the Dask scheduler at {address}: {error}") from error
        self._address = address
        self._token = uuid.uuid4().hex
        self._threads: dict[str, int] = self._client.nthreads()
        self._settings = replace(settings, jobs=max(1, sum(self._threads.values())))
        self._streams = [_Stream(backend, set()) for backend in backends]

    def _submit(self, function: Any, stream: _Stream, *arguments: Any, nodes: set[str]) -> Any:
        return self._client.submit(
            function,
            self._token,
            stream.backend,
            self._settings,
            *arguments,
            workers=sorted(nodes),
            pure=False,
        )

    def start(self) -> list[BackendInfo]:
        if not self._threads:
            raise UsageError("the Dask cluster has no workers")
        with self._watching_the_scheduler():
            return [self._find_nodes(stream) for stream in self._streams]

    @contextmanager
    def _watching_the_scheduler(self) -> Iterator[None]:
        """Once it is gone, Dask raises whatever the call at hand happens to meet."""
        try:
            yield
        except Exception as error:
            if self._scheduler_answers():
                raise
            raise BackendError(
                f"lost the Dask scheduler at {self._address}. The results so far are kept, and "
                "--resume continues the run"
            ) from error

    def _scheduler_answers(self) -> bool:
        with suppress(Exception):
            return self._client.status == "running" and self._client.nthreads() is not None
        return False

    def _find_nodes(self, stream: _Stream) -> BackendInfo:
        probes = {
            node: self._submit(cluster_node.describe, stream, nodes={node})
            for node in sorted(self._threads)
        }
        found: dict[str, BackendInfo] = {}
        cause = "its workers left"
        for node, probe in probes.items():
            while not self._finished([probe]) and node in self._client.nthreads():
                pass
            if probe.status == "finished":
                found[node] = probe.result()
            elif probe.status == "error":
                cause = str(probe.exception())
        label, versions = stream.backend.label, sorted({each.version for each in found.values()})
        if not found:
            raise BackendError(f"no worker of the cluster has the backend {label}: {cause}")
        if len(versions) > 1:
            raise BackendError(f"the workers differ in their {label}: {', '.join(versions)}")
        stream.nodes = set(found)
        return next(iter(found.values()))

    def _finished(self, futures: Sequence[Any]) -> list[Any]:
        from distributed import wait

        with suppress(TimeoutError):
            wait(futures, _LOOK_EVERY_SECONDS, "FIRST_COMPLETED")
        return [future for future in futures if future.done()]

    def run(self, cases: StoredCases, is_wanted: IsWanted) -> Iterator[Result | Stopped]:
        for stream in self._streams:
            stream.waiting = batches(cases, [stream.backend.label], is_wanted, self._settings.jobs)
        with self._watching_the_scheduler():
            while owners := {sent: each for each in self._streams for sent in self._fill(each)}:
                finished = self._finished(list(owners))
                for future in finished:
                    yield from self._collect(owners[future], future)
                if not finished:
                    yield from self._drop_lost_nodes()

    def _fill(self, stream: _Stream) -> list[Any]:
        """Dask itself sends a batch again if the worker that had it is lost."""
        room = stream.backend.worker_limit(2 * sum(self._threads[each] for each in stream.nodes))
        while len(stream.sent) < room and (
            batch := stream.returned.pop() if stream.returned else next(stream.waiting, None)
        ):
            future = self._submit(cluster_node.run_batch, stream, batch, nodes=stream.nodes)
            stream.sent[future] = batch
        return list(stream.sent)

    def _collect(self, stream: _Stream, future: Any) -> Iterator[Result | Stopped]:
        if (batch := stream.sent.pop(future, None)) is None:
            return
        try:
            node, events = future.result(timeout=_CONNECT_SECONDS)
        except TimeoutError:
            # Its worker was lost between finishing and handing over.
            stream.sent[future] = batch
            return
        except Exception as error:
            raise UsageError(f"the cluster failed to run a batch: {error!r}") from error
        results = [event for event in events if isinstance(event, Result)]
        yield from results
        if stop := next((event for event in events if isinstance(event, Stopped)), None):
            done = {result.case for result in results}
            if left := [each for each in batch if pickle.loads(each[0]).ref.id not in done]:
                stream.returned.append(left)
            yield from self._retire(stream, {node}, stop.cause)

    def _drop_lost_nodes(self) -> Iterator[Stopped]:
        present = set(self._client.nthreads())
        for stream in self._streams:
            if stream.sent and (lost := stream.nodes - present):
                cause = f"every worker that has the backend {stream.backend.label} has left"
                yield from self._retire(stream, lost, cause)

    def _retire(self, stream: _Stream, nodes: set[str], cause: str) -> Iterator[Stopped]:
        stream.nodes -= nodes
        if not stream.nodes:
            self._client.cancel(list(stream.sent))
            stream.sent.clear()
            yield Stopped(stream.backend.label, cause)

    def close(self) -> None:
        if self._scheduler_answers():
            with suppress(Exception):
                self._client.cancel([future for each in self._streams for future in each.sent])
                self._client.run(cluster_node.end_run, self._token, on_error="ignore")
            self._client.close()
            return
        # A client without a scheduler is closing itself too, and logs the clash as tracebacks.
        with _silenced(logging.getLogger("distributed.client")):
            self._client.close()


@contextmanager
def _silenced(logger: logging.Logger) -> Iterator[None]:
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled
