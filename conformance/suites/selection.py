"""Turns suite names, paths and filters into the cases to run."""

import hashlib
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from opconform.definitions.loading import Origin
from opconform.definitions.names import split_name
from opconform.definitions.tags import VALUE_TAGS
from opconform.model.case import Case
from opconform.model.dtypes import NAMES, dtype_hint
from opconform.model.errors import Fault, SpecError, UsageError, did_you_mean
from opconform.spec.source_text import name_as_text
from opconform.suites.case_ref import CaseRef
from opconform.suites.keywords import Keyword

SUITES = ("upstream", "ops", "generated", "onnx", "graphs", "contrib", "quick")
# Users had folders of these names before the suites did.
_LATER_SUITES = SUITES[4:]
DEFAULT_SUITES = ("upstream", "ops")
FROM_PYTHON = "(cases built in Python)"  # stands where a suite's name or a path would

Target = str | os.PathLike[str] | Case


def _as_list(words: str | Iterable[str]) -> list[str]:
    return [words] if isinstance(words, str) else list(words)


@dataclass(frozen=True, kw_only=True)
class Filter:
    """A case must match every field that is set, and any one value of a field.

    Letter case is ignored, except in `ids`. What matches `exclude` is then left out.
    """

    ops: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    tags: Sequence[str] = ()
    keyword: str | Sequence[str] = ""
    exclude: Sequence[str] = ()
    ids: Collection[str] | None = None
    seed: int = 0
    shard: tuple[int, int] | None = None  # (I, N), I from 1

    def __post_init__(self) -> None:
        for name in ("ops", "dtypes", "tags", "exclude", "ids"):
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


def _bare(ops: Iterable[str]) -> list[str]:
    return [split_name(name)[0] for name in ops]


def _any_matches(keywords: Sequence[Keyword], case_id: str) -> bool:
    """Tries them all, so that each learns whether it ever matched."""
    return sum(keyword.matches(case_id) for keyword in keywords) > 0


def _has_one_of(tags: set[str], ref: CaseRef) -> bool:
    if not tags.isdisjoint(_folded(ref.tags)):
        return True
    return not tags.isdisjoint(VALUE_TAGS) and not tags.isdisjoint(ref.all_tags())


def _check_target(target: object) -> None:
    if isinstance(target, Case):
        return
    if not isinstance(target, str | os.PathLike):
        raise UsageError(f"what to run is a suite's name, a path or a Case, not {target!r:.60}")
    if target not in SUITES and not os.path.exists(target):
        hint = did_you_mean(str(target), SUITES) or f"; the suites are {', '.join(SUITES)}"
        raise UsageError(f"no suite, file or folder is called {str(target)!r}{hint}")


def _users_first(target: Target) -> Target:
    """Their folder called `contrib` is still what that word means, if it holds cases."""
    if isinstance(target, str) and target in _LATER_SUITES and os.path.isdir(target):
        from opconform.suites.folders import Search

        return Path(target) if Search(Path(target), target).found else target
    return target


def _suite_name(target: Target) -> str:
    if isinstance(target, Case):
        return FROM_PYTHON
    text = name_as_text(os.fspath(target))
    # Only a string can name a suite.
    return f"./{text}" if text in SUITES and target not in SUITES else text


class Selection:
    """Streams the cases. Faults in them are raised, all together, when the stream ends.

    `notes` and `digest` are complete from then on too.
    """

    def __init__(self, targets: Sequence[Target], wanted: Filter) -> None:
        for target in targets:
            _check_target(target)
        self._targets = list(dict.fromkeys(map(_users_first, targets or DEFAULT_SUITES)))
        self.wanted = wanted
        self.suites = list(dict.fromkeys(map(_suite_name, self._targets)))
        self.notes: list[str] = []
        self.digest = ""
        if wanted.shard and not 1 <= wanted.shard[0] <= wanted.shard[1]:
            raise UsageError("a shard is I/N, with I from 1 to N")

    @property
    def filters(self) -> dict[str, list[str]]:
        """All that narrows the suites, a shard aside."""
        wanted = self.wanted
        fields = {
            "ops": list(wanted.ops),
            "dtypes": list(wanted.dtypes),
            "tags": list(wanted.tags),
            "keyword": list(filter(None, _as_list(wanted.keyword))),
            "exclude": list(filter(None, wanted.exclude)),
            "ids": [] if wanted.ids is None else [f"{len(wanted.ids)} given"],
        }
        return {name: values for name, values in fields.items() if values}

    def _wanted_ops(self, *origins: Origin) -> Collection[str]:
        from opconform.reference.registry import names_meant_by, operators_from

        offered = set(operators_from(*origins))
        return offered & set(names_meant_by(self.wanted.ops)) if self.wanted.ops else offered

    def _quick_refs(self) -> Iterator[CaseRef]:
        """Its cases keep their ids, so those of a suite that is named as well come from there."""
        from opconform.suites.quick import quick_generated_cases, quick_graph_cases

        if "ops" not in self._targets:
            yield from self._refs("ops")
        if "generated" not in self._targets:
            yield from quick_generated_cases(self.wanted.seed, self._wanted_ops("bundled"))
        if "graphs" not in self._targets:
            yield from quick_graph_cases(self.wanted.seed)

    def _refs(self, target: Target) -> Iterable[CaseRef]:
        if isinstance(target, Case):
            from opconform.spec.built_cases import as_if_read

            return [CaseRef.of(as_if_read(target))]
        if target == "generated":
            from opconform.suites.generated import generated_cases

            return generated_cases(self.wanted.seed, self._wanted_ops("bundled", "user"))
        if target == "contrib":
            from opconform.suites.contrib import contrib_cases

            return contrib_cases(self.wanted.seed, self._wanted_ops("contrib"))
        if target == "quick":
            return self._quick_refs()
        if target == "graphs":
            from opconform.suites.graphs import graph_cases

            return graph_cases(self.wanted.seed, self.wanted.ids)
        if target == "onnx":
            from opconform.suites.onnx_tests import onnx_cases

            refs, notes = onnx_cases()
            self.notes += notes
            return refs
        from opconform.suites.files import file_cases

        if target in SUITES:
            return file_cases(Path(str(files("opconform.specs") / str(target))), str(target))
        return file_cases(Path(target), notes=self.notes)

    def _all(self) -> Iterator[Selected]:
        faults: list[Fault] = []
        seen: set[int] = set()
        for target in self._targets:
            suite = _suite_name(target)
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
        wanted, filters = self.wanted, self.filters
        ops, dtypes, tags = map(_folded, (_bare(wanted.ops), wanted.dtypes, wanted.tags))
        keywords = list(map(Keyword, filters.get("keyword", ())))
        exclusions = list(map(Keyword, filters.get("exclude", ())))
        ids = None if wanted.ids is None else frozenset(wanted.ids)
        shard, shards = wanted.shard or (1, 1)
        offered_ops: set[str] = set()
        offered_tags: set[str] = set()
        self.notes = []
        matches = excluded = combined = 0
        for selected in self._all():
            ref = selected.ref
            is_named = (not keywords or _any_matches(keywords, ref.id)) and (
                ids is None or ref.id in ids
            )
            if is_named and (ops or dtypes or tags):
                ref = ref.described()
            offered_ops.update((ref.op, *ref.ops))
            offered_tags.update(ref.tags)
            if not (
                is_named
                and (not ops or not ops.isdisjoint(_folded((ref.op, *ref.ops))))
                and (not dtypes or not dtypes.isdisjoint(ref.dtypes))
                and (not tags or _has_one_of(tags, ref))
            ):
                continue
            if exclusions and _any_matches(exclusions, ref.id):
                excluded += 1
                continue
            matches += 1
            combined += _id_number(f"{ref.id}\0{ref.digest}")
            if shards == 1 or _id_number(ref.id) % shards == shard - 1:
                yield selected
        self.digest = f"{combined % 2**64:016x}"
        self._refuse_misspelt(offered_ops, offered_tags)
        remarks = [f"--exclude left out {excluded:,} of {excluded + matches:,}"] if excluded else []
        for flag, texts in (("-k", keywords), ("--exclude", exclusions)):
            remarks += [text.describe_no_match(flag) for text in texts if not text.has_matched]
        if not matches:
            cause = f"the selection matches no case of {', '.join(self.suites)}"
            raise UsageError("; ".join([cause, *remarks]))
        self.notes += remarks

    def _refuse_misspelt(self, ops: set[str], tags: set[str]) -> None:
        """One misspelt value among several would otherwise drop its cases in silence."""
        wanted = self.wanted
        if not _folded(_bare(wanted.ops)) <= _folded(ops):
            from opconform.definitions import operator_names
            from opconform.reference.registry import operators

            ops |= {*operator_names(""), *_bare(operators())}
        if wanted.tags:
            from opconform.reference.recipes.draft import TAGS

            tags.update(TAGS)
        for kind, values, known in (
            ("operator", _bare(wanted.ops), ops),
            ("dtype", wanted.dtypes, set(NAMES)),
            ("tag", wanted.tags, tags),
        ):
            for value in values:
                if value.casefold() not in _folded(known):
                    near = dtype_hint(value) if kind == "dtype" else did_you_mean(value, known)
                    hint = "; give each by itself" if "," in value else near
                    raise UsageError(f"no case has the {kind} {value!r}{hint}")


def find_case(case_id: str, targets: Sequence[Target] = (), seed: int = 0) -> Case:
    """Without `targets`, it is looked for in the bundled suite that its id starts with."""
    suite, _, rest = case_id.partition("/")
    if not targets and suite not in SUITES:
        raise UsageError(f"{case_id} is in no bundled suite; name the spec file or its folder too")
    ops = (
        [rest.partition("/")[0]]
        if suite in ("generated", "contrib") and rest and not targets
        else []
    )
    if suite == "graphs" and not targets:
        from opconform.suites.graphs import graph_cases

        for ref in graph_cases(seed, [case_id]):  # far quicker than listing them all
            if ref.id == case_id:
                return ref.load()
    ids = []
    for selected in Selection(targets or [suite], Filter(ops=ops, seed=seed)):
        if selected.ref.id == case_id:
            return selected.ref.load()
        ids.append(selected.ref.id)
    raise UsageError(f"no case has the id {case_id!r}{did_you_mean(case_id, ids)}")


def select(targets: Sequence[Target], wanted: Filter | None = None) -> Selection:
    return Selection(targets, wanted or Filter())
