"""The `command` backend, and the host's side of the runner protocol."""

import json
import shlex
import subprocess
import sys
from dataclasses import replace
from math import inf, nan
from pathlib import Path

import numpy as np
import pytest

import opconform
from opconform import Case, Quant, Tensor
from opconform.adapters.adapter import RUNNERS
from opconform.adapters.lowerings import neutral
from opconform.adapters.runners import protocol
from opconform.backend import parse_backend
from opconform.cli import main
from opconform.model.dtypes import to_numpy
from opconform.running import worker

WIRE_RUNNER = Path(__file__).parents[1] / "support" / "wire_runner.py"
GEMM = "upstream/boost-compute/gemm/float2x3_alpha_and_beta"


def command(*words, options=""):
    return f'command:cmd="{shlex.join(map(str, words))}"{options}'


def wire(fault="none", options=""):
    return command(sys.executable, "-IS", WIRE_RUNNER, fault, options=options)


def identity(values=(1.5, -2.0), dtype="float32"):
    x = Tensor.of(np.array(values, to_numpy(dtype)))
    return Case(id="identity", op="Identity", opset=21, inputs=(x,), outputs=(x,))


def result_of(backend, case=None, timeout=30):
    with opconform.Session(backend, timeout=timeout) as session:
        return session.run(case or identity())


def frames_sent(tmp_path, case, options=""):
    log = tmp_path / "log"
    result_of(wire(options=f",option.log={log}{options}"), case)
    return [json.loads(line) for line in log.read_text().splitlines()]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(worker, "_FIRST_CASE_FACTOR", 0)


def test_the_command_stays_out_of_the_label_and_has_one_worker():
    backend = parse_backend('command:cmd="ssh board runner -a,b",form=onnx,option.core=1')
    assert backend.label == "command:form=onnx,option.core=1"
    assert backend.worker_limit(8) == 1
    assert parse_backend("command:cmd=x,jobs=3").worker_limit(8) == 3


def test_the_command_is_split_but_no_shell_reads_it(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    backend = parse_backend("command:cmd='./my runner' '$HOME; x' ~/y")
    assert worker.runner_command(backend) == [str(tmp_path / "my runner"), "$HOME; x", "~/y"]


@pytest.mark.parametrize(
    ("backend", "message"),
    [
        ("command", "needs cmd="),
        ('command:cmd=" "', "names no program"),
        ("command:cmd=runner 'x", "No closing quotation"),
        ("command:cmd=/no/such/runner", "/no/such/runner: No such file"),
        ("command:cmd=x,form=pte", "not one of case, onnx, tflite"),
        ("command:cmd=cat", "sent no `ready`"),
        (wire("usage"), "exited with status 1:\nusage: runner"),
        (wire("refused"), "no NPU here"),
        (wire("protocol-2"), "speaks protocol 2, and this release speaks 1"),
        (wire("terminal"), "as by a terminal"),
        (wire(options=",option.form=pte"), "asks for the form 'pte'"),
    ],
    ids=range(11),
)
def test_a_runner_that_cannot_start_says_why(backend, message):
    with pytest.raises(opconform.UsageError, match=message):
        opconform.Session(backend)


def test_a_silent_start_ends(monkeypatch):
    monkeypatch.setattr(worker, "_START_SECONDS", 0.2)
    with pytest.raises(opconform.BackendError, match="gave no answer"):
        opconform.Session(wire("silent-start"), timeout=0.2)


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        ("half-then-exit", "crash", "exited with status 3, in the middle of a frame"),
        ("garbage-then-exit", "crash", "100 bytes on stdout that were no frame"),
        ("wrong-id", "error", "type 'result', id 99 in place of the result for id 1"),
        ("wrong-type", "error", "type 'ready'"),
        ("wrong-status", "error", "status 'pass'"),
        ("wrong-route", "error", "route 'fast'"),
        ("huge-header", "error", "length is impossible"),
        ("huge-body", "error", "length is impossible"),
        ("not-json", "error", "the header is not JSON"),
        ("not-an-object", "error", "broke the protocol"),
        ("long-body", "error", "describes 8 bytes, but the body has 9"),
        ("short-body", "error", "7 bytes are no tensor of dtype 'float32' and shape [2]"),
        ("huge-shape", "error", "8 bytes are no tensor"),
        ("negative-shape", "error", "[-1] is no shape"),
        ("no-bytes", "error", "a tensor lacks 'bytes'"),
        ("unknown-dtype", "error", "dtype 'float'"),
        ("no-outputs", "fail", "0 outputs"),
        ("zeros", "fail", "got 0"),
    ],
)
def test_a_broken_answer_gets_a_verdict(fault, status, message):
    result = result_of(wire(fault))
    assert result.status == status
    assert message in result.message


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("garbage", "100 bytes on stdout that were no frame"),
        ("half", "in the middle of a frame"),
        ("flood", "bytes on stdout that were no frame"),
        ("never-reads", "gave no answer"),
        ("closes-stdout", "gave no answer"),
        ("warms-forever", "gave no answer"),
    ],
)
def test_an_answer_that_never_ends_is_a_timeout(monkeypatch, fault, message):
    monkeypatch.setattr(worker, "_WARMING_SECONDS", 0.3)
    more_than_a_pipe_holds = identity(np.ones(100_000))
    result = result_of(wire(fault), more_than_a_pipe_holds, timeout=0.3)
    assert result.status == "timeout"
    assert message in result.message


@pytest.mark.slow
@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("fault", ["warms-twice", "slow-start"])
def test_warming_is_no_timeout(monkeypatch, fault):
    monkeypatch.setattr(worker, "_START_SECONDS", 1)
    assert result_of(wire(fault), timeout=1).status == "pass"


def test_a_broken_protocol_is_no_rightful_refusal():
    assert result_of(wire("not-json"), replace(identity(), expect_error=True)).status == "error"


@pytest.mark.parametrize("fault", ["chatty", "trickle"])
def test_frames_are_found_amid_noise_and_in_pieces(fault):
    with opconform.Session(wire(fault)) as session:
        results = [session.run(identity()) for _ in range(2)]
    assert [(each.status, each.incident) for each in results] == [("pass", "")] * 2


def test_an_early_answer_leaves_the_stream_in_step():
    with opconform.Session(wire("answers-early"), timeout=5) as session:
        results = [session.run(identity(np.ones(size))) for size in (1 << 20, 2)]
    assert [(each.status, each.incident) for each in results] == [("skip", ""), ("pass", "")]


def test_only_the_runner_knows_the_route_of_a_case():
    plain, told = result_of(wire()), result_of(wire("native"))
    assert (plain.status, plain.route, plain.device) == ("pass", "unknown", "wire")
    assert (told.status, told.route, told.device) == ("pass", "native", "npu")


@pytest.mark.parametrize(
    ("dtype", "values", "stored"),
    [
        ("bool", [True, False], "0100"),
        ("int16", [[1, -2]], "0100feff"),
        ("bfloat16", 1.0, "803f"),
        ("int4", [-1, 7], "0f07"),
        ("complex64", [1 + 2j], "0000803f00000040"),
        ("string", ["é", ""], "02000000c3a900000000"),
        ("float32", [], ""),
    ],
)
def test_tensors_are_stored_as_documented(tmp_path, dtype, values, stored):
    log = tmp_path / "log"
    assert result_of(wire(options=f",option.log={log}"), identity(values, dtype)).status == "pass"
    request = json.loads(log.read_text().splitlines()[1])
    assert request["body"] == stored
    assert request["tensors"] == [
        {"name": "x0", "dtype": dtype, "shape": list(np.shape(values)), "bytes": len(stored) // 2}
    ]


def test_a_string_may_not_overrun_its_tensor():
    header = json.dumps({"tensors": [{"dtype": "string", "shape": [], "bytes": 5}]}).encode()
    with pytest.raises(ValueError, match="5 bytes are no tensor"):
        protocol.unpack(header, b"\x09\0\0\0a")


def test_the_neutral_form_holds_the_case_and_nothing_of_its_answer(tmp_path):
    x = Tensor.of(np.array([1, 9], np.int8), quant=Quant((0.5,), (3,)))
    high = Tensor.of(np.array(4, np.int8), const=True, quant=x.quant)
    y = Tensor.of(np.array([1, 3], np.int8), quant=Quant((0.25,), (1,)))
    case = Case(
        id="c", op="Clip", opset=13, inputs=(x, None, high), outputs=(y,), activation="relu"
    )
    start, request = frames_sent(tmp_path, case, ",option.a.b=c")
    assert start["options"] == {"log": str(tmp_path / "log"), "a.b": "c"}
    assert "form" not in start
    quant = {"scale": [0.5], "zero_point": [3], "axis": None}
    assert request == {
        "type": "run",
        "id": 1,
        "form": "case",
        "meta": {
            "op": "Clip",
            "domain": "",
            "opset": 13,
            "attrs": {},
            "activation": "relu",
            "inputs": [
                {"name": "x0", "const": False, "quant": quant},
                None,
                {"name": "x2", "const": True, "quant": quant},
            ],
            "outputs": [
                {
                    "name": "y0",
                    "dtype": "int8",
                    "quant": {"scale": [0.25], "zero_point": [1], "axis": None},
                }
            ],
        },
        "outputs": [{"name": "y0", "dtype": "int8"}],
        "payload_bytes": 0,
        "tensors": [
            {"name": "x0", "dtype": "int8", "shape": [2], "bytes": 2},
            {"name": "x2", "dtype": "int8", "shape": [], "bytes": 1},
        ],
        "body": "010904",
    }


def test_attributes_are_strict_json():
    value = np.array([2], np.int8)
    attrs = {"p": inf, "list": [-inf, nan, 1.0], "value": value, "mode": "edge"}
    program = neutral.lower(replace(identity(), attrs=attrs))
    assert json.loads(json.dumps(program.meta, allow_nan=False))["attrs"] == {
        "p": "inf",
        "list": ["-inf", "nan", 1.0],
        "value": {"tensor": "attr.value"},
        "mode": "edge",
    }
    assert dict(program.inputs)["attr.value"] is value


@pytest.mark.parametrize(
    ("options", "told", "form", "mark"),
    [
        (",option.form=onnx", None, "onnx", b"Neg"),
        (",option.form=onnx,form=tflite", "tflite", "tflite", b"TFL3"),
        (",option.form=onnx,form=case", "case", "case", b""),
    ],
)
def test_the_runner_chooses_its_form_unless_the_user_does(tmp_path, options, told, form, mark):
    case = replace(identity(), op="Neg", outputs=())
    start, request = frames_sent(tmp_path, case, options)
    payload = bytes.fromhex(request["body"])[: request["payload_bytes"]]
    assert (start.get("form"), request["form"], bool(payload)) == (told, form, bool(mark))
    assert mark in payload


def test_a_bundled_runner_works_behind_another_program():
    words = "env", sys.executable, RUNNERS / "bootstrap.py", RUNNERS / "onnx_reference_runner.py"
    backend = command(*words, options=",form=onnx")
    run = opconform.run("upstream", backend, opconform.Filter(ops=["Gemm"]), jobs=1)
    assert {(each.status, each.route) for each in run} == {("pass", "native")}


def test_a_reproducer_keeps_the_form_that_the_runner_chose(tmp_path):
    backend = wire("raises", ",option.form=onnx")
    assert main(["repro", GEMM, "-b", backend, "--out", str(tmp_path)]) == 0
    assert b"Gemm" in (tmp_path / "model.onnx").read_bytes()
    script = subprocess.run([sys.executable, tmp_path / "repro.py"], capture_output=True, text=True)
    assert (script.returncode, script.stderr) == (1, "BUG: error: out of order\n")
