"""An ONNX backend that is unoptimised ONNX Runtime but for one fault, which its `device` names."""

import os

import numpy as np
import onnxruntime


class Prepared:
    def __init__(self, model, fault):
        self.fault, self.runs = fault, []
        ops = [node.op_type for node in model.graph.node]
        if fault == "refuses-abs" and "Abs" in ops:
            raise NotImplementedError("no Abs") if len(ops) == 1 else RuntimeError("it broke")
        for node in model.graph.node:
            is_merged = fault == "drops-abs-after-neg" and "Neg" in ops
            if node.op_type == "Abs" and (fault == "abs-is-identity" or is_merged):
                node.op_type = "Identity"
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level, options.intra_op_num_threads = 4, 1
        self.session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        self.names = [value.name for value in model.graph.input]

    def run(self, inputs):
        outputs = self.session.run(None, dict(zip(self.names, inputs, strict=True)))
        self.runs.append(outputs)
        if self.fault == "stale":
            return self.runs[0]
        if self.fault == "dies-on-third-run" and len(self.runs) == 3:
            os.abort()
        if self.fault == "scribbles" and inputs[0].flags.writeable:
            inputs[0][...] = 0
        if self.fault == "works-in-place":
            inputs[0][...] = outputs[0]
        if self.fault == "reuses-its-output":
            np.copyto(self.runs[0][0], outputs[0])
            return self.runs[0]
        return outputs


def prepare(model, device="CPU"):
    return Prepared(model, device)
