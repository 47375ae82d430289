"""The command line. Each command is a module with `configure(parser)` and `main(args)`."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from opconform.model.errors import UsageError

COMMANDS = {
    "run": "run cases on backends",
    "fuzz": "try random graphs on a backend, and keep one small case for each fault",
    "model": "run a whole ONNX model, and find the nodes to blame if it is wrong or won't load",
    "list": "list the cases that a selection holds",
    "backends": "show which backends are installed, and how to install the others",
    "check": "validate specs, and hold their goldens against the reference",
    "report": "turn stored results into HTML, Markdown, JUnit, CSV or JSON",
    "baseline": "hold stored results against a baseline, or update it from them",
    "diff": "compare two runs, or two backends of one run",
    "repro": "write a reproducer for one case on one backend",
    "import": "turn another project's operator tests into specs",
    "export": "freeze a suite as YAML specs, or in ONNX's test layout",
}
_MEET_OPERATORS = ("run", "fuzz", "model", "list", "backends", "check", "repro", "export")


def _top_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="opconform",
        description="Operator conformance tests for ML runtimes.",
        epilog="Exit status: 0 nothing failed, 1 something did, 2 bad usage or input.",
    )
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def _dispatch(argv: Sequence[str]) -> int:
    if argv and argv[0] in COMMANDS:
        # Only the command in use is imported, which keeps start-up short.
        command = import_module(f"{__name__}.{argv[0]}_command")
        parser = argparse.ArgumentParser(
            prog=f"opconform {argv[0]}", description=COMMANDS[argv[0]], allow_abbrev=False
        )
        command.configure(parser)
        if argv[0] in _MEET_OPERATORS:
            about = "a Python file that defines operators of your own; repeatable"
            parser.add_argument("--operators", action="append", metavar="FILE", help=about)
        args = parser.parse_intermixed_args(argv[1:])
        for file in vars(args).get("operators") or ():
            from opconform.definitions.loading import load_operators

            load_operators(file)
        status: int = command.main(args)
        return status
    parser = _top_parser()
    if parser.parse_args(argv).version:
        from importlib.metadata import version

        print(f"opconform {version('opconform')}")
        return 0
    parser.print_help(sys.stderr)
    return 2


def main(argv: Sequence[str] | None = None) -> int:
    # Workers are the unit of parallelism; BLAS threads on top of them only contend.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and cases make many objects and few cycles.
    gc.set_threshold(50_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _dispatch(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
        return status
    except UsageError as error:
        print(f"opconform: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        # The reader, such as `head`, has had enough; keep the exit-time flush quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"opconform: {place}{error.strerror or error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("opconform: interrupted", file=sys.stderr)
        return 130
