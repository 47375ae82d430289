"""Runs a selection on backends: in this process, in several, or on a cluster."""

import os
from collections.abc import Sequence
from dataclasses import replace

from opconform.backend import Backend
from opconform.running.batches import Executor
from opconform.running.local import InProcess, LocalJobs
from opconform.running.settings import Settings


def default_jobs() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Each job holds a copy of every runtime in memory.
    return min(usable or 1, 8)


def executor_for(
    backends: Sequence[Backend], settings: Settings, scheduler: str | None, cases: int
) -> Executor:
    if scheduler:
        from opconform.running.cluster import Cluster

        return Cluster(scheduler, backends, settings)
    settings = replace(settings, jobs=max(1, min(settings.jobs, cases)))
    if all(backend.worker_limit(settings.jobs) == 1 for backend in backends):
        return InProcess(backends, settings)
    return LocalJobs(backends, settings)
