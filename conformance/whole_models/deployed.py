"""Sets a backend up as its users would deploy it, and not for the most exact kernels."""

from collections.abc import Mapping
from dataclasses import replace

from opconform.backend import Backend, parse_backend
from opconform.running.open_backends import OpenBackends
from opconform.running.settings import Settings


def open_as_deployed(backend: Backend, settings: Settings) -> OpenBackends:
    """The user's own options win, and the label stays."""
    backend = _with_defaults(backend, backend.adapter.deployed(backend.given))
    opened = OpenBackends([backend], settings)
    try:
        precision = opened.stated_precision(backend.label)
    except BaseException:
        opened.close()
        raise
    if not precision or "precision" in backend.options:
        return opened
    opened.close()
    return OpenBackends([_with_defaults(backend, {"precision": precision})], settings)


def _with_defaults(backend: Backend, options: Mapping[str, str]) -> Backend:
    added = [f"{key}={value}" for key, value in options.items() if key not in backend.given]
    if not added:
        return backend
    name, _, given = backend.text.partition(":")
    text = f"{name}:{','.join([*added, given] if given.strip() else added)}"
    return replace(parse_backend(text), label=backend.label)
