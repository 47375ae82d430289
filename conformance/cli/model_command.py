"""`opconform model`."""

import argparse
import sys
from contextlib import closing
from pathlib import Path

from opconform import api
from opconform.cli.arguments import memory_size, seconds
from opconform.cli.own_faults import print_own_faults
from opconform.cli.progress import Stages
from opconform.recording.out_folder import REPORT_NAME
from opconform.reports.models import print_model_summary
from opconform.running.interrupts import termination_as_interrupt


def _dimension(text: str) -> tuple[str, int]:
    name, _, length = text.rpartition("=")
    if not (name.strip() and length.strip().isdecimal()):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=N, such as batch_size=2")
    return name.strip(), int(length)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="FILE.onnx")
    add(
        "-b",
        "--backend",
        action="append",
        default=[],
        help="NAME[:key=value,...], or `all`; repeatable (default: onnxruntime)",
    )
    add(
        "--inputs",
        type=Path,
        metavar="FILE.npz|DIR",
        help="arrays named after the inputs, or ONNX's input_N.pb (default: made-up ones)",
    )
    add(
        "--dim",
        type=_dimension,
        action="append",
        default=[],
        metavar="NAME=N",
        help="the length of a symbolic dimension; repeatable",
    )
    add("--seed", type=int, default=0, metavar="N", help="for made-up inputs (default: 0)")
    add(
        "--values-from",
        default=api.DEFAULT_DONOR,
        metavar="BACKEND",
        help="gives the values of nodes that the reference lacks (default: %(default)s)",
    )
    add(
        "--out", type=Path, default=Path("opconform-results"), metavar="DIR", help="for the results"
    )
    add(
        "--timeout",
        type=seconds,
        default=api.MODEL_TIMEOUT,
        metavar="S",
        help="seconds to load and run the model once (default: %(default)g)",
    )
    add("--memory-limit", type=memory_size, metavar="SIZE", help="for one worker, such as 2G")
    add("--exit-zero", action="store_true", help="exit 0 where it would be 1")
    add("--require-support", action="store_true", help="outputs that can't be judged fail, too")


def main(args: argparse.Namespace) -> int:
    with termination_as_interrupt(), closing(Stages()) as stages:
        run = api.run_model(
            args.model,
            args.backend,
            inputs=args.inputs,
            dims=dict(args.dim),
            seed=args.seed,
            values_from=args.values_from,
            out=args.out,
            timeout=args.timeout,
            memory_limit=args.memory_limit,
            require_support=args.require_support,
            on_progress=stages.show,
        )
    if run.own_faults:
        print_own_faults(run.own_faults)
    print_model_summary(run.header, run, sys.stdout, args.out / REPORT_NAME)
    return 0 if args.exit_zero and run.exit_code == 1 else run.exit_code
