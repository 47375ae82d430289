"""Each rule reaches the builtin that it is meant to, and LiteRT gives the right answer there."""

from dataclasses import replace

import numpy as np
import pytest
from small_cases import case, ramp, results_on

from opconform.model.case import GRAPH, Case, GraphNode, Rerun, Tensor
from opconform.running.prepared import Prepared


def given(values, dtype="float32", *, const=False):
    return Tensor.of(np.array(values, dtype), const=const)


def mixed(*shape, const=False):
    """No two are alike, so a gate or an axis out of place shows."""
    return given(np.random.default_rng(shape).uniform(-1, 1, shape), const=const)


def giving(one, *dtypes, opset=18):
    return replace(one, outputs=tuple(Tensor(dtype, None) for dtype in dtypes), opset=opset)


def layer(op, directions, *, const=False, layout=0, **attrs):
    rows, states = (12, 2) if op == "LSTM" else (3, 1)
    state = (2, directions, 3) if layout else (directions, 2, 3)
    inputs = [
        mixed(2, 4, 5) if layout else mixed(4, 2, 5),
        *(mixed(directions, *shape, const=const) for shape in ((rows, 5), (rows, 3), (2 * rows,))),
        None,
        mixed(*state),
    ]
    if op == "LSTM":
        inputs += [given(mixed(*state).values / 2), mixed(directions, 9)]
    made = case(op, *inputs, hidden_size=3, layout=layout, **attrs)
    return giving(made, *["float32"] * (1 + states))


def unique(**attrs):
    x = given([[3, -1, 3], [7, -1, 3]])
    return giving(case("Unique", x, **attrs), "float32", "int64", "int64", "int64")


def dft(sides, **attrs):
    return case("DFT", mixed(2, 6, 3, sides), given(8, "int64"), axis=1, **attrs)


IMAGE, WINDOW = mixed(1, 2, 5, 6), {"kernel_shape": [2, 3], "pads": [1, 0, 0, 1]}
PLACES = given([[2, -1], [0, 1]], "int64")
BYTES = given([200, 7, 96], "uint8"), given([3, 7, 1], "uint8")
CACHE = mixed(2, 5, 3), mixed(2, 2, 3)
REACHING = {
    "UNIDIRECTIONAL_SEQUENCE_RNN": [layer("RNN", 1, direction="reverse", activations=["Relu"])],
    "BIDIRECTIONAL_SEQUENCE_RNN": [layer("RNN", 2, direction="bidirectional", layout=1)],
    "UNIDIRECTIONAL_SEQUENCE_LSTM": [layer("LSTM", 1, layout=1, direction="reverse")],
    "BIDIRECTIONAL_SEQUENCE_LSTM": [layer("LSTM", 2, direction="bidirectional", const=True)],
    "UNIQUE": [unique(), unique(sorted=0)],
    "RFFT2D": [dft(1), dft(1, onesided=1), dft(2), dft(2, inverse=1)],
    "L2_POOL_2D": [
        case("LpPool", IMAGE, **WINDOW),
        case("GlobalLpPool", IMAGE, activation="relu_n1_to_1"),
    ],
    "STABLEHLO_REDUCE_WINDOW": [
        case("MaxPool", IMAGE, dilations=[2, 1], **WINDOW),
        case("MaxPool", ramp((1, 2, 5, 6), "uint8"), **WINDOW),
        case("AveragePool", IMAGE, **WINDOW),
        case(
            "AveragePool",
            IMAGE,
            count_include_pad=1,
            ceil_mode=1,
            strides=[2, 2],
            kernel_shape=[2, 3],
        ),
    ],
    "STABLEHLO_SCATTER": [
        case("ScatterND", mixed(3, 4, 2), PLACES, mixed(2, 2)),
        case("ScatterElements", mixed(2, 4), PLACES, mixed(2, 2), axis=1, reduction="mul"),
    ],
    "STABLEHLO_GATHER": [case("Gather", ramp((2, 3, 2), "uint64"), PLACES, axis=1)],
    "STABLEHLO_PAD": [case("Pad", mixed(3, 4), given([-1, 2, 1, -1], "int64"))],
    "STABLEHLO_ADD": [case("Add", *BYTES)],
    "STABLEHLO_MULTIPLY": [case("Mul", ramp((2, 3), "float64"), ramp((3,), "float64"))],
    "STABLEHLO_MINIMUM": [case("Min", ramp((2, 3), "uint32"), given(4, "uint32"))],
    "STABLEHLO_AND": [case("BitwiseAnd", *BYTES), case("BitwiseOr", *BYTES)],
    "STABLEHLO_SHIFT_LEFT": [case("BitShift", *BYTES, direction="LEFT")],
    "SCATTER_ND": [
        case("MaxUnpool", mixed(1, 1, 2), given([[[1, 2]]], "int64"), kernel_shape=[2], strides=[2])
    ],
    "DYNAMIC_UPDATE_SLICE": [
        replace(case("TensorScatter", *CACHE, given([3, 1], "int64")), opset=24)
    ],
    "GATHER": [case("GatherElements", mixed(3, 4), PLACES)],
    "GATHER_ND": [case("GatherND", mixed(2, 3, 4), PLACES, batch_dims=1)],
    "DILATE": [case("ConvTranspose", IMAGE, mixed(2, 3, 2, 2), dilations=[2, 3])],
    "DEPTH_TO_SPACE": [case("DepthToSpace", mixed(1, 12, 2, 3), blocksize=2, mode="CRD")],
    "FLOOR_MOD": [case("Mod", given([5.5, -5.5, -7]), given([-2, 2, -4]), fmod=1)],
    "LESS": [case("Less", *BYTES)],
    "SUB": [case("Sub", *BYTES)],
    "TOPK_V2": [
        giving(case("TopK", mixed(2, 5), given([2], "int64"), largest=0), "float32", "int64")
    ],
    "MULTINOMIAL": [case("Multinomial", given([[-np.inf, 2, -np.inf]]), sample_size=4)],
    "RANDOM_UNIFORM": [case("Bernoulli", given([0, 1, 1, 0]))],
    "CAST": [replace(case("Cast", given([-8, 7, -1]), to=22), opset=21)],
}
PAIRS = [(builtin, one) for builtin, cases in REACHING.items() for one in cases]


def lowered(one):
    return Prepared(one).program("opconform.adapters.lowerings.tflite:lower")


@pytest.mark.parametrize(("builtin", "one"), PAIRS, ids=[builtin for builtin, _ in PAIRS])
def test_the_builtin_is_reached_without_an_expansion(builtin, one):
    program = lowered(one)
    assert builtin in program.meta["nodes"]
    assert "expanded" not in program.note


@pytest.mark.runtime("litert")
def test_each_passes():
    results = results_on("litert", *(one for _, one in PAIRS))
    assert [(r.op, r.status, r.message) for r in results if r.status != "pass"] == []


def test_a_result_says_that_small_integers_were_widened():
    assert lowered(case("Sub", *BYTES)).note == "computed in int32, so no uint8 kernel ran"
    assert lowered(case("Less", *BYTES)).route == "native"


@pytest.mark.runtime("litert")
def test_an_input_can_come_out_unchanged_beside_a_result():
    heads, no_past = mixed(1, 2, 3, 4), mixed(1, 2, 0, 4)
    attention = case("Attention", heads, heads, heads, None, no_past, no_past)
    (result,) = results_on("litert", giving(attention, *["float32"] * 3, opset=23))
    assert result.status == "pass", result.message


def test_a_state_is_exposed_only_if_it_is_fed_or_read():
    whole = layer("LSTM", 1)
    from_zero = replace(whole, inputs=whole.inputs[:4])
    closed = giving(from_zero, "float32", "float32")
    exposed = [lowered(one).meta["exposes_state"] for one in (whole, from_zero, closed)]
    assert exposed == [True, True, False]


@pytest.mark.runtime("litert")
def test_a_second_run_starts_from_a_zero_state_again():
    shapes = {"x": (4, 2, 5), "w": (1, 3, 5), "r": (1, 3, 3)}
    inputs = [replace(mixed(*shape), name=name) for name, shape in shapes.items()]
    steps = (GraphNode("RNN", list(shapes), ["y"], {"hidden_size": 3}),)
    twice = Case(
        id="twice",
        op=GRAPH,
        opset=18,
        graph=steps,
        inputs=tuple(inputs),
        outputs=(Tensor("float32", None, name="y"),),
    )
    twice = replace(twice, then=(Rerun(twice.inputs, twice.outputs),))
    (result,) = results_on("litert", twice)
    assert result.status == "pass", result.message
