from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1] / "support"), prepend=":")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def profile():
    def write(text):
        Path("p.yaml").write_text(f"format: 1\n{text}\n")
        return "p.yaml"

    return write


@pytest.fixture
def spec():
    """One Add on vectors, at opset 18."""
    x = "{dtype: float32, data: [1, 2]}"
    Path("s.yaml").write_text(f"format: 1\ncases: [{{name: a, op: Add, inputs: [{x}, {x}]}}]")
    return Path("s.yaml")


@pytest.fixture
def npu():
    return Path(__file__).parents[2] / "examples/profile/npu.yaml"


@pytest.fixture
def miscompiling():
    return lambda fault, more: f"onnx-backend:module=miscompiling_backend,device={fault},{more}"
