"""Holds every backend to its committed baseline. `make baselines` records them again."""

import re
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from armnn_releases import ARMNN_23_08
from compact_baselines import compact

import opconform
from opconform import Filter
from opconform.adapters.limits.saturation import cpu_saturates
from opconform.baseline.storage import read_baseline
from opconform.model.result import FAILING

BASELINES = Path(__file__).parents[1] / "baselines"
# Runtimes choose kernels by the CPU's instructions, so elsewhere a few verdicts may differ.
RECORDED_WITH = {"AVX2": True, "AVX512F": False}
SHARE_THAT_ANOTHER_CPU_MAY_CHANGE = 0.01
# How much of `generated` each backend runs: the slow ones take a part.
GENERATED = {
    "openvino": Filter(shard=(1, 8)),
    "jax": Filter(shard=(1, 8)),
    "tract": Filter(),
    "executorch": Filter(),
    "onnx-reference": Filter(),
    "clblast": Filter(ops=["Gemm", "MatMul"], dtypes=["float32"]),
    "onnxruntime": Filter(),
    "opencv": Filter(),
    "armnn": Filter(),
    "torch": Filter(),
    "tensorflow": Filter(),
    "litert": Filter(),
    "litert:kernels=reference": Filter(),
    "litert:kernels=xnnpack": Filter(),
    "tflite-micro": Filter(),
}
# Without --whole-baselines, one in this many of those cases is checked, which keeps CI short.
SAMPLED_ONE_IN = 4
# Runtimes that compile each case run a part of `quick`, and nothing else.
QUICK = {
    "executorch:kernels=xnnpack": Filter(shard=(1, 32)),
    "torch:compile=inductor": Filter(shard=(1, 128)),
    "iree": Filter(shard=(1, 32)),
    "tinygrad": Filter(shard=(1, 12)),
    "tvm": Filter(shard=(1, 8)),
}
RUNS = [
    *(("upstream ops onnx", backend, Filter()) for backend in GENERATED),
    *(("generated", backend, where) for backend, where in GENERATED.items()),
    *(("quick", backend, where) for backend, where in QUICK.items()),
]
# The other baselines come, in part or wholly, from a CPU with AVX-512 and VNNI.
RECORDED_WITHOUT_AVX512 = {
    "clblast",
    "onnx-reference",
    "onnxruntime",
    "opencv",
    "openvino",
    "tract",
}


def baseline_of(backend):
    return BASELINES / f"{re.sub(':[a-z]+=', '-', backend)}.yaml"


def sample_of(where):
    first, shards = where.shard or (1, 1)
    return replace(where, shard=(first, shards * SAMPLED_ONE_IN))


def is_as_unsteady_as_recorded(result, baseline):
    """Where a kernel reads stray memory or depends on the CPU, how it fails varies too."""
    entry = baseline.indexed[result.backend].entry_for(result)
    return bool(entry and entry.flaky and result.status in {*FAILING, "unsupported"})


def is_cpu_like_the_recorded():
    features = np._core._multiarray_umath.__cpu_features__
    return cpu_saturates() and all(features.get(name) == has for name, has in RECORDED_WITH.items())


def changes_in(run, path):
    baseline = read_baseline(path)
    return {
        result.case: f"{result.change}: {result.status}: {result.message[:200]}"
        for result in run
        if result.change not in (None, "expected")
        and not is_as_unsteady_as_recorded(result, baseline)
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suites", "backend", "where"),
    [
        pytest.param(*run, marks=pytest.mark.runtime(run[1].split(":")[0]), id="-".join(run[:2]))
        for run in RUNS
    ],
)
def test_nothing_differs_from_the_baseline(suites, backend, where, pytestconfig):
    path, recording = baseline_of(backend), pytestconfig.getoption("--record-baselines")
    is_whole = recording or pytestconfig.getoption("--whole-baselines") or backend == "onnxruntime"
    where = where if is_whole or suites != "generated" else sample_of(where)
    typed = ARMNN_23_08 if backend == "armnn" else backend
    options = {"jobs": None if recording else 1, "baseline": path}
    run = opconform.run(suites.split(), typed, where, update_baseline=recording, **options)
    assert (run.own_faults, run.stopped, run.unjudged) == ([], {}, [])
    if recording:
        compact(path, list(run))
        return
    assert run.stale == []
    changes = changes_in(run, path)
    if changes:
        # Some kernels corrupt their heap, which can strike any later case, but not twice.
        again = opconform.run(suites.split(), typed, Filter(ids=changes), **options)
        changes = changes_in(again, path)
    listing = "\n".join(f"{case}: {change}" for case, change in list(changes.items())[:40])
    is_alike = backend in RECORDED_WITHOUT_AVX512 and is_cpu_like_the_recorded()
    tolerated = 0 if is_alike else SHARE_THAT_ANOTHER_CPU_MAY_CHANGE
    assert len(changes) <= tolerated * run.header.cases, listing
    if changes:
        warnings.warn(f"on this CPU, {backend} differs from its baseline:\n{listing}", stacklevel=1)


def test_every_bundled_runtime_has_a_baseline():
    from opconform.adapters.registry import adapter_names, find_adapter

    adapters = map(find_adapter, adapter_names())
    runnable = {
        each.name
        for each in adapters
        if not any(option.required for option in each.options.values())
    }
    assert runnable <= {*GENERATED, *QUICK}
    assert set(BASELINES.iterdir()) == set(map(baseline_of, {*GENERATED, *QUICK}))
