"""What the sessions that share a backend's device know about it."""

import hashlib
import os
import pickle
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from opconform.adapters import Program
from opconform.judging.expectation import Expectation

# Several, of different operators, so that one flaky kernel doesn't read as a dead device.
_PASSED_CASES = 3


@dataclass(frozen=True)
class PassedCase:
    """A case that the backend has passed."""

    op: str
    program: Program
    expectation: Expectation


class DeviceBoard:
    """Files in a folder that is private to the run, which is why pickle is safe here."""

    def __init__(self, folder: str, label: str) -> None:
        self._folder = Path(folder, hashlib.sha256(label.encode()).hexdigest()[:16])
        self._folder.mkdir(exist_ok=True)
        self._death = self._folder / "dead"
        self._own: list[PassedCase] = []

    def _publish(self, path: Path, content: bytes) -> None:
        draft = self._folder / f"{os.getpid()}-{id(self)}.part"
        draft.write_bytes(content)
        draft.replace(path)

    def add_passed_case(self, passed_case: PassedCase) -> None:
        if len(self._own) < _PASSED_CASES and all(each.op != passed_case.op for each in self._own):
            self._publish(self._folder / f"{len(self._own)}.passed", pickle.dumps(passed_case))
            self._own.append(passed_case)

    def passed_cases(self) -> list[PassedCase]:
        others = () if self._own else sorted(self._folder.glob("*.passed"))
        return self._own or [pickle.loads(path.read_bytes()) for path in others]

    def declare_dead(self, cause: str) -> None:
        self._publish(self._death, cause.encode())

    def cause_of_death(self) -> str | None:
        return self._death.read_text("utf-8") if os.path.exists(self._death) else None

    def reset_lock(self) -> AbstractContextManager[Any]:
        from filelock import FileLock

        return FileLock(self._folder / "reset.lock")
