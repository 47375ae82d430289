"""Writes a reproducer's folder."""

import hashlib
import json
import re
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from opconform.adapters import Program
from opconform.adapters.adapter import RUNNERS
from opconform.adapters.runners import protocol
from opconform.backend import Backend
from opconform.judging.compare import BIAS_LIMIT, relative_limit, telling_of_bias
from opconform.model.case import Case, Tensor
from opconform.model.dtypes import Array, to_numpy
from opconform.model.errors import UsageError
from opconform.model.result import BackendInfo, Result
from opconform.reference import Expected
from opconform.repro.plain.draft import Draft, NoScript
from opconform.repro.plain.writing import PlainScript, try_script, write_script
from opconform.repro.runtime import Runtime, describe_runtime
from opconform.repro.summary import bug_report
from opconform.running import worker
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

    program: Program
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


def _with_goldens(prepared: Prepared) -> Case:
    case = prepared.case
    if case.expect_error or any(each.data is not None for each in case.outputs if each):
        return case
    wanted = prepared.expectation().outputs
    declared = case.outputs or [each and Tensor(each.dtype, None) for each in wanted]
    outputs = tuple(
        tensor and expected and replace(tensor, shape=expected.want.shape, data=expected.want)
        for tensor, expected in zip(declared, wanted, strict=True)
    )
    return replace(case, outputs=outputs, golden_from_reference=True)


def _write_tensors(
    folder: Path, program: Program, prepared: Prepared, backend: Backend, strict: bool
) -> dict[str, Any]:
    inputs, outputs = [], []
    for name in ("inputs", "expected"):
        (folder / name).mkdir()
    for at, (name, values) in enumerate(program.inputs):
        np.save(folder / "inputs" / f"{at}.npy", _stored(values))
        inputs.append(
            {"name": name, "dtype": protocol.Tensor.of(values).dtype, "file": f"{at}.npy"}
        )
    wanted = () if prepared.case.expect_error else prepared.expectation(backend, strict).outputs
    for at, expected in enumerate(wanted):
        if expected:
            _save_expected(folder / "expected" / f"{at}.npz", expected)
            outputs.append({"name": at, "dtype": expected.dtype, "file": f"{at}.npz"})
    return {"inputs": inputs, "expected": outputs}


def _write_program(folder: Path, subject: _Subject) -> None:
    program, prepared, result, runtime, settings = subject
    backend, runner = runtime.backend, runtime.runner
    (folder / "runner").mkdir()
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
        **_write_tensors(folder, program, prepared, backend, settings.strict),
    }
    (folder / _SETUP_NAME).write_text(json.dumps(setup, indent=1), "utf-8")
    shutil.copyfile(Path(__file__).with_name("script.py"), folder / "repro.py")


def _write_plain_script(folder: Path, subject: _Subject) -> PlainScript | NoScript:
    program, prepared, result, runtime, settings = subject
    backend, wanted = runtime.backend, None
    if not prepared.case.expect_error:
        wanted = [each for each in prepared.expectation(backend, settings.strict).outputs if each]
    draft = Draft(program, backend.runner_options, runtime.about.device, runtime.python)
    try:
        write_script(folder, backend.name, draft, wanted)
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
    program = prepared.program(lowering_name(backend, about.form))
    runtime = describe_runtime(backend, about, program)
    subject = _Subject(program, prepared, result, runtime, settings)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch)
        _write_program(draft, subject)
        script = _write_plain_script(draft, subject)
        write_spec(draft / "case.yaml", [_with_goldens(prepared)])
        spec = (draft / "case.yaml").read_text("utf-8")
        report = bug_report(result, runtime, script, spec, was_shrunk)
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
