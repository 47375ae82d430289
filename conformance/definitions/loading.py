"""Loads the modules that register operators: our own, installed packages', and users' files."""

import hashlib
import os
import pkgutil
import runpy
import sys
import traceback
from importlib import import_module
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from opconform.model.errors import Fault, SpecError, UsageError

ENTRY_POINT_GROUP = "opconform.operators"

# Who registered something. A user's word comes first, so that a file of theirs keeps working
# when a later release gains the same operator.
Origin: TypeAlias = Literal["bundled", "contrib", "user"]


class OperatorFile(NamedTuple):
    path: Path  # absolute
    as_given: str
    digest: str


_started: set[str] = set()
_origins: set[Origin] = set()
_files: dict[Path, OperatorFile] = {}


def callers_origin() -> Origin:
    """Of the code that is registering something, through the function which calls this."""
    module = sys._getframe(2).f_globals.get("__name__", "")
    origin: Origin = "bundled" if module.startswith("opconform.") else "user"
    origin = "contrib" if module.startswith("opconform.contrib.") else origin
    _origins.add(origin)
    return origin


def _is_first_time(key: str) -> bool:
    """False too for a module that asks about an operator while it is being loaded."""
    is_first = key not in _started
    _started.add(key)
    return is_first


def load_package(name: str) -> None:
    if _is_first_time(name):
        for module in pkgutil.iter_modules(import_module(name).__path__):
            import_module(f"{name}.{module.name}")


def load_entry_points() -> None:
    if not _is_first_time(ENTRY_POINT_GROUP):
        return
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            entry.load()
        except Exception as error:
            raise UsageError(f"can't load the operators of {entry.value}: {error!r}") from error


def load_operators(path: str | os.PathLike[str]) -> None:
    """Runs a Python file that defines operators, unless it has been run already."""
    file = Path(path).expanduser().resolve()
    if not file.is_file():
        raise UsageError(f"no file of operators is called {os.fspath(path)!r}")
    if file in _files:
        return
    try:
        runpy.run_path(str(file), run_name=f"opconform_operators_{len(_files)}")
    except Exception as error:
        raise fault_in(os.fspath(path), str(file), error) from error
    digest = hashlib.sha256(file.read_bytes()).hexdigest()[:16]
    _files[file] = OperatorFile(file, os.fspath(path), digest)


def fault_in(shown: str, file: str, error: Exception) -> SpecError:
    """For an exception in a user's Python file: its last line that was reached, and the cause."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == file]
    line = lines[-1] if lines else getattr(error, "lineno", None)
    return SpecError(
        [Fault(shown, line, f"{type(error).__name__}: {getattr(error, 'msg', error)}")]
    )


def loaded_files() -> tuple[OperatorFile, ...]:
    return tuple(_files.values())


def has_users_operators() -> bool:
    load_entry_points()
    return "user" in _origins
