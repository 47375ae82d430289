import os
import shutil
import signal
from importlib.util import find_spec
from pathlib import Path

import pytest

from opconform.adapters.registry import find_adapter, installed_version
from opconform.running.worker import TELEMETRY_OFF

pytest_plugins = ["pytester"]

os.environ.update(TELEMETRY_OFF, JAX_PLATFORMS="cpu")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# A job started with & ignores Ctrl-C, and so would every process that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption(
        "--all", action="store_true", help="also run the slow tests, and need every runtime"
    )
    parser.addoption(
        "--record-baselines", action="store_true", help="update tests/baselines from this run"
    )
    parser.addoption(
        "--whole-baselines", action="store_true", help="check all that tests/baselines covers"
    )


def is_installed(name):
    """`name` is a backend's, a program's or a Python package's."""

    if adapter := find_adapter(name):
        return installed_version(adapter) is not None
    return bool(shutil.which(name) or find_spec(name))


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--all"):
        config.hook.pytest_deselected(items=[it for it in items if it.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def pytest_runtest_setup(item):
    for marker in item.iter_markers("runtime"):
        if not is_installed(marker.args[0]):
            outcome = pytest.fail if item.config.getoption("--all") else pytest.skip
            outcome(f"{marker.args[0]} is not installed")


@pytest.fixture
def unruly_state(tmp_path, monkeypatch):
    """Lets workers import the unruly backend, and gives the folder that it keeps its state in."""
    state = tmp_path / "state"
    state.mkdir()
    monkeypatch.setenv("UNRULY_STATE", str(state))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "support"))
    monkeypatch.chdir(tmp_path)
    return state


@pytest.fixture
def cheating(monkeypatch):
    """Gives the backend of `cheating_backend.py` with a fault, as it is typed after -b."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "support"))
    return lambda fault, more="": f"onnx-backend:module=cheating_backend,device={fault}{more}"
