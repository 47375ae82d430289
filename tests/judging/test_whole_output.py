"""The limit on a whole output's relative L2 error, from both sides."""

import subprocess
import sys

import numpy as np
import pytest
from small_cases import case, results_on

from opconform import Tensor
from opconform.cli import main
from opconform.judging.compare import relative_limit
from opconform.judging.expectation import expect
from opconform.judging.verdict import judge
from opconform.spec.writer import write_spec


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def matmul(depth):
    return case("MatMul", Tensor.of(noise(8, depth)), Tensor.of(noise(depth, 16)))


def conv(channels):
    x, w = np.maximum(noise(1, channels, 8, 8), 0), noise(8, channels, 3, 3)
    return case("Conv", Tensor.of(x), Tensor.of(w), pads=[1] * 4)


DENSE = matmul(384), matmul(4608), conv(128), conv(512)


def test_dense_sums_of_real_size_catch_tf32(cheating):
    for result in results_on(cheating("tf32"), *DENSE):
        assert (result.status, result.kind, result.severity) == ("fail", "precision", "slight")
        assert result.message.endswith("(within the bound for tf32)")
        assert 1e-4 < result.relative_error < 1e-3
    for result in results_on(cheating("CPU"), *DENSE):
        assert result.status == "pass"
        assert 0 < result.relative_error < 1e-6


def test_the_reproducer_holds_the_whole_output_too(cheating, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_spec(tmp_path / "s.yaml", [matmul(4608)])
    assert main(["repro", "s/MatMul", "s.yaml", "-b", cheating("tf32")]) == 0
    ran = subprocess.run([sys.executable, "repro/repro.py"], capture_output=True, text=True)
    assert ran.returncode == 1
    assert "relative L2 error" in ran.stderr


def test_under_bfloat16_zeros_fail_a_dense_product_and_an_honest_device_passes(cheating):
    more = ",precision=bfloat16"
    assert results_on(cheating("zeros", more), matmul(384))[0].status == "fail"
    assert results_on(cheating("bfloat16", more), matmul(384))[0].status == "pass"
    assert "pass" not in {each.status for each in results_on(cheating("zeros", more), *DENSE)}


def patterns(length):
    at = np.arange(length)
    smooth = np.sin(at * 2 * np.pi / length)
    return {
        "noise": noise(length),
        "positive": np.abs(noise(length, seed=1)),
        "constant": np.full(length, 0.1),
        "ramp": np.linspace(-1, 1, length),
        "step": np.where(at < length / 2, 0.1, -0.1),
        "alternating": np.where(at % 2, 0.1, -0.1),
        "blocks": np.where(at // 16 % 2, 0.3, -0.3),
        "signs": np.sign(noise(length, seed=2)) * 0.1,
        "wave": smooth + noise(length, seed=3) / 10,
        "sorted": np.sort(noise(length, seed=4)),
        "spike first": np.where(at == 0, 1000, noise(length, seed=5)),
        "heavy tails": noise(length, seed=6) ** 5 / 100,
    }


def in_jobs(terms, jobs):
    return np.cumsum(np.cumsum(terms.reshape(-1, jobs), 0)[-1])[-1]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("length", [64, 512, 4096])
def test_honest_sums_of_structured_terms_pass(dtype, length):
    """One output, so that no element's luck can make up for another's."""
    vectors = {name: each.astype(dtype) for name, each in patterns(length).items()}
    accused = []
    for first, a in vectors.items():
        for second, b in vectors.items():
            expectation = expect(case("MatMul", Tensor.of(a), Tensor.of(b)))
            for jobs in (1, 2, 16):
                with np.errstate(over="ignore"):
                    got = np.asarray(in_jobs(a * b, jobs))
                if judge([got], expectation).status == "fail":
                    accused.append((first, second, jobs))
    assert accused == []


@pytest.mark.parametrize(("depth", "limit"), [(384, 7e-6), (4608, 2.5e-5)])
def test_the_limit_grows_as_the_root_of_the_length(depth, limit):
    assert relative_limit(expect(matmul(depth)).outputs[0]) == pytest.approx(limit, rel=0.2)


def test_ulp_leaves_out_values_that_have_no_digits():
    x = np.float32([1e8, 1.1, -1e8, -1.1, 2, 3, 4, 5]).reshape(2, 4)
    summed = case("ReduceSum", Tensor.of(x), Tensor.of(np.int64([1])), keepdims=0)
    verdict = judge([np.float32([-1.1, 14])], expect(summed))
    assert (verdict.status, verdict.ulp) == ("pass", 0)
    assert verdict.relative_error == pytest.approx(1.1 / 14, rel=0.01)
