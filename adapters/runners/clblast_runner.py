from __future__ import annotations

import ctypes
import os
from collections.abc import Sequence
from ctypes import c_size_t, c_void_p
from ctypes.util import find_library
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyopencl as cl

from .protocol import BadOutputs, Loaded, Raised, Reply, Request, Tensor, Unsupported, runtime_call

if TYPE_CHECKING:
    from numpy.typing import NDArray

# The numbers and names are those of clblast_c.h.
_LAYOUTS = {"row": 101, "column": 102}
_TRANSPOSES = {False: 111, True: 112}
_PRECISIONS = {"float16": "H", "float32": "S", "float64": "D"}
_LACKS = {-1024: "NotImplemented", -2044: "NoDoublePrecision", -2045: "NoHalfPrecision"}
_DEVICE_TYPES = ("cpu", "gpu", "accelerator")
# A float of any width that is made of this byte is a NaN, so a stray read spoils the result.
_POISON = 0xFF


def _matching(what: str, candidates: Sequence[Any], wanted: str | None) -> list[Any]:
    def matches(number: int, candidate: Any) -> bool:
        if wanted is None:
            return True
        if wanted.isdecimal():
            return number == int(wanted)
        if what == "device" and wanted.lower() in _DEVICE_TYPES:
            return bool(candidate.type & getattr(cl.device_type, wanted.upper()))
        return wanted.lower() in candidate.name.lower()

    found = [each for number, each in enumerate(candidates) if matches(number, each)]
    if not found:
        present = "; ".join(f"{number}: {each.name}" for number, each in enumerate(candidates))
        raise Unsupported(f"no OpenCL {what} matches {wanted or 'at all'}; found {present or 0}")
    return found


def _device(options: dict[str, str]) -> Any:
    try:
        platforms = _matching("platform", cl.get_platforms(), options.get("platform"))
    except cl.Error as error:
        raise Unsupported(f"no OpenCL driver is installed ({error})") from error
    devices = [device for platform in platforms for device in platform.get_devices()]
    return _matching("device", devices, options.get("device"))[0]


def _version(library: ctypes.CDLL) -> str:
    """CLBlast has no call for it, but the name of its file holds it: libclblast.so.1.5.3."""
    info = (ctypes.c_char_p * 4)()  # a Dl_info, whose first member is the path
    ctypes.CDLL(None).dladdr(library.CLBlastSgemm, info)
    name = os.path.basename(os.path.realpath(os.fsdecode(info[0] or b"")))
    return name.removeprefix("libclblast.so.")


def _scalar(value: float, dtype: str) -> Any:
    if dtype == "float16":
        return ctypes.c_uint16(int(np.float16(value).view(np.uint16)))
    return ctypes.c_float(value) if dtype == "float32" else ctypes.c_double(value)


def _poisoned(shape: Sequence[int], dtype: Any) -> NDArray[Any]:
    array: NDArray[Any] = np.empty(shape, dtype)
    array.view(np.uint8).fill(_POISON)
    return array


class _Matrices:
    """A stack of matrices on the device, with poison after each row or column."""

    def __init__(self, queue: Any, stack: NDArray[Any], layout: str, padding: int) -> None:
        self._queue = queue
        self._axes = (0, 1, 2) if layout == "row" else (0, 2, 1)
        lines = stack.transpose(self._axes)
        self._length = lines.shape[2]
        self._stored = _poisoned((*lines.shape[:2], self._length + padding), stack.dtype)
        self._stored[..., : self._length] = lines
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        self._buffer = cl.Buffer(queue.context, flags, hostbuf=self._stored)

    def arguments(self, batched: bool, may_repeat: bool = True) -> list[Any]:
        """The buffer, its offset, its leading dimension and, in a batch, its stride."""
        count, lines, leading = self._stored.shape
        stride = 0 if count == 1 and may_repeat else lines * leading
        sizes = [0, leading, stride] if batched else [0, leading]
        return [c_void_p(self._buffer.int_ptr), *map(c_size_t, sizes)]

    def read(self, name: str) -> NDArray[Any]:
        cl.enqueue_copy(self._queue, self._stored, self._buffer)
        if (self._stored[..., self._length :].copy().view(np.uint8) != _POISON).any():
            raise BadOutputs(f"CLBlast wrote to the padding of {name}")
        return self._stored[..., : self._length].transpose(self._axes)


class Runner:
    runtime = "clblast"
    marks_runtime_calls = True

    def __init__(self, options: dict[str, str]) -> None:
        if not options["padding"].isdecimal():
            raise Unsupported(f"padding is {options['padding']!r}, not a whole number from 0")
        self._layout, self._padding = options["layout"], int(options["padding"])
        path = options.get("library") or find_library("clblast")
        if path is None:
            raise Unsupported("libclblast was not found")
        self._library = ctypes.CDLL(os.path.expanduser(path))
        device = _device(options)
        self._queue = cl.CommandQueue(cl.Context([device]))
        self._compiled: set[tuple[Any, ...]] = set()
        self.version = _version(self._library)
        self.device = f"{device.name} ({device.platform.name} {device.driver_version})"

    def load(self, request: Request) -> Loaded:
        """CLBlast keeps its compiled kernels itself, so each feed repeats the call."""
        return lambda inputs: self._run(replace(request, inputs=inputs))

    def _run(self, request: Request) -> Reply:
        meta, dtype = request.meta, request.inputs[0].dtype
        if dtype not in _PRECISIONS:
            raise Unsupported(f"CLBlast has no GEMM for {dtype}")
        batched, transposed = meta["batched"], meta["transposed"]
        routine = f"CLBlast{_PRECISIONS[dtype]}gemm{'StridedBatched' if batched else ''}"
        if not hasattr(self._library, routine):
            raise Unsupported(f"this CLBlast has no {routine}")
        if (routine, *transposed) not in self._compiled:
            self._compiled.add((routine, *transposed))
            request.warming_up()

        stacks = [tensor.array for tensor in request.inputs]
        if len(stacks) == 2:
            # At beta = 0 GEMM must not read C, and must write all of it.
            stacks.append(_poisoned(meta["result"], dtype))
        a, b, c = (_Matrices(self._queue, each, self._layout, self._padding) for each in stacks)
        count, m, n = meta["result"]
        k = stacks[0].shape[1 if transposed[0] else 2]
        status = getattr(self._library, routine)(
            _LAYOUTS[self._layout],
            *(_TRANSPOSES[each] for each in transposed),
            *map(c_size_t, (m, n, k)),
            _scalar(meta["alpha"], dtype),
            *a.arguments(batched),
            *b.arguments(batched),
            _scalar(meta["beta"], dtype),
            *c.arguments(batched, may_repeat=False),
            *([c_size_t(count)] if batched else []),
            ctypes.byref(c_void_p(self._queue.int_ptr)),
            None,
        )
        if status in _LACKS:
            raise Unsupported(f"{routine} gave CLBlast{_LACKS[status]}")
        if status:
            raise Raised(f"{routine} gave status {status}; clblast_c.h names it")
        with runtime_call():  # a fault in its kernels surfaces here
            self._queue.finish()
        if self._padding:
            a.read("A")
            b.read("B")
        return Reply([Tensor(dtype, c.read("C").reshape(meta["shape"]))])
