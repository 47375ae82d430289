"""Counts the planted optimiser and state faults that the suite `graphs` catches.

    python benchmarks/graph_fault_detection.py [--quick] [-k TEXT] [--seed N]

Needs onnxruntime. docs/fault-detection.md has the method and the figures.
"""

import argparse
import os
import sys
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
from planted_graph_faults import backend
from planted_graph_faults.catalogue import FAULTS, can_strike

import opconform
from opconform.adapters import ONNX_LOWERING
from opconform.backend import parse_backend
from opconform.judging.expectation import Unjudgeable
from opconform.running.open_backends import OpenBackends
from opconform.running.prepared import Prepared
from opconform.running.settings import Settings

TARGET = 0.9


def first_catches(faults: list[str], suite: str, seed: int, switch: Path) -> dict[str, str]:
    """For each fault, the first case that it turns from a pass into a wrong answer."""
    device = parse_backend(f"onnx-backend:module={backend.__name__},device=file:{switch}")
    catches: dict[str, str] = {}
    switch.write_text(backend.HONEST)
    with closing(OpenBackends([device], Settings())) as opened:

        def status(prepared: Prepared, fault: str) -> str:
            switch.write_text(fault)
            return opened.result_of(prepared, device.label).status

        for case in opconform.cases(suite, opconform.Filter(seed=seed, keyword="graphs/")):
            prepared = Prepared(case)
            try:
                model = onnx.load_from_string(prepared.program(ONNX_LOWERING).payload)
            except Unjudgeable:
                continue
            for fault in faults:
                may_show = fault not in catches and can_strike(fault, model)
                if may_show and status(prepared, fault) == "fail":
                    if status(prepared, backend.HONEST) != "pass":
                        break
                    catches[fault] = case.id
                    print(f"{fault:46} {case.id}", flush=True)
    return catches


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="with the graphs of that suite")
    parser.add_argument("-k", default="", help="only the faults whose name holds this text")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    chosen = [name for name in FAULTS if args.k in name]
    if not chosen:
        parser.error(f"no fault's name holds {args.k!r}")
    paths = [str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    with TemporaryDirectory() as folder:
        suite = "quick" if args.quick else "graphs"
        catches = first_catches(chosen, suite, args.seed, Path(folder, "device"))

    tally: dict[str, Counter[str]] = defaultdict(Counter)
    for name in chosen:
        fault = FAULTS[name]
        tally[f"{fault.kind}: {fault.family}"].update(faults=1, caught=int(name in catches))
        if name not in catches:
            print(f"{name:46} MISSED")
    print("\n| Kind | Faults | Caught |\n|---|--:|--:|")
    for kind, counts in {**tally, "all": sum(tally.values(), Counter())}.items():
        print(f"| {kind} | {counts['faults']} | {counts['caught']} |")
    return int(not args.quick and len(catches) < TARGET * len(chosen))


if __name__ == "__main__":
    sys.exit(main())
