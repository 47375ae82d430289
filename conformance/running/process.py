"""A child process that is talked to in frames, and that can neither block nor outlive us."""

import ctypes
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

from opconform.adapters.runners.protocol import MAGIC, PREFIX, Tensor, unpack
from opconform.model.case import MAX_TENSOR_BYTES
from opconform.model.result import Status
from opconform.running.interrupts import interrupts_deferred

Frame: TypeAlias = tuple[dict[str, Any], bytes, list[Tensor]]

_TAIL_BYTES = 4000
_HEAD_BYTES = 600  # of those; a Rust panic gives its cause first, and then a long stack
_GAP = b"\n[...]\n"
_CHUNK = 1 << 20
_MAX_HEADER_BYTES = 1 << 24
_MAX_BODY_BYTES = 4 * MAX_TENSOR_BYTES
_LOOK_EVERY_MS = 20
_MAGIC_THROUGH_A_TERMINAL = MAGIC.replace(b"\n", b"\r")
_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def die_with_parent(parent: int, by: signal.Signals) -> None:
    """Called in a child. Elsewhere than on Linux, a child ends when its pipe closes."""
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, int(by))
    if os.getppid() != parent:
        os._exit(1)


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    with suppress(ValueError):
        return f"was killed by {signal.Signals(-code).name}"
    return f"was killed by signal {-code}"


class Death(Exception):
    """The process is gone, or is of no more use."""

    def __init__(self, status: Status, what_happened: str) -> None:
        super().__init__(what_happened)
        self.status = status


class FramedProcess:
    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], memory_limit: int | None
    ) -> None:
        pipe = subprocess.PIPE
        with interrupts_deferred():
            self._child = subprocess.Popen(
                command,
                bufsize=0,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                env=environment,
                # In a group of its own it misses Ctrl-C, which would read as a crash.
                start_new_session=True,
                preexec_fn=partial(die_with_parent, os.getpid(), signal.SIGKILL),
            )
        assert self._child.stdin
        assert self._child.stdout
        assert self._child.stderr
        self._pipes = self._child.stdin, self._child.stdout, self._child.stderr
        self._stdin, self._stdout, self._stderr = (each.fileno() for each in self._pipes)
        self._poller = select.poll()
        for descriptor in (self._stdin, self._stdout, self._stderr):
            os.set_blocking(descriptor, False)
        for descriptor in (self._stdout, self._stderr):
            self._poller.register(descriptor, select.POLLIN)
        self._memory_limit = memory_limit
        self._unsent = memoryview(b"")
        self._received = bytearray()
        self._tail = bytearray()
        self._stray_bytes = 0
        self._next_look = 0.0

    @property
    def tail(self) -> str:
        """The start and end of what it has printed since the last `send`."""
        return self._tail.decode(errors="replace")

    def send(self, frame: bytes) -> None:
        """Writes what fits now; `receive` writes the rest."""
        self._tail.clear()
        self._stray_bytes = 0
        # A runner may answer before it has read the whole request.
        self._unsent = memoryview(bytes(self._unsent) + frame if self._unsent else frame)
        self._poller.register(self._stdin, select.POLLOUT)
        self._write()

    def receive(self, seconds: float, since: float | None = None) -> Frame:
        """The seconds count from `since`, a time on the monotonic clock, or else from now."""
        deadline = (since or time.monotonic()) + seconds
        if since and time.monotonic() > deadline:
            raise Death("timeout", f"gave no answer in {seconds:g} s")
        while (frame := self._take_frame()) is None:
            has_ended = self._child.poll() is not None
            if not self._pump(0 if has_ended else _LOOK_EVERY_MS) and has_ended:
                raise Death("crash", describe_exit(self._child.returncode) + self._leftovers())
            now = time.monotonic()
            if self._memory_limit and now > self._next_look:
                self._next_look = now + _LOOK_EVERY_MS / 1000
                self._check_memory(self._memory_limit)
            if now > deadline:
                if frame := self._take_frame():
                    return frame
                raise Death("timeout", f"gave no answer in {seconds:g} s{self._leftovers()}")
        return frame

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()
        for pipe in self._pipes:
            pipe.close()

    def _pump(self, wait_ms: int) -> bool:
        """Moves what can be moved, and says whether there was anything."""
        events = self._poller.poll(wait_ms)
        for descriptor, _ in events:
            if descriptor == self._stdin:
                self._write()
            elif not (data := os.read(descriptor, _CHUNK)):
                self._poller.unregister(descriptor)
            elif descriptor == self._stdout:
                self._received += data
            else:
                self._log(data)
        return bool(events)

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._stdin, self._unsent[:_CHUNK]) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = memoryview(b"")
        if not self._unsent:
            self._poller.unregister(self._stdin)

    def _log(self, data: bytes | bytearray) -> None:
        self._tail += data
        if len(self._tail) > _TAIL_BYTES:
            self._tail[_HEAD_BYTES : _HEAD_BYTES + len(_GAP) - _TAIL_BYTES] = _GAP

    def _take_frame(self) -> Frame | None:
        received = self._received
        start = received.find(MAGIC)
        stray = start if start >= 0 else max(0, len(received) - len(MAGIC) + 1)
        if stray:
            if _MAGIC_THROUGH_A_TERMINAL in received[: stray + len(MAGIC) - 1]:
                cause = "its line ends are translated, as by a terminal (use ssh -T, adb shell -T)"
                raise Death("error", f"broke the protocol: {cause}")
            # Vendor libraries log to stdout.
            self._log(received[:stray])
            self._stray_bytes += stray
            del received[:stray]
        if start < 0 or len(received) < PREFIX.size:
            return None
        _, header_length, body_length = PREFIX.unpack_from(received)
        if header_length > _MAX_HEADER_BYTES or body_length > _MAX_BODY_BYTES:
            lengths = f"a header of {header_length} bytes and a body of {body_length}"
            raise Death("error", f"broke the protocol: a frame's length is impossible ({lengths})")
        body_start = PREFIX.size + header_length
        end = body_start + body_length
        if len(received) < end:
            return None
        with memoryview(received) as view:
            header, body = bytes(view[PREFIX.size : body_start]), bytes(view[body_start:end])
        del received[:end]
        try:
            return unpack(header, body)
        except ValueError as error:
            raise Death("error", f"broke the protocol: {error}") from error

    def _leftovers(self) -> str:
        if self._received.startswith(MAGIC):
            return ", in the middle of a frame"
        self._log(self._received)
        stray = self._stray_bytes + len(self._received)
        return f", after {stray} bytes on stdout that were no frame" if stray else ""

    def _check_memory(self, limit: int) -> None:
        import psutil

        with suppress(psutil.Error):
            root = psutil.Process(self._child.pid)
            family = [root, *root.children(recursive=True)]
            if sum(each.memory_info().rss for each in family) > limit:
                raise Death("crash", f"was killed for exceeding {limit >> 20} MiB of memory")
