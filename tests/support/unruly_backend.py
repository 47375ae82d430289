"""An ONNX backend that computes Neg, and misbehaves as the first input value tells it to.

UNRULY_STATE names a folder for what must outlive a worker.
"""

import ctypes
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

ACTS = (
    *("behave", "segfault", "abort", "exit", "exit_quietly", "hang", "flood", "flood_forever"),
    *("crash_once", "kill_device", "jam_device", "spoil_worker", "raise", "decline", "wrong"),
    *("alternate", "hog_memory", "spawn_and_hang", "dawdle", "read_stdin"),
)
__version__ = os.environ.get("UNRULY_VERSION", "1.0")
_spoilt = False


def _state(name):
    return Path(os.environ["UNRULY_STATE"], name)


def _is_first_time(name):
    is_first = not _state(name).exists()
    _state(name).touch()
    return is_first


def _misbehave(act):
    global _spoilt
    if act == "segfault":
        print("about to read address 0", file=sys.stderr, flush=True)
        ctypes.string_at(0)
    if act == "abort" or (act == "crash_once" and _is_first_time("crashed")):
        os.abort()
    if act in ("kill_device", "jam_device"):
        _state("dead").write_text(act)
        os.abort()
    if act == "exit":
        sys.exit(3)
    if act == "exit_quietly":
        os._exit(0)
    if act == "spawn_and_hang":
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        _state(f"pid-{child.pid}").touch()
    if act in ("hang", "spawn_and_hang"):
        _state("hanging").touch()
        time.sleep(600)
    if act == "flood":
        for descriptor in (1, 2):
            os.write(descriptor, b"noise\n" * 2_000_000)
    while act == "flood_forever":
        os.write(1, b"noise\n" * 10_000)
    if act == "spoil_worker":
        _spoilt = True
    if act in ("raise", "spoil_worker"):
        raise RuntimeError("the kernel gave up")
    if act == "decline":
        raise NotImplementedError("no such kernel")
    if act == "hog_memory":
        hoard = np.ones(1 << 26)
        time.sleep(600 + hoard[0])
    if act == "dawdle":
        time.sleep(0.02)
    if act == "read_stdin":
        os.read(0, 100)


class Prepared:
    calls = 0

    def run(self, inputs):
        _state(f"pid-{os.getpid()}").touch()
        if _state("dead").exists() and _state("dead").read_text() == "kill_device":
            os.abort()
        if _spoilt or _state("dead").exists():
            raise RuntimeError("the device does not answer")
        act = ACTS[int(inputs[0].flat[0])]
        _misbehave(act)
        Prepared.calls += act == "alternate"
        is_wrong = act == "wrong" or (act == "alternate" and Prepared.calls % 2)
        return [inputs[0] if is_wrong else -inputs[0]]


def prepare(model, device="CPU"):
    return Prepared()
