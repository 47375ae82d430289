"""A small model, with feeds, on which a fault shows."""

from typing import Any

import numpy as np
from onnx import ModelProto, helper, parser, shape_inference

from planted_graph_faults.graph import Array


class Witness:
    """`text` is a graph for onnx.parser, less its name.

    Each of `runs` gives values to inputs and to symbolic dimensions. Other inputs are random.
    """

    def __init__(self, text: str, *runs: dict[str, Any], opset: int = 17) -> None:
        self.text = f'<ir_version: 10, opset_import: ["" : {opset}]> witness {text}'
        self._runs = runs or ({},)

    def model(self) -> ModelProto:
        return shape_inference.infer_shapes(parser.parse_model(self.text), strict_mode=True)

    def runs(self) -> list[list[Array]]:
        random = np.random.default_rng(0)
        inputs = self.model().graph.input
        runs: list[list[Array]] = []
        for given in self._runs:
            runs.append([])
            for each in inputs:
                tensor = each.type.tensor_type
                shape = [given.get(dim.dim_param, dim.dim_value) for dim in tensor.shape.dim]
                values = given.get(each.name, random.uniform(-4, 4, shape))
                dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
                runs[-1].append(np.array(values).astype(dtype).reshape(shape))
        return runs
