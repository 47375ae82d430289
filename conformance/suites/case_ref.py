"""What selecting a case needs, without the case itself."""

from collections.abc import Callable
from dataclasses import dataclass

from opconform.definitions.tags import tags_of
from opconform.model.case import Case


@dataclass(frozen=True)
class CaseRef:
    """It is picklable, and builds its case only when that is run."""

    id: str
    op: str
    dtypes: tuple[str, ...]
    tags: tuple[str, ...]
    load: Callable[[], Case]
    digest: str = ""  # of its content, where that is known without building it

    @classmethod
    def of(cls, case: Case) -> "CaseRef":
        return cls(case.id, case.op, case.dtypes, tags_of(case), _Loaded(case), case.digest())

    def all_tags(self) -> tuple[str, ...]:
        """A case without a digest hasn't been built, so its values have given no tags yet."""
        return self.tags if self.digest else tags_of(self.load())


@dataclass(frozen=True)
class _Loaded:
    case: Case

    def __call__(self) -> Case:
        return self.case
