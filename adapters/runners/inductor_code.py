"""Reads the Python module that Inductor writes for a graph, to see who does the work."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

# These allocate, view or check memory. Any other call that is no generated kernel is a fallback.
_HOUSEKEEPING = re.compile(
    r"empty_strided\w*|alloc_from_pool|reinterpret_tensor|copy_(if_)?misaligned|assert_\w+"
    r"|args\.clear|\w+\.item|\w+\.size|bool|int|float|max|min|RuntimeError"
    r"|get_raw_stream|torch\.(cuda|xpu)\.(_DeviceGuard|set_device)"
)


class Work(NamedTuple):
    generated: list[str]  # the generated kernels that it calls
    fallbacks: list[str]  # such as "extern_kernels.mm" and "torch.ops.aten.cumsum.default"


def _generated_kernels(module: ast.Module) -> set[str]:
    return {
        ast.unparse(statement.targets[0])
        for statement in module.body
        if isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Call)
        if ast.unparse(statement.value.func).startswith("async_compile.")
    }


def work_in(source: str) -> Work:
    module = ast.parse(source)
    kernels = _generated_kernels(module)
    (entry,) = (
        node
        for node in ast.walk(module)
        if isinstance(node, ast.FunctionDef) and node.name == "call"
    )
    work = Work([], [])
    for node in ast.walk(entry):
        if isinstance(node, ast.Call):
            name = ast.unparse(node.func)
            if name.removesuffix(".run") in kernels:
                work.generated.append(name)
            elif not _HOUSEKEEPING.fullmatch(name):
                work.fallbacks.append(name)
    return work
