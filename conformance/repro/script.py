"""Runs one operator on a runtime, and exits 1 for as long as the result is wrong.

It needs only NumPy and that runtime. runner/ holds the code that calls the runtime, and
program.json says what it is given.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).resolve().parent


def ask_runtime(setup: dict[str, Any]) -> tuple[dict[str, Any], list[Any]]:
    """In a child process, so that a crash or a hang is reported too."""
    protocol = import_module("runner.protocol")
    feeds = []
    for each in setup["inputs"]:
        array = np.load(HERE / "inputs" / each["file"])
        array = array.astype(object) if each["dtype"] == "string" else array
        feeds.append(protocol.Tensor(each["dtype"], array, each["name"]))
    payload = (HERE / setup["payload"]).read_bytes() if setup["payload"] else b""
    frames = protocol.pack(setup["start"]) + protocol.pack(setup["request"], payload, feeds)
    command = setup["command"] or [
        sys.executable,
        str(HERE / "runner" / "bootstrap.py"),
        str(HERE / "runner" / setup["runner"]),
    ]
    environment = {**setup["environment"], **os.environ}
    try:
        child = subprocess.run(
            command, input=frames, stdout=subprocess.PIPE, env=environment, timeout=setup["timeout"]
        )
    except subprocess.TimeoutExpired:
        sys.exit(f"BUG: no answer in {setup['timeout']} s")
    stream, prefix = child.stdout, protocol.PREFIX
    while (start := stream.find(protocol.MAGIC)) >= 0:
        _, header_length, body_length = prefix.unpack_from(stream, start)
        body = start + prefix.size + header_length
        header, _, tensors = protocol.unpack(
            stream[start + prefix.size : body], stream[body : body + body_length]
        )
        if header["type"] == "refused":
            print(f"can't start the runtime: {header['message']}", file=sys.stderr)
            sys.exit(2)
        if header["type"] == "result":
            return header, tensors
        stream = stream[body + body_length :]
    sys.exit(f"BUG: the runtime's process ended with status {child.returncode}")


def fault_in(tensor: Any, dtype: str, expected: Any) -> str | None:
    got, want, allowed = tensor.array, expected["want"], expected["allowed"]
    if (tensor.dtype, got.shape) != (dtype, want.shape):
        return f"it is {tensor.dtype}{list(got.shape)}, wanted {dtype}{list(want.shape)}"
    if "meaning" in expected:  # NumPy lacks this dtype, so its values come as bits
        got, want = expected["meaning"][got], expected["meaning"][want]
    shape = want.shape
    got, want, allowed = got.reshape(-1), want.reshape(-1), allowed.reshape(-1)
    if want.dtype.kind in "fc":
        same = (got == want) | (np.isnan(got) & np.isnan(want))
        near = np.abs(got.astype(np.result_type(got, np.float64)) - want) <= allowed
        wrong = ~(same | near)
        if expected["signed_zeros"] and want.dtype.kind == "f":
            wrong |= (want == 0) & (allowed == 0) & (np.signbit(got) != np.signbit(want))
    elif want.dtype.kind in "iu":
        wrong = np.abs(got.astype(object) - want.astype(object)) > allowed
    else:
        wrong = got != want
    wrong = np.flatnonzero(wrong & np.isfinite(allowed))
    if wrong.size:
        at = wrong[0]
        index = [int(each) for each in np.unravel_index(at, shape)]
        return (
            f"{wrong.size} of {want.size} values are wrong; at {index}: "
            f"got {got[at]!s}, wanted {want[at]!s}, allowed {allowed[at]:.3g}"
        )
    if "relative_limit" in expected:
        counted = np.isfinite(allowed) & np.isfinite(want)
        wide = want[counted].astype(np.float64)
        peak = np.abs(wide).max()
        error = np.linalg.norm((got[counted] - wide) / peak) / np.linalg.norm(wide / peak)
        if error > expected["relative_limit"]:
            return f"its relative L2 error is {error:.3g}, allowed {expected['relative_limit']:.3g}"
    for weights in expected.get("leanings", ()):
        mean = weights.reshape(-1) @ (got.astype(np.float64) - want)
        if abs(mean) > expected["leaning_limit"]:
            return f"its values are not rounded to nearest: the mean error is {mean:.2f} steps"
    return None


def main() -> None:
    setup = json.loads((HERE / "program.json").read_text("utf-8"))
    header, tensors = ask_runtime(setup)
    message, origin = header.get("message") or "", header.get("origin") or "runtime"
    if header["status"] == "error" and any(
        re.search(each, message) for each in setup["unsupported"]
    ):
        header["status"] = "unsupported"
    if header["status"] in ("unsupported", "skip") or origin == "opconform":
        print(f"can't tell: {header['status']}: {message}", file=sys.stderr)
        sys.exit(2)
    if setup["must_refuse"]:
        if header["status"] != "error" or origin != "runtime":
            sys.exit("BUG: the runtime did not refuse this invalid input")
    elif header["status"] != "ok":
        sys.exit(f"BUG: {header['status']}: {message}")
    elif len(tensors) != len(setup["expected"]):
        sys.exit(f"BUG: it gave {len(tensors)} outputs, wanted {len(setup['expected'])}")
    for tensor, each in zip(tensors, setup["expected"]):
        with np.errstate(all="ignore"):
            fault = fault_in(tensor, each["dtype"], dict(np.load(HERE / "expected" / each["file"])))
        if fault:
            sys.exit(f"BUG: output {each['name']}: {fault}")
    print("OK: the runtime gives the right result")


if __name__ == "__main__":
    main()
