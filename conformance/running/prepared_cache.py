"""Keeps cases' bounds and programs from one run to the next, since they cost more than kernels do.

A record is found by the whole content of its case and the name of its lowering. Any change to
opconform's files or to its libraries' versions starts a new cache, so none can be stale.
"""

import hashlib
import os
import sqlite3
import zlib
from contextlib import closing, suppress
from functools import cache, cached_property
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import ml_dtypes
import numpy as np

from opconform.adapters import Program
from opconform.judging.expectation import Expectation
from opconform.running.prepared import Prepared
from opconform.running.prepared_records import decode_record, encode_record
from opconform.suites.cache import cache_folder

_PACKAGES = ("opconform", "opconform.adapters", "opconform.reference")
_MOST_ELEMENTS = 1 << 20  # of one case
_BYTES_BETWEEN_SAVES = 2 << 20
_MOST_NEW_BYTES = 48 << 20  # from one process
_MOST_BYTES = 128 << 20


@cache
def _file_name() -> str:
    versions = np.__version__, ml_dtypes.__version__, version("onnx")
    sources = [
        (folder, name, (found := os.stat(f"{folder}/{name}")).st_mtime_ns, found.st_size)
        for package in _PACKAGES
        for folder, _, names in os.walk(str(files(package)))
        for name in names
        if name.endswith(".py")
    ]
    key = repr((versions, os.uname().machine, sorted(sources)))
    return f"prepared-{hashlib.sha256(key.encode(errors='replace')).hexdigest()[:24]}.sqlite"


def _key(pickled_case: bytes, lowering: str) -> bytes:
    return hashlib.sha256(lowering.encode() + pickled_case).digest()


def _elements(expectation: Expectation, program: Program) -> int:
    wanted = sum(output.want.size for output in expectation.outputs if output)
    return wanted + len(program.payload) + sum(values.size for _, values in program.inputs)


class PreparedCache:
    """It serves opconform's own lowerings, since it can't tell when another's code changes."""

    def __init__(self) -> None:
        self._new: dict[bytes, bytes] = {}
        self._new_bytes = 0

    @cached_property
    def _file(self) -> Path:
        return cache_folder() / _file_name()

    @cached_property
    def _reader(self) -> sqlite3.Connection | None:
        if self._file.exists():
            with suppress(sqlite3.Error):
                return sqlite3.connect(self._file, check_same_thread=False)
        return None

    def _stored(self, key: bytes) -> bytes | None:
        if self._reader:
            with suppress(sqlite3.Error):
                query = "SELECT record, checksum FROM records WHERE key = ?"
                for record, checksum in self._reader.execute(query, [key]).fetchall():
                    if isinstance(record, bytes) and zlib.crc32(key + record) == checksum:
                        return record
        return None

    def recall(self, prepared: Prepared, pickled_case: bytes, lowering: str) -> bool:
        if record := self._stored(_key(pickled_case, lowering)):
            prepared.adopt(lowering, *decode_record(record))
        return bool(record)

    def remember(self, prepared: Prepared, pickled_case: bytes, lowering: str) -> None:
        if self._new_bytes > _MOST_NEW_BYTES or not lowering.startswith("opconform."):
            return
        if (made := prepared.made_for(lowering)) and _elements(*made) <= _MOST_ELEMENTS:
            record = encode_record(*made)
            self._new[_key(pickled_case, lowering)] = record
            saves = self._new_bytes // _BYTES_BETWEEN_SAVES
            self._new_bytes += len(record)
            if self._new_bytes // _BYTES_BETWEEN_SAVES > saves:
                self._flush()

    def close(self) -> None:
        if reader := vars(self).pop("_reader", None):
            reader.close()
        self._flush()

    def _flush(self) -> None:
        new, self._new = self._new, {}
        if new:
            with suppress(OSError, sqlite3.Error):
                self._make_room()
                self._save(new)

    def _make_room(self) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        for file in self._file.parent.glob("prepared-*"):
            if not file.name.startswith(self._file.name) or file.stat().st_size > _MOST_BYTES:
                file.unlink(missing_ok=True)

    def _save(self, records: dict[bytes, bytes]) -> None:
        rows = ((key, record, zlib.crc32(key + record)) for key, record in records.items())
        try:
            with closing(sqlite3.connect(self._file)) as database, database:
                database.execute("PRAGMA synchronous = OFF")
                database.execute(
                    "CREATE TABLE IF NOT EXISTS records (key PRIMARY KEY, record, checksum)"
                )
                database.executemany("REPLACE INTO records VALUES (?, ?, ?)", rows)
        except sqlite3.DatabaseError as error:
            if not isinstance(error, sqlite3.OperationalError):  # it is damaged, not just busy
                self._file.unlink()
