"""Derived data in the user's cache folder. A cache that fails in any way is only a slower start."""

import contextlib
import os
import zlib
from pathlib import Path

CHECKSUM_BYTES = 4


def cache_folder() -> Path:
    if folder := os.environ.get("OPCONFORM_CACHE"):
        return Path(folder).absolute()
    import platformdirs

    return platformdirs.user_cache_path("opconform")


def _checksum(path: Path, content: bytes) -> bytes:
    """It covers the name too, so one entry can't pass for another."""
    return zlib.crc32(content, zlib.crc32(path.name.encode())).to_bytes(CHECKSUM_BYTES)


def read_cached(path: Path) -> bytes | None:
    """The content that `write_cached` stored, unless it is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    content = stored[:-CHECKSUM_BYTES]
    return content if stored[-CHECKSUM_BYTES:] == _checksum(path, content) else None


def write_cached(path: Path, content: bytes) -> bool:
    """Whether it was stored. The file starts with `content`, and appears whole or not at all."""
    partial = path.with_name(f"{path.name}.{os.urandom(8).hex()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content + _checksum(path, content))
        partial.replace(path)
    except OSError:
        return False
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
    return True
