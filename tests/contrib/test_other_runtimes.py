"""What other runtimes say of ONNX Runtime's own operators, and the faults that stay failures."""

import re
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import opconform
from opconform.adapters.limits import Failure, tract
from opconform.judging.expectation import expect
from opconform.model.case import Rerun
from opconform.suites.selection import find_case


@pytest.fixture(scope="module")
def run():
    with ExitStack() as stack:
        session = cache(lambda runtime: stack.enter_context(opconform.Session([runtime])))
        yield lambda runtime, case: session(runtime).run(case)


def contrib(name):
    return find_case(f"contrib/{name}")


def on(runtime, *rows):
    marks = pytest.mark.runtime(runtime)
    return [pytest.param(runtime, *row, marks=marks, id=f"{runtime}-{row[0]}") for row in rows]


GROUPED, MULTI_HEAD = "GroupQueryAttention/float32/", "MultiHeadAttention/float32/"
N_BITS, GATHER = "MatMulNBits/float32/", "GatherBlockQuantized/float32/"
CONV, ROTARY = "FusedConv/float32/", "RotaryEmbedding/float32/"
EMPTY_B = N_BITS + "B=0x2x16,3x64,N=5,block_size=32"
AXES = GATHER + "int4,17x19x33,int64,3,zero-points,gather_axis=0,quantize_axis={},block_size=16"
ROUNDED = N_BITS + "3x96,flat,N=5,block_size=32,bits=4"


@pytest.mark.parametrize(
    ("runtime", "name", "words"),
    [
        *on(
            "openvino",
            ("Attention/float32/attributes,past=3,added=full", "no attention_bias with a past"),
            ("SimplifiedLayerNormalization/float32/scale=float16,3x8", "scale of another dtype"),
            (N_BITS + "3x96,packed,bias,fed,N=5,block_size=32,bits=4,accuracy_level=0", "are fed"),
            (EMPTY_B, "no empty B"),
            (AXES.format(0), "along the quantised axis"),
            (AXES.format(1), "only along its last axis"),
            (GATHER + "int4,5x68,int32,2x3,block_size=16", "no short last block"),
            (CONV + "1x2x3x2x3x2,2x2x2x1x2x1,activation=Tanh", "three axes at most"),
            (CONV + "2x2x5x6,3x2x2x3,activation=HardSwish", "can't fuse this activation"),
        ),
        *on(
            "opencv",
            (ROTARY + "2x3x4x8,rank=4,positions=each,caches=const", "takes it for ONNX's"),
            ("Attention/float32/basic", "hidden sizes from the weights"),
            (MULTI_HEAD + "optional,layout=packed-qkv", "no packed inputs"),
            (MULTI_HEAD + "optional,layout=by-head,keys=7", "split by head"),
            (GROUPED + "padded-token", "no padding in a cache that grows"),
            (EMPTY_B, "no empty B"),
        ),
        *on(
            "tract",
            (GROUPED + "chunk", "subsequent-prompt case"),
            (N_BITS + "3x48,N=5,block_size=16,bits=8", "no 8-bit weights"),
            (N_BITS + "3x96,g_idx,N=5,block_size=32,bits=4", "no g_idx"),
            (MULTI_HEAD + "optional,layout=packed-qkv", "no packed inputs"),
            (MULTI_HEAD + "optional,gives=qk,keys=7", "doesn't give qk"),
            (MULTI_HEAD + "attributes,unidirectional=1", "lacks unidirectional"),
            (ROTARY + "2x3x4x8,rank=3,positions=each,caches=const", "number of heads"),
            (GATHER + "uint8,5x48,int64,2x3,block_size=16,bits=2", "4-bit table of rank 2"),
        ),
    ],
)
def test_what_a_runtime_says_that_it_lacks_is_unsupported(run, runtime, name, words):
    result = run(runtime, contrib(name))
    assert result.status == "unsupported"
    assert words in result.message


@pytest.mark.parametrize(
    ("runtime", "name", "words"),
    [
        *on(
            "openvino",
            (GROUPED + "token", "can't grow"),
            (GROUPED + "padded-token", "can't grow"),
        ),
        *on("opencv", (GROUPED + "token-into-buffer,qk_output=1", "as wide as a buffer")),
        *on(
            "tract",
            (GROUPED + "token-into-buffer", "never for a buffer"),
            (GROUPED + "token-into-buffer,added=full", "never for a buffer"),
            (GROUPED + "causal=2", "validates models loosely"),
            (ROUNDED, "rounds the scales"),
            (GATHER + "uint8,5x64,int64,scalar,block_size=32", "rounds the scales"),
        ),
    ],
)
def test_another_meaning_that_a_runtime_states_is_skipped(run, runtime, name, words):
    result = run(runtime, contrib(name))
    assert result.status == "skip"
    assert words in result.message


@pytest.mark.parametrize(
    ("runtime", "name", "status"),
    [
        *on("openvino", (GROUPED + "prompt,normalised=1,q_norm_epsilon=0.5", "fail")),
        *on(
            "opencv",
            (MULTI_HEAD + "short-bias", "fail"),
            (GROUPED + "chunk,qk_output=2", "fail"),
        ),
        *on(
            "tract",
            (GROUPED + "padded-token", "fail"),
            ("Attention/float32/basic", "crash"),
        ),
    ],
)
def test_a_fault_beside_a_limit_stays_a_failure(run, runtime, name, status):
    result = run(runtime, contrib(name))
    assert (result.status, result.own_fault) == (status, False)


@pytest.mark.runtime("tract")
def test_refusing_every_bias_earns_no_pass_for_refusing_a_short_one(run):
    assert run("tract", contrib(MULTI_HEAD + "short-bias")).status == "unsupported"


@pytest.mark.runtime("openvino")
def test_openvino_lets_a_past_of_symbolic_length_grow(run):
    case = contrib(GROUPED + "token")
    *new, past_key, past_value, lengths, total = case.inputs
    pasts = [opconform.Tensor.of(past.values[:, :, 1:]) for past in (past_key, past_value)]
    counts = [opconform.Tensor.of(np.asarray(count.values - 1)) for count in (lengths, total)]
    shorter = Rerun((*new, *pasts, *counts))
    assert run("openvino", replace(case.without_goldens(), then=(shorter,))).status == "pass"


@pytest.mark.parametrize(
    "name", ["Gelu/float32/typical", MULTI_HEAD + "attributes,unidirectional=1", ROUNDED]
)
def test_no_limit_of_tracts_excuses_other_wrong_values(name):
    case = contrib(name)
    got = [output.want * np.float32(1.001) for output in expect(case).outputs]
    failure = Failure(case=case, status="fail", kind="value", message="", got=got)
    assert tract.LIMITS.excuse_for(failure, "0.23.9") is None


def test_the_cases_that_the_findings_name_exist():
    page = (Path(__file__).parents[2] / "docs/findings/contrib.md").read_text("utf-8")
    named = re.findall(r"`(contrib/[^`]+)`", page)
    assert len(named) > 50
    assert [find_case(each).id for each in named] == named


@pytest.mark.runtime("tract")
def test_refusing_a_whole_form_earns_no_pass_for_an_invalid_case_of_it():
    where = opconform.Filter(ops=["MultiHeadAttention"], keyword="short-bias")
    assert [x.status for x in opconform.run("contrib", "tract", where, jobs=1)] == ["unsupported"]
