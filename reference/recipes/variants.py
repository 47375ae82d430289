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

from opconform.definitions import Definition, definition_of
from opconform.definitions.names import split_name
from opconform.model.dtypes import Array, is_float
from opconform.reference.recipes.draft import Draft, Fill, words

_FORM = frozenset({"attributes", "defaults", "negative-axis", "negative-index", "optional"})

_STATED_ONE_IN = 8


def variants_of(op: str, own: Sequence[Draft], defaults: Mapping[str, Any]) -> Iterator[Draft]:
    """`defaults` are those of the operator's attributes."""
    definition = definition_of(*split_name(op))
    taken = {(draft.dtype, draft.name) for draft in own}
    for draft in own:
        if definition.variants.saturates:
            yield from _saturating(draft)
        if draft.dtype != "float32" or draft.expect_error or _FORM.isdisjoint(draft.tags):
            continue
        for salt, group in enumerate(definition.variants.dtypes):
            dtype = group[_number(draft, salt) % len(group)]
            if dtype and (dtype, draft.name) not in taken:
                yield _retyped(definition, draft, dtype)
        is_chosen = "defaults" in draft.tags or _number(draft, -1) % _STATED_ONE_IN == 0
        can_state = draft.opset is None and definition.variants.states_defaults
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


def _retyped(definition: Definition, draft: Draft, dtype: str) -> Draft:
    def retyped(position: int, fill: Fill | None) -> Fill | None:
        if fill is None or fill.dtype != "float32" or position in definition.steering:
            return fill
        return replace(fill if is_float(dtype) else fill.then(_as_integers), dtype=dtype)

    inputs = [retyped(position, fill) for position, fill in enumerate(draft.inputs)]
    kept = definition.variants.float32_outputs
    gives = draft.gives and [
        dtype if each == "float32" and at not in kept else each
        for at, each in enumerate(draft.gives)
    ]
    return replace(draft, dtype=dtype, inputs=inputs, gives=gives)
