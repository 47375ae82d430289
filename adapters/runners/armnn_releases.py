"""Arm NN tells only the version of its API, and is known by the date of its release."""

_RELEASES = {"22.0.0": "20.08", "33.0.0": "23.08"}


def release_of(api_version: str) -> str:
    return _RELEASES.get(api_version, f"API {api_version}")
