"""Turns an ONNX model into a module for IREE's runtime, as iree-import-onnx and iree-compile do."""

from __future__ import annotations

import ctypes
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from iree.compiler.api import ctypes_dl as api
from iree.compiler.tools.import_onnx import __main__ as import_onnx

from .protocol import Raised, runtime_call

# These three are from embedding_api.h, the compiler's C interface.
_WHOLE_PIPELINE, _UP_TO_GLOBAL_OPTIMISATION = 0, 2
_SEVERITY_ERROR = 2
_Listener = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)

_LOCATION = re.compile(r"^(\S+:\d+:\d+|loc\(.*?\)): ")
_WORK = re.compile(rb"linalg(_ext)?\.|tensor\.(concat|pad|insert|extract_slice|from_elements)")


def set_flags(flags: Sequence[str]) -> None:
    """Once for the process, which exits as iree-compile does if one is wrong.

    A session's own `set_flags` knows only some of them.
    """
    api._initializeGlobalCL("iree-compile", "--mlir-disable-threading", *flags)


def imported(model: bytes, opset: int | None) -> bytes:
    """The model as MLIR, after ONNX's converter has raised it to `opset`, if one is given."""
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "model.onnx"), Path(folder, "model.mlir")
        source.write_bytes(model)
        raising = ["--opset-version", str(opset)] if opset else []
        arguments = import_onnx.parse_arguments([str(source), "-o", str(result), *raising])
        with runtime_call():
            import_onnx.main(arguments)
        return result.read_bytes()


def compiled(mlir: bytes) -> bytes:
    return _output_of(_WHOLE_PIPELINE, mlir)


def kernel_count(module: bytes) -> int:
    """Each of the kernels that were generated is exported under a numbered name."""
    return len(set(re.findall(rb"_dispatch_(\d+)", module)))


def moves_data(mlir: bytes) -> bool:
    """Whether more is left than constants and views. IREE copies and fills without a kernel."""
    return bool(_WORK.search(_output_of(_UP_TO_GLOBAL_OPTIMISATION, mlir)))


def _output_of(pipeline: int, mlir: bytes) -> bytes:
    output, errors = _run_compiler(pipeline, mlir)
    if output is None:
        # The first error is the cause. The others name the passes that it ended.
        cause = errors[0] if errors else "the compiler failed without a message"
        raise Raised(_LOCATION.sub("", cause.partition("\n")[0]))
    return output


def _run_compiler(pipeline: int, mlir: bytes) -> tuple[bytes | None, list[str]]:
    """Its output, unless it failed, and its errors."""
    errors = []

    def keep_error(severity: int, text: int, length: int, _: int) -> None:
        if severity == _SEVERITY_ERROR:
            errors.append(ctypes.string_at(text, length).decode(errors="replace"))

    listener = _Listener(keep_error)  # it must outlive the invocation
    # A session keeps all that it has compiled, so each model gets its own.
    with api.Session() as session, api.Output.open_membuffer() as output:
        invocation = session.invocation()
        _listen(invocation, listener)
        source = api.Source.wrap_buffer(session, mlir + b"\0", buffer_name="model.mlir")
        if not (invocation.parse_source(source) and invocation.execute(pipeline)):
            return None, errors
        is_whole = pipeline == _WHOLE_PIPELINE
        try:
            (invocation.output_vm_bytecode if is_whole else invocation.output_ir)(output)
        except ValueError as error:
            return None, [*errors, str(error)]
        return bytes(output.map_memory()), errors


def _listen(invocation: Any, listener: Any) -> None:
    """Python's own way, through `session.context`, leaks about 5 MB for each model."""
    enable = api._dylib.ireeCompilerInvocationEnableCallbackDiagnostics
    enable.argtypes = [ctypes.c_void_p, ctypes.c_int, _Listener, ctypes.c_void_p]
    enable.restype = None
    enable(invocation._inv_p, 0, listener, None)
