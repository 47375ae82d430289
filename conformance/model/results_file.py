"""Reads and writes the lines of `results.jsonl`."""

from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from opconform.model.errors import UsageError
from opconform.model.result import RESULTS_FORMAT, Header, Result

RESULTS_NAME = "results.jsonl"

_encode = msgspec.json.Encoder().encode
_decode_result = msgspec.json.Decoder(Result).decode
_BOM = b"\xef\xbb\xbf"


class _Versioned(msgspec.Struct):
    format: int


def encode_line(line: Header | Result) -> bytes:
    return _encode(line) + b"\n"


class ResultsFile:
    """A stored run, given as the file or its folder. Iterating streams it, and can be repeated."""

    def __init__(self, path: Path, warn: Callable[[str], None] = lambda _: None) -> None:
        self.path = path / RESULTS_NAME if path.is_dir() else path
        self._warn = warn
        self._warned = False
        self.header = self._read_header()

    def _read_header(self) -> Header:
        try:
            with self.path.open("rb") as lines:
                line = lines.readline().removeprefix(_BOM)
            version = msgspec.json.decode(line, type=_Versioned).format
            if version != RESULTS_FORMAT:
                raise UsageError(
                    f"{self.path} has results format {version}; "
                    f"this release reads format {RESULTS_FORMAT}"
                )
            return msgspec.json.decode(line, type=Header)
        except OSError as error:
            raise UsageError(f"can't read {self.path}: {error.strerror}") from error
        except ValueError as error:
            raise UsageError(f"{self.path}:1: not the header of a results file: {error}") from error

    def __iter__(self) -> Iterator[Result]:
        with self.path.open("rb") as lines:
            next(lines)
            for number, line in enumerate(lines, 2):
                if line.isspace():
                    continue
                try:
                    yield _decode_result(line)
                except ValueError as error:
                    if line.endswith(b"\n") and lines.read().strip():
                        raise UsageError(f"{self.path}:{number}: not a result: {error}") from error
                    if not self._warned:
                        self._warn(f"{self.path}:{number}: the last line is cut off; ignoring it")
                    self._warned = True
