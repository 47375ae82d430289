from pathlib import Path

import pytest
from small_models import convnet


@pytest.fixture
def miscompiling(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1] / "support"), prepend=":")
    return lambda fault: f"onnx-backend:module=miscompiling_backend,device={fault},label=faulty"


@pytest.fixture
def net(tmp_path):
    return convnet(tmp_path / "net.onnx")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "small.onnx"
