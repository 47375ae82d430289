"""What PyTorch says of its quantised kernels: what they refuse, and how they round and sum."""

from functools import partial
from pathlib import Path

import numpy as np

from opconform.adapters.limits import Failure, OtherMeaning, Refusal
from opconform.adapters.limits.saturation import PRODUCTS, cpu_saturates, in_seven_bits
from opconform.model.dtypes import Array


def _calls(failure: Failure, *prefixes: str) -> bool:
    return any(call["op"].startswith(prefixes) for call in failure.meta.get("calls", ()))


def _operands(failure: Failure) -> list[Array]:
    """QuantizeLinear's data, scale and zero point in float32, ready to broadcast."""
    given = [tensor.values.astype(np.float32) for tensor in failure.case.inputs if tensor]
    x, *settings = [*given, np.zeros((), np.float32)][:3]
    trailing = x.ndim - 1 - failure.case.attrs.get("axis", 1) % max(x.ndim, 1)
    shapes = [(-1, *[1] * trailing) if values.size > 1 else () for values in settings]
    return [x, *map(np.reshape, settings, shapes)]


def _is_a_step_off_at_ties(failure: Failure) -> bool:
    if not (failure.got and _calls(failure, "quantize_per_")):
        return False
    x, scale, zero_point = (values.astype(np.float64) for values in _operands(failure))
    with np.errstate(all="ignore"):
        return failure.is_wrong_only_where(np.abs(x / scale + zero_point - failure.got[0]) == 0.5)


def _follows_the_reciprocal(failure: Failure) -> bool:
    if not (failure.got and _calls(failure, "quantized_decomposed::quantize_per_")):
        return False
    x, scale, zero_point = _operands(failure)
    with np.errstate(all="ignore"):
        return failure.is_wrong_only_where(np.rint(x * (1 / scale)) + zero_point == failure.got[0])


def _engine_saturates(engine: str) -> bool:
    """oneDNN uses either kind of VNNI, and FBGEMM only AVX-512's."""
    if engine in ("fbgemm", "x86") and (info := Path("/proc/cpuinfo")).exists():
        flags = info.read_text().split()
        return "avx2" in flags and "avx512_vnni" not in flags
    return engine == "onednn" and cpu_saturates()


def _may_saturate(failure: Failure) -> bool:
    is_product = _calls(failure, "quantized::conv", "quantized::linear")
    if not (failure.kind == "value" and is_product):
        return False
    x = failure.case.inputs[0]
    is_large = x is not None and bool((x.values > 127).any())
    return is_large and _engine_saturates(failure.options.get("engine", ""))


RECIPROCAL_SCALE = OtherMeaning(
    reason="PyTorch multiplies by the scale's reciprocal, which can move a tie to its other side",
    source='torch/ao/quantization/fx/_decomposed.py: "torch.round(input * inv_scale) + zero_point"',
    ops=("QuantizeLinear",),
    covers=_follows_the_reciprocal,
)

EXCUSES = (
    OtherMeaning(
        reason="PyTorch adds the zero point before it rounds, so a tie may go the other way",
        source='its Quantization API Reference: "clamp(x_input/s + z, Q_min, Q_max)"',
        ops=("QuantizeLinear",),
        covers=_is_a_step_off_at_ties,
    ),
    RECIPROCAL_SCALE,
    OtherMeaning(
        reason="on this CPU, which lacks VNNI, the engine's sums of uint8 times int8 saturate in "
        "16 bits; with 7-bit data it is right",
        source='torch/ao/quantization/observer.py, on reduce_range: "we need to ensure that the '
        'vpmaddubsw instruction does not overflow"',
        ops=PRODUCTS,
        covers=_may_saturate,
        twin=partial(in_seven_bits, dtype="uint8"),
    ),
)

REFUSALS = (
    Refusal(
        words="Expected (input|activation) data type QUInt8 but got QInt8",
        source='FBGEMM and QNNPACK: "Expected activation data type QUInt8 but got QInt8"',
    ),
    Refusal(
        words=r"\(ONEDNN\): data type of input should be QUint8",
        source='quantized::conv2d: "(ONEDNN): data type of input should be QUint8."',
    ),
    Refusal(
        words="ONEDNN only supports symmetric quantization of weight",
        source='quantized::linear_prepack: "ONEDNN only supports symmetric quantization of weight"',
    ),
    Refusal(
        words="Per Channel Quantization is currently disabled for transposed conv",
        source='quantized::conv_transpose2d_prepack: "Per Channel Quantization is currently '
        'disabled for transposed conv"',
    ),
    Refusal(
        words="Promotion for uint16, uint32, uint64 types is not supported",
        source='dequantize_per_channel: "Promotion for uint16, uint32, uint64 types is not '
        'supported"',
    ),
)
