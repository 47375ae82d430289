"""Describes the backend. opconform's own process imports this, so it must not load the runtime."""

from ctypes.util import find_library
from pathlib import Path

from opconform.adapters import Adapter, Option

ADAPTER = Adapter(
    name="libm",
    summary="the C library's mathematical functions",
    lowering="opconform_libm.lowering:lower",
    runner=Path(__file__).with_name("runner.py"),
    probe=lambda: find_library("m"),
    options={"library": Option("the path of another libm", in_label=False)},
)
