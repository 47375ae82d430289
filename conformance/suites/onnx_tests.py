"""The suite `onnx`: the installed package's node tests, generated once and then cached."""

import hashlib
import os
import sys
import zlib
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import ml_dtypes
import msgspec
import numpy as np

from opconform.model.case import Case
from opconform.model.errors import UsageError
from opconform.suites.cache import cache_folder, read_cached, write_cached
from opconform.suites.case_ref import CaseRef
from opconform.suites.onnx_records import Entry, decode_case

_CONVERTER_SOURCES = (
    *("suites/onnx_generate.py", "suites/onnx_nodes.py", "suites/onnx_records.py"),
    *("suites/onnx_skips.py", "suites/onnx_tests.py", "spec/tensor_files.py"),
    *("suites/onnx_errata.py", "suites/onnx_graphs.py", "suites/onnx_parts.py"),
    *("spec/built_cases.py", "model/case.py", "model/dtypes.py"),
)
_SHARDS = 2
_LENGTH_BYTES = 8
_Words = tuple[str, ...]


class _Index(msgspec.Struct):
    """A cache file holds the records, then this, then this one's length."""

    # id, op, dtypes, tags, digest, ops, and the record's offset, size and checksum
    cases: list[tuple[str, str, _Words, _Words, str, _Words, int, int, int]]
    notes: list[str]


@dataclass(frozen=True, slots=True)
class _CachedCase:
    id: str
    path: str
    offset: int
    size: int
    checksum: int

    def __call__(self) -> Case:
        with suppress(OSError), open(self.path, "rb", buffering=0) as file:
            record = os.pread(file.fileno(), self.size, self.offset)
            if zlib.crc32(record) == self.checksum:
                return decode_case(record)
        # The cache has been removed or damaged since, or this is another machine.
        records = _records_by_id()
        if self.id not in records:
            raise UsageError(f"the onnx package installed here has no test {self.id!r}")
        return decode_case(records[self.id])


def onnx_cases() -> tuple[list[CaseRef], list[str]]:
    """Every node test of plain tensors, and notes on those that are left out."""
    content, path = _content()
    index = _index(content)
    refs = [
        CaseRef(
            case_id,
            op,
            dtypes,
            tags,
            _CachedCase(case_id, path, offset, size, checksum)
            if path
            else partial(decode_case, content[offset : offset + size]),
            digest,
            ops,
        )
        for case_id, op, dtypes, tags, digest, ops, offset, size, checksum in index.cases
    ]
    return refs, index.notes


def _content() -> tuple[bytes, str | None]:
    """The cache file's content, and its path if it could be stored."""
    path = cache_folder() / f"onnx-tests-{cache_key()}.bin"
    content = read_cached(path)
    if content is None:
        content = _assemble(_generate())
        if not write_cached(path, content):
            return content, None
    return content, str(path)


def _index(content: bytes) -> _Index:
    start = -_LENGTH_BYTES - int.from_bytes(content[-_LENGTH_BYTES:])
    return msgspec.msgpack.decode(content[start:-_LENGTH_BYTES], type=_Index)


@cache
def _records_by_id() -> dict[str, bytes]:
    content, _ = _content()
    rows = _index(content).cases
    return {case_id: content[start : start + size] for case_id, *_, start, size, _ in rows}


def cache_key() -> str:
    found = find_spec("onnx")
    if found is None or found.origin is None:
        raise UsageError("the suite 'onnx' needs the onnx package: pip install onnx")
    package = Path(found.origin).parent
    # A distribution's folder name holds its version; importing `onnx` to ask would take far longer.
    releases = sorted(path.name for path in package.parent.glob("onnx*.dist-info"))
    releases = [name for name in releases if not name.startswith("onnxruntime")]
    hasher = hashlib.sha256(repr((releases, np.__version__, ml_dtypes.__version__)).encode())
    hasher.update(os.uname().machine.encode())
    generators = sorted(map(str, (package / "backend/test/case/node").rglob("*.py")))
    ours = [str(Path(__file__).parents[1] / name) for name in _CONVERTER_SOURCES]
    ours += sorted(map(str, (Path(__file__).parents[1] / "definitions").rglob("*.py")))
    for source in generators + ours:
        with open(source, "rb", buffering=0) as file:
            hasher.update(zlib.crc32(file.readall()).to_bytes(4))
    return hasher.hexdigest()[:24]


def _generator_environment() -> dict[str, str]:
    """Keeps NumPy to its baseline instructions, so that goldens don't vary with the CPU's model."""
    environment = dict(os.environ, OPENBLAS_NUM_THREADS="1", PYTHONHASHSEED="0")
    environment.pop("NPY_ENABLE_CPU_FEATURES", None)
    extensions = np.show_config(mode="dicts").get("SIMD Extensions", {})
    optional = [*extensions.get("found", []), *extensions.get("not found", [])]
    environment["NPY_DISABLE_CPU_FEATURES"] = " ".join(optional)
    if os.uname().machine == "x86_64":
        environment["OPENBLAS_CORETYPE"] = "Nehalem"
    return environment


def _generate() -> list[Entry]:
    import subprocess

    command = [sys.executable, "-P", "-m", "opconform.suites.onnx_generate"]
    environment = _generator_environment()
    entries: dict[str, Entry] = {}
    with ExitStack() as stack:
        processes = []
        for shard in range(_SHARDS):
            process = subprocess.Popen(
                [*command, str(shard), str(_SHARDS)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
            )
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        for process in processes:
            output, errors = process.communicate()
            if process.returncode:
                cause = errors.decode(errors="replace").strip().rpartition("\n")[2]
                cause = cause or f"exit status {process.returncode}"
                raise UsageError(f"the installed onnx could not generate its tests: {cause}")
            entries |= {each.id: each for each in msgspec.msgpack.decode(output, type=list[Entry])}
    return [entries[case_id] for case_id in sorted(entries)]


def _assemble(entries: list[Entry]) -> bytes:
    index = _Index([], [])
    records = bytearray()
    for entry in entries:
        if entry.left_out is None:
            place = len(records), len(entry.record), zlib.crc32(entry.record)
            about = entry.id, entry.op, entry.dtypes, entry.tags, entry.digest, entry.ops
            index.cases.append((*about, *place))
            records += entry.record
    reasons = Counter(entry.left_out for entry in entries if entry.left_out)
    if reasons:
        counts = "; ".join(f"{count} with {reason}" for reason, count in reasons.most_common())
        total = f"{reasons.total()} of {len(entries):,} node tests"
        index.notes.append(f"onnx: left out {total}: {counts}")
    encoded = msgspec.msgpack.encode(index)
    return bytes(records) + encoded + len(encoded).to_bytes(_LENGTH_BYTES)
