"""What a terminal shows of a whole model's results. It ends on one line for each backend."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from opconform.model.result import FAILING, Header, NotableNodes, Result, Role
from opconform.reports.console import Console
from opconform.reports.wording import count_of, describe_setup, gist, shorten

_HEADINGS: dict[Role, str] = {
    "wrong": "wrong",
    "stops": "stops it",
    "lacking": "not supported",
    "excused": "within a stated limit",
    "sensitive": "sensitive",
}
_MOST_NAMED = 8
_LONGEST_MESSAGE = 400


def print_model_summary(
    header: Header, results: Iterable[Result], file: TextIO, report: Path | None = None
) -> None:
    console, wholes = Console(file), [result for result in results if result.model]
    facts = [whole.model for whole in wholes if whole.model]
    shared = [x for x in facts[0].remarks if all(x in y.remarks for y in facts)] if facts else []
    if facts:
        console.line((facts[0].file, "bold"), f": {count_of(facts[0].nodes, 'node')}")
    for remark in shared:
        console.paragraph(shorten(remark, _LONGEST_MESSAGE))
    # Backends of one precision share these, since they are the model's own.
    sensitive = [[x for x in each.notable if x.role == "sensitive"] for each in facts]
    told = [x for x in sensitive[0] if all(x in other for other in sensitive)] if facts else []
    _print_nodes(console, told)
    for backend, whole in zip(header.backends, wholes, strict=True):
        if whole.model:
            console.heading(f"{backend.label} ({describe_setup(backend)})")
            console.paragraph(f"Precision: {whole.model.precision}.", indent=2)
            for remark in whole.model.remarks:
                if remark not in shared:
                    console.paragraph(shorten(remark, _LONGEST_MESSAGE), indent=2)
            _print_nodes(console, [x for x in whole.model.notable if x not in told])
    console.line()
    if report:
        console.line(f"Report: {report}")
    for whole in wholes:
        colour = (
            "red" if whole.status in FAILING else "green" if whole.status == "pass" else "yellow"
        )
        console.line((whole.backend, "bold"), ": ", (whole.status, colour), f". {whole.message}")


def _print_nodes(console: Console, notable: Sequence[NotableNodes]) -> None:
    alike: dict[tuple[Role, tuple[str, ...]], list[NotableNodes]] = defaultdict(list)
    for nodes in notable:
        if nodes.role in _HEADINGS:
            alike[nodes.role, tuple(nodes.ops)].append(nodes)
    for (role, ops), found in alike.items():
        named = found[: max(_MOST_NAMED // len(ops), 1)]
        names = [" + ".join(nodes.names) for nodes in named]
        if len(named) < len(found):
            names.append(f"and {len(found) - len(named)} more, in the report")
        console.line("  ", (_HEADINGS[role], "bold"), f": {' + '.join(ops)}")
        console.paragraph(", ".join(names), indent=4)
        console.paragraph(shorten(gist(found[0].message), _LONGEST_MESSAGE), indent=4, style="dim")
        if found[0].file:
            console.line("    ", found[0].file)
