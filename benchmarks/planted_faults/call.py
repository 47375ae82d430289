"""One node with its input values, and an honest way to run it."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from onnx import ModelProto, helper, numpy_helper

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

Array = np.ndarray[Any, Any]
_FATAL_ONLY = 4
_IR_VERSION = 10


@dataclass(frozen=True)
class Call:
    op: str
    opset: int
    inputs: tuple[Any, ...]  # arrays, and None for an omitted one
    attrs: Mapping[str, Any]
    outputs: tuple[str, ...]  # their names, and "" for an omitted one
    const: frozenset[int] = frozenset()  # the positions of the weights

    @property
    def x(self) -> Array:
        return np.asarray(self.inputs[0])

    @property
    def dtype(self) -> str:
        return self.x.dtype.name

    def has(self, position: int) -> bool:
        return position < len(self.inputs) and self.inputs[position] is not None

    def with_input(self, position: int, values: Any) -> "Call":
        inputs = [*self.inputs, *[None] * (position + 1 - len(self.inputs))]
        inputs[position] = None if values is None else np.asarray(values)
        return replace(self, inputs=tuple(inputs))

    def with_attrs(self, **changes: Any) -> "Call":
        """None removes an attribute."""
        attrs = {**self.attrs, **changes}
        return replace(self, attrs={key: each for key, each in attrs.items() if each is not None})

    def run(self) -> list[Array]:
        """On ONNX Runtime, or on onnx.reference where that has no kernel."""
        model = self._model()
        feeds = self._feeds()
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        try:
            session = onnxruntime.InferenceSession(
                model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=0
            )
        except Exception:
            return self.run_natively()
        types = [each.type for each in (*session.get_inputs(), *session.get_outputs())]
        if any(word in name for name in types for word in ("bfloat", "float8", "t4", "t2")):
            return self.run_natively()
        return [np.array(output) for output in session.run(None, feeds)]

    def run_natively(self) -> list[Array]:
        """On onnx.reference, which computes in the precision of its input."""
        from onnx.reference import ReferenceEvaluator

        with warnings.catch_warnings(action="ignore"):
            outputs = ReferenceEvaluator(self._model()).run(None, self._feeds())
        return [np.array(output) for output in outputs]

    def _feeds(self) -> dict[str, Array]:
        return {
            f"in{at}": np.array(values, order="C")
            for at, values in enumerate(self.inputs)
            if values is not None and at not in self.const
        }

    def _model(self) -> ModelProto:
        names = [f"in{at}" if self.has(at) else "" for at in range(len(self.inputs))]
        while names and not names[-1]:
            names.pop()
        node = helper.make_node(self.op, names, self.outputs)
        for key, value in self.attrs.items():
            is_empty = isinstance(value, list) and not value
            node.attribute.append(
                helper.make_attribute(key, value, attr_type=7 if is_empty else None)
            )
        fed = [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(values.dtype), values.shape
            )
            for name, values in self._feeds().items()
        ]
        weights = [
            numpy_helper.from_array(self.inputs[at], f"in{at}") for at in self.const if self.has(at)
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in self.outputs if name]
        graph = helper.make_graph([node], "call", fed, results, weights)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
