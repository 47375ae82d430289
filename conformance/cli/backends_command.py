"""`opconform backends`."""

import argparse
import sys
from collections.abc import Mapping
from importlib.metadata import version

from opconform.adapters import Option
from opconform.adapters.limits import Limits
from opconform.adapters.registry import adapter_names, find_adapter, installed_version
from opconform.backend import COMMON_OPTIONS, REFERENCE
from opconform.model.errors import BackendError, UsageError, did_you_mean
from opconform.reports.console import Console

_STATE_WIDTH = 24


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="show these with their options and limits"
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


def main(args: argparse.Namespace) -> int:
    known = [REFERENCE, *adapter_names()]
    for name in args.names:
        if name not in known:
            raise UsageError(f"unknown backend {name!r}{did_you_mean(name, known)}")
    console = Console(sys.stdout)
    for name in args.names or known:
        _print_backend(console, name, max(map(len, known)) + 2, with_options=bool(args.names))
    if args.names:
        console.line("Every backend also takes:")
        _print_options(console, COMMON_OPTIONS)
    return 0
