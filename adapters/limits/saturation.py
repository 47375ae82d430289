"""x86 CPUs without VNNI add each two products of uint8 and int8 in 16 bits, which may saturate."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from opconform.adapters.limits import Failure
from opconform.model.case import Case, Tensor

PRODUCTS = (
    *("Conv", "ConvInteger", "ConvTranspose", "QLinearConv"),
    *("Gemm", "MatMul", "MatMulInteger", "QLinearMatMul"),
    *("com.microsoft.DynamicQuantizeMatMul", "com.microsoft.MatMulIntegerToFloat"),
)
_MOST_HARMLESS = 64  # 2 * 255 * 64 fits in int16


@cache
def cpu_saturates() -> bool:
    info = Path("/proc/cpuinfo")
    flags = set(info.read_text().split()) if info.exists() else set()
    return "ssse3" in flags and flags.isdisjoint({"avx512_vnni", "avx_vnni"})


def is_wrong_where_sums_saturate(failure: Failure) -> bool:
    """Of a runner that `cmd=` starts, the CPU is not known."""
    is_here = "cmd" not in failure.options and failure.device in ("", "CPU", "CPUExecutionProvider")
    return failure.kind == "value" and is_here and cpu_saturates()


def may_saturate(failure: Failure) -> bool:
    signed = (each.values for each in failure.case.tensors if each.dtype == "int8")
    is_large = any((abs(values.astype(int)) > _MOST_HARMLESS).any() for values in signed)
    return is_large and is_wrong_where_sums_saturate(failure)


def in_seven_bits(case: Case, dtype: str = "int8") -> Case:
    """The remedy that the runtimes give. Zero points are halved too, to keep results in range."""

    def halved(tensor: Tensor | None) -> Tensor | None:
        if tensor is None or tensor.dtype != dtype:
            return tensor
        quant = tensor.quant and replace(
            tensor.quant, zero_point=tuple(zero // 2 for zero in tensor.quant.zero_point)
        )
        return replace(tensor, data=np.asarray(tensor.values // 2), quant=quant)

    return replace(case, inputs=tuple(map(halved, case.inputs)), then=()).without_goldens()
