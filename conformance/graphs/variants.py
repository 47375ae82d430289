"""The cases of a pattern: its near misses, and the changes that every pattern gets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from opconform.definitions.checks import case_faults
from opconform.graphs import editing
from opconform.graphs.builder import Builder, Setting
from opconform.graphs.pattern import Chosen, Pattern
from opconform.model.case import Case
from opconform.model.dtypes import name_of
from opconform.reference import Invalid, ReferenceRefusal
from opconform.reference.tracing import trace, values_of

# Optimisers match an operator's version, and fuse into operators that only later opsets have.
_OTHER_OPSETS = (13, 21)
_RUNS, _RESIZED_RUNS = 3, 4
SWAPPABLE = ("Add", "Sub", "Mul", "Div", "Max", "Min", "MatMul", "Less", "Greater", "Equal")


@dataclass(frozen=True)
class Variant:
    pattern: Pattern
    chosen: Chosen
    change: str = ""  # names what the fields below hold
    dtype: str = ""
    opset: int = 0
    runs: int = 0
    resizes: bool = False
    feeds_weights: bool = False
    edit: Callable[[Case], Case] | None = None

    @property
    def id(self) -> str:
        title = ",".join(filter(None, (self.pattern.title(self.chosen), self.change)))
        return f"graphs/{self.pattern.name}/{title or 'plain'}"

    def builder(self, seed: int | str, run: int = 0) -> Builder:
        setting = Setting(
            key=f"{seed}/{self.id}",
            dtype=self.dtype or self.pattern.dtypes[0],
            opset=self.opset or self.pattern.opset,
            run=run,
            resizes=self.resizes,
            feeds_weights=self.feeds_weights,
        )
        return Builder(setting)

    def one_run(self, g: Builder) -> Case:
        return g.case(self.id, self.pattern.function(g, **self.pattern.arguments(self.chosen)))

    def case(self, seed: int | str) -> Case:
        """Raises a `ReferenceRefusal` if it is not valid."""
        runs = [
            self.one_run(self.builder(seed, run)) for run in range(self.runs or self.pattern.runs)
        ]
        case = editing.as_runs_of_one_program(runs)
        case = self.edit(case) if self.edit else case
        if faults := case_faults(case):
            raise Invalid(faults[0])
        return case


def variants_of(pattern: Pattern) -> Iterator[Variant]:
    """Some ids come more than once. Whether a change is valid is found out by building it."""
    for plain in pattern.plain_forms():
        yield Variant(pattern, plain)
        misses = [Variant(pattern, chosen) for chosen in pattern.near_misses(plain)]
        yield from misses
        if _is_spelt_otherwise_at(_OTHER_OPSETS[0], Variant(pattern, plain)):
            yield from filter(_is_valid, (_at_opset(miss, _OTHER_OPSETS[0]) for miss in misses))
        yield from changes_of(Variant(pattern, plain))


def _at_opset(variant: Variant, opset: int) -> Variant:
    return replace(variant, change=f"opset={opset}", opset=opset)


def _is_spelt_otherwise_at(opset: int, plain: Variant) -> bool:
    """Such as with a mean's axes as an attribute, which is all that some optimisers match."""
    try:
        cases = [each.one_run(each.builder(0)) for each in (plain, _at_opset(plain, opset))]
    except ReferenceRefusal:
        return False
    own, older = ([(node.op, len(node.inputs)) for node in case.graph] for case in cases)
    return own != older


def changes_of(plain: Variant) -> Iterator[Variant]:
    g, pattern = plain.builder(0), plain.pattern
    case = plain.one_run(g)
    values = values_of(trace(case))
    for name in editing.intermediates(case):
        dtype = name_of(values[name].dtype)
        for word, edit in (("shown", editing.with_output), ("shared", editing.with_second_reader)):
            yield replace(
                plain, change=f"{word}={name}", edit=partial(edit, name=name, dtype=dtype)
            )
    if pattern.runs == 1:
        yield replace(plain, change="rerun", runs=_RUNS)
    if g.has_weights:
        yield replace(plain, change="fed-weights", feeds_weights=True)
        yield replace(plain, change="fed-weights,rerun", feeds_weights=True, runs=_RUNS)
    if g.has_batch:
        yield replace(plain, change="resized", resizes=True, runs=_RESIZED_RUNS)
    doubtful = [replace(plain, change=dtype, dtype=dtype) for dtype in pattern.dtypes[1:]]
    doubtful += [_at_opset(plain, opset) for opset in _OTHER_OPSETS if opset != pattern.opset]
    doubtful += [
        replace(plain, change=f"swapped={node.label}", edit=partial(_swapped, label=node.label))
        for node in case.graph
        if node.op in SWAPPABLE and len(set(node.inputs)) == 2
    ]
    yield from filter(_is_valid, doubtful)


def _swapped(case: Case, label: str) -> Case:
    swapped = editing.with_operands_swapped(case, label)
    for run in swapped.runs():
        trace(run)
    return swapped


def _is_valid(variant: Variant) -> bool:
    try:
        variant.case(0)
    except ReferenceRefusal:
        return False
    return True
