"""Measures the bounds of graphs from both sides, on unoptimised ONNX Runtime.

    python benchmarks/graph_bounds.py [--fuzzed N] [--seed N] [--jobs N]

It runs the suite `graphs`, or else N fuzzed graphs, and lists each failure, since any may be false.
It also scales the right outputs by 1.001, which should fail.
docs/fault-detection.md has the figures.
"""

import argparse
import multiprocessing
from collections import Counter
from collections.abc import Iterator
from contextlib import closing

import numpy as np

import opconform
from opconform import Case, Filter
from opconform.backend import parse_backend
from opconform.graphs.drawing import fuzzed_case
from opconform.judging.verdict import judge
from opconform.model.dtypes import HALVES, ONNX_NUMBERS
from opconform.model.result import FAILING
from opconform.running.open_backends import OpenBackends
from opconform.running.prepared import Prepared
from opconform.running.settings import Settings

SCALE = np.float32(1.001)


def cases(fuzzed: int, seed: int, job: int, jobs: int) -> Iterator[Case]:
    if not fuzzed:
        yield from opconform.cases("graphs", Filter(seed=seed, shard=(job + 1, jobs)))
    for number in range(job, fuzzed, jobs):
        case_id = f"fuzz/{seed}/{number}"
        yield fuzzed_case(case_id, case_id)


def sharpness(prepared: Prepared) -> Counter[str]:
    """A float32 case is one with an output of that dtype, and no 16-bit float on the way."""
    case, expectation = prepared.case, prepared.expectation()
    wanted = [output.want for output in expectation.outputs if output]
    counts = Counter(elements=sum(want.size for want in wanted), unjudged=expectation.unjudged)
    dtypes = {*case.dtypes, *(node.attrs.get("to") for node in case.graph)}
    has_halves = not dtypes.isdisjoint([*HALVES, *map(ONNX_NUMBERS.get, HALVES)])
    if not has_halves and any(want.dtype == np.float32 and want.any() for want in wanted):
        with np.errstate(over="ignore"):
            scaled = [np.asarray(w * SCALE) if w.dtype == np.float32 else w for w in wanted]
        counts.update(float32=1, caught=judge(scaled, expectation).status == "fail")
    return counts


def measure(fuzzed: int, seed: int, job: int, jobs: int) -> Counter[str]:
    backend, counts = parse_backend("onnxruntime:optimization=none"), Counter[str]()
    with closing(OpenBackends([backend], Settings())) as opened:
        for prepared in map(Prepared, cases(fuzzed, seed, job, jobs)):
            result = opened.result_of(prepared, backend.label)
            counts[result.status] += 1
            if result.status in FAILING or result.own_fault:
                print(f"{result.case} {result.status} {result.blame}: {result.message}", flush=True)
            elif result.status == "pass":
                counts += sharpness(prepared)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--fuzzed", type=int, default=0, metavar="N")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    with multiprocessing.Pool(args.jobs) as pool:
        shares = [(args.fuzzed, args.seed, job, args.jobs) for job in range(args.jobs)]
        counts = sum(pool.starmap(measure, shares), Counter[str]())
    statuses = ("pass", *sorted(FAILING), "unsupported", "skip")
    print(", ".join(f"{counts[status]:,} {status}" for status in statuses))
    print(f"unjudged: {counts['unjudged'] / counts['elements']:.1%} of the passes' elements")
    caught, scaled = counts["caught"], counts["float32"]
    print(f"scaled by 1.001: {caught:,} of {scaled:,} float32 cases fail ({caught / scaled:.1%})")


if __name__ == "__main__":
    main()
