"""Handles the signals that end a run."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    """A signal that Python would handle within the block is handled after it.

    Ctrl-C during a fork is lost in Python's fork hooks, or strikes a child that isn't ready.
    """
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


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """A cancelled CI job or a closed terminal gets the same tidy end as Ctrl-C."""
    endings = (signal.SIGTERM, signal.SIGHUP)
    taken = [ending for ending in endings if signal.getsignal(ending) is signal.SIG_DFL]
    for ending in taken:
        signal.signal(ending, signal.default_int_handler)
    try:
        yield
    finally:
        for ending in taken:
            signal.signal(ending, signal.SIG_DFL)
