"""Writes a file so that its readers never see half of it."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from opconform.model.errors import UsageError


def check_can_be_written(path: Path) -> None:
    """Whether `replacing` will work, to be asked before a long run."""
    target = path.resolve()
    try:
        if target.exists():
            target.open("ab").close()
        folder = next(each for each in target.parents if each.exists())
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UsageError(f"can't write {path}: {error.strerror}") from error


def _copy_access(earlier: os.stat_result, draft: Path) -> None:
    with suppress(PermissionError):  # only root may give a file away
        os.chown(draft, earlier.st_uid, earlier.st_gid)
    draft.chmod(stat.S_IMODE(earlier.st_mode))


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A UTF-8 file that takes the place of `path` once the block has ended well."""
    if path.exists() and not path.is_file():
        # A pipe or a device, such as /dev/stdout, must be written to and not replaced.
        with path.open("w", encoding="utf-8", newline="") as stream:
            yield stream
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            if target.exists():
                _copy_access(target.stat(), draft)
            yield file
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
