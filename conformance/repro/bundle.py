"""Writes a reproducer's folder."""

import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from opconform.adapters import Feeds, Program
from opconform.adapters.adapter import RUNNERS
from opconform.adapters.runners import protocol
from opconform.backend import KERNELS, Backend
from opconform.judging.compare import BIAS_LIMIT, relative_limit, telling_of_bias
from opconform.judging.golden import has_goldens
from opconform.model.case import Case, Rerun, Tensor
from opconform.model.dtypes import Array, to_numpy
from opconform.model.errors import UsageError
from opconform.model.result import BackendInfo, Result
from opconform.reference import Expected
from opconform.repro.plain.draft import Draft, NoScript
from opconform.repro.plain.writing import PlainScript, try_script, write_script
from opconform.repro.runtime import Runtime, describe_runtime
from opconform.repro.summary import bug_report
from opconform.running import worker
from opconform.running.kernel_questions import with_signatures_met
from opconform.running.prepared import Prepared, lowering_name
from opconform.running.settings import Settings
from opconform.spec.writer import write_spec

_SETUP_NAME = "program.json"
_MANIFEST_NAME = ".written.json"
# As long as a run would wait: to start, for a first case beyond its timeout, and for warming up.
_START_SECONDS, _FIRST_CASE_SECONDS, _WARMING_SECONDS = 120, 60, 600
_RELATIVE_IMPORT = re.compile(r"^\s*from \.(\w*) import ([\w, ]*)", re.MULTILINE)


class _Subject(NamedTuple):
    """One case as one runtime ran it."""

    programs: list[Program]  # one for each run
    prepared: Prepared
    result: Result
    runtime: Runtime
    settings: Settings


def _stored(values: Array) -> Array:
    """As NumPy alone can load it, without pickle."""
    array = protocol.Tensor.of(values).array
    return array.astype(str) if array.dtype == object else array


def _copy_runner(file: Path, folder: Path) -> None:
    """With the neighbours that it imports."""
    if not file.is_file() or (folder / file.name).exists():
        return
    shutil.copyfile(file, folder / file.name)
    for module, names in _RELATIVE_IMPORT.findall(file.read_text("utf-8")):
        for name in [module] if module else names.split(","):
            _copy_runner(file.with_name(f"{name.strip()}.py"), folder)


def _save_expected(path: Path, expected: Expected) -> None:
    want = _stored(expected.want)
    arrays: dict[str, Any] = {"want": want, "allowed": expected.allowed}
    if expected.dtype not in ("string", want.dtype.name):
        every_pattern = np.arange(np.iinfo(want.dtype).max + 1).astype(want.dtype)
        with np.errstate(all="ignore"):
            arrays["meaning"] = every_pattern.view(to_numpy(expected.dtype)).astype(np.float64)
    if expected.unrounded is not None and (telling := telling_of_bias(expected.unrounded)).any():
        mean = telling / telling.sum()
        arrays["leanings"] = [mean, mean * np.sign(np.nan_to_num(expected.unrounded))]
        arrays["leaning_limit"] = BIAS_LIMIT
    if (limit := relative_limit(expected)) is not None:
        arrays["relative_limit"] = limit
    np.savez(path, signed_zeros=expected.signed_zeros, **arrays)


def _goldens(run: Prepared) -> tuple[Tensor | None, ...]:
    wanted = run.expectation().outputs
    declared = run.case.outputs or [output and Tensor(output.dtype, None) for output in wanted]
    return tuple(
        tensor and expected and replace(tensor, shape=expected.want.shape, data=expected.want)
        for tensor, expected in zip(declared, wanted, strict=True)
    )


def _with_goldens(prepared: Prepared) -> Case:
    case = prepared.case
    if case.expect_error or any(has_goldens(run.case) for run in prepared.runs):
        return case
    first, *later = map(_goldens, prepared.runs)
    then = tuple(Rerun(run.inputs, outputs) for run, outputs in zip(case.then, later, strict=True))
    return replace(case, outputs=first, then=then, golden_from_reference=True)


def _wanted(subject: _Subject) -> list[Sequence[Expected | None]]:
    """For each run."""
    backend, strict = subject.runtime.backend, subject.settings.strict
    if subject.prepared.case.expect_error:
        return [()]
    return [run.expectation(backend, strict).outputs for run in subject.prepared.runs]


def _write_run(
    folder: Path, run: int, feeds: Feeds, wanted: Sequence[Expected | None]
) -> dict[str, Any]:
    inputs, outputs, prefix = [], [], f"run{run}-" if run > 1 else ""
    for at, (name, values) in enumerate(feeds):
        file = f"{prefix}{at}.npy"
        np.save(folder / "inputs" / file, _stored(values))
        inputs.append({"name": name, "dtype": protocol.Tensor.of(values).dtype, "file": file})
    for at, expected in enumerate(wanted):
        if expected:
            file = f"{prefix}{at}.npz"
            _save_expected(folder / "expected" / file, expected)
            outputs.append({"name": at, "dtype": expected.dtype, "file": file})
    return {"inputs": inputs, "expected": outputs}


def _write_program(folder: Path, subject: _Subject) -> None:
    programs, prepared, result, runtime, settings = subject
    program = programs[0]
    backend, runner = runtime.backend, runtime.runner
    for name in ("runner", "inputs", "expected"):
        (folder / name).mkdir()
    for file in (RUNNERS / "bootstrap.py", RUNNERS / "serving.py", runner):
        if file:
            _copy_runner(file, folder / "runner")
    payload = f"model.{program.form}" if program.payload else None
    if payload:
        (folder / payload).write_bytes(program.payload)
    setup = {
        "runner": runner and runner.name,
        "command": None if runner else worker.runner_command(backend),
        "environment": {**worker.runner_environment(backend), **worker.TELEMETRY_OFF},
        "seconds": {
            "start": max(settings.timeout, _START_SECONDS),
            "run": settings.timeout + _FIRST_CASE_SECONDS,
            "warming": _WARMING_SECONDS,
        },
        "start": worker.start_header(backend),
        "request": worker.request_header(program, 1),
        "payload": payload,
        "unsupported": worker.refusal_patterns(backend, runtime.limits),
        "found_as": result.status,
        "must_refuse": prepared.case.expect_error,
        "runs": [
            _write_run(folder, at + 1, programs[at].inputs, wanted)
            for at, wanted in enumerate(_wanted(subject))
        ],
    }
    (folder / _SETUP_NAME).write_text(json.dumps(setup, indent=1), "utf-8")
    shutil.copyfile(Path(__file__).with_name("script.py"), folder / "repro.py")


def _write_plain_script(folder: Path, subject: _Subject) -> PlainScript | NoScript:
    (program, *later), prepared, result, runtime, settings = subject
    backend, feeds = runtime.backend, [run.inputs for run in later]
    wanted = [list(filter(None, outputs)) for outputs in _wanted(subject)]
    if backend.name == KERNELS:
        program = with_signatures_met(backend, program)
    draft = Draft(program, backend.runner_options, runtime.about.device, runtime.python, feeds)
    try:
        write_script(
            folder, backend.name, draft, None if prepared.case.expect_error else wanted, result
        )
    except NoScript as reason:
        return reason
    return try_script(folder, draft, result, settings.timeout)


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _files_in(folder: Path) -> dict[str, Path]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path for path in files}


def check_destination(out: Path) -> list[Path]:
    """Gives the files of an earlier reproducer there, which are all that may be replaced."""
    manifest = out / _MANIFEST_NAME
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return []
    try:
        written = dict(json.loads(manifest.read_bytes()))
    except (OSError, ValueError, TypeError):
        raise UsageError(f"{out} holds other files; give a new or empty folder") from None
    earlier = {name: path for name, path in _files_in(out).items() if name in written}
    for name, path in earlier.items():
        if _checksum(path) != written[name]:
            raise UsageError(f"{path} has been edited, and would be lost; use another --out")
    return [*earlier.values(), manifest]


def write_bundle(
    out: Path,
    case: Case,
    result: Result,
    backend: Backend,
    about: BackendInfo,
    *,
    settings: Settings,
    was_shrunk: bool,
) -> PlainScript | NoScript:
    """Over an earlier reproducer, it replaces that one's files and leaves any others."""
    prepared = Prepared(case)
    programs = prepared.programs(lowering_name(backend, about.form, case))
    runtime = describe_runtime(backend, about, programs[0])
    subject = _Subject(programs, prepared, result, runtime, settings)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch)
        _write_program(draft, subject)
        script = _write_plain_script(draft, subject)
        write_spec(draft / "case.yaml", [_with_goldens(prepared)])
        spec = (draft / "case.yaml").read_text("utf-8")
        report = bug_report(case, result, runtime, script, spec, was_shrunk)
        (draft / "README.md").write_text(report, "utf-8")
        files = _files_in(draft)
        earlier = check_destination(out)
        for name in files:
            if (out / name).exists() and out / name not in earlier:
                raise UsageError(f"{out / name} would be lost; use another --out")
        for path in earlier:
            path.unlink()
        for name, path in files.items():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, out / name)
        checksums = {name: _checksum(path) for name, path in files.items()}
        (out / _MANIFEST_NAME).write_text(json.dumps(checksums, indent=1), "utf-8")
    return script
