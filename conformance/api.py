"""The public Python API. The command line and the pytest plugin are shells over it."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import Self

from opconform.backend import EVERY_INSTALLED, REFERENCE, parse_backend, parse_backends
from opconform.definitions.loading import load_operators, loaded_files
from opconform.model.case import Case
from opconform.model.dtypes import Array
from opconform.model.errors import UsageError, did_you_mean
from opconform.model.result import BackendInfo, Result
from opconform.recording.last_failed import LastRun
from opconform.running.execution import default_jobs
from opconform.running.open_backends import OpenBackends
from opconform.running.prepared import Prepared
from opconform.running.settings import DEFAULT_TIMEOUT, Settings
from opconform.spec.built_cases import as_if_read
from opconform.suites.selection import Filter, Target, select
from opconform.whole_run import OnResult, OnStart, Plan, Run, carry_out

DEFAULT_BACKENDS = (REFERENCE, "onnxruntime")
DEFAULT_DONOR = "onnxruntime"
MODEL_TIMEOUT = 300.0


def _targets(targets: Target | Iterable[Target]) -> Sequence[Target]:
    if isinstance(targets, str | os.PathLike) or not isinstance(targets, Iterable):
        return [targets]
    listed = list(targets)
    if not listed and not isinstance(targets, tuple | list):
        raise UsageError("no case was given")
    return listed


def _words(words: str | Sequence[str]) -> Sequence[str]:
    return [words] if isinstance(words, str) else words


def cases(targets: Target | Iterable[Target] = (), where: Filter | None = None) -> Iterator[Case]:
    """The cases of suites, spec files and folders. Faults in them are raised at the end."""
    return (selected.ref.load() for selected in select(_targets(targets), where))


def run(
    targets: Target | Iterable[Target] = (),
    backends: str | Sequence[str] = (),
    where: Filter | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory_limit: int | None = None,
    repeat: int = 1,
    run_skipped: bool = False,
    strict: bool = False,
    require_support: bool = False,
    baseline: str | os.PathLike[str] | None = None,
    update_baseline: bool = False,
    resume: bool = False,
    last_failed: bool = False,
    max_failures: int | None = None,
    scheduler: str | None = None,
    on_start: OnStart | None = None,
    on_result: OnResult | None = None,
) -> Run:
    """Does what `opconform run` does. Without `out` it writes nothing, and keeps the results.

    Raises UsageError for bad input, or for a backend that can't start.
    """
    if update_baseline and baseline is None:
        raise UsageError("--update-baseline needs --baseline FILE")
    if resume and out is None:
        raise UsageError("resuming needs the folder of the run, as `out`")
    if resume and last_failed:
        raise UsageError("--last-failed starts a new run, so it can't go with --resume")
    if max_failures is not None and (max_failures < 1 or update_baseline):
        raise UsageError("--max-failures must be positive, and can't go with --update-baseline")
    named, chosen, wanted = _words(backends), _targets(targets), where or Filter()
    last = LastRun(None if out is None else Path(out)) if last_failed else None
    for file in last.header.operators if last and not loaded_files() else ():
        load_operators(file)  # before a profile names them
    parsed = parse_backends(named or (last.backends if last else DEFAULT_BACKENDS))
    labels = [backend.label for backend in parsed]
    notes = []
    if last:
        chosen = chosen or last.suites
        wanted, note = last.narrow(wanted, labels, require_support)
        notes.append(note)
        strict = strict or last.header.strict
    known = None
    if baseline is not None:
        from opconform.baseline.storage import baseline_for

        known = baseline_for(Path(baseline), labels, updating=update_baseline)
    plan = Plan(
        selection=select(chosen, wanted),
        backends=parsed,
        named=frozenset(backend.label for backend in parsed if backend.text in named),
        settings=Settings(
            timeout=timeout,
            memory_limit=memory_limit,
            repeat=repeat,
            run_skipped=run_skipped,
            strict=strict,
            jobs=default_jobs() if jobs is None else jobs,
        ),
        out=None if out is None else Path(out),
        resume=resume,
        scheduler=scheduler,
        require_support=require_support,
        baseline=known,
        update_baseline=update_baseline,
        max_failures=max_failures,
        notes=notes,
    )
    return carry_out(plan, on_start, on_result)


def run_model(
    model: str | os.PathLike[str],
    backends: str | Sequence[str] = (),
    *,
    inputs: str | os.PathLike[str] | Mapping[str, Array] | None = None,
    dims: Mapping[str, int] | None = None,
    seed: int = 0,
    values_from: str = DEFAULT_DONOR,
    out: str | os.PathLike[str] | None = None,
    timeout: float = MODEL_TIMEOUT,
    memory_limit: int | None = None,
    require_support: bool = False,
    on_progress: Callable[[str, int, int], None] | None = None,
) -> Run:
    """Does what `opconform model` does. Each backend's first result is that of the whole model.

    Raises UsageError for bad input, or for a backend that can't start.
    """
    from opconform.whole_models import model_run

    texts, donor = _words(backends) or [DEFAULT_DONOR], parse_backend(values_from)
    named = parse_backends([text for text in texts if text != EVERY_INSTALLED] or [values_from])
    if any(backend.name == REFERENCE for backend in (*named, donor)):
        raise UsageError("a model is judged by the reference, so name a runtime")
    plan = model_run.ModelPlan(
        path=Path(model),
        backends=[backend for backend in parse_backends(texts) if backend.name != REFERENCE],
        donor=donor,
        settings=Settings(timeout=timeout, memory_limit=memory_limit),
        inputs=inputs,
        dims=dims or {},
        seed=seed,
        out=None if out is None else Path(out),
        require_support=require_support,
    )
    return model_run.carry_out(plan, on_progress or (lambda *_: None))


def write_specs(
    path: str | os.PathLike[str], cases: Case | Iterable[Case], *, overwrite: bool = False
) -> None:
    """Writes one spec file that reads back with the same ids and digests.

    Large tensors go in a folder beside it. A file that differs is replaced only with `overwrite`.
    """
    from opconform.export.specs import write_cases

    write_cases(Path(path), [cases] if isinstance(cases, Case) else list(cases), overwrite)


class Session:
    """Keeps a worker for each backend, to run cases one at a time. Use it in a `with` block.

    Sessions in different processes that share a device should share `shared_folder`, a private
    temporary folder, so that one learns when another has found the device dead.
    """

    def __init__(
        self,
        backends: str | Sequence[str],
        *,
        timeout: float = DEFAULT_TIMEOUT,
        memory_limit: int | None = None,
        repeat: int = 1,
        run_skipped: bool = False,
        strict: bool = False,
        shared_folder: str | None = None,
    ) -> None:
        settings = Settings(
            timeout=timeout,
            memory_limit=memory_limit,
            repeat=repeat,
            run_skipped=run_skipped,
            strict=strict,
            shared_folder=shared_folder,
        )
        self._opened = OpenBackends(parse_backends(_words(backends)), settings)
        try:
            self.backends: list[BackendInfo] = self._opened.describe()
        except BaseException:
            self.close()
            raise

    def run(self, case: Case, backend: str | None = None) -> Result:
        """`backend` is a label, and needed only in a session that has several.

        Raises UsageError for a case that breaks its operator's signature, and BackendError once
        that backend's device is dead.
        """
        labels = [each.label for each in self.backends]
        label = labels[0] if backend is None and len(labels) == 1 else backend
        if label is None or label not in labels:
            hint = did_you_mean(label or "", labels)
            raise UsageError(f"name one of this session's backends: {', '.join(labels)}{hint}")
        return self._opened.result_of(Prepared(as_if_read(case)), label)

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()
