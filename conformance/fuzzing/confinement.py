"""Draws cases inside a backend's profile, and at its opset."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

from opconform.adapters import ONNX_LOWERING, NoLowering
from opconform.adapters.lowerings.onnx_opsets import opset_among
from opconform.backend import KERNELS, Backend
from opconform.definitions import definition_of
from opconform.definitions.names import full_name, split_name
from opconform.fuzzing.confined_sketch import ConfinedSketch
from opconform.fuzzing.quantiser import Quantiser, stored_dtypes
from opconform.graphs.builder import Setting
from opconform.graphs.drawing import fuzzed_case
from opconform.graphs.drawing.dice import Dice
from opconform.graphs.drawing.from_recipes import draft_node, ordinary_drafts, setting_for
from opconform.graphs.drawing.growing import DTYPES, RANKS, finished, grow, random_shape
from opconform.graphs.drawing.openings import checked
from opconform.graphs.drawing.reruns import with_further_runs
from opconform.graphs.drawing.step import Step, steps
from opconform.graphs.drawing.values import is_tame
from opconform.judging.expectation import Unjudgeable
from opconform.model.case import Case
from opconform.model.dtypes import is_float, is_integer
from opconform.model.errors import UsageError
from opconform.model.graph import Node, Value
from opconform.profiles.cases import nodes_of_graph, quantised_operators_alone
from opconform.profiles.exclusions import BY_DECLARATION, exclusions_of
from opconform.profiles.operands import operands_of
from opconform.profiles.statements import Profile, Statement, opsets_allowed_by
from opconform.reference import Invalid, ReferenceRefusal
from opconform.reference.errors import require
from opconform.reference.registry import operators, operators_from
from opconform.running.declarations import Declarations
from opconform.running.kernel_questions import operators_in
from opconform.running.prepared import Prepared

_MOST_DRAWS = 400
# Drawn as without a profile, and kept if they happen to be inside. That gives patterns their turn.
_SHARE_DRAWN_FREELY, _SHARE_IF_ALL_IS_QUANTISED = 0.5, 0.1
_SHARE_RUN_AGAIN = 0.15
_OPERATORS = {1: 6, 2: 4, 3: 5, 4: 4, 5: 2, 6: 1}
_USUAL_OPSETS = range(13, 24)
_SETTLED_BY_QUANTISING = ("dtypes", "quantised", "symmetric", "per_channel")


def confinement_for(backend: Backend, wanted: Sequence[str]) -> "Confinement | None":
    """A file of kernels needs no profile to say which operators it has, and on plain tensors."""
    profile = backend.profile or Profile(backend.label)
    if backend.name == KERNELS and not profile.stated("", "operators"):
        if not (offered := tuple(operators_in(backend))):
            raise UsageError(f"the reference lacks the operators of {backend.label}")
        implied = Statement(("operators",), offered, 0), Statement(("quantised",), False, 0)
        profile = replace(profile, statements=(*implied, *profile.statements))
        backend = replace(backend, profile=profile)
    return Confinement(backend, wanted) if backend.profile or backend.opset else None


class Confinement:
    def __init__(self, backend: Backend, wanted: Sequence[str]) -> None:
        """Each case holds one of the `wanted` operators. Raises UsageError if none can be drawn."""
        self._profile, self._opset = backend.profile or Profile(), backend.opset
        self._declarations, self._wanted = Declarations(backend), sorted(set(wanted))
        self._is_onnx = bool(backend.opset) or backend.lowering() == ONNX_LOWERING
        self._causes: Counter[str] = Counter()
        self.listed: Sequence[str] = self._profile.stated("", "operators") or ()
        if unlisted := [op for op in wanted if self.listed and op not in self.listed]:
            raise UsageError(f"{unlisted[0]} is not among the operators in {self._profile.name}")
        if self.case("", "") is None:
            cause = self._causes.most_common(1)[0][0].removeprefix(f"{BY_DECLARATION}: ")
            failure = f"none of {_MOST_DRAWS} draws gave a case that {backend.label} takes"
            raise UsageError(f"{failure}. Most often, {cause}")

    def case(self, case_id: str, key: str) -> Case | None:
        """None if no draw was inside."""
        is_narrow = self._profile.stated("", "quantised")
        share = _SHARE_IF_ALL_IS_QUANTISED if is_narrow else _SHARE_DRAWN_FREELY
        is_free = Dice(f"{key}/free").chance(share)
        for number in range(_MOST_DRAWS):
            try:
                if is_free and not number:
                    return self._if_inside(fuzzed_case(case_id, key, self._wanted))
                return self._if_inside(self._drawn(case_id, f"{key}/{number}"))
            except (ReferenceRefusal, Unjudgeable, NoLowering) as cause:
                self._causes[str(cause)] += 1
        return None

    def _if_inside(self, case: Case) -> Case:
        prepared = Prepared(case)
        if objection := self._declarations.objection(prepared, is_onnx=self._is_onnx):
            raise Invalid(objection)
        if self._opset and not case.domain:
            opset_among(case if case.graph else prepared.without_answers, [self._opset])
        return case

    @cached_property
    def _openers(self) -> Sequence[str]:
        return self._wanted or self.listed or [*steps(), *operators_from("user")]

    def _drawn(self, case_id: str, key: str) -> Case:
        dice, profile = Dice(f"{key}/inside"), self._profile
        op = dice.among(self._openers)
        require(op in operators(), f"the reference lacks {op}")
        stored, is_stated = stored_dtypes(profile, op), profile.stated(op, "quantised")
        is_likely = any(profile.stated(op, *key, "dtypes") for key in ((), ("activations",)))
        is_quantised = is_stated or (stored and dice.chance(0.5 if is_likely else 0.1))
        require(stored or not is_quantised, f"{op} takes no dtype that can be quantised")
        dtype = dice.among(stored) if is_quantised else ""
        g = self._opened(key, op, dtype, dice)
        count = dice.weighted(_OPERATORS)
        grow(g, count, partial(self._steps_for, dtype))
        case = finished(g, case_id)
        require(split_name(op)[0] in case.ops, f"{op} gives nothing that is needed")
        require(any(not x.const for x in case.inputs if x), f"{op} would have no input to feed")
        if dice.chance(_SHARE_RUN_AGAIN):
            case = with_further_runs(case, g.spreads, key)
        if not dtype:
            return checked(case)
        is_one = len(case.graph) == 1 and not (case.then or case.graph[0].domain)
        case = checked(Quantiser(case, profile, dtype, dice).quantised())
        made = (x.data for node in nodes_of_graph(case).values() for x in node.values)
        require(all(x is not None and is_tame(x) for x in made), "quantising spoils a value")
        # As one operator it reaches backends that take no quantised graph too.
        alone = [x for _, x in quantised_operators_alone(case)] if is_one else []
        return replace(alone[0], id=case_id) if alone else case

    def _opened(self, key: str, op: str, stored: str, dice: Dice) -> ConfinedSketch:
        """With a node of that operator. `stored` is empty, or the dtype to be quantised to."""
        if op not in steps():
            require(ordinary_drafts(op), f"{op}'s recipe has no case that a graph can hold")
            draft = dice.among(ordinary_drafts(op))
            g = self._sketch(setting_for(key, op, draft), stored)
            require(g.attempt(lambda: draft_node(g, op, draft)), g.objection or f"{op} doesn't fit")
            return g
        step, profile = steps()[op], self._profile
        opsets = opsets_allowed_by(profile.on_opsets([op]))
        opsets = tuple(n for n in opsets if step.exists_at(n) and self._opset in (None, n))
        require(opsets, f"no opset that is allowed has {op}")
        opset = dice.among([n for n in opsets if n in _USUAL_OPSETS] or opsets)
        g = self._sketch(Setting(key=key, opset=opset), stored)
        allowed = profile.stated(op, "ranks") or RANKS
        ranks = {rank: RANKS[rank] for rank in step.ranks if rank in allowed}
        dtypes = ["float32"] if stored else profile.stated(op, "dtypes") or DTYPES
        fitting = {x: DTYPES.get(x, 4) for x in dtypes if self._takes(step, stored, x, opset)}
        require(ranks, f"{op} is not drawn in any rank that is allowed")
        require(fitting, f"{op} is not drawn in any dtype that is allowed")
        shape, longest = (
            random_shape(dice, dice.weighted(ranks)),
            profile.stated(op, "longest_axis"),
        )
        g.pool.append(g.data([min(n, longest or n) for n in shape], dice.weighted(fitting)))
        require(step.attempt(g, g.pool[0]), g.objection or f"{op} doesn't fit")
        return g

    def _sketch(self, setting: Setting, stored: str) -> ConfinedSketch:
        without = ("opsets", *(_SETTLED_BY_QUANTISING if stored else ()))
        exclusions = list(exclusions_of(self._profile, without=without))
        can_quantise = partial(self._can_quantise, stored) if stored else None
        return ConfinedSketch(setting, exclusions, self._constant_inputs, can_quantise)

    def _constant_inputs(self, node: Node) -> list[Value]:
        names = self._profile.stated(full_name(node.op, node.domain), "constant") or ()
        return [x.value for x in operands_of(node) if x.is_among(names)]

    def _can_quantise(self, stored: str, node: Node) -> bool:
        definition = definition_of(node.op, node.domain)
        held = (x for x in operands_of(node) if x.role != "setting" and not x.has_set_dtype)
        return (
            stored in stored_dtypes(self._profile, full_name(node.op, node.domain))
            and not (definition.quantises or definition.dequantises)
            and all(x.value.dtype == "float32" for x in held)
        )

    def _takes(self, step: Step, stored: str, dtype: str, opset: int) -> bool:
        """A step keeps to the usual dtypes, unless the profile names others that ONNX allows."""
        schema = definition_of(step.op).schema_at(opset)
        is_named = not stored and dtype in (self._profile.stated(step.op, "dtypes") or ())
        is_allowed = schema is not None and dtype in schema.inputs[0].dtypes
        is_number = is_float(dtype) or is_integer(dtype)
        return dtype in step.dtypes or (is_named and is_allowed and is_number)

    def _steps_for(self, stored: str, dtype: str, rank: int, opset: int) -> Mapping[Step, int]:
        return {
            step: step.weight
            for op, step in steps().items()
            if (not self.listed or op in self.listed)
            and rank in step.ranks
            and step.exists_at(opset)
            and self._takes(step, stored, dtype, opset)
        }
