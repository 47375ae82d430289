"""ONNX Runtime with its own optimiser off."""

import os
from collections.abc import Sequence

from onnx import ModelProto

from planted_graph_faults.graph import Array

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


class Refused(RuntimeError):
    """Whatever ONNX Runtime raised, in its words. Its own errors have no common base."""


def fed_names(model: ModelProto, count: int) -> list[str]:
    """Inputs that have an initializer may be left out."""
    names = [each.name for each in model.graph.input]
    defaults = {each.name for each in model.graph.initializer}
    return names if count == len(names) else [name for name in names if name not in defaults]


class Program:
    def __init__(self, model: ModelProto) -> None:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._model = model
        try:
            self._loaded = onnxruntime.InferenceSession(
                model.SerializeToString(), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:
            raise Refused(str(error)) from error

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        feeds = dict(zip(fed_names(self._model, len(inputs)), inputs, strict=True))
        try:
            return list(self._loaded.run(None, feeds))
        except Exception as error:
            raise Refused(str(error)) from error
