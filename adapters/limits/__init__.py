"""The form in which a backend states what its runtime doesn't promise. One module holds each's.

Every entry has a `source`: where the runtime itself says so. A limit only ever excuses a failure.
The case is still run, so a pass stays a pass. Only the exclusions of a user's device profile keep a
case from running.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from opconform.definitions.names import full_name
from opconform.model.case import Case
from opconform.model.dtypes import Array
from opconform.model.graph import Node
from opconform.model.result import Kind, Status


def _release(version: str) -> tuple[int, ...]:
    """Its first two numbers, since a patch release changes no limit."""
    return tuple(int(number) for number in re.findall(r"\d+", version)[:2])


def _is_within(version: str, through: str) -> bool:
    return bool(_release(version)) and _release(version) <= _release(through)


@dataclass(frozen=True, kw_only=True)
class Failure:
    """What a limit may look at to decide whether it explains a failure."""

    case: Case
    status: Status
    kind: Kind | None
    message: str
    stderr: str = ""
    meta: Mapping[str, Any] = field(default_factory=dict)  # the program's
    options: Mapping[str, str] = field(default_factory=dict)  # the backend's
    device: str = ""
    wanted: Sequence[Array] = ()  # for each output, unless the case is to be refused
    # These two are empty unless the outputs have the right dtypes and shapes.
    got: Sequence[Array] = ()
    wrong: Sequence[Array] = ()  # of bool

    def is_wrong_only_where(self, mask: Array) -> bool:
        """Whether it is a failure of values, all of them in the first output and under `mask`."""
        if not self.wrong or any(each.any() for each in self.wrong[1:]):
            return False
        return not (self.wrong[0] & np.logical_not(mask)).any()


@dataclass(frozen=True, kw_only=True)
class Refusal:
    """An error in these words says that the runtime lacks something, so it is `unsupported`."""

    words: str  # a regular expression, searched for in the message
    source: str


@dataclass(frozen=True, kw_only=True)
class Opsets:
    """Releases up to `through` follow ONNX's definitions no further than opset `newest`."""

    through: str
    newest: int
    source: str
    operators: Mapping[str, int] = field(default_factory=dict)  # those that go further, or less far


@dataclass(frozen=True, kw_only=True)
class Excuse:
    status: ClassVar[Status]

    reason: str
    source: str
    covers: Callable[[Failure], bool]
    ops: tuple[str, ...] = ()  # full names; empty for any
    through: str = ""  # the last release that it holds for, where a later one is known to differ
    # Where `covers` can't tell the cause: the case without it, which must then pass.
    twin: Callable[[Case], Case] | None = None

    def explains(self, failure: Failure, version: str) -> bool:
        nodes = failure.case.graph or [failure.case]
        if self.ops and not any(full_name(node.op, node.domain) in self.ops for node in nodes):
            return False
        return (not self.through or _is_within(version, self.through)) and self.covers(failure)


class Lack(Excuse):
    """The runtime says that it doesn't implement this, but doesn't refuse it in plain words."""

    status = "unsupported"


class OtherMeaning(Excuse):
    """The runtime documents another result than ONNX's, or calls this one undefined."""

    status = "skip"


@dataclass(frozen=True, kw_only=True)
class Exclusion:
    """The user declares that the device doesn't take this, so it is never lowered or compiled."""

    status: ClassVar[Status] = "unsupported"

    reason: str
    source: str
    # What in a node breaks it, as words that follow the node's name; or None.
    objection: Callable[[Node], str | None]


@dataclass(frozen=True, kw_only=True)
class Limits:
    refusals: tuple[Refusal, ...] = ()
    opsets: tuple[Opsets, ...] = ()
    excuses: tuple[Excuse, ...] = ()  # for a case of one operator, and so for a graph's nodes
    graph_excuses: tuple[Excuse, ...] = ()  # for a whole graph, such as a rewrite that may round
    exclusions: tuple[Exclusion, ...] = ()

    def opsets_of(self, version: str) -> Opsets | None:
        """None for a release that is newer than any whose words we have read."""
        known = (each for each in self.opsets if _is_within(version, each.through))
        return min(known, key=lambda each: _release(each.through), default=None)

    def excuse_for(
        self, failure: Failure, version: str, passes: Callable[[Case], bool] = lambda _: False
    ) -> Excuse | None:
        for excuse in self.graph_excuses if failure.case.graph else self.excuses:
            if excuse.explains(failure, version) and (
                excuse.twin is None or passes(excuse.twin(failure.case))
            ):
                return excuse
        return None
