"""Holds the selected cases on disk, so that all are checked first and memory stays flat."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from opconform.suites.selection import Selected

# A case's id and its pickled `Selected`, which only the process that runs it needs to open.
Entry: TypeAlias = tuple[str, bytes]


class StoredCases:
    """An unnamed temporary file. It can be read any number of times, also at once."""

    def __init__(self, selection: Iterable[Selected]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - `close` does it
        self._count = 0
        try:
            for selected in selection:
                pickle.dump((selected.ref.id, pickle.dumps(selected)), self._file)
                self._count += 1
        except BaseException:
            self.close()
            raise

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Entry]:
        offset = 0
        for _ in range(self._count):
            self._file.seek(offset)
            entry: Entry = pickle.load(self._file)
            offset = self._file.tell()
            yield entry

    def close(self) -> None:
        self._file.close()
