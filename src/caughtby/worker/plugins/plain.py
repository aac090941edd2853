"""The only plugin of ours in the audit's pytest. It writes down which tests start and fail."""

from collections.abc import Generator
from pathlib import Path

import msgspec
import pytest

from caughtby.engine.messages import Failed, PlainJob, Site, Started, Suite
from caughtby.project import borrowing
from caughtby.worker.plugins.failures import printable
from caughtby.worker.plugins.journal import Journal
from caughtby.worker.plugins.options import NeutralOptions
from caughtby.worker.plugins.seeding import Seeding


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--caughtby-job")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None]:
    order = Path(early_config.known_args_namespace.caughtby_job)
    site, job, _ = msgspec.msgpack.decode(order.read_bytes(), type=tuple[Site, PlainJob, Suite])
    early_config.pluginmanager.register(_Notes(site, job))
    early_config.known_args_namespace.cov_source = []  # too late for the next plugin to do it
    early_config.pluginmanager.register(NeutralOptions(site.seed))
    Seeding(site).draw_on(job.edits if job.new_constants else {})
    borrowing.hide_from_tests()
    return (yield)


class _Notes:
    def __init__(self, site: Site, job: PlainJob) -> None:
        self._site, self._job, self._journal = site, job, Journal(site.journal)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        left_out = {*self._job.skip, *self._job.tolerate}
        items[:] = [item for item in items if self._name(item.nodeid) not in left_out]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._journal.log(Started(self._name(nodeid)))

    def pytest_runtest_logfinish(self) -> None:
        self._journal.log(Started(""))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._journal.log(Failed("", "crash", _last_error(report), at_import=True))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._journal.log(Failed(self._name(report.nodeid), "assertion", _last_error(report)))
            if self._job.stop_at_first:
                self._session.shouldfail = "stopping after a failure"

    def _name(self, nodeid: str) -> str:
        return printable(nodeid.replace(self._site.top, self._site.repository))


def _last_error(report: pytest.CollectReport | pytest.TestReport) -> str:
    errors = [line[1:].strip() for line in report.longreprtext.splitlines() if line.startswith("E ")]
    return printable("\n".join(errors[-10:]) or report.longreprtext[-300:])
