"""The bounds from both sides, over every operator: for the precision asked, and for no less."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from narrow_devices import verdict_on

from opconform.definitions import definition_of
from opconform.judging.expectation import expect
from opconform.judging.verdict import judge
from opconform.reference import evaluate
from opconform.reference.formats import PRECISIONS, format_named
from opconform.reference.registry import operators
from opconform.suites.generated import generated_cases
from opconform.suites.selection import find_case

SAMPLED_OPERATORS = ("Add", "Conv", "Gelu", "LSTM", "LayerNormalization", "Less", "Resize", "TopK")

pytestmark = pytest.mark.usefixtures("quiet_arithmetic")


@pytest.fixture
def quiet_arithmetic():
    with np.errstate(all="ignore"):
        yield


def refs_of(op, dtype):
    refs = generated_cases(ops=[op])
    return [ref for ref in refs if dtype in ref.dtypes and "invalid" not in ref.tags]


def wrongly_accused(refs, precision):
    """The cases that the executor gets right in float32, and fails once its data is narrowed."""
    accused = {}
    for case in (ref.load() for ref in refs):
        verdict = verdict_on(case, f"CPU@{precision}", precision)
        if verdict.status == "fail" and verdict_on(case, "CPU").status == "pass":
            accused[case.id] = verdict.message
    return accused


@pytest.mark.runtime("onnxruntime")
@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_narrow_device_passes_a_sample_under_its_precision(precision):
    refs = [ref for op in SAMPLED_OPERATORS for ref in refs_of(op, "float32")[::41]]
    assert not wrongly_accused(refs, precision)
    assert verdict_on(refs[0].load(), f"CPU@{precision}", precision).status == "pass"


@pytest.mark.slow
@pytest.mark.runtime("onnxruntime")
@pytest.mark.parametrize("op", operators())
def test_a_narrow_device_passes_every_case_under_its_precision(op):
    refs = refs_of(op, "float32")
    assert not wrongly_accused(refs, "float16")
    assert not wrongly_accused(refs[::5], "bfloat16")
    assert not wrongly_accused(refs[1::5], "tf32")


@pytest.mark.runtime("onnxruntime")
def test_a_device_may_round_ties_away_from_zero():
    case = find_case("generated/Mod/float32/n=65795,fmod=1")
    assert verdict_on(case, "CPU@tf32", "tf32").status == "pass"


def in_float16(call):
    """onnx.reference computes in the type that it is given, sums included."""
    kept = definition_of(call.op).steering
    inputs = [
        each.astype("float16")
        if each is not None and each.dtype == "float32" and at not in kept
        else each
        for at, each in enumerate(call.inputs)
    ]
    outputs = replace(call, inputs=tuple(inputs)).run_natively()
    wide = call.run_natively()  # a mixed case may have an output that stays float16
    return [each.astype(like.dtype) for each, like in zip(outputs, wide, strict=True)]


@pytest.mark.slow
@pytest.mark.runtime("onnxruntime")
def test_kernels_that_compute_in_float16_throughout_pass_under_that_precision(monkeypatch):
    from planted_faults.call import Call
    from planted_faults.narrowing import NARROW_KERNELS

    monkeypatch.setattr(Call, "run", Call.run_natively)
    monkeypatch.setitem(NARROW_KERNELS, "float16", lambda _: in_float16)
    # In these, a dtype is part of the meaning.
    ops = [op for op in operators() if not re.search("Cast|Quantize|QLinear", op)]
    refs = [
        ref
        for op in ops
        for ref in refs_of(op, "float32")[::7]
        if ref.dtypes[0] == "float32" and "model-size" not in ref.tags
        # onnx.reference's nearest Resize multiplies by weights of zero, which spreads an overflow.
        if not (op == "Resize" and "large" in ref.tags)
    ]
    assert not wrongly_accused(refs, "float16")
    assert verdict_on(refs[0].load(), "CPU@float16", "float16").ulp > 100


@pytest.mark.runtime("onnxruntime")
@pytest.mark.parametrize(
    "fault",
    [
        "add-skips-tail-of-8",
        "averagepool-ignores-count-include-pad",
        "softmax-without-shift",
    ],
)
def test_faults_are_still_caught_in_float16(fault):
    from planted_faults.catalogue import FAULTS

    assert any(
        verdict_on(case, f"{fault}@float16", "float16").status == "fail"
        and verdict_on(case, "CPU@float16", "float16").status == "pass"
        for case in (ref.load() for ref in refs_of(FAULTS[fault].op, "float32"))
    )


def stored_in(precision, wide, values):
    """Only digits are lost, and no range: overflowing would fail for another reason."""
    if values.dtype != wide:
        return values
    mantissa, exponent = np.frexp(values.astype(np.float64))
    step = format_named(precision).eps / 2
    return np.asarray(np.ldexp(np.rint(mantissa / step) * step, exponent)).astype(wide)


def fails_when_narrowed(case, expectation, wide, precision):
    """The kernel is the best one possible: exact arithmetic between two roundings."""
    store = partial(stored_in, precision, wide)
    inputs = tuple(
        replace(tensor, data=store(tensor.data))
        if tensor and at not in definition_of(case.op, case.domain).steering
        else tensor
        for at, tensor in enumerate(case.inputs)
    )
    outputs = [store(each.want) for each in evaluate(replace(case, inputs=inputs)) if each]
    return judge(outputs, expectation).status == "fail"


# Their function bodies compute in float32, whatever the dtype.
COMPUTED_IN_FLOAT32 = {"BlackmanWindow", "HammingWindow", "HannWindow"}
# TF32 has float16's digits, so it stands for both.
LOSSES = [("float32", "tf32"), ("float64", "float32")]


def notices(op, wide, precision):
    """Whether some case fails; None if the operator never rounds in `wide`."""
    rounds = False
    for case in (ref.load() for ref in refs_of(op, wide)):
        expectation = expect(case)
        if fails_when_narrowed(case, expectation, wide, precision):
            return True
        outputs = (each for each in expectation.outputs if each and each.dtype == wide)
        rounds |= any((each.allowed[each.judged] > 0).any() for each in outputs)
    return False if rounds else None


@pytest.mark.parametrize(("wide", "precision"), LOSSES)
def test_lost_precision_fails_some_case_of_sampled_operators(wide, precision):
    assert [op for op in SAMPLED_OPERATORS if not notices(op, wide, precision)] == []


@pytest.mark.slow
@pytest.mark.parametrize(("wide", "precision"), LOSSES)
def test_lost_precision_fails_some_case_of_each_arithmetic_operator(wide, precision):
    noticed = {op: notices(op, wide, precision) for op in operators()}
    blind = {op for op, verdict in noticed.items() if verdict is False}
    assert blind == (COMPUTED_IN_FLOAT32 if wide == "float64" else set())
    assert sum(map(bool, noticed.values())) > 130
