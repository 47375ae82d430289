"""Prints how many test blocks of each checkout yield a case, as a Markdown table.

python benchmarks/import_yields.py tim-vx=PATH executorch=PATH ... [--files] [--out DIR]
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

from opconform.importers.importing import STATUSES, Account, Imported, import_tests
from opconform.importers.output import write_import

COLUMNS = ("Dialect", "Commit", "Blocks", *map(str.capitalize, STATUSES))
COLUMNS += ("Cases", "Disagreeing", "CPU seconds")


def row(imported: Imported, seconds: float) -> tuple[object, ...]:
    commits = {case.source.commit for case in imported.cases if case.source}
    total, disagreeing = len(imported.cases), len(imported.disagreeing)
    return (
        f"`{imported.dialect}`",
        " ".join(sorted((commit or "unknown")[:8] for commit in commits)),
        len(imported.accounts),
        *map(imported.count, STATUSES),
        total,
        f"{disagreeing} ({disagreeing / max(total, 1):.1%})",
        f"{seconds:.0f}",
    )


def print_files(imported: Imported) -> None:
    by_file: defaultdict[str, list[Account]] = defaultdict(list)
    for account in imported.accounts:
        by_file[account.file].append(account)
    for file, accounts in by_file.items():
        count = sum(account.status == "imported" for account in accounts)
        print(f"{count / len(accounts):4.0%} {count:4} of {len(accounts):<4} {file}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="+", metavar="DIALECT=PATH")
    parser.add_argument("--files", action="store_true", help="also list each file's yield")
    parser.add_argument("--out", type=Path, help="keep the specs here, a folder for each PATH")
    args = parser.parse_args()
    rows: list[tuple[object, ...]] = [COLUMNS, ("---",) * len(COLUMNS)]
    for checkout in args.checkouts:
        dialect, _, path = checkout.partition("=")
        start = time.process_time()
        imported = import_tests(dialect, Path(path))
        rows.append(row(imported, time.process_time() - start))
        if args.out:
            write_import(imported, args.out / Path(path).resolve().name)
        if args.files:
            print_files(imported)
    for each in rows:
        print("|", " | ".join(map(str, each)), "|")


if __name__ == "__main__":
    main()
