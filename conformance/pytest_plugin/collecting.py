"""One test for each case and backend."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from opconform.model.case import CaseRef
from opconform.model.errors import BackendError
from opconform.pytest_plugin.runner import SHARED_FOLDER_KEY, CaseRunner
from opconform.reports.wording import plain
from opconform.suites.selection import Filter, select

_STOPPED = "opconform_stopped"
_INCIDENT = "opconform_incident"


class CaseItem(pytest.Item):
    def __init__(self, *, ref: CaseRef, label: str, runner: CaseRunner, **node: Any) -> None:
        super().__init__(**node)
        self._ref, self._label, self._runner = ref, label, runner
        self.extra_keyword_matches.update((ref.op, *ref.dtypes, *ref.tags))

    def runtest(self) -> None:
        try:
            result = self._runner.run(self._ref.load(), self._label)
        except BackendError as error:
            self.user_properties.append((_STOPPED, plain(str(error))))
            pytest.skip(plain(str(error)))
        self.user_properties += [("status", result.status), ("route", result.route)]
        if result.incident:
            self.user_properties.append((_INCIDENT, plain(f"{self.name}: {result.incident}")))
        self._runner.conclude(result)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class CaseCollector(pytest.Collector):
    def __init__(self, *, refs: list[CaseRef], runner: CaseRunner, **node: Any) -> None:
        super().__init__(**node)
        self._refs, self._runner = refs, runner

    def collect(self) -> Iterator[CaseItem]:
        for ref in self._refs:
            for backend in self._runner.backends:
                name = plain(f"{ref.id}[{backend.label}]")
                yield CaseItem.from_parent(
                    self, name=name, ref=ref, label=backend.label, runner=self._runner
                )


class CaseTests:
    """The hooks that are needed only with --opconform."""

    def __init__(self, config: pytest.Config, runner: CaseRunner) -> None:
        options = config.option
        wanted = Filter(
            ops=options.opconform_op,
            dtypes=options.opconform_dtype,
            tags=options.opconform_tag,
            seed=options.opconform_seed,
        )
        self._refs = [selected.ref for selected in select(options.opconform, wanted)]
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
            session, name="opconform", nodeid="opconform", refs=self._refs, runner=self._runner
        )
        items += session.genitems(collector)
        return (yield)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for key, text in report.user_properties:
            if key in self._notices:
                self._notices[key].add(str(text))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._notices[_STOPPED] and not hasattr(session.config, "workerinput"):
            session.exitstatus = 2

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        for text in sorted(set().union(*self._notices.values())):
            terminalreporter.write_line(f"opconform: {text}", yellow=True)
