"""The text of a user's file, and of its name."""

import json
import re
from pathlib import Path

MAX_FILE_BYTES = 64 << 20

# JSON lets a string hold these as they are; YAML refuses them, or takes them for line ends.
_RAW_ONLY_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_SPEC_SIGNS = (
    r"""\bformat["']?\s*:\s*["']?\d""",
    r"""\bcases["']?\s*:""",
    r"""\binputs["']?\s*:""",
)


def read_text(path: Path) -> str:
    """Raises OSError, or ValueError with the cause."""
    with path.open("rb") as file:
        # A pipe has no size, so it is read up to the limit.
        size = path.stat().st_size or MAX_FILE_BYTES
        if size > MAX_FILE_BYTES or len(data := file.read(size + 1)) > MAX_FILE_BYTES:
            raise ValueError(
                "the file is over 64 MiB; split it, or put large tensors in .npy files"
            )
    text = data.decode(json.detect_encoding(data))
    if path.suffix.lower() == ".json":
        return _RAW_ONLY_IN_JSON.sub(lambda raw: f"\\u{ord(raw[0]):04x}", text)
    return text


def looks_like_spec(path: Path) -> bool:
    """Goes by its words, so that a spec with a slip in its syntax is still known for one."""
    try:
        text = read_text(path) if path.is_file() else ""
    except (OSError, ValueError):
        return False
    return all(re.search(sign, text) for sign in _SPEC_SIGNS)


def name_as_text(name: str) -> str:
    """A file's name, with any bytes that aren't UTF-8 spelt out, so that it can be stored."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
