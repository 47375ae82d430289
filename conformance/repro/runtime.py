"""What a backend really runs, and what it takes to run it on another machine."""

import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from opconform.adapters import Program
from opconform.adapters.adapter import RUNNERS
from opconform.adapters.limits import Limits
from opconform.adapters.registry import find_adapter
from opconform.backend import KERNELS, Backend
from opconform.model.dtypes import name_of
from opconform.model.result import BackendInfo
from opconform.repro.plain.literals import numpy_has
from opconform.running import worker


@dataclass(frozen=True)
class Runtime:
    backend: Backend
    about: BackendInfo
    title: str  # its name and version
    needs: list[str]  # those of repro.py
    limits: Limits
    python: str
    runner: Path | None  # None for a program that isn't a Python runner


def _python_needs(runner: Path, program: Program) -> list[str]:
    source = runner.read_text("utf-8")
    needs = ["onnx"] if "import onnx\n" in source else []
    dtypes = [name_of(values.dtype) for _, values in program.inputs]
    is_typed = ".typed()" in source or "litert_runner" in source
    return [*needs, "ml_dtypes"] if is_typed and not all(map(numpy_has, dtypes)) else needs


def describe_runtime(backend: Backend, about: BackendInfo, program: Program) -> Runtime:
    command, options = worker.runner_command(backend), backend.options
    limits = ((about.runtime and find_adapter(about.runtime)) or backend.adapter).limits
    is_python = len(command) == 3 and command[1] == str(RUNNERS / "bootstrap.py")
    python, runner = (command[0], Path(command[2])) if is_python else (sys.executable, None)
    name, needs = backend.name, [backend.name]
    if backend.name == "command" or not runner:
        if backend.name == "command":
            name = about.runtime or backend.given.get("label") or options["cmd"]
        needs = [name] if runner else [f"the program `{shlex.join(command)}`"]
    elif backend.name == KERNELS:
        file = backend.runner_options["file"]
        name, needs = os.path.basename(file), [f"the file {file}, and what it imports"]
    elif backend.name == "onnx-backend":
        name = options["module"]
        needs = [f"the module {name} (installed, on PYTHONPATH or in the working folder)"]
    elif backend.name == "onnx-reference":
        name, needs = "onnx.reference", []
    elif backend.name == "clblast":
        needs += ["pyopencl", "an OpenCL driver"]
    elif "delegate" in options:
        name, needs = f"{os.path.basename(options['delegate'])}, a delegate of", ["litert"]
    needs += [f"the library {options[key]}" for key in ("delegate", "library") if key in options]
    needs = ["NumPy", *(_python_needs(runner, program) if runner else []), *needs]
    title = f"{name} {about.version}".strip()
    return Runtime(backend, about, title, needs, limits, python, runner)
