"""Writes an import's specs and its list of blocks, and summarises it."""

import hashlib
from collections import Counter
from pathlib import Path

from opconform.importers.importing import STATUSES, Imported
from opconform.model.errors import UsageError
from opconform.spec.writer import dump_spec

_STAMP = b"# Written by `opconform import`, which overwrites it only while it is unedited: "
_COMMONEST = 10


def list_name(imported: Imported) -> str:
    return f"{imported.dialect}-blocks.txt"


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
            f"{foreign[0]} was edited, or is not from an import of {imported.dialect}, so nothing "
            "was written; move it, or choose another --out"
        )
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in paths.items():
        _replace(path, text.encode(errors="replace"), imported)
    for stem in imported.stems - imported.specs.keys():
        if _is_ours(stale := folder / f"{stem}.yaml", imported):
            stale.unlink()


def _exists(path: Path) -> bool:
    return path.is_symlink() or path.exists()


def _stamp(body: bytes, imported: Imported) -> bytes:
    return _STAMP + hashlib.sha256(imported.dialect.encode() + body).hexdigest()[:16].encode()


def _is_ours(path: Path, imported: Imported) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    first, _, body = path.read_bytes().replace(b"\r\n", b"\n").partition(b"\n")
    return first == _stamp(body, imported)


def _replace(path: Path, body: bytes, imported: Imported) -> None:
    """A write that is cut short must not leave a file that looks edited."""
    stamp = _stamp(body, imported)
    draft = path.with_name(f".{stamp[-16:].decode()}.part")
    try:
        draft.write_bytes(stamp + b"\n" + body)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)


def _block_list(imported: Imported) -> str:
    lines = [str(fault) for fault in imported.faults]
    for account in imported.accounts:
        status = f"imported {account.cases}" if account.cases else account.status
        lines.append(f"{account.file}:{account.line}: {account.test}: {status}")
        lines += [f"    {reason}" for reason in account.reasons]
    return "".join(f"{_printable(line)}\n" for line in lines)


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
    return "\n".join(map(_printable, lines))
