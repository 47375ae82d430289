"""`opconform backends`."""

import argparse
import sys
from collections.abc import Mapping
from importlib.metadata import version

from opconform.adapters import Option
from opconform.adapters.limits import Limits
from opconform.adapters.registry import adapter_names, find_adapter, installed_version
from opconform.backend import COMMON_OPTIONS, KERNELS, REFERENCE, Backend, parse_backend
from opconform.cli.arguments import seconds
from opconform.model.errors import BackendError
from opconform.reports.console import Console
from opconform.running.settings import DEFAULT_TIMEOUT

_STATE_WIDTH = 24


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="as after -b; shows its options and limits, or the kernels in FILE.py",
    )
    parser.add_argument(
        "--check", action="store_true", help="try their adapters' plumbing, and say what is wrong"
    )
    parser.add_argument(
        "--timeout", type=seconds, default=DEFAULT_TIMEOUT, metavar="S", help="for one trial"
    )


def _print_options(console: Console, options: Mapping[str, Option]) -> None:
    for key, option in options.items():
        value = "|".join(option.choices) or "..."
        default = f" (default: {option.default})" if option.default else ""
        console.line(f"    {key}={value}: {option.help}{' (required)' * option.required}{default}")


def _print_limits(console: Console, limits: Limits) -> None:
    for opsets in limits.opsets:
        own = "".join(f", {op} {newest}" for op, newest in opsets.operators.items())
        follows = f"up to release {opsets.through} it follows opset {opsets.newest}{own}"
        console.line(f"    {follows} ", (f"({opsets.source})", "dim"))
    for excuse in {x.reason: x for x in (*limits.excuses, *limits.graph_excuses)}.values():
        console.line(f"    {excuse.status}: {excuse.reason} ", (f"({excuse.source})", "dim"))
    for refusal in limits.refusals:
        console.line(f"    refuses with: {refusal.words} ", (f"({refusal.source})", "dim"))


def _print_backend(console: Console, name: str, width: int, with_options: bool) -> None:
    def row(state: str, style: str, summary: str) -> None:
        console.line((name.ljust(width), "bold"), (f"{state} ".ljust(_STATE_WIDTH), style), summary)

    if name == REFERENCE:
        row(f"installed {version('opconform')}", "green", "opconform's own NumPy operators")
        return
    try:
        adapter = find_adapter(name)
    except BackendError as error:
        row("broken", "red", str(error))
        return
    assert adapter
    found = installed_version(adapter)
    needed = [f"{key}=" for key, option in adapter.options.items() if option.required]
    if found is None:
        row("not installed", "yellow", adapter.summary)
        console.line(" " * (width + _STATE_WIDTH), (adapter.install, "dim"))
    elif needed:
        row(f"needs {', '.join(needed)}", "yellow", adapter.summary)
    else:
        row(f"installed {found}", "green", adapter.summary)
    if with_options:
        _print_options(console, adapter.options)
        if adapter.limits != Limits():
            console.line("  Its stated limits:")
            _print_limits(console, adapter.limits)


def _print_kernels(console: Console, backend: Backend) -> None:
    from opconform.running.kernel_questions import kernels_in

    found, lines = kernels_in(backend)
    console.line((backend.label, "bold"), f" (a file of kernels, version {found})")
    for line in lines:
        console.line(f"    {line}")


def main(args: argparse.Namespace) -> int:
    known, console = [REFERENCE, *adapter_names()], Console(sys.stdout)
    if args.check:
        from opconform.cli.plumbing_report import check_backends

        return check_backends(console, args.names, args.timeout)
    # A bare name needs no options here, and may be that of a broken adapter.
    parsed = {text: parse_backend(text) for text in args.names if text not in known}
    for text in args.names or known:
        name = parsed[text].name if text in parsed else text
        if name == KERNELS and text in parsed:
            _print_kernels(console, parsed[text])
        else:
            _print_backend(console, name, max(map(len, known)) + 2, with_options=bool(args.names))
        for limit in parsed[text].limits.exclusions if text in parsed else ():
            declared = f"    {limit.status} by declaration: {limit.reason} "
            console.line(declared, (f"({limit.source})", "dim"))
    if args.names:
        console.line("Every backend also takes:")
        _print_options(console, COMMON_OPTIONS)
    return 0
