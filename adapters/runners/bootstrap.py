"""Starts a Python runner: `python bootstrap.py RUNNER_FILE`. It needs no installed opconform."""

from __future__ import annotations

import sys

if __name__ == "__main__" and not getattr(sys.flags, "safe_path", False):
    # Otherwise this folder's files could shadow the runtime's modules.
    del sys.path[0]

import faulthandler
import os
from importlib import import_module
from types import ModuleType


def _import_from(folder: str, package_name: str, module: str) -> ModuleType:
    package = sys.modules.setdefault(package_name, ModuleType(package_name))
    package.__path__ = [folder]
    return import_module(f"{package_name}.{module}")


def main(runner_file: str) -> None:
    # The protocol gets descriptors of its own, out of reach of native code that prints or reads.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    faulthandler.enable(all_threads=False)

    here = os.path.dirname(os.path.abspath(__file__))
    sys.modules["opconform_runner"] = _import_from(here, "_opconform_runners", "protocol")
    folder, file = os.path.split(os.path.abspath(runner_file))
    package = "_opconform_runners" if folder == here else "_opconform_plugin"
    serving = _import_from(here, "_opconform_runners", "serving")
    serving.serve(lambda: _import_from(folder, package, file[: -len(".py")]), requests, replies)
    # Some runtimes hang or abort while they tear down.
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
