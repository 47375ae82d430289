"""Runs programs, in a process of its own. It needs NumPy and the runtime, but not opconform."""

import ctypes
import platform
from ctypes.util import find_library

import numpy as np
from opconform_runner import Reply, Request, Tensor, Unsupported

SUFFIXES_AND_TYPES = {"float32": ("f", ctypes.c_float), "float64": ("", ctypes.c_double)}


class Runner:
    device = "cpu"

    def __init__(self, options: dict[str, str]) -> None:
        self._library = ctypes.CDLL(options.get("library") or find_library("m"))
        self.version = options.get("library") or " ".join(platform.libc_ver())

    def run(self, request: Request) -> Reply:
        (x,) = request.inputs
        if x.dtype not in SUFFIXES_AND_TYPES:
            raise Unsupported(f"libm has no functions for {x.dtype}")
        suffix, c_type = SUFFIXES_AND_TYPES[x.dtype]
        name = request.meta["function"] + suffix
        if not hasattr(self._library, name):
            raise Unsupported(f"this libm has no {name}")
        function = ctypes.CFUNCTYPE(c_type, c_type)((name, self._library))
        values = [function(value) for value in x.array.flat]
        return Reply([Tensor.of(np.array(values, x.dtype).reshape(x.array.shape))])
