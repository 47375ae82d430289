"""The host's side of the runner protocol."""

import math
import os
import re
import shutil
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from opconform.adapters import Feeds, Program
from opconform.adapters.adapter import RUNNERS
from opconform.adapters.limits import Limits
from opconform.adapters.registry import find_adapter
from opconform.adapters.runners import protocol
from opconform.backend import Backend
from opconform.model.dtypes import NAMES, Array
from opconform.model.errors import BackendError
from opconform.model.result import Route, Status
from opconform.running.process import Death, Frame, FramedProcess
from opconform.running.settings import Settings

TELEMETRY_OFF = {
    "ORT_DISABLE_TELEMETRY": "1",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "ENABLE_RUNTIME_UPTIME_TELEMETRY": "0",
}
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_START_SECONDS = 120.0
_WARMING_SECONDS = 600.0
# A worker's first case also pays for whatever its runtime sets up lazily.
_FIRST_CASE_FACTOR, _FIRST_CASE_MOST_EXTRA = 4, 60.0
_MESSAGE_LIMIT = 2000
_STATUSES: dict[str, Status | None] = {
    "ok": None,
    "error": "error",
    "unsupported": "unsupported",
    "skip": "skip",
}


@dataclass(frozen=True)
class Answer:
    status: Status | None  # None: it gave outputs, which are yet to be judged
    message: str = ""
    outputs: list[Array] = field(default_factory=list)
    device: str = ""
    route: Route | None = None
    stderr: str = ""
    died: bool = False
    origin: str = "runtime"  # of an error; docs/runner-protocol.md lists the others
    note: str = ""
    overwrote: str = ""  # what the runtime changed that it must not
    no_kernel: str = ""  # why none ran


def runner_environment(backend: Backend) -> dict[str, str]:
    """The variables that a runner gets where the user has not set them."""
    threads = _ONE_THREAD if backend.options.get("threads", "1") == "1" else {}
    return {**threads, **backend.adapter.environment(backend.options)}


def runner_command(backend: Backend) -> list[str]:
    runner = backend.adapter.runner
    if not isinstance(runner, Path):
        return list(runner(backend.options))
    python = os.path.expanduser(backend.options.get("python", sys.executable))
    return [python, str(RUNNERS / "bootstrap.py"), str(runner)]


def refusal_patterns(backend: Backend, limits: Limits) -> list[str]:
    """An error of the runtime's that matches one of these is `unsupported`."""
    users = [backend.options["unsupported"]] if "unsupported" in backend.options else []
    return [*users, *(refusal.words for refusal in limits.refusals)]


def _text(value: object) -> str:
    return str(value or "")[:_MESSAGE_LIMIT].encode(errors="replace").decode()


class Worker:
    """One runner process. It is launched at once, and `wait_until_ready` must come before `run`."""

    def __init__(self, backend: Backend, settings: Settings, most_extra: float = math.inf) -> None:
        """`most_extra` limits the further seconds that its first case gets."""
        self._most_extra = min(most_extra, _FIRST_CASE_MOST_EXTRA)
        self._backend = backend
        self._timeout = settings.timeout
        self._requests = 0
        self.version = self.device = self.form = self.runtime = self.precision = ""
        self.can_keep = False  # whether its runner can keep a program loaded for further feeds
        self._kept: Program | None = None
        self.limits = backend.adapter.limits
        command = runner_command(backend)
        # A runner that is killed can't tidy up after itself.
        self._scratch = tempfile.mkdtemp(prefix="worker-", dir=settings.shared_folder)
        environment = {**runner_environment(backend), **os.environ, **TELEMETRY_OFF}
        environment["TMPDIR"] = self._scratch
        try:
            self._process = FramedProcess(command, environment, settings.memory_limit)
        except OSError as error:
            shutil.rmtree(self._scratch)
            raise self._cannot_start(f"{command[0]}: {error.strerror}") from error
        self._process.send(protocol.pack(start_header(backend)))

    def _cannot_start(self, cause: str) -> BackendError:
        install = self._backend.adapter.install
        hint = f"\n  to install it: {install}" if install else ""
        return BackendError(f"backend {self._backend.label} can't start: {cause}{hint}")

    def wait_until_ready(self) -> None:
        try:
            header, _, _ = self._receive(max(_START_SECONDS, self._timeout))
        except Death as death:
            said = self._process.tail.strip()[-_MESSAGE_LIMIT:]
            raise self._cannot_start(f"its runner {death}" + (said and f":\n{said}")) from death
        if header.get("type") != "ready":
            raise self._cannot_start(_text(header.get("message")) or "its runner sent no `ready`")
        if header.get("protocol") != protocol.VERSION:
            spoken = f"{header.get('protocol')!r}, and this release speaks {protocol.VERSION}"
            raise self._cannot_start(f"its runner speaks protocol {spoken}")
        self.version, self.device = _text(header.get("version")), _text(header.get("device"))
        self.form = self._settle_form(header.get("form"))
        self.runtime, self.can_keep = _text(header.get("runtime")), header.get("can_keep") is True
        self.precision = _text(header.get("precision"))
        if self.runtime:
            self.limits = (find_adapter(self.runtime) or self._backend.adapter).limits

    def _settle_form(self, named: object) -> str:
        """The user's word comes before the runner's."""
        option = self._backend.adapter.options.get("form")
        if option is None:
            return ""
        form = self._backend.given.get("form") or named or option.default
        if form not in option.choices:
            known = ", ".join(option.choices)
            raise self._cannot_start(f"its runner asks for the form {form!r}, not one of {known}")
        return str(form)

    def _receive(self, seconds: float) -> Frame:
        """The next frame that is not `warming`. However many those are, they extend it once."""
        frame = self._process.receive(seconds)
        if frame[0].get("type") == "warming":
            started = time.monotonic()
            while frame[0].get("type") == "warming":
                frame = self._process.receive(max(_WARMING_SECONDS, seconds), since=started)
        return frame

    def run(self, program: Program, *, keep: bool = False) -> Answer:
        """With `keep` the program stays loaded for `feed`, until the next `run`.

        After an answer that says `died`, from either, the worker must be closed.
        """
        self._kept = program if keep else None
        header = request_header(program, self._requests + 1)
        if keep and self.can_keep:
            header["keep"] = True
        return self._ask(header, program.payload, program.inputs)

    def feed(self, program: Program) -> Answer:
        """Runs the kept program on the inputs of `program`, which must differ in nothing else."""
        if self._kept is None or not self._kept.differs_only_in_feeds(program):
            raise ValueError("these feeds are not for the program that the worker has kept")
        if not self.can_keep:
            return Answer("skip", "the runner can't keep a program loaded for further feeds")
        return self._ask({"type": "feed", "id": self._requests + 1}, b"", program.inputs)

    def _ask(self, request: dict[str, Any], payload: bytes, feeds: Feeds) -> Answer:
        seconds = self._timeout
        if self._requests == 0:
            seconds += min(_FIRST_CASE_FACTOR * seconds, self._most_extra)
        self._requests += 1
        inputs = [protocol.Tensor.of(values, name) for name, values in feeds]
        self._process.send(protocol.pack(request, payload, inputs))
        try:
            header, _, tensors = self._receive(seconds)
            return self._answer(header, tensors)
        except Death as death:
            return Answer(death.status, f"the runner {death}", stderr=self._process.tail, died=True)

    def _answer(self, header: dict[str, Any], tensors: list[protocol.Tensor]) -> Answer:
        status, route = str(header.get("status")), header.get("route")
        if header.get("type") != "result" or header.get("id") != self._requests:
            sent = _text(f"type {header.get('type')!r}, id {header.get('id')!r}")
            due = f"the result for id {self._requests}"
            raise Death("error", f"broke the protocol: it sent {sent} in place of {due}")
        if status not in _STATUSES or route not in (None, *get_args(Route)):
            raise Death("error", f"broke the protocol: status {status!r}, route {route!r}")
        message, origin = str(header.get("message") or ""), str(header.get("origin") or "runtime")
        if status == "error" and origin != "opconform":
            patterns = refusal_patterns(self._backend, self.limits)
            if any(re.search(pattern, message) for pattern in patterns):
                status = "unsupported"
        return Answer(
            _STATUSES[status],
            _text(message),
            [each.typed() if each.dtype in NAMES else _unknown(each) for each in tensors],
            _text(header.get("device")) or self.device,
            route,
            self._process.tail,
            origin=origin,
            note=_text(header.get("note")),
            overwrote=_text(header.get("overwrote")),
            no_kernel=_text(header.get("no_kernel")),
        )

    def close(self) -> None:
        self._process.kill()
        shutil.rmtree(self._scratch, ignore_errors=True)


def _unknown(tensor: protocol.Tensor) -> Array:
    raise Death("error", f"broke the protocol: no dtype is called {tensor.dtype!r}")


def start_header(backend: Backend) -> dict[str, Any]:
    header = {"type": "start", "protocol": protocol.VERSION, "options": backend.runner_options}
    return {**header, "form": backend.given["form"]} if "form" in backend.given else header


def request_header(program: Program, number: int) -> dict[str, Any]:
    return {
        "type": "run",
        "id": number,
        "form": program.form,
        "meta": program.meta,
        "outputs": [{"name": name, "dtype": dtype} for name, dtype in program.outputs],
    }
