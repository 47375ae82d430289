"""Finds a dialect's test files, and the commit that they are from."""

import hashlib
import os
from fnmatch import fnmatch
from pathlib import Path

from opconform.importers.dialect import Dialect
from opconform.importers.git import GitFailed, run_git
from opconform.importers.names import shown
from opconform.model.errors import UsageError


class Checkout:
    """The file or folder given, and the project's tree around it, if there is one."""

    def __init__(self, dialect: Dialect, path: Path) -> None:
        if not path.exists():
            raise UsageError(f"{shown(path)}: no such file or folder")
        self._dialect = dialect
        self._path = path.resolve()
        folder = self._path if path.is_dir() else self._path.parent
        around = (parent for parent in (folder, *folder.parents) if self._holds_tests(parent))
        self.root = next(around, folder)
        self._commit = _git(self.root, "rev-parse", "HEAD").strip()
        self._blobs: dict[str, str] = {}
        if (self.root / ".git").exists():
            listing = _git(self.root, "ls-tree", "-rz", "HEAD", "--", *dialect.folders)
            entries = (entry.partition("\t") for entry in listing.split("\0") if entry)
            self._blobs = {name: about.split()[2] for about, _, name in entries}

    def _holds_tests(self, root: Path) -> bool:
        """Whether `root` is the top of the project that the given path lies in."""
        homes = [root / home for home in self._dialect.folders]
        return any(
            home.is_dir() and (self._path.is_relative_to(home) or home.is_relative_to(self._path))
            for home in homes
        )

    def test_files(self) -> list[Path]:
        if not self._path.is_dir():
            return [self._path]
        homes = [self.root / home for home in self._dialect.folders]
        below = [home for home in homes if home.is_dir() and home.is_relative_to(self._path)]
        found = [
            Path(folder, name)
            for start in below or [self._path]
            for folder, _, names in os.walk(start)
            for name in names
            if any(fnmatch(name, pattern) for pattern in self._dialect.files)
        ]
        if not found:
            wanted = " or ".join(self._dialect.files)
            raise UsageError(f"{shown(self._path)}: no file named {wanted} is in this folder")
        return sorted(found, key=self.name_of)

    def name_of(self, file: Path) -> str:
        return file.relative_to(self.root).as_posix()

    def commit_of(self, file: Path) -> str | None:
        """None for a file that is not, byte for byte or but for its line ends, the commit's."""
        content = file.read_bytes()
        for version in (content, content.replace(b"\r\n", b"\n")):
            blob = hashlib.sha1(b"blob %d\0" % len(version) + version, usedforsecurity=False)
            if blob.hexdigest() == self._blobs.get(self.name_of(file)):
                return self._commit
        return None


def _git(folder: Path, *words: str) -> str:
    """Empty where there is no repository, or no git."""
    try:
        return run_git(folder, *words)
    except (FileNotFoundError, GitFailed):
        return ""
