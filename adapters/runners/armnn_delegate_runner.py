from __future__ import annotations

from . import litert_runner
from .protocol import Unsupported


class Runner(litert_runner.Runner):
    runtime = "litert"  # Arm NN's limits are its parser's, and the version here is LiteRT's

    def __init__(self, options: dict[str, str]) -> None:
        if "delegate.backends" in options:
            # Given several, Arm NN falls back from one to the next without a word.
            raise Unsupported("choose Arm NN's one backend with compute=, not delegate.backends=")
        # First, since some releases drop a backend's options until they have read its name.
        super().__init__({"delegate.backends": options["compute"], **options})
        self.device = f"{options['compute']} ({self.device})"
