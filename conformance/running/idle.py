"""A run in which nothing was judged must not look like a success."""

from collections.abc import Collection, Mapping

from opconform.backend import REFERENCE
from opconform.model.result import UNJUDGED, Status


def idle_backends(
    statuses: Mapping[str, Collection[Status]], named: Collection[str]
) -> tuple[list[str], list[str]]:
    """Those that judged no case: first the ones that fail the run, then the ones to mention.

    Of backends that weren't asked for by name, one that judges is enough.
    """
    idle = [label for label, seen in statuses.items() if seen and UNJUDGED.issuperset(seen)]
    failing = [label for label in idle if label in named or len(idle) == len(statuses)]
    return failing, [label for label in idle if label not in (REFERENCE, *failing)]
