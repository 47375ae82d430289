"""A runner of ONNX models with one planted fault, named by its option `slip`."""

import os

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from opconform_runner import Reply, Tensor, Unsupported

NARROWER = {"int64": np.int32, "float64": np.float32}


class Runner:
    version = "1"

    def __init__(self, options):
        self.slip, self.is_spoilt = options["slip"], False
        self.ops = options["ops"].split() if "ops" in options else None

    def fetched(self, y, op):
        y, slip = np.asarray(y), self.slip
        if slip == "widens" and y.dtype.name == "bfloat16":
            return y.astype(np.float32)
        if slip == "signs" and y.dtype == np.uint32:
            return y.view(np.int32)
        if slip == "narrows" and y.dtype.name in NARROWER:
            return y.astype(NARROWER[y.dtype.name]).astype(y.dtype)
        if slip == "swaps bytes" and y.dtype == np.int16:
            return y.byteswap()
        if slip == "bad kernel" and op == "Slice" and y.dtype == np.int8:
            return np.zeros_like(y)
        return np.ascontiguousarray(y) if slip == "loses rank" else y

    def evaluator(self, model):
        if self.is_spoilt:
            raise RuntimeError("the context is lost")
        if self.ops is not None and any(node.op_type not in self.ops for node in model.graph.node):
            raise Unsupported("no such kernel")
        has_weights = model.graph.initializer and model.graph.node[0].op_type in ("Sub", "Concat")
        if self.slip == "forgets consts" and has_weights:
            return {}["weights"]
        try:
            return ReferenceEvaluator(model)
        except NotImplementedError as error:
            if self.slip == "never declines":
                raise
            raise Unsupported(str(error)) from error

    def load(self, request):
        model = onnx.load_from_string(request.payload)
        evaluator = self.evaluator(model)

        def run(inputs):
            inputs = request.inputs if self.slip == "is stale" else inputs
            names = [tensor.name for tensor in inputs]
            names = names[::-1] if self.slip == "swaps inputs" else names
            feeds = {name: x.typed() for name, x in zip(names, inputs, strict=True)}
            try:
                outputs = evaluator.run(None, feeds)
            except Exception as error:
                self.is_spoilt = self.slip == "is spoilt"
                if self.slip == "dies":
                    os._exit(1)
                if self.slip == "always declines":
                    raise Unsupported(str(error)) from error
                raise
            outputs = outputs[::-1] if self.slip == "swaps outputs" else outputs
            op = model.graph.node[0].op_type
            return Reply([Tensor.of(self.fetched(y, op)) for y in outputs])

        return run
