"""One loaded program takes several feeds, on each real runtime."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from small_cases import case, ramp

from opconform import Tensor
from opconform.backend import parse_backend
from opconform.running import worker as worker_module
from opconform.running.prepared import Prepared, lowering_name
from opconform.running.settings import Settings

WATCHING_RUNNER = Path(__file__).parents[1] / "support" / "watching_runner.py"
STANDARD = "onnx-backend:module=onnxruntime.backend"
# The runtime's own functions that load a program. The eager ones have none.
LOADERS = {
    "onnxruntime": ["initialize_session"],
    STANDARD: ["initialize_session"],
    "onnx-reference": ["_load_impl"],
    "openvino": ["read_model", "create_infer_request"],
    "opencv": ["readNetFromONNX"],
    "tract": ["into_runnable"],
    "litert": ["allocate_tensors"],
    "litert:kernels=xnnpack": ["allocate_tensors"],
    "armnn": ["IRuntime_LoadNetwork"],
    "tflite-micro": ["from_bytes"],
    "executorch": ["_load_for_executorch_from_buffer"],
    "jax": ["backend_compile_and_load"],
    "torch": [],
    "tensorflow": [],
    "tensorflow:async=true": [],
    "clblast": [],
}
SLOW_TO_START = ("openvino", "executorch", "jax", "torch", "tensorflow", "clblast")


def on(*backends):
    def marks(name):
        return [pytest.mark.runtime(name), *([pytest.mark.slow] if name in SLOW_TO_START else [])]

    params = [pytest.param(text, marks=marks(text.partition(":")[0])) for text in backends]
    return pytest.mark.parametrize("watched", params, indirect=True)


class Watched:
    def __init__(self, text, worker, log):
        self.text, self.worker, self._log = text, worker, log

    def lower(self, tried):
        return Prepared(tried).program(lowering_name(parse_backend(self.text)))

    def events(self):
        return self._log.read_text().split()


@pytest.fixture
def watched(request, monkeypatch, tmp_path):
    backend = parse_backend(request.param)
    *start, runner = worker_module.runner_command(backend)
    monkeypatch.setattr(worker_module, "runner_command", lambda _: [*start, str(WATCHING_RUNNER)])
    monkeypatch.setenv("WATCHED_RUNNER", Path(runner).stem)
    monkeypatch.setenv(
        "WATCHED_CALLS", " ".join([*LOADERS[request.param], "IRuntime_UnloadNetwork"])
    )
    monkeypatch.setenv("WATCH_LOG", str(tmp_path / "log"))
    with closing(worker_module.Worker(backend, Settings(timeout=120))) as worker:
        worker.wait_until_ready()
        yield Watched(request.param, worker, tmp_path / "log")


def outputs_of(answer):
    assert answer.status is None, answer.message
    return answer.outputs[0].tolist()


def product(seed):
    """A Gemm of small whole numbers, with constant weights, and its exact result."""
    x = np.random.default_rng(seed).integers(-9, 9, (2, 3)).astype(np.float32)
    weights, bias = ramp((4, 3), const=True), ramp((4,), const=True)
    wanted = x @ weights.values.T + bias.values
    return case("Gemm", Tensor.of(x), weights, bias, transB=1), wanted.tolist()


def with_feed(program, shape, values):
    """`values` take the place of the input of that shape."""
    (at,) = (at for at, (_, fed) in enumerate(program.inputs) if fed.shape == shape)
    name, fed = program.inputs[at]
    inputs = [*program.inputs[:at], (name, np.array(values, fed.dtype)), *program.inputs[at + 1 :]]
    return replace(program, inputs=inputs)


@on(*LOADERS)
def test_a_program_is_loaded_once_for_three_feeds_and_released_before_the_next(watched):
    cases, wanted = zip(*map(product, range(3)), strict=True)
    first, *later = map(watched.lower, cases)
    worker, loading = watched.worker, ["load", *LOADERS[watched.text]]
    answers = [worker.run(first, keep=True), *map(worker.feed, later)]
    assert tuple(map(outputs_of, answers)) == wanted
    assert len({(answer.route, answer.note, answer.device) for answer in answers}) == 1
    assert watched.events() == loading

    assert outputs_of(worker.run(later[0])) == wanted[1]
    release = ["release", *(["IRuntime_UnloadNetwork"] if watched.text == "armnn" else [])]
    reloading = ["load"] if watched.text == "jax" else loading  # like cases compile once
    assert watched.events() == [*loading, *release, *reloading, *release]


@on(*(text for text in LOADERS if text != "clblast"))  # GEMM is not told its operands' shapes
def test_a_feed_of_the_wrong_shape_leaves_the_program_usable(watched):
    (tried, _), (later, wanted) = product(0), product(1)
    program, worker = watched.lower(tried), watched.worker
    worker.run(program, keep=True)
    refused = worker.feed(with_feed(program, (2, 3), np.ones((2, 5))))
    assert (refused.status, refused.died) == ("error", False)
    assert outputs_of(worker.feed(watched.lower(later))) == wanted
    assert watched.events().count("load") == 1


@on(
    *("onnxruntime", STANDARD, "onnx-reference", "opencv", "litert", "executorch"),
    *("torch", "tensorflow", "tensorflow:async=true"),
)
def test_a_kernels_error_leaves_the_program_usable(watched):
    good = watched.lower(case("Gather", ramp((5,)), Tensor.of(np.array([4, 0]))))
    bad, worker = with_feed(good, (2,), [1, 70]), watched.worker
    for answer in (worker.run(bad, keep=True), worker.feed(bad)):
        assert (answer.status, answer.origin, answer.died) == ("error", "runtime", False)
    assert outputs_of(worker.feed(good)) == [5, 1]
    assert worker.feed(bad).status == "error"
    assert outputs_of(worker.run(good)) == [5, 1]
    assert watched.events().count("release") == 2


@on("openvino")  # its Gather refuses no index
def test_an_infer_request_is_usable_after_its_kernel_raised(watched):
    good = watched.lower(case("Reshape", ramp((4,)), Tensor.of(np.array([2, 2]))))
    answer = watched.worker.run(with_feed(good, (2,), [3, 2]), keep=True)
    assert (answer.status, answer.origin) == ("error", "runtime")
    assert outputs_of(watched.worker.feed(good)) == [[1, 2], [3, 4]]
    assert watched.events().count("create_infer_request") == 1


@on("onnxruntime")
def test_dtypes_that_numpy_lacks_are_fed_again(watched):
    x = ramp((3,), "bfloat16")
    first, later = (
        watched.lower(case("Cast", fed, to=1)) for fed in (x, Tensor.of(x.values[::-1]))
    )
    assert outputs_of(watched.worker.run(first, keep=True)) == [1, 2, 3]
    assert outputs_of(watched.worker.feed(later)) == [3, 2, 1]


@on("openvino")
def test_each_feed_of_a_range_is_checked_for_wide_integers(watched):
    def steps_from(start):
        return watched.lower(
            case("Range", *(Tensor.of(np.array(n)) for n in (start, start + 2, 1)))
        )

    worker = watched.worker
    assert worker.run(steps_from(2**40), keep=True).status == "unsupported"
    assert outputs_of(worker.feed(steps_from(5))) == [5, 6]
    assert worker.feed(steps_from(2**41)).status == "unsupported"


@on("executorch")
def test_a_constant_that_is_built_in_is_not_taken_for_a_feed(watched):
    first, later = (
        watched.lower(case("Add", ramp((2,)), Tensor.of(np.float32(weights), const=True)))
        for weights in ([1, 1], [5, 5])
    )
    assert outputs_of(watched.worker.run(first, keep=True)) == [2, 3]
    answer = watched.worker.feed(later)
    assert (answer.status, "change a constant" in answer.message) == ("skip", True)


@on("jax")
def test_one_jitted_function_takes_other_shapes(watched):
    first, later = (watched.lower(case("Neg", ramp((length,)))) for length in (2, 3))
    assert outputs_of(watched.worker.run(first, keep=True)) == [-1, -2]
    assert outputs_of(watched.worker.feed(later)) == [-1, -2, -3]
