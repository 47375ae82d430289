"""Seeded inputs, for a model that is given none."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from opconform.model.dtypes import Array, Shape, integer_range, is_integer, to_numpy
from opconform.reference.errors import TooLarge, require_room
from opconform.reference.recipes.randomness import Random
from opconform.whole_models.inputs import Wanted, refusal, wanted_by
from opconform.whole_models.network import Network

# From the least to the greatest value. Where one is refused, the next is tried.
_INTEGERS = ((0, 999), (0, 99), (0, 9), (0, 1), (0, 0), (1, 1))
_FLOATS = ((-1.0, 1.0), (0.5, 1.0), (0.0, 0.0))
_MOST_SETTINGS = 4  # a float input this short is likely a scale or a speed
_SEQUENCE, _IMAGE_SIDE, _CHANNELS = 16, 64, 3


class MadeUp:
    def __init__(self, network: Network, dims: Mapping[str, int], seed: int) -> None:
        self._network = network
        self._seed = seed
        self._wanted = wanted_by(network)
        self._dims = dict(dims)
        self._shapes = {wanted.name: self._shape(wanted) for wanted in self._wanted}
        self._refusals = dict.fromkeys(network.inputs, 0)

    @property
    def remark(self) -> str:
        dims = ", ".join(f"{name}={length}" for name, length in self._dims.items())
        return (
            f"The inputs are made up, from seed {self._seed}{dims and f', with {dims}'}. "
            "Real ones, through --inputs, may show more."
        )

    def values(self) -> dict[str, Array]:
        return {wanted.name: self._drawn(wanted) for wanted in self._wanted}

    def narrow(self, names: Collection[str]) -> bool:
        """Takes these inputs to a safer range. False if none has one left."""
        narrowed = [
            wanted.name
            for wanted in self._wanted
            if wanted.name in names and self._refusals[wanted.name] < len(self._ranges(wanted)) - 1
        ]
        # A mask of zeros hides the whole input, so masks come last.
        for name in [name for name in narrowed if "mask" not in name.casefold()] or narrowed:
            self._refusals[name] += 1
        return bool(narrowed)

    def _shape(self, wanted: Wanted) -> Shape:
        if wanted.shape is None:
            raise refusal(self._network, f"{wanted.name!r} can't be made up, so pass --inputs")
        rank = len(wanted.shape)
        shape = tuple(
            self._dims.setdefault(x, _usual_length(x, axis, rank)) if isinstance(x, str) else x
            for axis, x in enumerate(wanted.shape)
        )
        try:
            require_room(shape)
        except TooLarge as size:
            raise refusal(self._network, f"{wanted.name!r} is too large: {size}") from None
        return shape

    def _ranges(self, wanted: Wanted) -> tuple[tuple[float, float], ...]:
        name, shape = wanted.name.casefold(), self._shapes[wanted.name]
        if "mask" in name or wanted.dtype == "bool":
            return (1, 1), (0, 0)
        if not is_integer(wanted.dtype):
            return _FLOATS[1:] if np.prod(shape) <= _MOST_SETTINGS else _FLOATS
        if len(shape) <= 1 and re.search(r"len(gth)?s?\b", name):
            sequence = next((other[1] for other in self._shapes.values() if len(other) > 1), 1)
            return (sequence, sequence), (1, 1)
        if to_numpy(wanted.dtype).itemsize == 1:  # pixels, or quantised data
            return integer_range(wanted.dtype), *_INTEGERS[2:]
        return _INTEGERS

    def _drawn(self, wanted: Wanted) -> Array:
        random, shape = Random(f"{self._seed}/{wanted.name}"), self._shapes[wanted.name]
        low, high = self._ranges(wanted)[self._refusals[wanted.name]]
        if wanted.dtype == "string":
            return random.integers(shape, 0, 9).astype(str).astype(object)
        if is_integer(wanted.dtype):
            return random.integers(shape, int(low), int(high)).astype(to_numpy(wanted.dtype))
        return random.uniform(shape, low, high).astype(to_numpy(wanted.dtype))


def _usual_length(name: str, axis: int, rank: int) -> int:
    word = name.casefold()
    if re.search("seq|len|time|frame|sample|token", word.rpartition(":")[2]):
        return _SEQUENCE
    if axis == 0 or "batch" in word:
        return 1
    if rank < 4:
        return _SEQUENCE
    return _CHANNELS if "channel" in word or axis == 1 else _IMAGE_SIDE
