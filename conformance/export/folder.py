"""An export's folder, in which only an earlier export's untouched files are ever replaced."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

import msgspec

from opconform.model.errors import UsageError

MANIFEST_NAME = ".opconform-export.json"
_SHOWN = 10


def publish(
    out: Path, files: Iterable[tuple[str, bytes]], *, case_of: Callable[[str], str] | None = None
) -> None:
    """Writes all of `files`, by their paths from `out`, or none if another file is in the way.

    `case_of` tells which case a path belongs to. A case that is written loses its earlier files.
    """
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file; --out takes a folder")
    earlier = _read_manifest(out / MANIFEST_NAME)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".opconform-export-", dir=out) as staging:
        hashes = {}
        for name, content in files:
            staged = Path(staging, name)
            staged.parent.mkdir(parents=True, exist_ok=True)
            staged.write_bytes(content)
            hashes[name] = hashlib.sha256(content).hexdigest()
        cases = set(map(case_of, hashes)) if case_of else set()
        stale = {
            name: earlier[name]
            for name in earlier.keys() - hashes.keys()
            if case_of and case_of(name) in cases and ".." not in PurePosixPath(name).parts
        }
        _refuse_obstacles(out, hashes | stale, earlier)
        for name in stale:
            _remove(out, name)
            del earlier[name]
        try:
            for name, digest in hashes.items():
                (out / name).parent.mkdir(parents=True, exist_ok=True)
                Path(staging, name).replace(out / name)
                earlier[name] = digest
        finally:
            manifest = Path(staging, MANIFEST_NAME)
            manifest.write_text(json.dumps(earlier, indent=0, sort_keys=True) + "\n")
            manifest.replace(out / MANIFEST_NAME)


def _remove(out: Path, name: str) -> None:
    """Removes a file, and the folders that this leaves empty."""
    (out / name).unlink(missing_ok=True)
    with suppress(OSError):
        for folder in PurePosixPath(name).parents[:-1]:
            (out / folder).rmdir()


def _read_manifest(path: Path) -> dict[str, str]:
    if not path.exists():
        return {}
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[str, str])
    except msgspec.DecodeError as error:
        raise UsageError(f"{path} is damaged ({error}); remove it, or export elsewhere") from None


def _hash_of(path: Path) -> str | None:
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _refuse_obstacles(out: Path, hashes: dict[str, str], earlier: dict[str, str]) -> None:
    def is_there(path: Path) -> bool:
        return path.is_symlink() or path.exists()

    folders = {out / folder for name in hashes for folder in PurePosixPath(name).parents}
    obstacles = [folder for folder in folders if is_there(folder) and not folder.is_dir()]
    for name, digest in hashes.items():
        if is_there(out / name) and _hash_of(out / name) not in (digest, earlier.get(name, digest)):
            obstacles.append(out / name)
    if obstacles:
        listing = "".join(f"\n  {path}" for path in sorted(obstacles)[:_SHOWN])
        more = f"\n  and {len(obstacles) - _SHOWN} more" if len(obstacles) > _SHOWN else ""
        raise UsageError(
            "nothing was exported, since it would replace files that no export wrote, or that have "
            f"been changed since; move them, or choose another --out:{listing}{more}"
        )
