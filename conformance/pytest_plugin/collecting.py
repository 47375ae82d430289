"""One test for each case and backend."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pytest

from opconform.model.errors import BackendError, UsageError, did_you_mean
from opconform.pytest_plugin.node_ids import COLLECTOR
from opconform.pytest_plugin.runner import SHARED_FOLDER_KEY, CaseRunner
from opconform.reports.wording import plain
from opconform.running.idle import idle_backends
from opconform.suites.case_ref import CaseRef
from opconform.suites.selection import Filter, select

_STOPPED = "opconform_stopped"
_INCIDENT = "opconform_incident"

_Tests: TypeAlias = dict[str, tuple[CaseRef, str]]  # by name: a case, and a backend's label


class CaseItem(pytest.Item):
    def __init__(self, *, ref: CaseRef, label: str, runner: CaseRunner, **node: Any) -> None:
        super().__init__(**node)
        self._ref, self._label, self._runner = ref, label, runner
        self.extra_keyword_matches.update((ref.op, *ref.ops, *ref.dtypes, *ref.tags))

    def runtest(self) -> None:
        try:
            result = self._runner.run(self._ref.load(), self._label)
        except BackendError as error:
            self.user_properties.append((_STOPPED, plain(str(error))))
            pytest.skip(plain(str(error)))
        self.user_properties += [("status", result.status), ("route", result.route)]
        self.user_properties.append(("backend", self._label))
        if result.incident:
            self.user_properties.append((_INCIDENT, plain(f"{self.name}: {result.incident}")))
        self._runner.conclude(result)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class CaseCollector(pytest.Collector):
    def __init__(self, *, tests: _Tests, runner: CaseRunner, **node: Any) -> None:
        super().__init__(**node)
        self._tests, self._runner = tests, runner

    def collect(self) -> Iterator[CaseItem]:
        for name, (ref, label) in self._tests.items():
            # Left to derive it, pytest 9.2 makes an id that --lf can't match with the one stored.
            node: dict[str, Any] = {"name": name, "nodeid": f"{COLLECTOR}::{name}"}
            yield CaseItem.from_parent(self, ref=ref, label=label, runner=self._runner, **node)


def _only_named(tests: _Tests, names: Sequence[str]) -> _Tests:
    """A name without its `[backend]` stands for the case on all of them."""
    wanted = set(names)
    found = {name: test for name, test in tests.items() if {name, test[0].id} & wanted}
    for name in sorted(wanted - found.keys() - {ref.id for ref, _ in found.values()}):
        raise UsageError(f"no selected test is called {name!r}{did_you_mean(name, tests)}")
    return found


class CaseTests:
    """The hooks that are needed only with --opconform."""

    def __init__(self, config: pytest.Config, runner: CaseRunner, names: Sequence[str]) -> None:
        options = config.option
        wanted = Filter(
            ops=options.opconform_op,
            dtypes=options.opconform_dtype,
            tags=options.opconform_tag,
            seed=options.opconform_seed,
        )
        selection = select(options.opconform, wanted)
        tests = {
            plain(f"{selected.ref.id}[{backend.label}]"): (selected.ref, backend.label)
            for selected in selection
            for backend in runner.backends
        }
        self._tests = _only_named(tests, names) if names else tests
        self._named = {
            each.label for each in runner.backends if each.text in options.opconform_backend
        }
        self._remarks = list(selection.notes)
        self._counts: dict[str, Counter[Any]] = defaultdict(Counter)  # statuses, by label
        self._runner = runner
        self._notices: dict[str, set[str]] = {_STOPPED: set(), _INCIDENT: set()}
        if not hasattr(config, "workerinput") and not options.collectonly:
            for backend in runner.backends:
                runner.session(backend)  # one that can't start is a usage error

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        self._runner.stop_workers()
        node.workerinput[SHARED_FOLDER_KEY] = self._runner.shared_folder

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Any:
        collector = CaseCollector.from_parent(
            session, name=COLLECTOR, nodeid=COLLECTOR, tests=self._tests, runner=self._runner
        )
        items += session.genitems(collector)
        return (yield)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for key, text in report.user_properties:
            if key in self._notices:
                self._notices[key].add(str(text))
        properties = dict(report.user_properties)
        if report.nodeid.startswith(f"{COLLECTOR}::") and "status" in properties:
            self._counts[str(properties["backend"])][properties["status"]] += 1

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(session.config, "workerinput"):
            return
        if self._notices[_STOPPED]:
            session.exitstatus = 2
        elif session.exitstatus == pytest.ExitCode.OK:
            failing, tolerated = idle_backends(self._counts, self._named)
            self._remarks += [f"no case was judged on {label}" for label in failing + tolerated]
            session.exitstatus = pytest.ExitCode.TESTS_FAILED if failing else session.exitstatus

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        for text in (*sorted(set().union(*self._notices.values())), *self._remarks):
            terminalreporter.write_line(f"opconform: {plain(text)}", yellow=True)
