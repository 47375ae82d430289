"""State faults: memory that is reused, and keeps or loses what it shouldn't."""

from dataclasses import replace

import numpy as np

from planted_graph_faults.fault import state
from planted_graph_faults.graph import Array
from planted_graph_faults.stepping import Step

_RELU = "(float[n] x) => (y) { y = Relu(x) }"


@state("", _RELU, {"n": 2}, {"n": 4, "x": [1, 2, 3, 4]})
def output_buffer_not_regrown(step: Step) -> list[Array]:
    """No more of an output is written than fitted in the first run."""
    outputs = [np.array(each) for each in step.run()]
    for at, output in enumerate(outputs):
        output.flat[step.first(f"room {at}", output.size) :] = 0
    return outputs


@state("", _RELU, {"n": 8}, {"n": 8})
def earlier_outputs_reused(step: Step) -> list[Array]:
    """A run writes into the arrays that an earlier one returned, if the shapes are the same."""
    outputs = []
    for at, output in enumerate(step.run()):
        outputs.append(step.first(f"{at} {np.shape(output)}", np.array(output)))
        outputs[-1][...] = output
    return outputs


@state("Relu LeakyRelu Clip Sigmoid Tanh Neg Abs Add Mul", _RELU, {"n": 8})
def in_place_over_callers_input(step: Step) -> list[Array]:
    """The only reader of a graph input writes its result into the caller's array."""
    (y,), name = step.run(), step.node.x
    alone = name in step.graph.inputs and len(step.graph.readers(name)) == 1
    if alone and y.shape == step.x.shape and step.x.flags.writeable:
        step.x[...] = y
    return [y]


@state("Add Mul", "(float[2] x) => (y) <float[2] c = {1,2}> { y = Add(c, x) }", {}, {})
def in_place_over_constant(step: Step) -> list[Array]:
    """A first operand that nothing else reads takes the result, even when it is a constant."""
    (y,), name = step.run(step.memory.get("constant")), step.node.x
    alone = step.graph.constant(name) is not None and len(step.graph.readers(name)) == 1
    if alone and y.shape == step.x.shape:
        step.memory["constant"] = {0: y}
    return [y]


@state("Gemm ConvTranspose", "(float[2,2] x, float[2,2] w) => (y) { y = Gemm(x, w) }", {}, {})
def accumulator_reset_only_by_bias(step: Step) -> list[Array]:
    """Copying the bias in is what clears the sums, so without one they go on from the last run."""
    (y,) = step.run()
    if (
        2 not in step.inputs
        and (old := step.memory.get("sums")) is not None
        and old.shape == y.shape
    ):
        y = y + old
    step.memory["sums"] = y
    return [y]


@state(
    "ReduceMax GlobalMaxPool",
    "(float[2] x) => (y) { y = ReduceMax(x) }",
    {"x": [3, 4]},
    {"x": [1, 2]},
)
def running_maximum_not_reset(step: Step) -> list[Array]:
    """A maximum starts from the last run's, while the shape stays the same."""
    (y,) = step.run()
    if (old := step.memory.get("maximum")) is not None and old.shape == y.shape:
        y = np.maximum(y, old)
    step.memory["maximum"] = y
    return [y]


@state("Pad", "(float[n] x) => (y) <int64[2] p = {1,1}> { y = Pad(x, p) }", {"n": 4}, {"n": 2})
def pad_border_filled_only_when_allocated(step: Step) -> list[Array]:
    """A constant border is written into a new buffer only, and shows old data in a reused one."""
    (y,) = step.run()
    buffer = step.memory.get("buffer")
    if (
        buffer is None
        or buffer.size < y.size
        or step.node.attrs.get("mode", "constant") != "constant"
    ):
        step.memory["buffer"] = y.flatten()
        return [y]
    (inside,) = step.run({0: np.ones(step.x.shape, "float32"), 2: np.zeros((), "float32")})
    result = buffer[: y.size].reshape(y.shape)
    np.copyto(result, y, where=inside > 0)
    return [result.copy()]


@state(
    "ScatterElements ScatterND",
    "(int64[1] i, float[1] u) => (y) <float[3] c = {0,0,0}> { y = ScatterElements(c, i, u) }",
    {"i": [0]},
    {"i": [2]},
)
def scatter_keeps_earlier_updates(step: Step) -> list[Array]:
    """Data that is a constant is copied once, so updates pile up in it."""
    (y,) = step.run(step.memory.get("data"))
    if step.graph.constant(step.node.x) is not None:
        step.memory["data"] = {0: y}
    return [y]


@state(
    "RNN GRU LSTM",
    """(float[2,1,1] x) => (y) <float[1,1,1] w = {0.2}, float[1,1,1] r = {0.9}>
    { y = RNN<hidden_size=1>(x, w, r) }""",
    {},
    {},
)
def hidden_state_carried_over(step: Step) -> list[Array]:
    """Without an initial hidden state, a recurrent node starts where its last run ended."""
    if 5 in step.inputs:
        return step.run()
    key = f"state for {step.x.shape[1]}"
    inputs = step.inputs | step.memory.get(key, {})
    # The graph may not ask for the last state, so it is fetched apart.
    fetching = replace(step.node, outputs=["", "planted_state"])
    step.memory[key] = {5: step.compute(fetching, inputs)[0]}
    return step.run(inputs)
