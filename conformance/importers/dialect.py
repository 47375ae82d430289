"""What a dialect provides, and what reading one file gives."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from opconform.importers.evaluator.trace import Trace
from opconform.importers.evaluator.values import Api, Value
from opconform.importers.limits import MAX_FILE_BYTES, Abandoned, Budget


@dataclass(frozen=True, kw_only=True)
class Pin:
    """What is downloaded when no checkout is given."""

    repository: str
    commit: str
    paths: tuple[str, ...]  # the tests and all that they include, as patterns of .gitignore


@dataclass(frozen=True, kw_only=True)
class Dialect:
    project: str
    license: str
    url: str
    pin: Pin
    language: Literal["cpp", "csharp"] = "cpp"
    folders: tuple[str, ...]  # where a checkout keeps its operator tests
    files: tuple[str, ...]  # their names, as globs
    marker: re.Pattern[str]  # text that only this project's tests hold
    api: Api
    macros: str = ""  # #defines that stand in for the project's own
    enabled: Callable[[str], bool] = lambda flag: False  # which build flags count as defined
    # Names whose meaning depends on the release, given the top of the checkout.
    release_overrides: Callable[[Path], Mapping[str, Value]] = lambda root: {}


@dataclass(frozen=True)
class Block:
    """One test. `read` follows it, and raises Abandoned where it can't go on."""

    name: str
    line: int
    read: Callable[[Budget, Trace], None]


@dataclass
class TestFile:
    blocks: list[Block]
    error_line: int | None = None  # where it first fails to parse
    missing: list[str] = field(default_factory=list)  # helper files that it includes in vain


def unread(name: str, line: int, reason: str) -> Block:
    def read(budget: Budget, trace: Trace) -> None:
        raise Abandoned(reason)

    return Block(name, line, read)


def read_source(path: Path) -> str:
    if not path.is_file():
        raise Abandoned("is not a plain file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise Abandoned(f"is larger than {MAX_FILE_BYTES >> 20} MiB")
    # Bytes that are not UTF-8 do no harm in a comment, and make a string unknown.
    source = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in source:
        raise Abandoned("is not UTF-8 text, as it holds a NUL; if it is UTF-16, save it as UTF-8")
    return source
