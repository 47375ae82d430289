import os
import sys
from collections.abc import Mapping
from pathlib import Path

from opconform.adapters.adapter import RUNNERS, Adapter, Option
from opconform.adapters.backends import litert
from opconform.adapters.limits.armnn import LIMITS
from opconform.adapters.runners.armnn_releases import release_of

# Debian builds PyArmNN for its own Python only.
_SYSTEM_PYTHON = "/usr/bin/python3"
_SYSTEM_PACKAGES = "/usr/lib/python3/dist-packages"


def _command(options: Mapping[str, str]) -> list[str]:
    python, runner = _SYSTEM_PYTHON, "armnn_runner.py"
    if "delegate" in options:
        python, runner = sys.executable, "armnn_delegate_runner.py"
    python = os.path.expanduser(options.get("python", python))
    return [python, str(RUNNERS / "bootstrap.py"), str(RUNNERS / runner)]


def _system_version() -> str | None:
    from importlib.metadata import distributions

    if not Path(_SYSTEM_PYTHON).exists():
        return None
    found = distributions(name="pyarmnn", path=[_SYSTEM_PACKAGES])
    return next((release_of(package.version) for package in found), None)


ADAPTER = Adapter(
    name="armnn",
    summary="Arm NN, through PyArmNN or as a delegate of LiteRT",
    lowering=litert.ADAPTER.lowering,
    runner=_command,
    install=(
        "apt-get install python3-pyarmnn libarmnn-cpuref-backend33"
        f" (on Debian 12, backend22; with delegate=: {litert.ADAPTER.install})"
    ),
    probe=_system_version,
    options={
        "compute": Option(
            "Arm NN's backend", default="CpuRef", choices=("CpuRef", "CpuAcc", "GpuAcc")
        ),
        "delegate": Option("the path of libarmnnDelegate.so", in_label=False),
        "delegate.*": Option("an option of the delegate, such as delegate.enable-fast-math=true"),
    },
    limits=LIMITS,
)
