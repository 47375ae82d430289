"""Keeps every value of a model on disk, so that memory holds only those in use."""

import pickle
import tempfile
from typing import NamedTuple

from opconform.model.dtypes import Array, Shape, name_of
from opconform.model.errors import UsageError
from opconform.spec.tensor_files import from_tensor_proto
from opconform.whole_models.network import Network


class Stored(NamedTuple):
    dtype: str
    shape: Shape
    offset: int


class Activations:
    """An unnamed temporary file. The model's weights can be read through it too."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - `close` does it
        self.stored: dict[str, Stored] = {}

    def __setitem__(self, name: str, values: Array) -> None:
        self.stored[name] = Stored(name_of(values.dtype), values.shape, self._file.seek(0, 2))
        pickle.dump(values, self._file, pickle.HIGHEST_PROTOCOL)

    def __getitem__(self, name: str) -> Array:
        if name in self.stored:
            self._file.seek(self.stored[name].offset)
            values: Array = pickle.load(self._file)
            return values
        try:
            return from_tensor_proto(self._network.weights[name])
        except ValueError as cause:
            raise UsageError(f"{self._network.path}: its weight {name!r} {cause}") from None

    def close(self) -> None:
        self._file.close()
