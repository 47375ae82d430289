r"""JSON writes an emoji as two escapes, such as \ud83d\ude00, which libyaml refuses.

Only the parser knows whether they stand in double quotes, or are just text. So their backslashes
are swapped for another character on the way in, and each value is put right on the way out.
"""

import json
import re
from collections.abc import Callable
from typing import Any

import yaml

_MARK = "\ufdd0"  # Unicode keeps it for a program's internal use
_HALVES = ("u[dD][89abAB][0-9a-fA-F]{2}", "u[dD][c-fC-F][0-9a-fA-F]{2}")
_PAIR_OR_BACKSLASH = re.compile(rf"\\(?:\\|({_HALVES[0]})\\({_HALVES[1]}))".encode())
_HIDDEN_PAIR = re.compile(f"{_MARK}{_HALVES[0]}{_MARK}{_HALVES[1]}")


def hide_pairs(data: bytes) -> bytes:
    """UTF-8 text that libyaml takes, with everything on the same line and column as before."""
    return _PAIR_OR_BACKSLASH.sub(
        lambda match: match[0].replace(b"\\", _MARK.encode()) if match[1] else match[0], data
    )


def event_reader(data: bytes) -> Callable[[], Any]:
    """A function that gives libyaml's next event."""
    hidden = hide_pairs(data)
    next_event: Callable[[], Any] = yaml.CSafeLoader(hidden).get_event
    if hidden == data:
        return next_event

    def next_restored() -> Any:
        event = next_event()
        if type(event) is yaml.ScalarEvent and _MARK in event.value:
            event.value = _HIDDEN_PAIR.sub(
                lambda pair: _restored(pair[0], event.style), event.value
            )
        return event

    return next_restored


def _restored(pair: str, style: str | None) -> str:
    escapes = pair.replace(_MARK, "\\")
    return str(json.loads(f'"{escapes}"')) if style == '"' else escapes
