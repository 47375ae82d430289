"""Writes ATen calls as an ExecuTorch program, with one KernelCall for each."""

from __future__ import annotations

import math
import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any, NamedTuple

from .aten_calls import decoded, operator, torch
from .executorch_decomposing import Decomposed
from .protocol import Request, Skip, Tensor, Unsupported

# The package's __init__ imports the whole exporter, which takes twice as long as torch itself.
# Its schema and serialiser need none of that, so the package is registered without running it.
_EXIR = find_spec("executorch.exir")
if _EXIR is not None:
    sys.modules.setdefault(_EXIR.name, module_from_spec(_EXIR))
schema = import_module("executorch.exir.schema")
_serialiser = import_module("executorch.exir._serialize._program")

_ALIGNMENT = 16
_ARENA = 1  # memory 0 is reserved
_FACTORY_OPTIONS = frozenset({"dtype", "layout", "device", "pin_memory"})
_SCALAR_TYPES = {
    "uint8": "BYTE",
    "int8": "CHAR",
    "int16": "SHORT",
    "int32": "INT",
    "int64": "LONG",
    "float16": "HALF",
    "float32": "FLOAT",
    "float64": "DOUBLE",
}


class _Index(NamedTuple):
    """A tensor's place in the program's table of values."""

    at: int


def _parameters(op: Any) -> list[tuple[str, str]]:
    arguments = [each for each in op._schema.arguments if not each.is_out]
    is_factory = any(each.name == "layout" for each in arguments)
    return [
        (each.name, str(each.type))
        for each in arguments
        if not (is_factory and each.name in _FACTORY_OPTIONS)
    ]


@cache
def out_variant(name: str, registered: frozenset[str]) -> Any:
    """The registered kernel that takes the same arguments, and writes to `out`; or None."""
    if "::" in name:  # a quantised kernel, of which the wheel defines only this variant
        base, _, overload = name.partition(".")
        kernel = f"{base}.{overload.capitalize()}_out" if overload else f"{base}.out"
        if kernel not in registered:
            raise Unsupported(f"no kernel is registered for {kernel}")
        return operator(kernel)
    base, wanted = name.partition(".")[0], _parameters(operator(name))
    for kernel in sorted(registered):
        if kernel.startswith(f"aten::{base}."):
            candidate = operator(kernel.removeprefix("aten::"))
            if _parameters(candidate) == wanted:
                return candidate
    return None


def _need_kernels(ops: list[str], registered: frozenset[str]) -> None:
    """ExecuTorch aims to cover the core operators, so only one of those counts as missing."""
    missing = [op for op in ops if out_variant(op, registered) is None]
    for op in missing:
        if torch.Tag.core not in operator(op).tags:
            raise Skip(f"aten::{op} is no core operator, and exporting doesn't decompose it")
    if missing:
        raise Unsupported(f"no kernel is registered for the core operator aten::{missing[0]}")


def weights_among(inputs: list[Tensor], request: Request) -> dict[str, bytes]:
    """Those that are written into the program. Its `forward` takes the others."""
    constants = [each for each in inputs if each.name in request.meta["constants"]]
    return {each.name: each.array.tobytes() for each in constants if each.array.size}


class _Writer:
    def __init__(self, request: Request, core: Decomposed, registered: frozenset[str]) -> None:
        self._described = core.values
        self._registered = registered
        self._weights = weights_among(request.inputs, request)
        self._tensors: dict[str, _Index] = {}
        self.fed = [each for each in request.inputs if each.name not in self._weights]
        self.values: list[Any] = []
        self.buffers = [schema.Buffer(b"")]  # buffer 0 means none
        self.operators: list[Any] = []
        self.instructions: list[Any] = []
        self.arena_bytes = 0

    def _add(self, value: Any) -> int:
        self.values.append(schema.EValue(value))
        return len(self.values) - 1

    def tensor(self, name: str) -> _Index:
        if name not in self._tensors:
            self._tensors[name] = _Index(self._add(self._new_tensor(name)))
        return self._tensors[name]

    def _new_tensor(self, name: str) -> Any:
        dtype, shape = self._described[name]
        buffer, allocation = 0, None
        # Bounded, so that an output comes back with the shape that the kernel gave it.
        dynamism = schema.TensorShapeDynamism.DYNAMIC_BOUND
        if name in self._weights:
            buffer, dynamism = len(self.buffers), schema.TensorShapeDynamism.STATIC
            self.buffers.append(schema.Buffer(self._weights[name]))
        else:
            high, low = divmod(self.arena_bytes, 1 << 32)
            allocation = schema.AllocationDetails(_ARENA, low, high)
            size = torch.Size(shape).numel() * getattr(torch, dtype).itemsize
            self.arena_bytes += (size // _ALIGNMENT + 1) * _ALIGNMENT
        return schema.Tensor(
            scalar_type=_scalar_type(dtype),
            storage_offset=0,
            sizes=shape,
            dim_order=list(range(len(shape))),
            requires_grad=False,
            layout=0,
            data_buffer_idx=buffer,
            allocation_info=allocation,
            shape_dynamism=dynamism,
        )

    def _argument(self, value: Any, kind: str) -> int:
        """`kind` is its type in the operator's schema, such as "Optional[List[int]]"."""
        if isinstance(value, _Index):
            return value.at
        if isinstance(value, list):
            if "Optional[Tensor]" in kind:
                return self._add(schema.OptionalTensorList([x.at if x else -1 for x in value]))
            if "float" in kind:
                return self._add(schema.DoubleList([float(number) for number in value]))
            holder = schema.TensorList if "Tensor" in kind else schema.IntList
            return self._add(holder([self._argument(each, "") for each in value]))
        if value is None:
            return self._add(schema.Null())
        if isinstance(value, torch.dtype):
            dtype = str(value).removeprefix("torch.")
            return self._add(schema.Int(int(_scalar_type(dtype))))
        if isinstance(value, float) or "float" in kind:
            if value == 0 and math.copysign(1, value) < 0:
                raise Skip("the serialiser writes a scalar -0.0 as 0.0, so no kernel would see it")
            return self._add(schema.Double(float(value)))
        holders = {bool: schema.Bool, int: schema.Int, str: schema.String}
        return self._add(holders[type(value)](value))

    def call(self, call: dict[str, Any]) -> None:
        kernel = out_variant(call["op"], self._registered)._schema
        called = kernel if "::" in call["op"] else operator(call["op"])._schema
        names = [each.name for each in called.arguments]
        given = {**dict(zip(names, call["args"])), **call["kwargs"]}
        arguments = []
        for each in kernel.arguments:
            if not each.is_out:
                value = decoded(given.get(each.name, each.default_value), self.tensor)
                arguments.append(self._argument(value, str(each.type)))
        results = [self.tensor(name).at for name in call["results"]]
        # After the `out` arguments comes one more slot, for what the kernel returns.
        if not kernel.returns:
            arguments += [self._add(schema.TensorList(results))] * 2
        elif len(results) == 1:
            arguments += results * 2
        else:
            arguments += [*results, self._add(schema.TensorList(results))]
        self.instructions.append(
            schema.Instruction(schema.KernelCall(len(self.operators), arguments))
        )
        self.operators.append(schema.Operator(kernel.name, kernel.overload_name))


def _scalar_type(dtype: str) -> Any:
    name = _SCALAR_TYPES.get(dtype, dtype.upper().replace("_", ""))
    if name not in schema.ScalarType.__members__:
        raise Unsupported(f"ExecuTorch has no {dtype}")
    return schema.ScalarType[name]


def write(request: Request, core: Decomposed, registered: frozenset[str]) -> bytes:
    """The .pte file."""
    _need_kernels([call["op"] for call in core.calls], registered)
    writer = _Writer(request, core, registered)
    for call in core.calls:
        writer.call(call)
    inputs = [writer.tensor(each.name).at for each in writer.fed]
    outputs = [writer.tensor(name).at for name, _ in request.outputs]
    plan = schema.ExecutionPlan(
        name="forward",
        container_meta_type=schema.ContainerMetadata("", ""),
        values=writer.values,
        inputs=inputs,
        outputs=outputs,
        chains=[schema.Chain(inputs, outputs, writer.instructions, None)],
        operators=writer.operators,
        delegates=[],
        non_const_buffer_sizes=[0, writer.arena_bytes],
    )
    program = schema.Program(
        version=0,
        execution_plan=[plan],
        constant_buffer=writer.buffers,
        backend_delegate_data=[],
        segments=[],
        constant_segment=schema.SubsegmentOffsets(0, []),
    )
    return bytes(_serialiser.serialize_pte_binary(_serialiser.PTEFile(program)))
