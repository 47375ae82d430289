"""Names from outside, as text that a spec can hold and a terminal can show."""

import os

from opconform.reports.wording import plain


def shown(name: str | os.PathLike[str]) -> str:
    """Control characters, and a file name's bytes that are not UTF-8, are spelled out."""
    return plain(os.fspath(name).encode(errors="surrogateescape").decode(errors="backslashreplace"))
