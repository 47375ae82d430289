"""ONNX Runtime's attention operators: their meaning, their bounds, and its limits on them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from opconform.adapters.limits import Failure
from opconform.adapters.limits.onnxruntime import LIMITS
from opconform.judging.expectation import expect
from opconform.judging.verdict import judge
from opconform.model.case import Case, Tensor
from opconform.reference import Invalid, NoReference, evaluate
from opconform.suites.generated import generated_cases

GROUPED, MULTI_HEAD, ROTARY = "GroupQueryAttention", "MultiHeadAttention", "RotaryEmbedding"


def case_of(op, *inputs, outputs=1, domain="com.microsoft", **attrs):
    tensors = tuple(None if each is None else Tensor.of(np.asarray(each)) for each in inputs)
    gives = (Tensor("float32", None),) * outputs
    opset = 1 if domain else 23
    return Case(
        id="t", op=op, domain=domain, opset=opset, attrs=attrs, inputs=tensors, outputs=gives
    )


def results(op, *inputs, **attrs):
    """With NaN for what is not judged."""
    found = evaluate(case_of(op, *inputs, **attrs))
    return [np.where(each.judged, each.want, np.nan) for each in found]


@cache
def bundled(op, name):
    refs = generated_cases(ops=[f"com.microsoft.{op}"])
    return next(ref for ref in refs if ref.id == f"contrib/{op}/{name}").load()


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-1, 1, shape).astype(np.float32)


def assert_close(got, wanted):
    np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-6)


# With queries of zero all keys weigh the same, so an output is the mean of the values that it sees.
ZEROS = np.zeros((1, 4, 1), np.float32)
VALUES = np.float32([1, 2, 6, 11]).reshape(1, 4, 1)


@pytest.mark.parametrize(
    ("tokens", "attrs", "wanted"),
    [
        (4, {}, [1, 1.5, 3, 5]),
        (2, {}, [1, 1.5, np.nan, np.nan]),
        (4, {"local_window_size": 2}, [1, 1.5, 4, 8.5]),
        (3, {"causal": 0}, [3, 3, 3, np.nan]),
        (4, {"smooth_softmax": 1}, [0.5, 1, 2.25, 4]),
    ],
)
def test_the_keys_that_a_prompt_sees(tokens, attrs, wanted):
    inputs = (ZEROS, ZEROS, VALUES, None, None, np.int32([tokens - 1]), np.int32(4))
    output, _, present = results(GROUPED, *inputs, outputs=3, num_heads=1, kv_num_heads=1, **attrs)
    assert_close(output.ravel(), wanted)
    assert_close(present.ravel(), np.where(np.arange(4) < tokens, VALUES.ravel(), np.nan))


@pytest.mark.parametrize(
    ("mask", "attrs", "wanted"),
    [
        ([3], {}, [3, 3, 3, np.nan]),
        ([3, 1], {}, [np.nan, 4, 4, np.nan]),
        ([2, 0, 4, 0, 4], {}, [1.5, 1.5, np.nan, np.nan]),
        ([[0, 1, 1, 0]], {}, [4, 4, 4, 4]),
        ([[0, 1, 1, 0]], {"unidirectional": 1}, [np.nan, 2, 4, 4]),
        ([[0, 0, 0, 1]], {"mask_filter_value": -float(np.log(3))}, [7, 7, 7, 7]),
        ([[[1, 0, 0, 0], [0, 1, 1, 0], [0] * 4, [1] * 4]], {}, [1, 4, np.nan, 5]),
        # A kernel that drops these keys would differ from one that lowers their scores.
        ([3], {"mask_filter_value": -2.0}, [np.nan] * 4),
    ],
)
def test_the_keys_that_a_mask_leaves(mask, attrs, wanted):
    weights = np.float32([[0, 0, 1]])
    (output,) = results("Attention", VALUES, weights, None, np.int32(mask), num_heads=1, **attrs)
    assert_close(output.ravel(), wanted)


@pytest.mark.parametrize(
    ("attrs", "wanted"),
    [({}, [-3, 2, 1, 4, 5, 6]), ({"interleaved": 1}, [-2, 1, 3, 4, 5, 6])],
)
def test_a_quarter_turn_of_the_first_pair(attrs, wanted):
    x = np.float32([[[1, 2, 3, 4, 5, 6]]])
    cos, sin = np.float32([[9, 9], [0, 1]]), np.float32([[9, 9], [1, 0]])
    part = {"rotary_embedding_dim": 4, "num_heads": 1}
    (output,) = results(ROTARY, x, np.int64([1]), cos, sin, **part, **attrs)
    assert_close(output.ravel(), wanted)


def test_group_query_attention_is_onnxs_rotation_and_attention():
    q, k, v = noise(1, 3, 32), noise(1, 3, 16), noise(1, 3, 16, seed=1)
    pasts = noise(1, 2, 4, 8), noise(1, 2, 4, 8, seed=1)
    caches, bias = (noise(9, 2), noise(9, 2, seed=1)), noise(1, 4, 3, 7)
    both = {"outputs": 3, "kv_num_heads": 2, "softcap": 0.5, "scale": 1.5}
    onnx = {"domain": "", "rotary_embedding_dim": 4}
    turned = [
        results(ROTARY, x, *caches, np.int64([[4, 5, 6]]), num_heads=heads, **onnx)[0]
        for x, heads in ((q, 4), (k, 2))
    ]
    wanted = results(
        "Attention", *turned, v, bias, *pasts, domain="", q_num_heads=4, is_causal=1, **both
    )
    rest = (*pasts, np.int32([[6]]), np.int32(7), *caches, None, bias)
    for qkv in ((q, k, v), (np.concatenate([q, k, v], 2), None, None)):
        got = results(GROUPED, *qkv, *rest, num_heads=4, do_rotary=1, **both)
        for pair in zip(got, wanted, strict=True):
            assert_close(*pair)


def test_every_layout_is_onnxs_attention():
    x, weights, bias = noise(2, 3, 5), noise(5, 24), noise(24)
    q, k, v = np.split(x @ weights + bias, 3, 2)
    (wanted,) = results("Attention", q, k, v, domain="", q_num_heads=2, kv_num_heads=2)
    packed = np.stack([each.reshape(2, 3, 2, 4) for each in (q, k, v)], 3)
    by_head = [each.reshape(2, 3, 2, 4).swapaxes(1, 2) for each in (k, v)]
    unbiased = np.split(x @ weights, 3, 2)
    for inputs in ((*unbiased, bias), (packed,), (q, packed[:, :, :, 1:]), (q, *by_head)):
        assert_close(results(MULTI_HEAD, *inputs, num_heads=2)[0], wanted)
    assert_close(results("Attention", x, weights, bias, num_heads=2)[0], wanted)


def test_an_evicting_cache_gives_one_result_however_the_tokens_are_split():
    tokens = np.arange(1, 10, dtype=np.float32).reshape(1, 9, 1)
    attrs = {"num_heads": 1, "kv_num_heads": 1, "sliding_window_cache": 1, "local_window_size": 3}
    for ends in ([9], [2, 7, 9], range(1, 10)):
        held, start, outputs = np.full((1, 1, 5, 1), np.nan, np.float32), 0, []
        for end in ends:
            new, lengths = tokens[:, start:end], (np.int32([end - 1]), np.int32(end))
            inputs = (new * 0, new, new, held, held, *lengths)
            output, held, _ = results(GROUPED, *inputs, outputs=3, **attrs)
            start, outputs = end, [*outputs, *output.ravel()]
        assert_close(outputs, [1, 1.5, 2, 3, 4, 5, 6, 7, 8])
        assert_close(held.ravel(), [7, 8, 9, np.nan, np.nan])


@pytest.mark.parametrize(
    ("bits", "past", "wanted"),
    [(8, np.int8([-2, 4]), [-2, 4, 3, 127]), (4, np.uint8([0xC6]), [0xC6, 0xFB])],
)
def test_a_quantised_cache_rounds_and_saturates(bits, past, wanted):
    new, half, past = np.float32([[[1.4, 99]]]), np.float32([0.5]), past.reshape(1, 1, 1, -1)
    inputs = (new * 0, new, new, past, past, np.int32([1]), np.int32(2), *[None] * 5, half, half)
    kinds = {"k_quant_type": "PER_TENSOR", "v_quant_type": "PER_TENSOR", "kv_cache_bit_width": bits}
    output, _, present = results(GROUPED, *inputs, outputs=3, num_heads=1, kv_num_heads=1, **kinds)
    assert present.ravel().tolist() == wanted
    assert output[0, 0, 0] == (-1 + 1.5) / 2


def test_the_norms_come_before_the_cache():
    key, weight = np.float32([[[3, 4]]]), np.float32([1, 2])
    inputs = (key, key, key, None, None, np.int32([0]), np.int32(1), *[None] * 7, weight, weight)
    attrs = {"num_heads": 1, "kv_num_heads": 1, "k_norm_epsilon": 3.5, "q_norm_epsilon": 12.5}
    *_, present, _, scores = results(GROUPED, *inputs, outputs=4, qk_output=1, scale=1.0, **attrs)
    assert_close(present.ravel(), [3 / 4, 2 * 4 / 4])
    assert_close(scores.ravel(), [3 / 5 * 3 / 4 + 8 / 5 * 2])


def with_attrs(**attrs):
    return lambda case: replace(case, attrs={**case.attrs, **attrs})


def with_input(at, change):
    def changed(case):
        values = change(case.inputs[at].values)
        tensor = None if values is None else Tensor.of(values)
        return replace(case, inputs=(*case.inputs[:at], tensor, *case.inputs[at + 1 :]))

    return changed


def in_float16(values):
    return values.astype(np.float16).astype(np.float32)


WRONG_KERNELS = [
    (GROUPED, "float32/chunk,local_window_size=3", with_attrs(local_window_size=4)),
    (GROUPED, "float16/padded-token,local_window_size=3", with_attrs(local_window_size=2)),
    (GROUPED, "float16/padded-token,softcap=0.5", with_attrs(softcap=0.0)),
    (GROUPED, "float16/padded-token,smooth_softmax=1", with_attrs(smooth_softmax=0)),
    (GROUPED, "float32/gemma,token", with_attrs(softcap=0.0)),
    (GROUPED, "float32/chunk,rotary=16", with_attrs(rotary_interleaved=1)),
    (GROUPED, "float32/chunk,rotary=16,positions=shifted", with_input(9, lambda _: None)),
    (GROUPED, "float32/chunk,sink=2", with_input(11, np.flip)),
    (GROUPED, "float32/padded-token", with_input(5, lambda counts: counts * 0 + counts.max())),
    (GROUPED, "float32/prompt", with_input(0, in_float16)),
    (GROUPED, "bfloat16/prompt,size=8", with_attrs(causal=0)),
    (GROUPED, "float32/token,bits=8,scales=PER_CHANNEL", with_input(13, np.flip)),
    (GROUPED, "float32/token,bits=4,scales=PER_TENSOR", with_input(4, lambda x: x << 4 | x >> 4)),
    (MULTI_HEAD, "float32/attributes,mask=lengths", with_input(4, lambda ends: ends - 1)),
    (MULTI_HEAD, "float32/broadcast,added=per-batch,batch=3", with_input(5, lambda x: x[:1])),
    (MULTI_HEAD, "float16/basic", with_attrs(scale=24**-0.5)),
    (MULTI_HEAD, "float32/basic", with_input(2, in_float16)),
    ("Attention", "float32/attributes,mask=ends-and-starts", with_input(3, lambda x: x[:2])),
    ("Attention", "float16/attributes,unidirectional=1,queries=4", with_attrs(unidirectional=0)),
    ("Attention", "bfloat16/basic", with_input(2, lambda _: None)),
    ("Attention", "float32/basic", with_input(1, in_float16)),
    (ROTARY, "bfloat16/2x3x4x8,rank=3,positions=offset,caches=const", with_input(1, np.zeros_like)),
]


def outputs_of(case):
    return [each.want for each in evaluate(case)]


@pytest.mark.parametrize(("op", "name", "mistake"), WRONG_KERNELS)
def test_a_wrong_kernel_fails(op, name, mistake):
    case = bundled(op, name)
    assert judge(outputs_of(mistake(case)), expect(case)).status == "fail"


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_a_softmax_taken_key_by_key_in_the_tensors_dtype_passes(dtype):
    case = bundled(MULTI_HEAD, f"{dtype}/basic")
    q, k, v = (each.values.reshape(2, 5, 3, 8) for each in case.inputs)
    q = q * q.dtype.type(8**-0.5)
    top, total, output = np.full_like(q[..., :1], -100), np.zeros_like(q[..., :1]), np.zeros_like(q)
    for at in range(5):
        score = np.cumsum(q * k[:, at, None], 3, dtype=q.dtype)[..., -1:]
        greater = np.maximum(top, score)
        kept, power, top = np.exp(top - greater), np.exp(score - greater), greater
        total, output = total * kept + power, output * kept + power * v[:, at, None]
    assert judge([(output / total).reshape(2, 5, 24)], expect(case)).status == "pass"


@pytest.mark.parametrize(
    ("op", "name", "change", "refusal"),
    [
        (GROUPED, "float32/token", with_input(5, lambda counts: counts + 1), Invalid),
        (GROUPED, "float32/token", with_attrs(local_window_size=0), NoReference),
        (GROUPED, "float32/token", with_attrs(scale=0.0), NoReference),
        (
            GROUPED,
            "float32/padded-prompt,rotary=16,positions=shifted",
            with_input(9, np.fliplr),
            NoReference,
        ),
        (
            MULTI_HEAD,
            "float32/optional,layout=apart,keys=7",
            with_attrs(unidirectional=1),
            NoReference,
        ),
        ("Attention", "float32/basic", with_attrs(do_rotary=1), NoReference),
    ],
)
def test_what_is_forbidden_or_left_open_gets_no_answer(op, name, change, refusal):
    with pytest.raises(refusal):
        evaluate(change(bundled(op, name)))


@pytest.mark.parametrize(
    ("version", "window", "is_excused"),
    [("1.23.2", 4, True), ("1.23.2", 2, False), ("1.23.2", 5, False), ("1.24.4", 4, False)],
)
def test_only_old_releases_may_see_just_one_key_more(version, window, is_excused):
    case = bundled(GROUPED, "float32/chunk,local_window_size=3")
    got = outputs_of(with_attrs(local_window_size=window)(case))
    failure = Failure(case=case, status="fail", kind="value", message="", got=got)
    assert bool(LIMITS.excuse_for(failure, version)) == is_excused
