"""The bundled backends, and those that other packages register."""

import pkgutil
from importlib import import_module

from opconform.adapters import backends
from opconform.adapters.adapter import Adapter
from opconform.model.errors import BackendError

ENTRY_POINT_GROUP = "opconform.backends"


def _bundled_names() -> list[str]:
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(backends.__path__)]


def adapter_names() -> list[str]:
    from importlib.metadata import entry_points

    return sorted({*_bundled_names(), *entry_points(group=ENTRY_POINT_GROUP).names})


def find_adapter(name: str) -> Adapter | None:
    if name in _bundled_names():
        bundled: Adapter = import_module(f"{backends.__name__}.{name.replace('-', '_')}").ADAPTER
        return bundled
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP, name=name):
        try:
            adapter = entry.load()
        except Exception as error:
            raise BackendError(f"can't load {entry.value} for backend {name}: {error!r}") from error
        if not isinstance(adapter, Adapter):
            raise BackendError(f"{entry.value}, registered as backend {name}, is not an Adapter")
        return adapter
    return None


def installed_version(adapter: Adapter) -> str | None:
    """Found without importing the runtime. It is "" for a backend that needs nothing installed."""
    from importlib.metadata import distributions

    if adapter.probe:
        return adapter.probe()
    for name in adapter.distributions:
        for distribution in distributions(name=name):
            return distribution.version
    return None if adapter.distributions else ""
