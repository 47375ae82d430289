"""The Gelus and normalisations of `contrib`: right kernels pass, and wrong ones fail."""

import math
from functools import cache, partial

import numpy as np
import pytest

from opconform.contrib.gelus import BIAS_GELU, FAST_GELU, GELU, QUICK_GELU
from opconform.contrib.normalisations import EMBED, SIMPLIFIED, SKIP, SKIP_SIMPLIFIED
from opconform.definitions.names import split_name
from opconform.judging.expectation import expect
from opconform.judging.golden import check_golden
from opconform.judging.verdict import judge
from opconform.model.case import Case, Tensor
from opconform.model.dtypes import to_numpy
from opconform.reference import Invalid, NoReference, evaluate
from opconform.spec.reader import read_spec
from opconform.suites.generated import generated_cases

# The kernels compute in the dtype that they are given. Their keywords plant faults.


def erf_gelu(x, bias=0):
    x = x + bias
    return [0.5 * x * (1 + np.vectorize(math.erf, otypes=[x.dtype])(x / math.sqrt(2)))]


def tanh_gelu(x, bias=None, linear=0.7978845608028654, cubic=0.035677408136300125):
    x = x if bias is None else x + bias
    return [0.5 * x * (1 + np.tanh(x * (linear + cubic * x * x)))]


def quick_gelu(x, alpha=1.702):
    return [x / (1 + np.exp(-alpha * x))]


def tree_mean(x):
    """As a GPU takes it: by halves, rounding at each level."""
    terms = x / x.dtype.type(x.shape[-1])
    while terms.shape[-1] > 1:
        if terms.shape[-1] % 2:
            terms = np.concatenate([terms, np.zeros_like(terms[..., :1])], -1)
        terms = terms[..., ::2] + terms[..., 1::2]
    return terms


def normalise(x, gamma, beta, epsilon, centred=True, one_pass=False, fault=None):
    mean = tree_mean(x) if centred else np.zeros_like(x[..., :1])
    variance = tree_mean(x * x) - mean * mean if one_pass else tree_mean((x - mean) ** 2)
    if fault == "unbiased":
        variance = variance * x.shape[-1] / (x.shape[-1] - 1)
    root = np.sqrt(variance) + epsilon if fault == "epsilon" else np.sqrt(variance + epsilon)
    return (x - mean) / root * gamma + (0 if beta is None else beta), mean, 1 / root


def skip_norm(x, skip, gamma, beta=None, bias=None, epsilon=1e-12, fault=None, **form):
    if fault == "swapped":
        beta, bias = bias, beta
    if fault == "first row":
        skip = skip if skip.shape == x.shape else skip[..., :1, :]
    total = x + skip if bias is None else x + bias + skip
    normalised = normalise(total, gamma, beta, epsilon, fault=fault, **form)
    return [*normalised, x + skip if fault == "sum" else total]


def skip_rms(x, skip, gamma, bias=None, centred=False, **rest):
    return skip_norm(x, skip, gamma, None, bias, centred=centred, **rest)


def rms(x, scale, axis=-1, epsilon=1e-5, stash_type=1, centred=False, fault=None):
    rows = x if fault == "axis" else x.reshape(*x.shape[:axis], scale.size)
    result, _, inverse = normalise(rows, 1, None, epsilon, centred, fault=fault)
    return [result.reshape(x.shape) * scale, inverse]


def embed(ids, segment_ids, words, positions, segments, gamma, beta, *optional, **attrs):
    mask, position_ids = (*optional, None, None)[:2]
    fault = attrs.get("fault")
    if position_ids is None or fault == "positions":
        position_ids = np.arange(ids.shape[1]) + (fault == "offset")
    total = words[ids] + positions[position_ids]
    if segments is not None:
        total = total + segments[segment_ids * (fault != "segments")]
    count = np.zeros(len(ids)) if mask is None else mask.sum(1)
    if fault == "first zero" and mask is not None:
        count = mask.argmin(1)
    result = normalise(total, gamma, beta, attrs.get("epsilon", 1e-12), fault=fault)[0]
    return [result, count, result if fault == "sum" else total]


@cache
def cases_of(op, dtype):
    refs = (ref for ref in generated_cases(ops=[op]) if ref.dtypes[0] in (dtype, "int32"))
    quick = (ref for ref in refs if {"invalid", "model-size", "long"}.isdisjoint(ref.tags))
    return [(case, expect(case)) for case in (ref.load() for ref in quick if dtype in ref.dtypes)]


def failures(op, kernel, dtype="float32", computing_in=None):
    for case, expectation in cases_of(op, dtype):
        inputs = [tensor and tensor.values for tensor in case.inputs]
        with np.errstate(all="ignore"):
            inputs = [
                x.astype(computing_in or dtype) if x is not None and x.dtype != np.int32 else x
                for x in inputs
            ]
            given = zip(kernel(*inputs, **case.attrs), case.outputs, strict=False)
            outputs = [np.asarray(x).astype(to_numpy(out.dtype)) for x, out in given if out]
        if judge(outputs, expectation).status == "fail":
            yield case.id


RIGHT = {
    GELU: erf_gelu,
    BIAS_GELU: erf_gelu,
    FAST_GELU: tanh_gelu,
    QUICK_GELU: quick_gelu,
    SKIP: skip_norm,
    SKIP_SIMPLIFIED: skip_rms,
    SIMPLIFIED: rms,
    EMBED: embed,
}


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("op", RIGHT)
def test_a_kernel_that_computes_in_float32_passes(op, dtype):
    assert len(cases_of(op, dtype)) >= 10
    assert not list(failures(op, RIGHT[op], dtype, computing_in="float32"))


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
@pytest.mark.parametrize("constants", [{}, {"linear": 0.797885, "cubic": 0.035677}])
def test_fast_gelus_constants_may_be_the_printed_ones_or_the_full_ones(constants, dtype):
    assert not list(failures(FAST_GELU, partial(tanh_gelu, **constants), dtype))


def test_the_variance_may_be_taken_in_one_pass():
    assert not list(failures(SKIP, partial(skip_norm, one_pass=True)))


@pytest.mark.parametrize("op", [SKIP, SKIP_SIMPLIFIED, EMBED])
def test_statistics_in_float16_fail_only_where_they_overflow(op):
    kernel = RIGHT[op] if op == EMBED else partial(RIGHT[op], one_pass=True)
    (failed,) = failures(op, kernel, "float16")
    assert "squares-overflow" in failed


WRONG = {
    "Gelu by tanh": (GELU, tanh_gelu),
    "BiasGelu by tanh": (BIAS_GELU, tanh_gelu),
    "BiasGelu adds afterwards": (BIAS_GELU, lambda x, bias: [erf_gelu(x)[0] + bias]),
    "FastGelu by erf": (FAST_GELU, lambda x, bias=None: erf_gelu(x, 0 if bias is None else bias)),
    "FastGelu drops its bias": (FAST_GELU, lambda x, bias=None: tanh_gelu(x)),
    "FastGelu with four decimals": (FAST_GELU, partial(tanh_gelu, linear=0.7979, cubic=0.0357)),
    "QuickGelu ignores alpha": (QUICK_GELU, lambda x, alpha=None: quick_gelu(x)),
    "QuickGelu defaults to 1.7": (QUICK_GELU, partial(quick_gelu, alpha=1.7)),
    **{
        f"{op}: {fault}": (op, partial(RIGHT[op], fault=fault))
        for op, faults in {
            SKIP: ["unbiased", "epsilon", "swapped", "first row", "sum"],
            SKIP_SIMPLIFIED: ["unbiased", "epsilon", "swapped", "sum"],
            SIMPLIFIED: ["unbiased", "epsilon", "axis"],
            EMBED: ["unbiased", "epsilon", "positions", "offset", "segments", "first zero", "sum"],
        }.items()
        for fault in faults
    },
    **{
        f"{op}: another default epsilon": (op, partial(RIGHT[op], epsilon=1e-6))
        for op in (SKIP, SKIP_SIMPLIFIED, SIMPLIFIED, EMBED)
    },
    **{
        f"{op}: centred or not": (op, partial(RIGHT[op], centred=op != SKIP))
        for op in (SKIP, SKIP_SIMPLIFIED, SIMPLIFIED)
    },
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_kernel_fails(name):
    assert any(failures(*WRONG[name]))


@pytest.mark.parametrize("op", RIGHT)
def test_float32_that_is_computed_in_float16_fails_ordinary_cases(op):
    basic = (case for case, _ in cases_of(op, "float32") if "basic" in case.tags)
    ordinary = {case.id for case in basic if "float16" not in case.dtypes}
    assert ordinary
    assert ordinary <= set(failures(op, RIGHT[op], computing_in="float16"))


@pytest.mark.parametrize(
    ("golden", "verdict"),
    [([-0.0454023, 0.841192], "agrees"), ([-0.0455003, 0.8413447], "disagrees")],
    ids=["tanh", "erf"],
)
def test_a_written_golden_of_fast_gelu_is_checked(tmp_path, golden, verdict):
    spec = tmp_path / "fast_gelu.yaml"
    spec.write_text(f"""
format: 1
cases:
  - name: two_points
    op: FastGelu
    domain: com.microsoft
    opset: 1
    inputs: [{{dtype: float32, data: [-2, 1]}}]
    outputs: [{{dtype: float32, data: {golden}}}]
""")
    (case,) = read_spec(spec)
    assert check_golden(case).verdict == verdict


def outputs_of(name, inputs, dtypes, **attrs):
    op, domain = split_name(name)
    tensors = tuple(None if x is None else Tensor.of(x) for x in inputs)
    outputs = tuple(Tensor(dtype, None) for dtype in dtypes)
    case = Case(id="", op=op, domain=domain, opset=1, inputs=tensors, outputs=outputs, attrs=attrs)
    return evaluate(case)


def floats(values):
    return np.array(values, np.float32)


def test_skip_layer_normalization_of_a_worked_example():
    # The sum is [1, 5], so the mean is 3 and the variance 4; with epsilon its root is 4.
    inputs = map(floats, ([[[1, 2]]], [[-1, 1]], [2, 4], [10, 20], [1, 2]))
    outputs = outputs_of(SKIP, inputs, ["float32"] * 4, epsilon=12.0)
    assert [x.want.tolist() for x in outputs] == [[[[9, 22]]], [[[3]]], [[[0.25]]], [[[1, 5]]]]


def test_skip_simplified_layer_normalization_of_a_worked_example():
    # The sum is [1, 7], whose mean square is 25.
    inputs = map(floats, ([[1, 2]], [[-1, 3]], [5, 10], [1, 2]))
    result, mean, inverse, total = outputs_of(SKIP_SIMPLIFIED, inputs, ["float32"] * 4)
    assert (result.want.tolist(), total.want.tolist()) == ([[1, 14]], [[1, 7]])
    assert inverse.want == np.float32(0.2)
    assert not mean.judged.any()


def embedded(ids, mask, with_segments=False):
    ids, table = np.array(ids, np.int32), floats([[0, 1], [3, 0], [0, 5]])
    segment_ids, segments = (ids, table) if with_segments else (None, None)
    mask = mask and np.array(mask, np.int32)
    inputs = [ids, segment_ids, table, table, segments, floats([1, 2]), floats([0, 10]), mask]
    return outputs_of(EMBED, inputs, ["float32", "int32", "float32"])


def test_embed_layer_normalization_of_a_worked_example():
    result, index, total = embedded([[1, 2, 0]], [[1, 1, 0]])
    assert total.want.tolist() == [[[3, 1], [3, 5], [0, 6]]]
    assert result.want.tolist() == [[[1, 8], [-1, 12], [-1, 12]]]
    assert index.want.tolist() == [2]


def test_what_onnx_runtimes_text_and_kernels_differ_on_is_not_judged():
    masks = [[1, 1, 0], [0, 1, 1], [1, 0, 1], [2, 0, 0]]
    result, index, total = embedded([[0, 0, 0]] * 4, masks, with_segments=True)
    assert result.judged.all()
    assert index.judged.tolist() == [True, False, False, False]
    assert not total.judged.any()
    assert not embedded([[0]], None)[1].judged.any()
    with pytest.raises(NoReference, match="left open"):
        outputs_of(FAST_GELU, [floats([[1, 2]]), floats([1])], ["float32"])


@pytest.mark.parametrize("ids", [[[3]], [[-1]], [[0, 0, 0, 0]]])
def test_a_word_or_position_outside_its_table_is_invalid(ids):
    with pytest.raises(Invalid, match="an id is outside"):
        embedded(ids, None)
