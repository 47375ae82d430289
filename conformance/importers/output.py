"""Writes an import's specs and its list of blocks, and summarises it."""

import hashlib
import os
import shutil
from collections import Counter
from pathlib import Path

from opconform.importers.importing import STATUSES, Imported
from opconform.importers.names import shown
from opconform.model.errors import UsageError
from opconform.spec.writer import dump_spec

_STAMP = b"# Written by `opconform import`, which overwrites it only while it is unedited: "
_COMMONEST = 10


def list_name(imported: Imported) -> str:
    return f"{imported.dialect}-blocks.txt"


def require_writable(folder: Path) -> None:
    """To be asked before a download and a minute of reading."""
    nearest = next(parent for parent in (folder, *folder.absolute().parents) if _exists(parent))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise UsageError(
            f"{shown(nearest)} is not a folder that can be written; choose another --out"
        )


def write_import(imported: Imported, folder: Path) -> None:
    """Writes nothing if that would replace a file that someone else wrote or edited."""
    texts = {
        f"{stem}.yaml": dump_spec(cases, suite=imported.dialect)
        for stem, cases in imported.specs.items()
    }
    texts[list_name(imported)] = _block_list(imported)
    paths = {folder / name: text for name, text in texts.items()}
    if foreign := [path for path in paths if _exists(path) and not _is_ours(path, imported)]:
        raise UsageError(
            f"{shown(foreign[0])} was edited, or is not from an import of {imported.dialect}, so "
            "nothing was written; move it, or choose another --out"
        )
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in paths.items():
        _replace(path, text.encode(), imported)
    for stem in imported.stems - imported.specs.keys():
        if _is_ours(stale := folder / f"{stem}.yaml", imported):
            stale.unlink()


def earlier_specs(imported: Imported, folder: Path) -> list[Path]:
    """Those of other files or another commit, which would run along with this import's."""
    others = (path for path in folder.glob("*.yaml") if path.stem not in imported.specs)
    return sorted(path for path in others if _is_ours(path, imported))


def _exists(path: Path) -> bool:
    return path.is_symlink() or path.exists()


def _stamp(body: bytes, imported: Imported) -> bytes:
    return _STAMP + hashlib.sha256(imported.dialect.encode() + body).hexdigest()[:16].encode()


def _is_ours(path: Path, imported: Imported) -> bool:
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return False
    first, _, body = path.read_bytes().replace(b"\r\n", b"\n").partition(b"\n")
    return first == _stamp(body, imported)


def _replace(path: Path, body: bytes, imported: Imported) -> None:
    """A write that is cut short must not leave a file that looks edited."""
    draft = path.with_name(f".{os.urandom(8).hex()}.part")
    try:
        draft.write_bytes(_stamp(body, imported) + b"\n" + body)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _block_list(imported: Imported) -> str:
    lines = [str(fault) for fault in imported.faults]
    for account in imported.accounts:
        status = f"imported {account.cases}" if account.cases else account.status
        lines.append(f"{account.file}:{account.line}: {account.test}: {status}")
        lines += [f"    {reason}" for reason in account.reasons]
    return "".join(f"{shown(line)}\n" for line in lines)


def summary(imported: Imported) -> str:
    total, apart = len(imported.cases), sum(bool(case.skip) for case in imported.cases)
    counts = ", ".join(f"{imported.count(status)} {status}" for status in STATUSES)
    lines = [
        f"{len(imported.accounts)} test blocks: {counts}",
        f"{total} cases: {total - apart} confirmed by the reference, {apart} set apart "
        f"({len(imported.disagreeing)} for disagreeing with it)",
    ]
    # What follows a reason's colon is detail.
    reasons = Counter(
        account.reasons[0].partition(": ")[0]
        for account in imported.accounts
        if account.status in ("left", "set apart")
    )
    if reasons:
        lines.append("Commonest reasons why a block is left or set apart:")
        lines += [f"{count:6}  {reason}" for reason, count in reasons.most_common(_COMMONEST)]
    return "\n".join(map(shown, lines))
