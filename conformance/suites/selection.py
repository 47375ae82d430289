"""Turns suite names, paths and filters into the cases to run."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from opconform.model.case import Case, CaseRef
from opconform.model.dtypes import NAMES
from opconform.model.errors import Fault, SpecError, UsageError, did_you_mean

SUITES = ("upstream", "ops", "generated", "onnx")
DEFAULT_SUITES = ("upstream", "ops")

Target = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Filter:
    """A case must match every field that is set, and any one value of a field. Case is ignored."""

    ops: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    tags: Sequence[str] = ()
    keyword: str = ""
    seed: int = 0
    shard: tuple[int, int] | None = None  # (I, N), I from 1

    def __post_init__(self) -> None:
        for name in ("ops", "dtypes", "tags"):
            if isinstance(words := getattr(self, name), str):
                object.__setattr__(self, name, [words])


@dataclass(frozen=True)
class Selected:
    suite: str  # as given
    ref: CaseRef


def _id_number(case_id: str) -> int:
    return int.from_bytes(hashlib.sha256(case_id.encode()).digest()[:8], "big")


def _folded(words: Iterable[str]) -> set[str]:
    return {word.casefold() for word in words}


class Selection:
    """Streams the cases. Faults in them are raised, all together, when the stream ends.

    `notes` and `digest` are complete from then on too.
    """

    def __init__(self, targets: Sequence[Target], wanted: Filter) -> None:
        # Only a string can name a suite.
        self._targets = list(dict.fromkeys(targets or DEFAULT_SUITES))
        self.wanted = wanted
        self.suites = [self._name(target) for target in self._targets]
        self.notes: list[str] = []
        self.digest = ""
        for target in self._targets:
            if target not in SUITES and not os.path.exists(target):
                hint = did_you_mean(str(target), SUITES) or f"; the suites are {', '.join(SUITES)}"
                raise UsageError(f"no suite, file or folder is called {str(target)!r}{hint}")
        if wanted.shard and not 1 <= wanted.shard[0] <= wanted.shard[1]:
            raise UsageError("a shard is I/N, with I from 1 to N")

    @staticmethod
    def _name(target: Target) -> str:
        text = os.fspath(target)
        return f"./{text}" if text in SUITES and target not in SUITES else text

    def _refs(self, target: Target) -> Iterable[CaseRef]:
        if target == "generated":
            from opconform.reference.registry import operators
            from opconform.suites.generated import generated_cases

            ops = _folded(self.wanted.ops)
            named = [op for op in operators() if op.casefold() in ops] if ops else None
            return generated_cases(self.wanted.seed, named)
        if target == "onnx":
            from opconform.suites.onnx_tests import onnx_cases

            refs, notes = onnx_cases()
            self.notes += notes
            return refs
        from opconform.suites.files import file_cases

        if target in SUITES:
            return file_cases(Path(str(files("opconform.specs") / str(target))), str(target))
        return file_cases(Path(target))

    def _all(self) -> Iterator[Selected]:
        faults: list[Fault] = []
        seen: set[int] = set()
        for target, suite in zip(self._targets, self.suites, strict=True):
            try:
                for ref in self._refs(target):
                    if (number := _id_number(ref.id)) in seen:
                        faults.append(Fault(suite, None, f"two cases have the id {ref.id}"))
                    seen.add(number)
                    yield Selected(suite, ref)
            except SpecError as error:
                faults += error.faults
        if faults:
            raise SpecError(faults)

    def __iter__(self) -> Iterator[Selected]:
        wanted = self.wanted
        ops, dtypes, tags = map(_folded, (wanted.ops, wanted.dtypes, wanted.tags))
        keyword = wanted.keyword.casefold()
        shard, shards = wanted.shard or (1, 1)
        offered_ops: set[str] = set()
        offered_tags: set[str] = set()
        self.notes = []
        matches = combined = 0
        for selected in self._all():
            ref = selected.ref
            offered_ops.add(ref.op)
            offered_tags.update(ref.tags)
            if (
                (not ops or ref.op.casefold() in ops)
                and (not dtypes or not dtypes.isdisjoint(ref.dtypes))
                and (not tags or not tags.isdisjoint(_folded(ref.tags)))
                and keyword in ref.id.casefold()
            ):
                matches += 1
                combined += _id_number(f"{ref.id}\0{ref.digest}")
                if shards == 1 or _id_number(ref.id) % shards == shard - 1:
                    yield selected
        self.digest = f"{combined % 2**64:016x}"
        self._refuse_misspelt(offered_ops, offered_tags)
        if not matches:
            raise UsageError(f"the selection matches no case of {', '.join(self.suites)}")

    def _refuse_misspelt(self, ops: set[str], tags: set[str]) -> None:
        """One misspelt value among several would otherwise drop its cases in silence."""
        wanted = self.wanted
        if not _folded(wanted.ops) <= _folded(ops):
            from opconform.spec.schemas import operator_names

            ops |= operator_names("")
        if wanted.tags:
            from opconform.reference.recipes.draft import TAGS

            tags.update(TAGS)
        for kind, values, known in (
            ("operator", wanted.ops, ops),
            ("dtype", wanted.dtypes, set(NAMES)),
            ("tag", wanted.tags, tags),
        ):
            for value in values:
                if value.casefold() not in _folded(known):
                    hint = "; give each by itself" if "," in value else did_you_mean(value, known)
                    raise UsageError(f"no case has the {kind} {value!r}{hint}")


def find_case(case_id: str, targets: Sequence[Target] = (), seed: int = 0) -> Case:
    """Without `targets`, it is looked for in the bundled suite that its id starts with."""
    suite, _, rest = case_id.partition("/")
    if not targets and suite not in SUITES:
        raise UsageError(f"{case_id} is in no bundled suite; name the spec file or its folder too")
    ops = [rest.partition("/")[0]] if suite == "generated" and rest and not targets else []
    ids = []
    for selected in Selection(targets or [suite], Filter(ops=ops, seed=seed)):
        if selected.ref.id == case_id:
            return selected.ref.load()
        ids.append(selected.ref.id)
    raise UsageError(f"no case has the id {case_id!r}{did_you_mean(case_id, ids)}")


def select(targets: Sequence[Target], wanted: Filter | None = None) -> Selection:
    return Selection(targets, wanted or Filter())
