"""Puts a plain script's sections in order: the program is loaded once, and then each run is fed."""

import re
from collections.abc import Sequence

from opconform.adapters import Feeds
from opconform.model.dtypes import Array
from opconform.reference import Expected
from opconform.repro.plain import checks
from opconform.repro.plain.draft import Draft, block
from opconform.repro.plain.literals import indented

_WATCHING = block("""
    watched = []

    def watch(title, values):
        watched.append((title, values, values.copy()))
""")
_UNCHANGED = block(f"""
    for title, now, before in watched:
        is_same = now.shape == before.shape and now.tobytes() == before.tobytes()
        assert is_same, f"{checks.ASSERTED["overwrite"]} {{title}} from {{before}} to {{now}}"
""")
_WATCH_OUTPUTS = block("""
    for output in outputs:
        watch("an output of an earlier run", np.asarray(output))
""")


def last_run_begun(printed: str) -> int | None:
    """None if what the script printed doesn't say."""
    numbers = re.findall(r"^run (\d+) of \d+$", printed, re.MULTILINE)
    return int(numbers[-1]) if numbers else None


def _is_same(first: Array, second: Array) -> bool:
    return first.shape == second.shape and first.tobytes() == second.tobytes()


def _changed(earlier: Feeds, feeds: Feeds) -> Feeds:
    before = dict(earlier)
    return [(name, values) for name, values in feeds if not _is_same(before[name], values)]


def ending(draft: Draft, wanted: Sequence[Sequence[Expected]], failing: int | None) -> list[str]:
    """`wanted` is for each run. It stops after the `failing` one, and then checks only that."""
    lines = [_WATCHING, ""] if draft.is_watching else []

    def check(run: int) -> list[str]:
        if draft.is_watching:
            return [_UNCHANGED if run == failing else _WATCH_OUTPUTS]
        return checks.comparison(draft, wanted[run - 1]) if failing in (None, run) else []

    if not draft.later:
        return [*lines, *draft.feeding, *draft.loading, *draft.calls, *draft.reading, "", *check(1)]
    call = f"run({', '.join(draft.input_variables)})"
    body = [*draft.feeding, *draft.calls, *draft.reading, "return outputs"]
    lines += [*draft.loading, "", f"def {call}:", *map(indented, body)]
    earlier = draft.program.inputs
    for run, feeds in enumerate([earlier, *draft.later][:failing], 1):
        lines += ["", f'print("run {run} of {len(wanted)}")']
        lines += [draft.assignment(name, values) for name, values in _changed(earlier, feeds)]
        lines += [f"outputs = {call}", *check(run)]
        earlier = feeds
    return lines
