import pytest

from opconform.model.errors import SpecError
from opconform.spec.reader import read_spec


@pytest.fixture
def read(tmp_path):
    """Reads a spec's text to its cases."""

    def read(text):
        path = tmp_path / "s.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return list(read_spec(path))

    return read


@pytest.fixture
def faults(read):
    """Reads a malformed spec's text to its faults, as "line: cause"."""

    def faults(text):
        with pytest.raises(SpecError) as caught:
            read(text)
        return [f"{fault.line}: {fault.cause}" for fault in caught.value.faults]

    return faults
