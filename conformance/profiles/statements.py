"""What a profile states."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from opconform.definitions.names import full_name
from opconform.definitions.schemas import latest_opsets
from opconform.model.case import Case

# The keys that lead to a statement in the file, such as ("inputs", "B", "ranks").
Key: TypeAlias = tuple[str, ...]


@dataclass(frozen=True)
class Numbers:
    """Whole numbers, in runs."""

    runs: tuple[range, ...]

    def __contains__(self, number: object) -> bool:
        return any(number in run for run in self.runs)

    def __iter__(self) -> Iterator[int]:
        return (number for run in self.runs for number in run)

    def __str__(self) -> str:
        return ", ".join(f"{r[0]}" if r[0] == r[-1] else f"{r[0]} to {r[-1]}" for r in self.runs)


@dataclass(frozen=True)
class Statement:
    key: Key
    value: Any  # None where it sets no limit, which for one operator lifts the device's
    line: int  # 0 if it is only implied
    op: str = ""  # a full name; empty if it is about the whole device


@dataclass(frozen=True)
class Profile:
    name: str = ""  # of its file, without the folder
    digest: str = ""
    statements: tuple[Statement, ...] = ()

    @cached_property
    def _in_force(self) -> Mapping[str, Mapping[Key, Statement]]:
        own: dict[str, dict[Key, Statement]] = {"": {}}
        for statement in self.statements:
            own.setdefault(statement.op, {})[statement.key] = statement
        return {op: own[""] | stated for op, stated in own.items()}

    def in_force(self, op: str) -> Mapping[Key, Statement]:
        """An operator's own statements, and those of the device's that they don't replace."""
        return self._in_force.get(op, self._in_force[""])

    def stated(self, op: str, *key: str) -> Any:
        """None if there is no limit."""
        statement = self.in_force(op).get(key)
        return statement and statement.value

    def source_of(self, statement: Statement) -> str:
        return f"{self.name}:{statement.line}" if statement.line else self.name

    def on_opsets(self, ops: Iterable[str]) -> list[Statement]:
        """Those that limit the opset of ONNX's own domain, for a model with these operators."""
        found = (self.in_force(op).get(("opsets",)) for op in ops)
        return list(dict.fromkeys(x for x in found if x and x.value is not None))


def ops_at_onnx_opset(case: Case) -> list[str]:
    """A case of one operator in another domain has no such opset."""
    nodes = case.graph or ([] if case.domain else [case])
    return [full_name(node.op, node.domain) for node in nodes]


def opsets_allowed_by(statements: Iterable[Statement]) -> tuple[int, ...]:
    limits = [statement.value for statement in statements]
    known = range(1, latest_opsets()[""] + 1)
    return tuple(opset for opset in known if all(opset in limit for limit in limits))
