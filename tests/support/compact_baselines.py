"""Shortens a recorded baseline: most of its lines would only say `skip` or `unsupported`."""

import glob
import re
from collections import defaultdict
from dataclasses import replace

from opconform.baseline.entries import Entries, Entry
from opconform.baseline.storage import read_baseline, write_baseline

STATUSES = ("pass", "skip", "unsupported")


def _fewest_entries(prefix, statuses):
    """For each status that a shorter pattern may give, the entries that these ids then need."""
    groups = defaultdict(dict)
    for case, status in statuses.items():
        groups[prefix + re.match(r"[^/,_]*.?", case[len(prefix) :])[0]][case] = status
    below = {given: [] for given in STATUSES}
    for start, group in groups.items():
        if len(group) > 1 and start != prefix:
            needed = _fewest_entries(start, group)
        else:
            own = [Entry(case=case, status=status) for case, status in group.items()]
            needed = {given: [e for e in own if e.status != given] for given in STATUSES}
        for given in STATUSES:
            below[given] += needed[given]
    best = min(STATUSES, key=lambda status: len(below[status]))
    patterned = [Entry(case=f"{glob.escape(prefix)}*", status=best), *below[best]]
    return {given: min(below[given], patterned, key=len) for given in STATUSES}


def _suite_of(case_id):
    return case_id.split("/")[0]


def compact(path, results):
    """Failures and annotated entries keep their lines. The rest of these suites' are made anew."""
    baseline = read_baseline(path)
    ((label, old),) = baseline.backends.items()
    suites = {_suite_of(result.case) for result in results}
    entries = {
        entry.case: entry
        for entry in old
        if entry.status not in STATUSES or entry.reason or _suite_of(entry.case) not in suites
    }
    for suite in suites:
        unlisted = (r for r in results if _suite_of(r.case) == suite and r.case not in entries)
        needed = _fewest_entries(f"{suite}/", {r.case: r.status for r in unlisted})["pass"]
        entries |= {entry.case: entry for entry in needed}
    # A copy of a failing case is found by its digest, unless it has a line of its own.
    indexed = Entries(list(entries.values()))
    for result in results:
        found = indexed.entry_for(result) if result.status in STATUSES else None
        if found and found.case != result.case and not found.admits(result):
            entries[result.case] = Entry(case=result.case, status=result.status)
    write_baseline(replace(baseline, backends={label: list(entries.values())}))
