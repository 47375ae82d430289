"""Says whether two failures are the same one."""

import re
from collections.abc import Collection

from opconform.model.case import Case
from opconform.model.result import Result

_WHICH_RUN = re.compile(r"^run \d+ of \d+: ")
# What opconform has found out comes last, in brackets. A baseline may have cut it short.
_REMARKS = re.compile(r"( \([^()]*(\)|\.\.\.$))+$")
_WORD = re.compile(r"\w*\d\w*(?:::\w+)*|\w+")
_DTYPE_WORDS = frozenset({"float", "double", "half", "bool"})


def words_of(message: str, names: Collection[str] = ()) -> tuple[str, ...]:
    """What a runtime said, without the numbers, dtypes and names that vary from case to case."""
    said = _REMARKS.sub("", _WHICH_RUN.sub("", message))
    return tuple(
        word
        for word in dict.fromkeys(_WORD.findall(said))
        if len(word) > 1
        and word.replace("_", "").isalpha()
        and word not in _DTYPE_WORDS
        and word not in names
    )


def names_in(case: Case) -> set[str]:
    of_nodes = (name for node in case.graph for name in (node.name, *node.outputs))
    return {*of_nodes, *(tensor.name for tensor in case.tensors)}


def is_alike(wanted: Result, got: Result, names: Collection[str]) -> bool:
    """Another error message, signal or blame would be another bug."""
    if (got.status, got.blame) != (wanted.status, wanted.blame):
        return False
    if got.after_earlier_work and not wanted.after_earlier_work:
        return False
    if got.status != "fail":
        return words_of(got.message, names) == words_of(wanted.message, names)
    # Further nodes can make any error look small, or like that of a narrower format.
    has_grown = wanted.blame and wanted.severity == "slight" and got.severity == "ordinary"
    if has_grown:
        return got.kind == "value"
    return (got.kind, got.severity) == (wanted.kind, wanted.severity)
