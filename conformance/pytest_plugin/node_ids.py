"""Our tests are in no file, so pytest can't find them by their node ids without this."""

import re

import pytest

COLLECTOR = "opconform"
# pytest prints an id as a path from the current folder.
_ARGUMENT = re.compile(rf"(?:[^:]*/)?{COLLECTOR}::(.+)")


def take_named_tests(config: pytest.Config) -> list[str]:
    """Takes our node ids from pytest's arguments, and gives each one's `case[backend]`."""
    matches = {argument: _ARGUMENT.fullmatch(argument) for argument in config.args}
    config.args = [argument for argument in config.args if not matches[argument]]
    return [match[1] for match in matches.values() if match]


def fill_in_options(config: pytest.Config, names: list[str]) -> None:
    """So that the id of a bundled case on a plain backend needs no other argument."""
    from opconform.model.errors import UsageError
    from opconform.suites.selection import SUITES

    options = config.option
    if not options.opconform:
        options.opconform = list(dict.fromkeys(name.partition("/")[0] for name in names))
        if not set(options.opconform) <= set(SUITES):
            raise UsageError("to rerun a case of your own, give --opconform PATH as well")
    if not options.opconform_backend and all(name.endswith("]") for name in names):
        labels = (name[:-1].rpartition("[")[2] for name in names)
        options.opconform_backend = list(dict.fromkeys(labels))
