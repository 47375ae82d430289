"""What runs on a Dask worker: the same workers, and so the same isolation, as on one machine."""

import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from opconform.backend import Backend
from opconform.model.result import BackendInfo, Result
from opconform.running.batches import Batch, Stopped, work_through
from opconform.running.open_backends import OpenBackends
from opconform.running.settings import Settings

# A host that was killed can't tell us to stop its workers.
_IDLE_SECONDS = 900


class _Pool:
    """The idle backends of one run on this node."""

    def __init__(self, token: str) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="opconform-")
        self.idle: dict[str, list[OpenBackends]] = defaultdict(list)
        self.users = 0
        self.last_used = time.monotonic()
        self.ended = threading.Event()
        threading.Thread(target=self._end_when_idle, args=(token,), daemon=True).start()

    def _end_when_idle(self, token: str) -> None:
        while not self.ended.wait(_IDLE_SECONDS):
            if not self.users and time.monotonic() - self.last_used > _IDLE_SECONDS:
                end_run(token)


_pools: dict[str, _Pool] = {}
_lock = threading.Lock()


@contextmanager
def _borrowed(token: str, backend: Backend, settings: Settings) -> Iterator[OpenBackends]:
    with _lock:
        pool = _pools.get(token) or _pools.setdefault(token, _Pool(token))
        idle = pool.idle[backend.label]
        opened = idle.pop() if idle else None
    opened = opened or OpenBackends([backend], replace(settings, shared_folder=pool.folder.name))
    with _lock:
        pool.users += 1
    try:
        yield opened
    finally:
        with _lock:
            pool.users -= 1
            pool.last_used = time.monotonic()
            if pool.ended.is_set():
                opened.close()
            else:
                idle.append(opened)


def describe(token: str, backend: Backend, settings: Settings) -> BackendInfo:
    with _borrowed(token, backend, settings) as opened:
        return opened.describe()[0]


def run_batch(
    token: str, backend: Backend, settings: Settings, batch: Batch
) -> tuple[str, list[Result | Stopped]]:
    """This node's address, and what came of the batch."""
    from distributed import get_worker

    with _borrowed(token, backend, settings) as opened:
        return get_worker().address, list(work_through(batch, opened))


def end_run(token: str) -> None:
    with _lock:
        if pool := _pools.pop(token, None):
            pool.ended.set()
            for idle in pool.idle.values():
                for opened in idle:
                    opened.close()
            pool.folder.cleanup()
