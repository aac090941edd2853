"""A plugin for each kind of job, which says what tests to run."""

import os
from collections.abc import Generator
from itertools import zip_longest
from typing import NoReturn

import pytest

from caughtby.engine.messages import (
    AnyJob,
    ConfirmJob,
    CustomJob,
    Failed,
    Finished,
    SearchJob,
    Site,
    Suite,
    SuiteJob,
    SurveyJob,
)
from caughtby.worker.compat import cpython
from caughtby.worker.compat import pytest as pytest_compat
from caughtby.worker.files.edits import probe_table
from caughtby.worker.plugins.confirm import Confirm
from caughtby.worker.plugins.journal import Journal
from caughtby.worker.plugins.session import Session, unsupported
from caughtby.worker.plugins.survey import Surveyor
from caughtby.worker.tracing.hits import Hits
from caughtby.worker.tracing.outside import OutsideUse


def run_job(site: Site, job: AnyJob, suite: Suite) -> NoReturn:
    """In a process in which pytest has not started."""
    if missing := [*cpython.mismatches(), *pytest_compat.mismatches()]:
        Journal(site.journal).log(Finished(trouble=unsupported(missing)))
        os._exit(0)
    session = Session(site)
    session.suite = suite
    session.run(plugin_for(session, job), args=job.args if isinstance(job, CustomJob) else ())


def plugin_for(session: Session, job: AnyJob) -> object:
    session.take(job)
    match job:
        case SurveyJob():
            return Surveyor(session)
        case SuiteJob():
            return WholeSuite(session, job)
        case SearchJob():
            return UntilFailure(session, job)
        case ConfirmJob():
            return Confirm(session, job)
        case CustomJob():
            return Custom(session, job)
    raise TypeError(f"{type(job).__name__} needs an interpreter of its own")


class WholeSuite:
    def __init__(self, session: Session, job: SuiteJob) -> None:
        self._session, self._job = session, job
        self._hits = Hits(probe_table(session.site)) if job.probes else None
        self._outside = OutsideUse(session.site)
        self._failures: list[Failed] = []
        session.after_test = self._after_test
        if job.new_constants:
            session.properties.seeding.draw_on(job.edits)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and self._job.stop_at_first:
            self._session.pytest_session.shouldfail = "stopping after an error"

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        skipped = {self._session.items.get(name) for name in self._job.skip}
        session.items = [item for item in session.items if item not in skipped]
        if self._hits:
            self._hits.take()
        result = yield
        self._repeat_failures()  # only now, so that running a test twice cannot disturb the later ones
        return result

    def _after_test(self, name: str, failed: Failed | None) -> None:
        for probe in self._hits.take() if self._hits else ():
            self._session.end.ran_in.setdefault(probe, []).append(name)
        if failed:
            self._session.fail(failed)
            self._failures.append(failed)
            if self._job.stop_at_first:
                self._repeat_failures()

    def _repeat_failures(self) -> None:
        session = self._session
        session.end.reads = sorted(self._outside.take().reads)
        session.after_test = None
        for failed in self._failures:
            session.repeat(failed)
        if self._failures:
            session.finish_early()


class UntilFailure:
    def __init__(self, session: Session, job: SearchJob) -> None:
        self._session, self._job = session, job
        session.files = job.files

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        session, job = self._session, self._job
        if session.pytest_session.testsfailed:  # in collection, which pytest's own loop reports
            return
        if session.live:
            session.live.swap_in(job.swaps)
        items = session.find(job.tests)
        for place, (item, following) in enumerate(zip_longest(items, items[1:])):
            session.properties.is_brief = place < job.brief
            if failed := session.run_test(item, None if following is item else following):
                session.fail(failed)
                session.repeat(failed)
                break
        session.finish_early()


class Custom:
    def __init__(self, session: Session, job: CustomJob) -> None:
        self._session, self._job = session, job
        session.files = job.files
        session.is_verbose = session.properties.seeding.shrink = job.verbose

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if (tests := self._job.tests) is not None:
            session.items = [self._session.items[name] for name in tests if name in self._session.items]
        self._session.after_test = self._session.report_failure
        return (yield)
