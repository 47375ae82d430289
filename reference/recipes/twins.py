"""Drafts that every operator gets by varying its own.

Runtimes keep a kernel for each dtype, and parse an attribute only when it is stated. So the float32
drafts that try attributes, axes and optional inputs are repeated in other dtypes, and with their
defaults written out. Which ones is decided by a hash of the name, so adding a draft changes no
other. Quantised drafts are repeated with an output range that is too narrow.
"""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opconform.model.dtypes import Array, is_float
from opconform.model.steering import steering_inputs
from opconform.reference.recipes.draft import Draft, Fill, words

_FORM = frozenset({"attributes", "defaults", "negative-axis", "negative-index", "optional"})

# Each draft gets a twin from each group: in one of its dtypes, or in none where that is "".
_COPYING = (("float16", "int8", "int32", "int64"),)
_COMPARING = (("float16", "float64"), ("int8", "int32", "int64"))
_SUMMING = (("float16", "float64"), ("int32", "int64"))
_FLOATING = (("float16",), ("float64", ""))
_SAMPLED = (("float16", "float16", "float64", "", "", ""),)

_OTHER_DTYPES: dict[str, Sequence[Sequence[str]]] = {
    op: groups
    for groups, names in (
        (_COPYING, "CenterCropPad Compress Concat DepthToSpace Gather GatherElements GatherND"),
        (_COPYING, "Pad Reshape ReverseSequence Slice SpaceToDepth Split TensorScatter Transpose"),
        (_COPYING, "Trilu"),
        (_COMPARING, "ArgMax ArgMin ReduceMax ReduceMin TopK"),
        (_SUMMING, "ReduceL1 ReduceSum ReduceSumSquare"),
        (_FLOATING, "BatchNormalization CumProd CumSum GridSample GroupNormalization Hardmax"),
        (_FLOATING, "InstanceNormalization LayerNormalization LogSoftmax LpNormalization"),
        (_FLOATING, "RMSNormalization ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean"),
        (_FLOATING, "ReduceProd ScatterElements ScatterND Softmax"),
        (_SAMPLED, "Attention AveragePool Col2Im Conv ConvTranspose GRU LRN LSTM LpPool MaxPool"),
        (_SAMPLED, "NegativeLogLikelihoodLoss RNN Resize SoftmaxCrossEntropyLoss"),
    )
    for op in names.split()
}
_STATED_ONE_IN = 8
# These have keywords that only their older opsets know.
_NOT_STATED = frozenset({"Clip", "Dropout", "Pad"})
# Edge runtimes take these with one output scale only.
_FIXED_SCALE = frozenset({"LogSoftmax", "LpNormalization", "Sigmoid", "Softmax", "Tanh"})


def twins(op: str, own: Sequence[Draft], defaults: Mapping[str, Any]) -> Iterator[Draft]:
    """`defaults` are those of the operator's attributes."""
    taken = {(draft.dtype, draft.name) for draft in own}
    for draft in own:
        if op not in _FIXED_SCALE:
            yield from _saturating(draft)
        if draft.dtype != "float32" or draft.expect_error or _FORM.isdisjoint(draft.tags):
            continue
        for salt, group in enumerate(_OTHER_DTYPES.get(op, ())):
            dtype = group[_number(draft, salt) % len(group)]
            if dtype and (dtype, draft.name) not in taken:
                yield _retyped(op, draft, dtype)
        is_chosen = "defaults" in draft.tags or _number(draft, -1) % _STATED_ONE_IN == 0
        can_state = draft.opset is None and op not in _NOT_STATED
        if is_chosen and can_state and defaults.keys() - draft.attrs.keys():
            name = words(draft.name, "defaults-stated")
            yield replace(draft, name=name, attrs={**defaults, **draft.attrs}, tags=["attributes"])


def _saturating(draft: Draft) -> Iterator[Draft]:
    if draft.quant is None or draft.activation:
        return
    if all(fill.quant != draft.quant for fill in draft.inputs if fill):
        quant = replace(draft.quant, scale=tuple(scale / 4 for scale in draft.quant.scale))
        name = words(draft.name, "saturating")
        yield replace(draft, name=name, quant=quant, tags=[*draft.tags, "saturation"])


def _number(draft: Draft, salt: int) -> int:
    # The product mixes CRC's bits, which are linear in the name's.
    return zlib.crc32(f"{salt}/{draft.name}".encode()) * 0x9E3779B1 >> 32


def _as_integers(values: Array) -> Array:
    return np.asarray(np.clip(np.trunc(values * 25), -120, 120))


def _retyped(op: str, draft: Draft, dtype: str) -> Draft:
    def retyped(position: int, fill: Fill | None) -> Fill | None:
        if fill is None or fill.dtype != "float32" or position in steering_inputs(op):
            return fill
        return replace(fill if is_float(dtype) else fill.then(_as_integers), dtype=dtype)

    inputs = [retyped(position, fill) for position, fill in enumerate(draft.inputs)]
    gives = draft.gives and [dtype if each == "float32" else each for each in draft.gives]
    if gives and op == "LayerNormalization":  # its statistics stay float32
        gives = [dtype, *(each and "float32" for each in gives[1:])]
    return replace(draft, dtype=dtype, inputs=inputs, gives=gives)
