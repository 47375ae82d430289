"""The facts about one operator."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from opconform.definitions.body import Body
from opconform.definitions.loading import Origin
from opconform.definitions.schemas import Schema, onnx_history
from opconform.model.case import Case
from opconform.model.dtypes import Array, is_float, name_of
from opconform.model.graph import Node

Operands: TypeAlias = tuple[Sequence[Array | None], Mapping[str, Any]]  # inputs and attributes


@dataclass(frozen=True, kw_only=True)
class Variants:
    """How the suite `generated` varies an operator's own cases. Changing it changes their ids."""

    # A case is repeated in one dtype of each group, or in none where that is "".
    dtypes: Sequence[Sequence[str]] = ()
    float32_outputs: Collection[int] = ()  # those that stay so, whatever the inputs become
    states_defaults: bool = True  # False where some defaults are only an older opset's
    saturates: bool = True  # False where edge runtimes take one output scale only


@dataclass(frozen=True, eq=False, kw_only=True)
class Definition:
    """An operator of ONNX's about which there is nothing to add needs none written."""

    name: str
    domain: str = ""
    signature: Schema | None = None  # for an operator that ONNX lacks
    origin: Origin = "bundled"
    # ONNX Runtime had it first, and its optimiser writes it into models of older opsets. There it
    # means what ONNX's first version does. No case is ever moved to such an opset.
    predates_onnx: bool = False

    # Its inputs, by position.
    steering: Collection[int] = ()  # they set shape or layout, so models hold them as weights
    shape_only: Collection[int] = ()  # only their shape or dtype matters
    scales: Collection[int] = ()  # of quantisation, which no model sets to zero
    not_data: Collection[int] = ()  # leading ones whose dtype is not the one that it computes in

    # What it leaves open, beyond the elements that the reference marks as undefined.
    is_random: Callable[[Case], bool] = lambda _: False
    may_trap: bool = False  # where an integer result is undefined, a runtime may raise or die
    picks_either_zero: bool = False  # it takes the greater or lesser of 0.0 and -0.0

    # For the bounds of graphs. Where its result jumps, or has a pole: at certain values of its
    # inputs, where two inputs are equal, or where elements of one input change their order.
    jumps: Literal["values", "equality", "order"] | None = None
    # For a sum, which optimisers regroup: the operands on which it adds up its terms' sizes.
    term_sizes: Callable[[Sequence[Array | None], Mapping[str, Any]], Operands] | None = None

    # Attributes that are optional only on paper: they have no default, and runtimes need them.
    always_stated: Collection[str] = ()
    # An attribute that, when set, makes the optional outputs required.
    all_outputs_if: str = ""
    # The opset that an attribute's value needs, where ONNX's schema doesn't tell.
    opsets_of_values: Mapping[tuple[str, str], int] = field(default_factory=dict)

    # For lowerings, whose rules know only the newest form.
    oldest_rewritten: int = 1  # the forms before this opset have no newer spelling
    modernise: Callable[[Node], Sequence[Node]] = lambda node: [node]
    decomposition: Callable[[Body, Node], str] | None = None  # into ONNX's operators
    only_converts: bool = False  # to its input's own dtype, it does nothing

    # For whole models, in which these and the operator between them make one quantised unit.
    dequantises: bool = False
    clamps: bool = False
    quantises: bool = False

    popularity: int = 1  # in real models: 1, 2 or 4. The suite `quick` spends its cases by it.
    variants: Variants = field(default_factory=Variants)

    @cached_property
    def history(self) -> tuple[Schema, ...]:
        """Every version of its signature, oldest first; none if it is unknown."""
        return (self.signature,) if self.signature else onnx_history(self.name, self.domain)

    def schema_at(self, opset: int) -> Schema | None:
        """The version in force, even if it is deprecated."""
        return next((schema for schema in reversed(self.history) if schema.since <= opset), None)

    def defaults_at(self, opset: int) -> dict[str, Any]:
        """For every attribute that it has there or has today; None where there is no default."""
        schemas = filter(None, (*self.history[-1:], self.schema_at(opset)))
        defaults: dict[str, Any] = {}
        for schema in schemas:
            defaults = dict.fromkeys(schema.attributes) | defaults | dict(schema.defaults)
        return defaults

    def stated(self, opset: int, attrs: Mapping[str, Any]) -> dict[str, Any]:
        """Those that are not at their default."""
        defaults = self.defaults_at(opset)
        return {
            name: value
            for name, value in attrs.items()
            if isinstance(value, np.ndarray) or value != defaults.get(name)
        }

    def required_outputs(self, opset: int) -> int:
        """How many outputs a node must have; at least one."""
        schema = self.schema_at(opset)
        return max(schema.output_counts.start, 1) if schema else 1

    def has_variadic_outputs(self, opset: int) -> bool:
        schema = self.schema_at(opset)
        return bool(schema and schema.outputs[-1].variadic)

    def gives_more_than_required(self, opset: int, attrs: Mapping[str, Any]) -> bool:
        """Whether it is for the node, and not the signature, to say how many outputs there are."""
        return self.has_variadic_outputs(opset) or bool(attrs.get(self.all_outputs_if))


def const_positions(
    present: Sequence[bool], steering: Collection[int], stated: Sequence[bool | None] = ()
) -> set[int]:
    """The inputs that are const, given which are `present` and any `stated` choices.

    One input is always fed, or a runtime could fold the whole program away: the first that is
    const only by default, or else the very first.
    """
    choices = {at: choice for at, choice in enumerate(stated) if choice is not None}
    given = [at for at, is_present in enumerate(present) if is_present]
    const = {at for at in given if choices.get(at, at in steering)}
    if given and len(const) == len(given):
        const.remove(min(given, key=lambda at: at in choices))
    return const


def magnitudes(inputs: Sequence[Array | None], attrs: Mapping[str, Any]) -> Operands:
    """The `term_sizes` of most sums: every float without its sign."""
    sizes = [
        np.asarray(abs(values))
        if values is not None and is_float(name_of(values.dtype))
        else values
        for values in inputs
    ]
    return sizes, {name: abs(v) if isinstance(v, float) else v for name, v in attrs.items()}
