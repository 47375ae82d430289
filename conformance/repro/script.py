"""Runs one case on a runtime. README.md says what it needs.

It exits 1 while the bug is there, 0 once it is gone, and 2 if it can't tell, as when the runtime is
missing. runner/ holds the code that calls the runtime, and program.json says what it is given.
"""

from __future__ import annotations

import json
import os
import queue
import re
import subprocess
import sys
import threading
import traceback
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
BUG, CANT_TELL = 1, 2

# What a runtime says when it first misses a module or a library in the middle of a run.
MISSING = re.compile(
    r"ModuleNotFoundError|ImportError|cannot open shared object file|Library not loaded"
)


class Bug(Exception):
    pass


class CantTell(Exception):
    pass


def say(text: str) -> None:
    """With control characters spelled out, since a terminal would act on them."""
    shown = (char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in text)
    print("".join(shown), file=sys.stderr)


class Child:
    """The runner has a process of its own, so that a crash or a hang is reported too."""

    def __init__(self, command: list[str], environment: dict[str, str], protocol: Any) -> None:
        pipe = subprocess.PIPE
        self.process: Any = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment
        )
        self._protocol = protocol
        self._frames: queue.Queue[tuple[bytes, bytes] | None] = queue.Queue()
        self._log: deque[bytes] = deque(maxlen=100)
        self._logger = threading.Thread(
            target=self._log.extend, args=[self._chunks(self.process.stderr)], daemon=True
        )
        self._logger.start()
        threading.Thread(target=self._read_frames, daemon=True).start()

    @staticmethod
    def _chunks(stream: Any) -> Iterator[bytes]:
        return iter(lambda: os.read(stream.fileno(), 1 << 16), b"")

    def _read_frames(self) -> None:
        magic, prefix, pending = self._protocol.MAGIC, self._protocol.PREFIX, bytearray()
        for chunk in self._chunks(self.process.stdout):
            pending += chunk
            while 0 <= (start := pending.find(magic)) <= len(pending) - prefix.size:
                _, header_length, body_length = prefix.unpack_from(pending, start)
                body = start + prefix.size + header_length
                if len(pending) < (end := body + body_length):
                    break
                header = bytes(pending[start + prefix.size : body])
                self._frames.put((header, bytes(pending[body:end])))
                del pending[:end]
            if start < 0:  # some libraries log to stdout
                del pending[: -len(magic)]
        self.process.wait()
        self._frames.put(None)

    def _write(self, frame: bytes) -> None:
        with suppress(OSError):  # `ask` reports its death
            while frame:
                frame = frame[os.write(self.process.stdin.fileno(), frame) :]

    def ask(
        self, frame: bytes, seconds: float, warming: float, silence: type[Exception]
    ) -> tuple[dict[str, Any], list[Any]]:
        """Raises `silence` if it dies or hangs."""
        threading.Thread(target=self._write, args=[frame], daemon=True).start()
        while True:
            try:
                reply = self._frames.get(timeout=seconds)
            except queue.Empty:
                raise silence(f"no answer in {seconds:g} s") from None
            if reply is None:
                raise silence(f"the runtime's process ended with status {self.process.returncode}")
            header, _, tensors = self._protocol.unpack(*reply)
            if header["type"] != "warming":
                return header, tensors
            seconds = max(seconds, warming)

    def close(self) -> None:
        self.process.kill()
        self._logger.join(1)
        if printed := b"".join(list(self._log))[-8000:].decode(errors="replace").strip():
            say(printed)


def feeds_of(run: dict[str, Any], protocol: Any) -> list[Any]:
    import numpy as np

    feeds = []
    for fed in run["inputs"]:
        array = np.load(HERE / "inputs" / fed["file"])
        array = array.astype(object) if fed["dtype"] == "string" else array
        feeds.append(protocol.Tensor(fed["dtype"], array, fed["name"]))
    return feeds


def answers(setup: dict[str, Any]) -> Generator[tuple[dict[str, Any], list[Any]], None, None]:
    """One for each run, all from one loaded program."""
    sys.path.insert(0, str(HERE))
    protocol = import_module("runner.protocol")
    first, *later = (feeds_of(run, protocol) for run in setup["runs"])
    payload = (HERE / setup["payload"]).read_bytes() if setup["payload"] else b""
    command = setup["command"] or [
        sys.executable,
        str(HERE / "runner" / "bootstrap.py"),
        str(HERE / "runner" / setup["runner"]),
    ]
    seconds = setup["seconds"]
    child = Child(command, {**setup["environment"], **os.environ}, protocol)
    try:
        start = protocol.pack(setup["start"])
        header, _ = child.ask(start, seconds["start"], seconds["warming"], CantTell)
        if (header["type"], header.get("protocol")) != ("ready", protocol.VERSION):
            raise CantTell(f"the runtime can't start: {header.get('message') or header}")
        if later and not header.get("can_keep"):
            raise CantTell("the runner can't keep a program loaded for further runs")
        request = {**setup["request"], "keep": True} if later else setup["request"]
        frames = [protocol.pack(request, payload, first)]
        for number, feeds in enumerate(later, 2):
            frames.append(protocol.pack({"type": "feed", "id": number}, b"", feeds))
        for frame in frames:
            yield child.ask(frame, seconds["run"], seconds["warming"], Bug)
    finally:
        child.close()


def fault_in(tensor: Any, dtype: str, expected: Any) -> str | None:
    import numpy as np

    got, want, allowed = tensor.array, expected["want"], expected["allowed"]
    if (tensor.dtype, got.shape) != (dtype, want.shape):
        return f"it is {tensor.dtype}{list(got.shape)}, wanted {dtype}{list(want.shape)}"
    if "meaning" in expected:  # NumPy lacks this dtype, so its values come as bits
        got, want = expected["meaning"][got], expected["meaning"][want]
    shape = want.shape
    got, want, allowed = got.reshape(-1), want.reshape(-1), allowed.reshape(-1)
    if want.dtype.kind in "fc":
        same = (got == want) | (np.isnan(got) & np.isnan(want))
        near = np.abs(got.astype(np.result_type(got, np.float64)) - want) <= allowed
        wrong = ~(same | near)
        if expected["signed_zeros"] and want.dtype.kind == "f":
            wrong |= (want == 0) & (allowed == 0) & (np.signbit(got) != np.signbit(want))
    elif want.dtype.kind in "iu":
        wrong = np.abs(got.astype(object) - want.astype(object)) > allowed
    else:
        wrong = got != want
    wrong = np.flatnonzero(wrong & np.isfinite(allowed))
    if wrong.size:
        at = wrong[0]
        index = [int(each) for each in np.unravel_index(at, shape)]
        return (
            f"{wrong.size} of {want.size} values are wrong; at {index}: "
            f"got {got[at]!s}, wanted {want[at]!s}, allowed {allowed[at]:.3g}"
        )
    if "relative_limit" in expected:
        counted = np.isfinite(allowed) & np.isfinite(want)
        wide = want[counted].astype(np.float64)
        peak = np.abs(wide).max()
        error = np.linalg.norm((got[counted] - wide) / peak) / np.linalg.norm(wide / peak)
        if error > expected["relative_limit"]:
            return f"its relative L2 error is {error:.3g}, allowed {expected['relative_limit']:.3g}"
    for weights in expected.get("leanings", ()):
        mean = weights.reshape(-1) @ (got.astype(np.float64) - want)
        if abs(mean) > expected["leaning_limit"]:
            return f"its values are not rounded to nearest: the mean error is {mean:.2f} steps"
    return None


def judge(
    setup: dict[str, Any], header: dict[str, Any], tensors: list[Any], wanted: list[Any]
) -> None:
    import numpy as np

    status, message = header["status"], header.get("message") or ""
    origin = header.get("origin") or "runtime"
    if status == "error" and any(re.search(each, message) for each in setup["unsupported"]):
        status = "unsupported"
    if (
        status not in ("ok", "error")
        or origin in ("opconform", "runner")
        or MISSING.search(message)
    ):
        raise CantTell(f"{status}: {message}")
    if setup["must_refuse"]:
        if status != "error" or origin != "runtime":
            raise Bug("the runtime did not refuse this invalid input")
    elif status == "error":
        if setup["found_as"] in ("fail", "crash", "timeout") and origin == "runtime":
            raise CantTell(f"the runtime raised, which is not what this case showed: {message}")
        raise Bug(f"error: {message}")
    elif len(tensors) != len(wanted):
        raise Bug(f"it gave {len(tensors)} outputs, wanted {len(wanted)}")
    for tensor, (output, expected) in zip(tensors, wanted):
        with np.errstate(all="ignore"):
            if fault := fault_in(tensor, output["dtype"], expected):
                raise Bug(f"output {output['name']}: {fault}")
    if header.get("overwrote"):
        raise Bug(f"it changed {header['overwrote']}")


def check() -> None:
    import numpy as np  # here, so that its absence is not taken for the bug

    setup = json.loads((HERE / "program.json").read_text("utf-8"))
    runs = [
        [(y, dict(np.load(HERE / "expected" / y["file"]))) for y in run["expected"]]
        for run in setup["runs"]
    ]
    with closing(answers(setup)) as answered:
        for number, wanted in enumerate(runs, 1):
            try:
                judge(setup, *next(answered), wanted)
            except Bug as bug:
                where = f"run {number} of {len(runs)}: " if len(runs) > 1 else ""
                raise Bug(f"{where}{bug}") from None


def main() -> int:
    try:
        check()
    except Bug as bug:
        say(f"BUG: {bug}")
        return BUG
    except (CantTell, ImportError, OSError) as cause:
        say(f"can't tell: {cause}")
        return CANT_TELL
    except Exception:
        say(f"{traceback.format_exc()}can't tell: repro.py itself failed")
        return CANT_TELL
    print("OK: the runtime gives the right result")
    return 0


if __name__ == "__main__":
    sys.exit(main())
