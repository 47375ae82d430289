"""ONNX's own runner on ONNX Runtime, over the unexpanded node tests. Run it under pytest."""

import onnx.backend.test
import onnxruntime.backend

_runner = onnx.backend.test.BackendTest(onnxruntime.backend, __name__)
OnnxBackendNodeModelTest = _runner.test_cases["OnnxBackendNodeModelTest"]
for _name in list(vars(OnnxBackendNodeModelTest)):
    if _name.startswith("test_") and ("_expanded" in _name or not _name.endswith("_cpu")):
        delattr(OnnxBackendNodeModelTest, _name)
