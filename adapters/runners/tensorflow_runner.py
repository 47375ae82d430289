"""Runs a list of raw ops through TensorFlow's eager C API, without `import tensorflow`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from .protocol import BadOutputs, Loaded, Raised, Reply, Request, Skip, Unsupported
from .tensorflow_c_api import Context, TensorFlowError

_LIBRARY = "libtensorflow_cc.2.dylib" if sys.platform == "darwin" else "libtensorflow_cc.so.2"
_LACKS = ("NOT_FOUND", "UNIMPLEMENTED")
# Only the runner can tell whether the op that lacks a dtype is the one under test.
_LACKS_DTYPE = "is not in the list of allowed values"


def _packaged_library() -> str:
    package = find_spec("tensorflow")
    if package is None or package.origin is None:
        raise Unsupported("no package named tensorflow, and no library= option")
    return os.path.join(os.path.dirname(package.origin), _LIBRARY)


def _short(device: str) -> str:
    """`/job:localhost/replica:0/task:0/device:CPU:0`, `/cpu:0` and `cpu` are all `CPU:0`."""
    name = device.upper().rpartition("/")[2].removeprefix("DEVICE:")
    return name if ":" in name else f"{name}:0"


class Runner:
    runtime = "tensorflow"
    marks_runtime_calls = True

    def __init__(self, options: dict[str, str]) -> None:
        # These are read once, as the library loads. The label names the options, so they win.
        if options["onednn"] != "auto":
            os.environ["TF_ENABLE_ONEDNN_OPTS"] = str(int(options["onednn"] == "true"))
        if options["tf32"] == "false":
            os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
        # Otherwise the first worker takes all of a GPU's memory.
        os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
        self._context = Context(
            os.path.expanduser(options.get("library") or _packaged_library()),
            is_async=options["async"] == "true",
            threads=int(options["threads"]),
        )
        self.version = self._context.version
        devices = {_short(name): name for name in self._context.devices()}
        wanted = _short(options["device"])
        if wanted not in devices:
            raise Unsupported(f"TensorFlow sees no device {wanted}, only {', '.join(devices)}")
        self._placement = devices[wanted]
        self.device = f"{wanted}, async" if self._context.is_async else wanted

    def load(self, request: Request) -> Loaded:
        """Eager ops have nothing to load, so each feed repeats the calls."""
        return lambda inputs: self._attempt(replace(request, inputs=inputs))

    def _attempt(self, request: Request) -> Reply:
        if request.meta["cpu_only"] and not self.device.startswith("CPU"):
            raise Skip(request.meta["cpu_only"])
        try:
            with self._uploaded(request) as (handles, scope):
                return self._run(request, handles, scope)
        except TensorFlowError as error:
            if error.code in _LACKS or _LACKS_DTYPE in str(error):
                call = self._first_to_fail(request)
                if call and call["role"] != "operator":
                    raise Skip(f"the lowering needs {call['op']} as well: {error}") from error
            raise (Unsupported if error.code in _LACKS else Raised)(str(error)) from error

    @contextmanager
    def _uploaded(self, request: Request) -> Iterator[tuple[dict[str, int], ExitStack]]:
        with ExitStack() as scope:
            handles = {each.name: self._context.upload(each, scope) for each in request.inputs}
            try:
                yield handles, scope
            finally:
                self._context.recover()

    def _run(self, request: Request, handles: dict[str, int], scope: ExitStack) -> Reply:
        context, calls = self._context, request.meta["calls"]
        for call in calls:
            self._execute(call, handles, scope)
        context.wait()
        for call in calls:
            ran_on = context.device_of(handles[call["outputs"][0]])
            if ran_on != self._placement:
                raise Unsupported(f"TensorFlow ran {call['op']} on {_short(ran_on)} instead")
        try:
            outputs = [context.download(handles[name], scope) for name, _ in request.outputs]
        except TensorFlowError as error:
            raise BadOutputs(f"its result can't be read: {error}") from error
        return Reply(outputs, self.device)

    def _first_to_fail(self, request: Request) -> dict[str, Any] | None:
        """A queued op's error surfaces at any later call, so this waits for each in turn."""
        with self._uploaded(request) as (handles, scope):
            for call in request.meta["calls"]:
                try:
                    self._execute(call, handles, scope)
                    self._context.wait()
                except TensorFlowError:
                    return dict(call)
        return None

    def _execute(self, call: dict[str, Any], handles: dict[str, int], scope: ExitStack) -> None:
        inputs = [
            [handles[name] for name in each] if isinstance(each, list) else handles[each]
            for each in call["inputs"]
        ]
        names = call["outputs"]
        made = self._context.execute(
            call["op"], inputs, call["attrs"], len(names), self._placement, scope
        )
        handles.update(zip(names, made))
