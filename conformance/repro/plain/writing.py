"""Writes a backend's plain script, and runs it to see that it shows what the runner saw."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from opconform.model.result import FAILING, Result
from opconform.reference import Expected
from opconform.reports.graphs import bare_message
from opconform.repro.plain import (
    aten,
    checks,
    clblast,
    iree,
    jax,
    kernels,
    onnx_runtimes,
    runs,
    tensorflow,
    tflite,
    tflite_micro,
    tinygrad,
    tvm,
)
from opconform.repro.plain.draft import TENSORS_NAME, Draft, NoScript
from opconform.running.process import Death, FramedProcess
from opconform.running.worker import TELEMETRY_OFF

SCRIPT_NAME = "plain.py"
WRITERS: dict[str, Callable[[Draft], None]] = {
    "armnn": tflite.armnn,
    "clblast": clblast.clblast,
    "executorch": aten.executorch,
    "iree": iree.iree,
    "jax": jax.jax,
    "kernels": kernels.kernels,
    "litert": tflite.litert,
    "onnx-backend": onnx_runtimes.onnx_backend,
    "onnx-reference": onnx_runtimes.onnx_reference,
    "onnxruntime": onnx_runtimes.onnxruntime,
    "opencv": onnx_runtimes.opencv,
    "openvino": onnx_runtimes.openvino,
    "tensorflow": tensorflow.tensorflow,
    "tflite-micro": tflite_micro.tflite_micro,
    "tim-vx": tflite.litert,
    "tinygrad": tinygrad.tinygrad,
    "torch": aten.torch,
    "tract": onnx_runtimes.tract,
    "tvm": tvm.tvm,
}

# Importing a runtime and compiling for it come on top of a case's timeout.
_START_SECONDS, _START_SECONDS_FOR_A_HANG = 600, 60
_CLEAN_EXIT = "exited with status 0"
# Runners tidy a runtime's message, so not every word of it need come again.
_SHARE_OF_WORDS = 0.7
_RUNNERS_PREFACE = re.compile(r"^(refused: |[^:]* can't be read: )?(\w+: )?")


@dataclass(frozen=True)
class PlainScript:
    source: str
    files: list[str]  # those beside it that it reads
    is_faithful: bool  # whether it failed as the runner did, or passed as it did
    ending: str  # such as "exited with status 1"
    printed: str


def _failing_run(result: Result) -> int | None:
    return result.detail.run if result.detail and result.status in FAILING else None


def write_script(
    folder: Path,
    backend: str,
    draft: Draft,
    wanted: Sequence[Sequence[Expected]] | None,
    result: Result,
) -> None:
    """`wanted` is for each run, and None for input that must be refused. Raises NoScript."""
    if backend not in WRITERS:
        raise NoScript("opconform doesn't know this runtime's own API")
    draft.is_watching, failing = result.kind == "overwrite", _failing_run(result)
    WRITERS[backend](draft)
    ending = checks.refusal(draft) if wanted is None else runs.ending(draft, wanted, failing)
    (folder / SCRIPT_NAME).write_text(draft.source(ending), "utf-8")
    if draft.stored:
        arrays: dict[str, Any] = draft.stored
        np.savez_compressed(folder / TENSORS_NAME, **arrays)
        draft.files.append(TENSORS_NAME)


def try_script(folder: Path, draft: Draft, result: Result, timeout: float) -> PlainScript:
    script = folder / SCRIPT_NAME
    # The shell joins the two streams, so that what it prints stays in order.
    command = ["sh", "-c", 'exec "$@" >&2 </dev/null', "sh", draft.python, "-u", str(script)]
    start = _START_SECONDS_FOR_A_HANG if result.status == "timeout" else _START_SECONDS
    process = FramedProcess(command, os.environ | TELEMETRY_OFF, None)
    try:
        while True:
            process.receive(start + timeout)
    except Death as death:
        ending, printed = str(death), process.tail.replace(f"{folder}{os.sep}", "")
        is_faithful = _is_alike(result, death, printed)
    finally:
        process.kill()
    return PlainScript(script.read_text("utf-8"), draft.files, is_faithful, ending, printed)


def _repeats(message: str, printed: str) -> bool:
    """Words in capitals, and a leading exception's name, may be the runner's own."""
    said, again = (
        set(re.findall(r"\b[A-Za-z][a-z]+", text))
        for text in (_RUNNERS_PREFACE.sub("", message), printed.replace("\\n", " "))
    )
    return len(said & again) >= _SHARE_OF_WORDS * len(said)


def _is_alike(result: Result, death: Death, printed: str) -> bool:
    ending = str(death)
    if result.status == "pass":
        was_refused = checks.REFUSED in printed
        return ending == _CLEAN_EXIT and (not was_refused or _repeats(result.message, printed))
    if runs.last_run_begun(printed) not in (None, _failing_run(result)):
        return False
    if result.status == "timeout" or death.status == "timeout":
        return result.status == death.status
    if result.status == "crash":
        # Stray memory may end in one signal or in another.
        is_killed = "killed" in ending and "killed" in result.message
        is_own_exit = ending != _CLEAN_EXIT and "Traceback" not in printed
        return is_killed or (is_own_exit and ending in result.message)
    if result.kind == "overwrite":
        return f"AssertionError: {bare_message(result)} " in printed
    if result.kind:
        asserted = re.search(
            rf"AssertionError: {checks.ASSERTED[result.kind]}(?:, (\d+))?", printed
        )
        mismatch = result.detail and result.detail.mismatch
        # Its bounds are no tighter than ours, so more wrong values would be another fault.
        return bool(asserted and (not mismatch or int(asserted[1] or 0) <= mismatch.wrong))
    is_our_assert = any(f"AssertionError: {each}" in printed for each in checks.ASSERTED.values())
    return ending != _CLEAN_EXIT and not is_our_assert and _repeats(bare_message(result), printed)
