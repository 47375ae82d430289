"""File names made from ids, which are safe and distinct on any file system."""

import hashlib
import re

_LONGEST = 120
_UNSAFE = re.compile(r"[^A-Za-z0-9_.=,+-]|^\.|\.$")


class FileNames:
    """Gives a text the same name each time, and no two texts names that differ only in case."""

    def __init__(self) -> None:
        self._owners: dict[str, str] = {}

    def of(self, text: str) -> str:
        name = _UNSAFE.sub("_", text) or "_"
        if len(name) > _LONGEST or self._owners.setdefault(name.lower(), text) != text:
            return f"{name[:_LONGEST]}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"
        return name
