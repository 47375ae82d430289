from dataclasses import dataclass, field

from opconform.definitions.loading import OperatorFile, loaded_files
from opconform.model.errors import UsageError

DEFAULT_TIMEOUT = 60.0


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How each case is run."""

    timeout: float = DEFAULT_TIMEOUT  # seconds
    memory_limit: int | None = None  # resident bytes of a worker and its children
    repeat: int = 1
    run_skipped: bool = False
    strict: bool = False  # judge written goldens where the result is undefined, too
    jobs: int = 1  # how many sessions run at once
    shared_folder: str | None = None  # where those sessions tell each other about a device
    # For processes that don't inherit them, as on a cluster.
    operator_files: tuple[OperatorFile, ...] = field(default_factory=loaded_files)

    def __post_init__(self) -> None:
        for name in ("timeout", "repeat", "jobs"):
            if not getattr(self, name) > 0:
                raise UsageError(f"{name} must be positive")
