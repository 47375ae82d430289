"""Models that are small enough to build in a test."""

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper


def saved(path, text, opset=17, *, domains="", functions="", **weights):
    """`text` is a graph in ONNX's own notation. A weight that is a shape is drawn at random."""
    header = f'<ir_version: 8, opset_import: ["": {opset}{domains}]>'
    model, rng = onnx.parser.parse_model(f"{header} {text} {functions}"), np.random.default_rng(0)
    for name, weight in weights.items():
        if isinstance(weight, tuple):
            spread = np.prod(weight[1:] if len(weight) > 2 else weight[:1]) ** -0.5
            weight = rng.normal(0, spread, weight).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(weight), name))
    onnx.save(model, path)
    return path


def convnet(path, batch="1"):
    text = f"""net (float[{batch},32,8,8] image) => (float[{batch},5] scores) {{
        [conv1] a = Conv<pads=[1,1,1,1]>(image, w1)
        [relu1] b = Relu(a)
        [conv2] c = Conv<pads=[1,1,1,1]>(b, w2)
        [skip] d = Add(c, b)
        [tanh] e = Tanh(d)
        [conv3] f = Conv(e, w3)
        [relu3] g = Relu(f)
        [size] shape = Shape<end=1>(g)
        [join] flat = Concat<axis=0>(shape, rest)
        [flatten] h = Reshape(g, flat)
        [classify] scores = MatMul(h, w4)
    }}"""
    kernel = 32, 32, 3, 3
    weights = {"w1": kernel, "w2": kernel, "w3": (2, 32, 1, 1), "w4": (128, 5)}
    return saved(path, text, rest=np.int64([-1]), **weights)


def whole_of(run, label=None):
    return next(result for result in run if result.model and label in (None, result.backend))


def notable(result, role):
    return [nodes.names for nodes in result.model.notable if nodes.role == role]
