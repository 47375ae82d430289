"""What selecting a case needs, without the case itself."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from opconform.definitions.tags import tags_of
from opconform.model.case import GRAPH, Case


@dataclass(frozen=True)
class CaseRef:
    """It is picklable, and builds its case only when that is run."""

    id: str
    op: str
    dtypes: tuple[str, ...]
    tags: tuple[str, ...]
    load: Callable[[], Case]
    digest: str = ""  # of its content, where that is known without building it
    ops: tuple[str, ...] = ()  # of a graph, where they are known without building it

    @classmethod
    def of(cls, case: Case) -> "CaseRef":
        about = case.id, case.op, case.dtypes, tags_of(case)
        return cls(*about, _Loaded(case), case.digest(), case.ops if case.graph else ())

    def described(self) -> "CaseRef":
        """With its operators, dtypes and tags, for which a bundled graph must be built."""
        if self.op != GRAPH or self.ops:
            return self
        return replace(CaseRef.of(self.load()), load=self.load, digest="")

    def all_ops(self) -> tuple[str, ...]:
        return self.described().ops or (self.op,)

    def all_tags(self) -> tuple[str, ...]:
        """A case without a digest hasn't been built, so its values have given no tags yet."""
        return self.tags if self.digest else tags_of(self.load())


@dataclass(frozen=True)
class _Loaded:
    case: Case

    def __call__(self) -> Case:
        return self.case
