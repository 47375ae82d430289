"""The pytest plugin. pytest loads it in every project, so all else is imported only when used."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pytest

from opconform.pytest_plugin.node_ids import fill_in_options, take_named_tests

if TYPE_CHECKING:
    from opconform.pytest_plugin.runner import CaseRunner

_RUNNER: pytest.StashKey[CaseRunner] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("opconform", "operator conformance").addoption
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    add("--opconform", metavar="SUITE_OR_PATH", help="a test for each of its cases", **repeatable)
    add("--opconform-backend", metavar="BACKEND", help="as for `opconform run -b`", **repeatable)
    add("--opconform-operators", metavar="FILE", help="defines operators of yours", **repeatable)
    add("--opconform-op", metavar="OP", help="only this operator", **repeatable)
    add("--opconform-dtype", metavar="DTYPE", help="only cases with such a tensor", **repeatable)
    add("--opconform-tag", metavar="TAG", help="only cases with this tag", **repeatable)
    add("--opconform-seed", type=int, default=0, metavar="N", help="other values for `generated`")
    add("--opconform-timeout", type=float, metavar="S", help="seconds for one case")
    add("--opconform-strict", action="store_true", help="as for `opconform run --strict`")
    add("--opconform-baseline", metavar="FILE", help="its entries become strict xfails")
    add("--opconform-require-support", action="store_true", help="unsupported and skip fail")


def _runner(config: pytest.Config) -> CaseRunner:
    if _RUNNER not in config.stash:
        from opconform.pytest_plugin.runner import CaseRunner

        config.stash[_RUNNER] = CaseRunner(config)
        config.add_cleanup(config.stash[_RUNNER].close)
    return config.stash[_RUNNER]


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    names = take_named_tests(config)
    if names or config.getoption("opconform"):
        from opconform.model.errors import UsageError
        from opconform.pytest_plugin.collecting import CaseTests

        try:
            if names:
                fill_in_options(config, names)
            tests = CaseTests(config, _runner(config), names)
            config.pluginmanager.register(tests, "opconform-cases")
        except UsageError as error:
            raise pytest.UsageError(f"opconform: {error}") from error


@pytest.fixture(scope="session")
def opconform_runner(pytestconfig: pytest.Config) -> CaseRunner:
    """`.check(case, backend)` fails or skips the test by the verdict; `.run` returns the result."""
    return _runner(pytestconfig)
