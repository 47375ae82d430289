"""Decides whether a stored run is the one that is being asked for again."""

import pickle
from collections.abc import Iterable

from opconform.model.errors import UsageError
from opconform.model.result import Header, Result
from opconform.running.stored_cases import StoredCases

_NO_EFFECT_ON_VERDICTS = ("jobs", "reset", "python")


def _backends(header: Header) -> dict[str, object]:
    return {
        each.label: (
            each.name,
            each.version,
            {
                key: value
                for key, value in each.options.items()
                if key not in _NO_EFFECT_ON_VERDICTS
            },
        )
        for each in header.backends
    }


def _profiles(header: Header) -> dict[str, str]:
    return {each.label: each.profile for each in header.backends}


def _refusal(what: str) -> UsageError:
    return UsageError(f"can't resume: {what} changed since that run; run without --resume")


def check_same_run(stored: Header, current: Header) -> None:
    for what, same in (
        ("the backends", _backends(stored) == _backends(current)),
        ("a backend's profile", _profiles(stored) == _profiles(current)),
        ("the selected cases", stored.selection == current.selection),
        ("the seed", stored.seed == current.seed),
        ("the shard", stored.shard == current.shard),
        ("--operators", stored.operators == current.operators),
        ("--strict", stored.strict == current.strict),
        ("the baseline", stored.baseline == current.baseline),
        ("the versions of opconform or its libraries", stored.versions == current.versions),
    ):
        if not same:
            raise _refusal(what)


def check_same_cases(stored: Iterable[Result], cases: StoredCases) -> None:
    """Generated cases have no digest until they are built, so the header can't vouch for them."""
    digests = {result.case: result.digest for result in stored}
    for case_id, pickled in cases:
        if case_id in digests:
            ref = pickle.loads(pickled).ref
            if (ref.digest or ref.load().digest()) != digests[case_id]:
                raise _refusal(f"the case {case_id}")
