"""An ONNX backend that is ONNX Runtime but for one fault, which its `device` names."""

import os

import ml_dtypes
import numpy as np
import onnxruntime

_calls = 0
_NOTHINGS = {"none": None, "empty-dict": {}, "list-of-none": [None], "text": 7}


def _to_tf32(values):
    bits = values.view(np.uint32)
    return ((bits + np.uint32(0x1000)) & np.uint32(0xFFFFE000)).view(np.float32)


def _through(dtype):
    return lambda values: values.astype(dtype).astype(np.float32)


# How a device rounds what goes in, and what comes out.
_ROUNDINGS = {
    "tf32": (_to_tf32, np.asarray),
    "float16": (_through(np.float16),) * 2,
    "bfloat16": (_through(ml_dtypes.bfloat16),) * 2,
    "bfloat16-inputs": (_through(ml_dtypes.bfloat16), np.asarray),
}


class Prepared:
    def __init__(self, model, fault):
        self.model, self.fault = model, fault

    def honestly(self, inputs):
        options = onnxruntime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = 4, 1
        self.model.opset_import[0].version = min(self.model.opset_import[0].version, 22)
        self.model.ir_version = min(self.model.ir_version, 10)
        session = onnxruntime.InferenceSession(self.model.SerializeToString(), options)
        names = [each.name for each in self.model.graph.input]
        return session.run(None, dict(zip(names, inputs, strict=True)))

    def run(self, inputs):
        global _calls
        _calls += 1
        fault, opset = self.fault, self.model.opset_import[0].version
        if fault in _ROUNDINGS:
            going_in, coming_out = _ROUNDINGS[fault]
            return [coming_out(each) for each in self.honestly(list(map(going_in, inputs)))]
        if fault == "raises-from-third-call" and _calls >= 3:
            raise RuntimeError("out of handles")
        if fault == "dies-from-third-call" and _calls >= 3:
            os.abort()
        if fault == "declines" or (fault == "raises-on-empty" and not inputs[0].size):
            raise RuntimeError("E42: no such kernel")
        try:
            outputs = self.honestly(inputs)
        except Exception:
            if fault in _NOTHINGS:
                return _NOTHINGS[fault]
            raise
        is_wrong = {
            "wrong": True,
            "wrong-from-third-call": _calls >= 3,
            "wrong-from-opset-14": opset >= 14,
        }
        if is_wrong.get(fault):
            return [each + 1 for each in outputs]
        change = {"zeros": np.zeros_like, "loses-nan": np.nan_to_num}.get(fault, np.asarray)
        return [change(each) for each in outputs]


def prepare(model, device="CPU"):
    return Prepared(model, device)
