"""A program is apart from its feeds: in `Program`, on the wire, and in a user's Python runner."""

import json
import shlex
import sys
from contextlib import ExitStack, closing
from dataclasses import replace
from math import nan
from pathlib import Path

import numpy as np
import pytest
from small_cases import case, ramp

from opconform import Tensor
from opconform.adapters import CASE_LOWERING, ONNX_LOWERING, TFLITE_LOWERING, Program
from opconform.adapters.adapter import RUNNERS
from opconform.backend import parse_backend
from opconform.running.prepared import Prepared
from opconform.running.settings import Settings
from opconform.running.worker import Worker

WIRE_RUNNER = Path(__file__).parents[1] / "support" / "wire_runner.py"


def identity(*values, name="x", dtype="int8", **meta):
    return Program(
        form="case",
        payload=b"model",
        meta={"op": "Identity", **meta},
        inputs=[(name, np.array(values, dtype))],
        outputs=[("y", "int8")],
    )


def test_values_and_shapes_are_feeds():
    assert identity(1).differs_only_in_feeds(identity(2, 3))
    assert identity(1, a=(1, nan)).differs_only_in_feeds(identity(2, a=[1, float("nan")]))


@pytest.mark.parametrize(
    "other",
    [
        identity(1, a=0.0, name="z"),
        identity(1, a=0.0, dtype="uint8"),
        identity(1, a=-0.0),
        identity(1, a=0),
        replace(identity(1, a=0.0), inputs=[]),
        replace(identity(1, a=0.0), payload=b"other"),
        replace(identity(1, a=0.0), outputs=[("y", "int16")]),
        replace(identity(1, a=0.0), note="widened"),
    ],
)
def test_all_else_makes_another_program(other):
    assert not identity(1, a=0.0).differs_only_in_feeds(other)


@pytest.mark.parametrize("lowering", [ONNX_LOWERING, TFLITE_LOWERING])
def test_a_models_weights_are_no_feeds(lowering):
    def added(x, weight):
        inputs = Tensor.of(np.float32([x])), Tensor.of(np.float32([weight]), const=True)
        return Prepared(case("Add", *inputs)).program(lowering)

    assert added(1, 2).differs_only_in_feeds(added(3, 2))
    assert not added(1, 2).differs_only_in_feeds(added(1, 3))


def test_a_fed_value_that_a_lowering_builds_in_makes_another_program():
    first, other = (case("CumSum", ramp((2, 2)), Tensor.of(np.array(axis))) for axis in (0, 1))

    def is_one_program(lowering):
        return (
            Prepared(first)
            .program(lowering)
            .differs_only_in_feeds(Prepared(other).program(lowering))
        )

    assert is_one_program(ONNX_LOWERING)
    assert is_one_program(CASE_LOWERING)
    assert not is_one_program("opconform.adapters.lowerings.aten:lower")


@pytest.fixture
def start():
    with ExitStack() as workers:

        def started(*words, options=""):
            text = f'command:cmd="{shlex.join(map(str, [sys.executable, *words]))}"{options}'
            worker = workers.enter_context(closing(Worker(parse_backend(text), Settings())))
            worker.wait_until_ready()
            return worker

        yield started


@pytest.fixture
def wire(start, tmp_path):
    logged = f",option.log={tmp_path / 'log'}"
    return lambda options="": start("-IS", WIRE_RUNNER, "none", options=logged + options)


def frames_after_start(tmp_path):
    return [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()[1:]]


def test_a_feed_holds_only_the_tensors(wire, tmp_path):
    worker = wire(",option.can_keep=true")
    answers = (
        worker.run(identity(1), keep=True),
        worker.feed(identity(2, 3)),
        worker.run(identity(4)),
    )
    assert [answer.outputs[0].tolist() for answer in answers] == [[1], [2, 3], [4]]
    kept, fed, plain = frames_after_start(tmp_path)
    assert (kept["keep"], "keep" in plain, plain["id"]) == (True, False, 3)
    assert fed == {
        "type": "feed",
        "id": 2,
        "payload_bytes": 0,
        "tensors": [{"name": "x", "dtype": "int8", "shape": [2], "bytes": 2}],
        "body": "0203",
    }


@pytest.mark.parametrize("options", ["", ",option.can_keep=false"])
def test_a_runner_that_did_not_offer_sees_nothing_new(wire, tmp_path, options):
    worker = wire(options)
    assert not worker.can_keep
    assert worker.run(identity(1), keep=True).status is None
    assert worker.feed(identity(2)).status == "skip"
    assert worker.run(identity(1)).status is None
    asked_to_keep, plain = frames_after_start(tmp_path)
    assert {**asked_to_keep, "id": 2} == plain


def test_feeds_never_reach_another_program(wire):
    worker = wire(",option.can_keep=true")
    worker.run(identity(1), keep=True)
    with pytest.raises(ValueError, match="not for the program"):
        worker.feed(identity(1, axis=1))
    worker.run(identity(1))
    with pytest.raises(ValueError, match="not for the program"):
        worker.feed(identity(1))


@pytest.fixture
def users_runner(start, tmp_path):
    def started(*methods):
        lines = ["version = '1'", "def __init__(self, options): pass", *methods]
        source = "from opconform_runner import *\nclass Runner:\n    " + "\n    ".join(lines)
        (tmp_path / "mine.py").write_text(source)
        return start(RUNNERS / "bootstrap.py", tmp_path / "mine.py")

    return started


def test_a_runner_with_run_may_have_a_load_of_its_own(users_runner):
    worker = users_runner(
        "def load(self, payload, device): return payload.decode()",
        "def run(self, request): return Reply(request.inputs, self.load(request.payload, 'npu'))",
    )
    assert not worker.can_keep
    assert worker.run(identity(1), keep=True).device == "model"


def test_after_a_failed_load_the_earlier_program_is_not_fed(users_runner):
    worker = users_runner(
        "def load(self, request):",
        "    if 'axis' in request.meta: raise Unsupported('no axes')",
        "    return Reply",
    )
    assert worker.run(identity(1), keep=True).status is None
    assert worker.run(identity(1, axis=0), keep=True).status == "unsupported"
    assert worker.feed(identity(2, axis=0)).status == "skip"


@pytest.mark.parametrize(
    ("body", "origin"),
    [
        ("return Reply(request.inputs)", "runner"),
        ("pass", "runner"),
        ("return lambda: None", "runner"),
        ("return lambda inputs: {}['y']", "runner"),
        ("return lambda inputs: inputs", "outputs"),
        ("raise BadOutputs('null')", "outputs"),
        ("raise Raised('status 7')", "runtime"),
    ],
)
def test_only_the_runtimes_own_error_can_count_as_a_refusal(users_runner, body, origin):
    answer = users_runner(f"def load(self, request): {body}").run(identity(1))
    assert (answer.status, answer.origin) == ("error", origin)


def test_each_feed_may_announce_warming_once(users_runner, monkeypatch):
    worker = users_runner(
        "def load(self, request):",
        "    return lambda inputs: request.warming_up() or request.warming_up() or Reply(inputs)",
    )
    frames, receive = [], worker._process.receive

    def noting(*args, **kwargs):
        frames.append(receive(*args, **kwargs))
        return frames[-1]

    monkeypatch.setattr(worker._process, "receive", noting)
    worker.run(identity(1), keep=True)
    worker.feed(identity(2))
    assert [header["type"] for header, _, _ in frames] == ["warming", "result"] * 2
