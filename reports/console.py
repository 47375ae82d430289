"""Lines for a terminal or a CI log. All text passes through here, and stays text."""

import os
import shutil
import sys
import textwrap
from typing import TextIO

from opconform.reports.wording import plain

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33"}
_NARROWEST = 40

Span = str | tuple[str, str]  # text, or (text, style)


def warn(text: str) -> None:
    print(f"opconform: warning: {plain(text)}", file=sys.stderr)


class Console:
    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._encoding = getattr(file, "encoding", None) or "utf-8"
        self._colour = (
            file.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        )
        self.width = max(_NARROWEST, shutil.get_terminal_size((100, 24)).columns)

    def line(self, *spans: Span) -> None:
        text = "".join(map(self._paint, spans)).rstrip()
        self._file.write(text.encode(self._encoding, "backslashreplace").decode(self._encoding))
        self._file.write("\n")

    def heading(self, text: str) -> None:
        self.line()
        self.line((text, "bold"))

    def paragraph(self, text: str, indent: int = 0, style: str = "") -> None:
        room = self.width - indent
        for line in textwrap.wrap(
            plain(text), room, break_long_words=False, break_on_hyphens=False
        ):
            self.line(" " * indent, (line, style))

    def _paint(self, span: Span) -> str:
        text, style = (span, "") if isinstance(span, str) else span
        if self._colour and style:
            return f"\x1b[{_STYLES[style]}m{plain(text)}\x1b[0m"
        return plain(text)
