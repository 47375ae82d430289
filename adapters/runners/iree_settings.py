"""What IREE's options come to, for the runner and for a reproducer's plain script."""

from __future__ import annotations

from collections.abc import Mapping

# The drivers that can run each target backend's code. The first is the default.
DRIVERS = {
    "llvm-cpu": ("local-sync", "local-task"),
    "vmvx": ("local-sync", "local-task"),
    "cuda": ("cuda",),
    "rocm": ("hip",),
    "vulkan-spirv": ("vulkan",),
    "metal-spirv": ("metal",),
}
# The runner logs this before it compiles, so that a limit finds it after a crash too.
UNRANKED = "a tensor within the graph has no known rank"


def driver_of(options: Mapping[str, str]) -> str:
    return options.get("driver") or DRIVERS[options["target"]][0]


def own_flags(options: Mapping[str, str]) -> dict[str, str]:
    """Those that the user gave, without dashes."""
    given = (key for key in options if key.startswith("flag."))
    return {key.removeprefix("flag.").lstrip("-"): options[key] for key in given}


def compiler_flags(options: Mapping[str, str]) -> list[str]:
    target = options["target"]
    flags = {"iree-hal-target-device": DRIVERS[target][0].partition("-")[0]}
    if flags["iree-hal-target-device"] == "local":
        flags["iree-hal-local-target-device-backends"] = target
    if target == "llvm-cpu":
        flags["iree-llvmcpu-target-cpu"] = "host"
    # By default float64 becomes float32, even in the function's signature.
    flags["iree-input-demote-f64-to-f32"] = "false"
    return [f"--{name}={value}" for name, value in (flags | own_flags(options)).items()]
