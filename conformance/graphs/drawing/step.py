"""A step adds one operator to a sketch, with random attributes and any nodes that it needs."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TypeAlias, TypeVar

from opconform.definitions import definition_of
from opconform.graphs.builder import Wire
from opconform.graphs.drawing.sketch import Sketch

# A graph is skipped if one of its kernels is missing, so these are the dtypes that are usual.
SHORT_FLOATS = ("float32", "float16")
FLOATS = (*SHORT_FLOATS, "float64")
INTEGERS = ("int32", "int64")
NUMBERS = (*FLOATS, *INTEGERS)
BYTES = ("int8", "uint8")
BOOL = ("bool",)
ANY = (*NUMBERS, *BYTES, *BOOL)
_MODULES = ("converting", "elementwise", "indexing", "movement", "networks", "reductions")

Function: TypeAlias = Callable[[Sketch, str, Wire], Wire | Sequence[Wire]]
_F = TypeVar("_F", bound=Function)


@dataclass(frozen=True, eq=False)
class Step:
    op: str
    function: Function
    dtypes: Sequence[str]
    ranks: Sequence[int]
    weight: int

    def exists_at(self, opset: int) -> bool:
        schema = definition_of(self.op).schema_at(opset)
        return schema is not None and not schema.deprecated

    def takes(self, x: Wire) -> bool:
        return x.dtype in self.dtypes and x.rank in self.ranks

    def attempt(self, g: Sketch, x: Wire) -> bool:
        return g.attempt(lambda: self.function(g, self.op, x))


_steps: dict[str, Step] = {}


def step(
    ops: str, dtypes: Sequence[str], *, ranks: Collection[int] = range(6), weight: int = 2
) -> Callable[[_F], _F]:
    """Registers a function of a sketch, one of these operators, and the wire that it is to read.

    A new step or weight changes the cases `graphs/random/*`, which baselines know by their digests.
    """

    def register(function: _F) -> _F:
        for op in ops.split():
            _steps[op] = Step(op, function, dtypes, tuple(ranks), weight)
        return function

    return register


@cache
def steps() -> Mapping[str, Step]:
    for module in _MODULES:
        import_module(f"{__package__}.{module}")
    return dict(sorted(_steps.items()))


@cache
def steps_for(dtype: str, rank: int, opset: int) -> Mapping[Step, int]:
    """With their weights."""
    return {
        fitting: fitting.weight
        for fitting in steps().values()
        if dtype in fitting.dtypes and rank in fitting.ranks and fitting.exists_at(opset)
    }
