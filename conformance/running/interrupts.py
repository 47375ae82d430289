"""Ctrl-C during a fork is lost in Python's fork hooks, or strikes a child that isn't ready."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    """A signal that Python would handle within the block is handled after it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    handlers = {
        ending: signal.signal(ending, lambda number, _: received.append(number))
        for ending in _ENDINGS
        if callable(signal.getsignal(ending))
    }
    try:
        yield
    finally:
        for ending, handler in handlers.items():
            signal.signal(ending, handler)
        for number in received[:1]:
            signal.raise_signal(number)
