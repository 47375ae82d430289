from dataclasses import replace

import numpy as np
import pytest
from small_cases import case, quantised_conv, ramp, scaled

from opconform.backend import parse_backend
from opconform.graphs.builder import Builder, Setting
from opconform.graphs.patterns._grids import SIGNED, Grid
from opconform.model.case import Rerun, Tensor
from opconform.running.declarations import Declarations
from opconform.running.prepared import Prepared

NPU = "dtypes: [int8]\nranks: [4]\n"
QUANTISED = f"{NPU}quantised: true\n"
IMAGE = (1, 2, 2, 3)
BYTES, FLOATS = ramp(IMAGE, "int8"), ramp(IMAGE)


def const(values, dtype="int64"):
    return Tensor.of(np.array(values, dtype), const=True)


def graph(build):
    g = Builder(Setting(key="k"))
    return g.case("graph", build(g))


def conv_relu(g, grid=SIGNED):
    """With float32 at both ends, as quantisers write it."""
    x, w = SIGNED.rounded(g.input(IMAGE)), Grid(0.02, 0, "int8").weight(g, [2, 2, 1, 1])
    return grid.rounded(g.Relu(g.Conv(x, w)))


def through_rank_2(g):
    return g.Reshape(g.Reshape(g.input(IMAGE), [2, 6]), IMAGE)


def fed_conv():
    inputs = quantised_conv().inputs
    return replace(quantised_conv(), inputs=tuple(replace(x, const=False) for x in inputs))


def q_linear_matmul(zero_point):
    grid, square = (const(0.5, "float32"), const(zero_point, "int8")), ramp((1, 1, 2, 2), "int8")
    return case("QLinearMatMul", square, *grid, square, *grid, *grid)


CASES = [
    (QUANTISED, quantised_conv(), ""),
    (QUANTISED, fed_conv(), ""),
    (NPU, case("Reshape", BYTES, const([1, 1, 4, 3])), ""),
    (NPU, case("Reshape", BYTES, const([4, 3])), "an output reshaped that has rank 2"),
    (NPU, case("Add", BYTES, const(1, "int8")), ""),
    (NPU, case("Add", BYTES, const([1, 2, 3], "int8")), ""),
    (NPU, case("Add", BYTES, ramp((3,), "int8")), "an input B that has rank 1"),
    (NPU, case("Gather", BYTES, Tensor.of(np.int64([0]))), ""),
    (NPU, case("Less", BYTES, BYTES), ""),
    (NPU, case("Not", ramp(IMAGE, "bool")), "an input X that is bool"),
    (NPU, case("Cast", BYTES, to=1), "an output output that is float32"),
    (NPU, case("Abs", FLOATS), "only int8 (p.yaml:2), and this Abs has an input X that is float32"),
    (QUANTISED, case("Abs", BYTES), "is plain int8"),
    (QUANTISED, q_linear_matmul(0), ""),
    ("quantisation: {activations: {symmetric: true}}", q_linear_matmul(3), "the zero point 3"),
    ("quantised: false", quantised_conv(), "is quantised"),
    (f"{NPU}operators: {{Abs: {{dtypes: any}}}}", case("Abs", FLOATS), ""),
    (f"{NPU}operators: {{Abs: {{dtypes: any}}}}", case("Abs", ramp((2,))), "has rank 1"),
    (
        "operators: {Add: {inputs: {B: {ranks: 4}}}}",
        case("Add", BYTES, const(1, "int8")),
        "an input B that has rank 0",
    ),
    ("operators: [Conv]", quantised_conv(), "a fused Clip"),
    ("constant: [weights]", quantised_conv(), ""),
    ("constant: [weights]", fed_conv(), "an input W that is fed"),
    ("operators: {Clip: , Conv: {constant: B}}", fed_conv(), "an input B that is fed"),
    ("quantisation: {weights: {symmetric: true}}", quantised_conv(), ""),
    (
        "quantisation: {weights: {symmetric: true}}",
        quantised_conv(3),
        "W that has the zero point 3",
    ),
    ("quantisation: {activations: {per_channel: false}}", quantised_conv(), ""),
    ("quantisation: {weights: {per_channel: false}}", quantised_conv(), "a scale for each channel"),
    ("quantisation: {weights: {dtypes: int4}}", quantised_conv(), "an input W that is int8"),
    (
        "dtypes: float32\nquantisation: {activations: {dtypes: uint8, symmetric: true}}",
        case(
            "Relu",
            ramp(IMAGE, "uint8", quant=scaled(0.5, zero_point=128)),
            out=Tensor("uint8", IMAGE, quant=scaled(0.5, zero_point=128)),
        ),
        "",
    ),
    ("longest_axis: 3", case("Abs", FLOATS), ""),
    ("longest_axis: 3", case("Flatten", FLOATS), "an axis of length 12"),
    ("operators: {Softmax: {attributes: {axis: 1}}}", case("Softmax", FLOATS), "has axis -1"),
    (
        "operators: {Conv: {attributes: {kernel_shape: [1, 3]}}}",
        case("Conv", FLOATS, ramp((1, 2, 2, 2))),
        "has kernel_shape 2, 2",
    ),
    ("ranks: 4", replace(case("Abs", FLOATS), then=(Rerun((ramp((3,)),)),)), "has rank 1"),
    (NPU, case("Add", FLOATS, ramp((1, 1, 1, 5)), expect_error=True), "is float32"),
    (f"{QUANTISED}operators: [Conv, Relu]", graph(conv_relu), ""),
    (f"{QUANTISED}operators: [Conv]", graph(conv_relu), "the Relu 't5' is not among them"),
    (QUANTISED, graph(lambda g: conv_relu(g, Grid(0.1, 3))), "an output Y that is uint8"),
    (QUANTISED, graph(lambda g: g.Abs(SIGNED.input(g, IMAGE))), "an output Y that is float32"),
    ("operators: [Abs]", graph(lambda g: SIGNED.rounded(g.input(IMAGE))), "the QuantizeLinear"),
    ("ranks: 4", graph(through_rank_2), "the Reshape 't1' has an output reshaped that has rank 2"),
    ("opsets: 13", case("Add", FLOATS, FLOATS), ""),
    ("opsets: 13", case("Add", BYTES, BYTES), "from opset 18 to 13: input 'A' of Add at opset 13"),
    ("opsets: 11", case("Softmax", FLOATS, axis=1), "opset 13 revised the definition of Softmax"),
]


@pytest.mark.parametrize(("text", "tried", "objection"), CASES, ids=range(len(CASES)))
def test_what_a_statement_excludes(profile, text, tried, objection):
    declarations = Declarations(parse_backend(f"reference:profile={profile(text)}"))
    found = declarations.objection(Prepared(tried), is_onnx=True)
    assert objection in found if objection else found is None
