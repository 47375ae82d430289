"""`opconform export`: freezes a selection as YAML specs, or in ONNX's test layout."""

import argparse
from collections import Counter
from pathlib import Path

from opconform.cli.arguments import add_selection, filter_from
from opconform.export.folder import publish
from opconform.export.specs import yaml_files
from opconform.suites.selection import select


def configure(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument(
        "--format",
        choices=("yaml", "onnx"),
        default="yaml",
        help="specs (the default), or for each case a model.onnx, and a data set for each run",
    )
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="where to write")


def main(args: argparse.Namespace) -> int:
    selection = select(args.targets, filter_from(args))
    refs = [each.ref for each in selection]
    for note in selection.notes:
        print(note)
    notes: Counter[str] = Counter()
    if args.format == "onnx":
        from opconform.export.onnx_layout import case_of, onnx_files

        publish(args.out, onnx_files(refs, notes), case_of=case_of)
    else:
        publish(args.out, yaml_files(refs, notes))
    print(f"Exported {len(refs):,} {'case' if len(refs) == 1 else 'cases'} to {args.out}")
    for note, count in notes.most_common():
        print(f"  {count:,} {note}")
    return 0
