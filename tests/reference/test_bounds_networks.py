"""The bounds of reductions, normalisations and network layers, from both sides."""

from dataclasses import replace

import numpy as np
import pytest

from opconform.judging.expectation import expect
from opconform.judging.verdict import judge
from opconform.model.case import Tensor
from opconform.reference import evaluate
from opconform.suites.generated import generated_cases


def total(x, axis=-1):
    """One term at a time, in x's own precision, from the far end."""
    return np.add.accumulate(np.flip(x, axis), axis).take([-1], axis)


def dot(a, b):
    return total(a[..., None] * b[..., None, :, :], -2)[..., 0, :]


def welford(x):
    mean, squares = np.zeros_like(x[..., :1]), np.zeros_like(x[..., :1])
    for at in range(x.shape[-1]):
        step = x[..., at : at + 1] - mean
        mean = mean + step / (at + 1)
        squares = squares + step * (x[..., at : at + 1] - mean)
    return mean, squares / x.shape[-1]


def one_pass(x):
    mean = total(x) / x.shape[-1]
    return mean, total(x * x) / x.shape[-1] - mean * mean


def folded(x, scale, bias, mean, variance, epsilon=1e-5):
    gain = scale / np.sqrt(variance + epsilon)
    return x * gain + (bias - mean * gain)


def instance_norm(x, scale, bias, moments=welford):
    return folded(x, scale[:, None], bias[:, None], *moments(x))


def layer_norm(x, scale, bias, moments=welford):
    return folded(x, scale, bias, *moments(x))


def log_sum_exp(x):
    top = x.max(-1, keepdims=True)
    return top + np.log(total(np.exp(x - top)))


def softmax(x):
    powers = np.exp2((x - x.max(-1, keepdims=True)) * 1.4426950408889634)
    return powers * (1 / total(powers))


def sigmoid(x):
    return np.tanh(x / 2) / 2 + 0.5


def recurrent(step):
    def kernel(x, w, r, b, _, *states):
        (wb, rb), states, history = np.split(b[0], 2), [each[0] for each in states], []
        for row in x:
            states = step(dot(row, w[0].T) + (wb + rb), r[0].T, *states)
            history.append(states[0])
        return [np.stack(history)[:, None], *(each[None] for each in states)]

    return kernel


def gru_step(fed, r, h):
    (fz, fr, fh), (rz, rr, rh) = np.split(fed, 3, 1), np.split(r, 3, 1)
    new = np.tanh(fh + dot(sigmoid(fr + dot(h, rr)) * h, rh))
    return [new + sigmoid(fz + dot(h, rz)) * (h - new)]


def lstm_step(fed, r, h, c):
    i, o, f, g = np.split(fed + dot(h, r), 4, 1)
    c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
    return [sigmoid(o) * np.tanh(c), c]


def dft_by_matrix(x):
    n = np.arange(x.shape[1])
    angles = 2 * np.pi * np.outer(n, n) / len(n)
    cos, sin = np.cos(angles).astype(x.dtype), np.sin(angles).astype(x.dtype)
    re, im = x[..., 0], x[..., 1]
    return np.stack([dot(re, cos) + dot(im, sin), dot(im, cos) - dot(re, sin)], -1)


def dft_by_bluestein(x):
    kind, n = np.result_type(x.dtype, np.complex64), x.shape[1]
    chirp = np.exp(-1j * np.pi * np.arange(n, dtype=kind) ** 2 / n)
    size = 1 << (2 * n).bit_length()
    taps = np.concatenate([chirp, np.zeros(size - 2 * n + 1, kind), chirp[:0:-1]]).conj()
    signal = (x[..., 0] + 1j * x[..., 1]).astype(kind)
    y = np.fft.ifft(np.fft.fft(signal * chirp, size) * np.fft.fft(taps))[:, :n] * chirp
    return np.stack([y.real, y.imag], -1)


def attention(q, k, v):
    return dot(softmax(dot(q, k.swapaxes(2, 3)) * q.shape[3] ** -0.5), v)


def picked(log_prob, target):
    return total(-log_prob[np.arange(len(target)), target] / len(target))[0]


# The operator, the start of the names of the cases that the kernel takes, and the kernel.
HONEST = [
    ("ReduceSum", "rows", lambda x, _: total(x)),
    ("ReduceMean", "rows", lambda x, _: welford(x)[0]),
    ("ReduceL1", "rows", lambda x, _: total(abs(x))),
    ("ReduceL2", "rows", lambda x, _: np.sqrt(total(x * x))),
    ("ReduceSumSquare", "rows", lambda x, _: total(x * x)),
    ("ReduceProd", "rows", lambda x, _: np.multiply.accumulate(x[:, ::-1], 1)[:, -1:]),
    ("ReduceLogSum", "rows", lambda x, _: np.log(total(x))),
    ("ReduceLogSumExp", "rows", lambda x, _: log_sum_exp(x)),
    ("CumSum", "rows", lambda x, _: np.add.accumulate(x, 1)),
    ("CumProd", "rows", lambda x, _: np.multiply.accumulate(x, 1)),
    ("LogCumSumExp", "rows", lambda x: np.logaddexp.accumulate(x, 1)),
    ("Softmax", ("3x", "all-", "wide", "masked", "minus"), softmax),
    ("LogSoftmax", ("3x", "all-", "wide", "minus"), lambda x: x - log_sum_exp(x)),
    ("InstanceNormalization", ("length", "mean=", "tiny", "constant"), instance_norm),
    ("InstanceNormalization", "length", lambda *given: instance_norm(*given, one_pass)),
    ("LayerNormalization", ("length", "mean=", "tiny", "constant"), layer_norm),
    ("BatchNormalization", "length", lambda x, *p: folded(x, *(each[:, None] for each in p))),
    ("GroupNormalization", "length", lambda *given: instance_norm(*given, one_pass)),
    ("RMSNormalization", "length", lambda x, s: x * s / np.sqrt(total(x * x) / len(s) + 1e-5)),
    ("Attention", "boundary,batch=1,sizes", attention),
    ("RNN", "2x2x3x3", recurrent(lambda fed, r, h: [np.tanh(fed + dot(h, r))])),
    ("GRU", "2x2x3x3", recurrent(gru_step)),
    ("LSTM", "2x2x3x3", recurrent(lstm_step)),
    ("NegativeLogLikelihoodLoss", "samples", picked),
    ("SoftmaxCrossEntropyLoss", "samples", lambda x, t: picked(x - log_sum_exp(x), t)),
    ("DFT", ("complex,2x1,", "complex,2x7", "complex,2x100", "complex,3x8"), dft_by_matrix),
    ("DFT", ("complex,2x7", "complex,2x13", "complex,2x100"), dft_by_bluestein),
]
OTHER_ARITHMETIC = [
    "LpNormalization",
    "MeanVarianceNormalization",
    "LRN",
    "RotaryEmbedding",
    "STFT",
]
ARITHMETIC = sorted({op for op, _, _ in HONEST}) + OTHER_ARITHMETIC


def cases(op, dtype, names=""):
    for ref in generated_cases(ops=[op]):
        _, _, own, name = ref.id.split("/")
        if own == dtype and name.startswith(names):
            yield ref.load()


@np.errstate(all="ignore")
def status(case, kernel, through, narrowing=None):
    dtype = case.outputs[0].dtype
    given = [
        t and (t.values.astype(through) if t.dtype == dtype else t.values) for t in case.inputs
    ]
    got = kernel(*given)
    got = [np.asarray(each).astype(dtype) for each in (got if isinstance(got, list) else [got])]
    return judge(got, expect(case, narrowing)).status


@pytest.mark.parametrize(("op", "names", "kernel"), HONEST, ids=[row[0] for row in HONEST])
def test_honest_kernels_pass(op, names, kernel):
    # These definitions ask for float32 statistics.
    is_stashed = op.startswith(("Layer", "Group", "RMS", "LogCum"))
    statuses = {}
    for dtype in ("float64", "float32", "float16"):
        through = "float32" if is_stashed and dtype == "float16" else dtype
        statuses |= {case.id: status(case, kernel, through) for case in cases(op, dtype, names)}
    assert set(statuses.values()) == {"pass"}, statuses
    in_half = {
        case.id: status(case, kernel, "float16", {"float32": "float16"})
        for case in cases(op, "float32", names)
    }
    assert "fail" not in in_half.values(), in_half
    assert "pass" in in_half.values()


def fails_when_rounded(case, narrow):
    """Rounds only the inputs, which is the least that a narrower kernel loses."""
    dtype = case.inputs[0].dtype
    inputs = tuple(
        Tensor.of(t.values.astype(narrow).astype(dtype)) if t and t.dtype == dtype else t
        for t in case.inputs
    )
    got = [each.want for each in evaluate(replace(case, inputs=inputs)) if each]
    return judge(got, expect(case)).status == "fail"


@pytest.mark.parametrize("op", ARITHMETIC)
@pytest.mark.parametrize(("dtype", "narrow"), [("float32", "float16"), ("float64", "float32")])
def test_a_narrower_kernel_fails(op, dtype, narrow):
    if dtype == "float64" and op in ("LayerNormalization", "RotaryEmbedding"):
        pytest.skip("the definition has no float64 computation")
    ordinary = (c for c in cases(op, dtype) if not {"large", "tiny"} & set(c.tags))
    assert any(fails_when_rounded(case, narrow) for case in ordinary)


@pytest.mark.parametrize(
    ("op", "kernel"), [("InstanceNormalization", instance_norm), ("LayerNormalization", layer_norm)]
)
def test_a_variance_lost_to_cancellation_fails(op, kernel):
    (case,) = cases(op, "float32", "mean=3000")
    assert status(case, lambda *given: kernel(*given, one_pass), "float32") == "fail"
