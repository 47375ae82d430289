"""Builds softmax.c, and offers it to opconform: `opconform run generated -b ./kernels.py`."""

import ctypes
import math
import subprocess
import tempfile
from pathlib import Path

import numpy as np

# Each worker builds its own copy, so an edit to the C file is never missed.
with tempfile.TemporaryDirectory() as folder:
    source, built = Path(__file__).with_name("softmax.c"), Path(folder, "softmax.so")
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", built, "-lm"], check=True)
    library = ctypes.CDLL(str(built))

floats = np.ctypeslib.ndpointer(np.float32, flags="C_CONTIGUOUS")
library.softmax.argtypes = [floats, floats, ctypes.c_size_t, ctypes.c_size_t]
library.softmax.restype = None


def Softmax(x: np.ndarray, *, axis: int = -1) -> np.ndarray:
    if x.dtype != np.float32:
        raise NotImplementedError(f"softmax.c has no kernel for {x.dtype}")
    rows = np.ascontiguousarray(np.moveaxis(x, axis, -1))
    y = np.empty_like(rows)
    library.softmax(rows, y, math.prod(rows.shape[:-1]), rows.shape[-1])
    return np.moveaxis(y, -1, axis)
