"""Specs and processes for tests of the unruly backend."""

import subprocess
import sys
import time
from pathlib import Path

import psutil
from unruly_backend import ACTS

BACKEND = "onnx-backend:module=unruly_backend,label=unruly"


def write_spec(path, acts):
    """`acts` maps each case's name to its act, or lists acts that are their own names."""
    named = acts if isinstance(acts, dict) else {act: act for act in acts}
    lines = ["format: 1", "op: Neg", "cases:"]
    for name, act in named.items():
        # Content follows the name's last letter, so that a renamed case can keep its digest.
        data = [ACTS.index(act), ord(name[-1])]
        lines.append(f"  - {{name: {name}, inputs: [{{dtype: float32, data: {data}}}]}}")
    path.write_text("\n".join(lines) + "\n")
    return path


def start_cli(*arguments, **options):
    command = [sys.executable, "-m", "opconform", *map(str, arguments)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, **options)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def worker_pids(state):
    return [int(path.name.removeprefix("pid-")) for path in Path(state).glob("pid-*")]


def by_name(results):
    return {result.case.rpartition("/")[2]: result for result in results}
