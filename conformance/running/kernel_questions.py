"""Asks a worker about a file of kernels, which this process never imports."""

import json
from contextlib import closing
from dataclasses import replace
from typing import Any

from opconform.adapters import Program
from opconform.adapters.lowerings.kernel_calls import function_names
from opconform.backend import Backend
from opconform.definitions.names import split_name
from opconform.model.errors import BackendError
from opconform.reference.registry import operators
from opconform.running.settings import Settings
from opconform.running.worker import Worker


def _ask(backend: Backend, question: Program) -> tuple[str, Any]:
    with closing(Worker(backend, Settings())) as worker:
        worker.wait_until_ready()
        answer = worker.run(question)
    if answer.status:
        raise BackendError(f"backend {backend.label}: {answer.message}")
    return worker.version, json.loads(answer.outputs[0].item())


def kernels_in(backend: Backend) -> tuple[str, list[str]]:
    """The file's version, and a line about each kernel."""
    return _ask(backend, Program(form="list kernels"))


def operators_in(backend: Backend) -> list[str]:
    """The full names of the reference's operators for which the file has a function."""
    _, functions = _ask(backend, Program(form="name kernels"))
    return [name for name in operators() if set(functions) & set(function_names(*split_name(name)))]


def with_signatures_met(backend: Backend, program: Program) -> Program:
    """Each of its calls gains the `function` that takes it, and the `keywords` that this gets."""
    _, calls = _ask(backend, Program(form="describe calls", meta=program.meta))
    return replace(program, meta={"calls": calls})
