"""An ONNX backend that is unoptimised ONNX Runtime, after a wrong rewrite that `device` names."""

import os
from itertools import count

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

_loads = count()


def _constant(graph, name, value):
    graph.initializer.append(numpy_helper.from_array(np.float32(value), name))
    return name


def _pairs(graph, first, second):
    """As an optimiser finds them: nothing else needs the value between."""
    shown = {output.name for output in graph.output}
    for node in graph.node:
        readers = [other for other in graph.node if node.output[0] in other.input]
        is_hidden = node.output[0] not in shown and len(readers) == 1
        if node.op_type == first and is_hidden and readers[0].op_type == second:
            yield node, readers[0]


def _scale(graph, nodes, factor):
    for node in list(nodes):
        name = node.output[0]
        node.output[0] = f"{name}/right"
        scale = _constant(graph, f"{name}/factor", factor)
        graph.node.append(helper.make_node("Mul", [node.output[0], scale], [name]))


def _round_to_tf32(graph):
    """Veltkamp's splitting keeps 11 bits."""
    split = _constant(graph, "split", 2**13 + 1)
    for node in [node for node in graph.node if node.op_type == "Conv"]:
        for at, x in enumerate(node.input[:2]):
            big, rest, kept = (f"{node.output[0]}/{at}/{word}" for word in ("big", "rest", "kept"))
            graph.node.append(helper.make_node("Mul", [x, split], [big]))
            graph.node.append(helper.make_node("Sub", [big, x], [rest]))
            graph.node.append(helper.make_node("Sub", [big, rest], [kept]))
            node.input[at] = kept


def _rewrite(graph, fault):
    kind, *words = fault.split("-")
    is_open = any(x.dim_param for value in graph.input for x in value.type.tensor_type.shape.dim)
    if kind == "tf32":
        _round_to_tf32(graph)
    elif kind == "kernel":
        _scale(graph, (node for node in graph.node if node.op_type == words[0]), float(words[1]))
    elif kind == "fusion":
        _scale(graph, (last for _, last in _pairs(graph, *words[:2])), float(words[2]))
    elif kind == "single" and len(graph.output) > 1:
        raise RuntimeError("only one output")
    elif kind == "refuses" or (kind == "symbolic" and is_open):
        if any(node.op_type == words[0] for node in graph.node):
            raise RuntimeError("can't infer a shape")
    elif kind in ("raises", "dies", "flaky") and any(_pairs(graph, *words)):
        if kind == "dies":
            os.abort()
        if kind == "raises" or next(_loads) % 3 < 2:
            raise RuntimeError("the fused layer has no buffer")


class Prepared:
    def __init__(self, model, fault):
        _rewrite(model.graph, fault)
        options = onnxruntime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = 4, 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self.session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def run(self, inputs):
        names = [each.name for each in self.session.get_inputs()]
        return self.session.run(None, dict(zip(names, inputs, strict=True)))


def supports_device(_):
    return True


def prepare(model, device):
    return Prepared(model, device)
