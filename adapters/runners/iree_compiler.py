"""Turns an ONNX model into a module for IREE's runtime, as iree-import-onnx and iree-compile do."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from iree.compiler import api, ir
from iree.compiler.tools.import_onnx import __main__ as import_onnx

from .protocol import Raised, runtime_call

# The values of iree_compiler_pipeline_t.
_WHOLE_PIPELINE, _UP_TO_GLOBAL_OPTIMISATION = 0, 2
_WORK = re.compile(rb"linalg(_ext)?\.|tensor\.(concat|pad|insert|extract_slice|from_elements)")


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


def check_flags(flags: Sequence[str]) -> None:
    with api.Session() as session:
        session.set_flags(*flags)


def compiled(mlir: bytes, flags: Sequence[str]) -> bytes:
    return _output_of(_WHOLE_PIPELINE, mlir, flags)


def kernel_count(module: bytes) -> int:
    """Each of the kernels that were generated is exported under a numbered name."""
    return len(set(re.findall(rb"_dispatch_(\d+)", module)))


def moves_data(mlir: bytes, flags: Sequence[str]) -> bool:
    """Whether more is left than constants and views. IREE copies and fills without a kernel."""
    return bool(_WORK.search(_output_of(_UP_TO_GLOBAL_OPTIMISATION, mlir, flags)))


def _output_of(pipeline: int, mlir: bytes, flags: Sequence[str]) -> bytes:
    with runtime_call():
        output, errors = _run_compiler(pipeline, mlir, flags)
    if output is None:
        raise Raised(_message(errors))
    return output


def _message(errors: list[list[str]]) -> str:
    """The first error is the cause. The others name the passes that it ended."""
    if not errors:
        return "the compiler failed without a message"
    text, *notes = errors[0]
    operator = re.search(r'name = "(onnx\.\w+)"', " ".join(notes))
    first_line = text.strip().partition("\n")[0]
    return f"{first_line} ({operator[1]})" if operator and "torch.operator" in text else first_line


def _run_compiler(
    pipeline: int, mlir: bytes, flags: Sequence[str]
) -> tuple[bytes | None, list[list[str]]]:
    """Its output, unless it failed, and each error with its notes."""
    errors = []

    def keep_error(diagnostic: Any) -> bool:
        if diagnostic.severity == ir.DiagnosticSeverity.ERROR:
            errors.append([each.message for each in (diagnostic, *diagnostic.notes)])
        return True

    # A session keeps all that it has compiled, so each model gets its own.
    with api.Session() as session, api.Output.open_membuffer() as output:
        session.set_flags(*flags)
        session.context.enable_multithreading(False)
        with session.context.attach_diagnostic_handler(keep_error):
            invocation = session.invocation()
            source = api.Source.wrap_buffer(session, mlir + b"\0", buffer_name="model.mlir")
            if not (invocation.parse_source(source) and invocation.execute(pipeline)):
                return None, errors
            is_whole = pipeline == _WHOLE_PIPELINE
            try:
                (invocation.output_vm_bytecode if is_whole else invocation.output_ir)(output)
            except ValueError as error:
                return None, [*errors, [str(error)]]
        return bytes(output.map_memory()), errors
