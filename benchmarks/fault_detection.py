"""Counts the planted kernel faults that our suites catch, beside ONNX's node tests.

    python benchmarks/fault_detection.py [--quick] [--batch common|subtle] [-k TEXT]
                                         [--precision float16]

Needs onnxruntime. docs/fault-detection.md has the method and the figures.
"""

import argparse
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from planted_faults import backend
from planted_faults.catalogue import BATCHES

from opconform import Case, Filter, Session
from opconform.adapters.lowerings.onnx_model import lower
from opconform.suites.case_ref import CaseRef
from opconform.suites.selection import select

TARGET, QUICK_TARGET = 0.95, 0.85

Status = Callable[[Case, str], str]  # of a case on a device


def by_operator(suites: Sequence[str], seed: int) -> dict[str, list[CaseRef]]:
    refs = defaultdict(list)
    for selected in select(suites, Filter(seed=seed, exclude=["_expanded"] * ("onnx" in suites))):
        refs[selected.ref.op].append(selected.ref)
    return refs


@contextmanager
def switchable_backend(precision: str | None) -> Iterator[Status]:
    """One worker for all faults, since starting one takes longer than a fault's cases do."""
    with TemporaryDirectory() as folder:
        switch = Path(folder, "device")
        switch.write_text(backend.HONEST)
        spec = f"onnx-backend:module={backend.__name__},device=file:{switch}"
        with Session(f"{spec},precision={precision}" if precision else spec) as session:

            def status(case: Case, device: str) -> str:
                switch.write_text(f"{device}@{precision or ''}")
                return session.run(case).status

            yield status


def our_catch(refs: list[CaseRef], fault: str, status: Status) -> str | None:
    """The first case that the fault turns from a pass into a wrong answer."""
    for case in (ref.load() for ref in refs):
        if case.expect_error:
            continue
        if status(case, fault) == "fail" and status(case, backend.HONEST) == "pass":
            return case.id
    return None


def onnx_accepts(case: Case, device: str) -> bool | None:
    """By the comparison in ONNX's own test runner; None if the backend raises."""
    program = lower(case)
    try:
        model = backend.prepare(onnx.load_from_string(program.payload), device)
        outputs = model.run([values for _, values in program.inputs])
    except Exception:
        return None
    assert case.source
    assert case.source.tolerance
    rtol, atol = case.source.tolerance.rtol, case.source.tolerance.atol
    for got, want in zip(outputs, (each.values for each in case.outputs if each), strict=True):
        if got.shape != want.shape or got.dtype != want.dtype:
            return False
        if want.dtype == object:
            is_close = np.array_equal(got, want)
        else:
            pair = got.astype(np.float64), want.astype(np.float64)
            is_close = np.allclose(*pair, rtol, atol, equal_nan=True)
        if not is_close:
            return False
    return True


def onnx_catches(refs: list[CaseRef], device: str) -> bool:
    return any(
        onnx_accepts(case, device) is False and onnx_accepts(case, backend.HONEST)
        for case in (ref.load() for ref in refs)
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="with the suite `quick`")
    parser.add_argument("--batch", choices=BATCHES)
    parser.add_argument("-k", default="", help="only the faults whose name holds this text")
    parser.add_argument("--precision", choices=("float16", "bfloat16", "tf32"))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    chosen = [
        (f"{batch}: {kind}", fault)
        for batch, kinds in BATCHES.items()
        for kind, faults in kinds.items()
        for fault in faults
        if args.batch in (None, batch) and args.k in fault.name
    ]
    if not chosen:
        parser.error(f"no fault's name holds {args.k!r}")
    paths = [str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))

    suites, target = (["quick"], QUICK_TARGET) if args.quick else (["ops", "generated"], TARGET)
    ours, theirs = by_operator(suites, args.seed), by_operator(["onnx"], 0)
    tally: dict[str, Counter[str]] = defaultdict(Counter)
    with switchable_backend(args.precision) as status:
        for kind, fault in chosen:
            caught_by = our_catch(ours[fault.op], fault.name, status)
            by_onnx = onnx_catches(theirs[fault.op], fault.name)
            tally[kind].update(faults=1, ours=int(bool(caught_by)), onnx=int(by_onnx))
            onnx_word = "caught" if by_onnx else "missed"
            print(f"{fault.name:46} onnx: {onnx_word}  ours: {caught_by or 'MISSED'}", flush=True)

    total = sum(tally.values(), Counter())
    print(f"\n| Kind | Faults | {' + '.join(suites)} | ONNX's node tests |\n|---|--:|--:|--:|")
    for kind, counts in {**tally, "all": total}.items():
        print(f"| {kind} | {counts['faults']} | {counts['ours']} | {counts['onnx']} |")
    return int(not args.precision and total["ours"] < target * total["faults"])


if __name__ == "__main__":
    sys.exit(main())
