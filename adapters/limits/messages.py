"""Recognises a failure by the words of its error."""

import re
from collections.abc import Callable

from opconform.adapters.limits import Failure, Lack


def raised(words: str, **attrs: object) -> Callable[[Failure], bool]:
    """An error that holds this regular expression, from a node with these attributes.

    Unlike a `Refusal`, an excuse that uses this leaves alone an input that is rightly refused, and
    a node that the runtime's optimiser made of others.
    """

    def covers(failure: Failure) -> bool:
        has_them = all(failure.case.attrs.get(name) == value for name, value in attrs.items())
        return failure.status == "error" and has_them and bool(re.search(words, failure.message))

    return covers


def refused(op: str, reason: str, words: str) -> Lack:
    """A lack that the runtime states in exactly these words."""
    covers = raised(re.escape(words))
    return Lack(ops=(op,), reason=reason, source=f'its message "{words}"', covers=covers)
