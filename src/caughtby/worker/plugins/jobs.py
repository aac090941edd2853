"""A plugin for each kind of job, which says what tests to run."""

import os
from collections.abc import Generator
from typing import NoReturn

import pytest

from caughtby.engine.messages import (
    AnyJob,
    CustomJob,
    Failed,
    Finished,
    OneTestJob,
    Site,
    Suite,
    SuiteJob,
    SurveyJob,
    TrialsJob,
)
from caughtby.worker.compat import cpython
from caughtby.worker.compat import pytest as pytest_compat
from caughtby.worker.plugins.journal import Journal
from caughtby.worker.plugins.session import Session, unsupported
from caughtby.worker.plugins.survey import Surveyor
from caughtby.worker.plugins.trials import Trials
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
        case OneTestJob():
            return OneTest(session, job)
        case TrialsJob():
            return Trials(session, job)
        case CustomJob():
            return Custom(session, job)
    raise TypeError(f"{type(job).__name__} needs an interpreter of its own")


def _swap_in(session: Session, job: SuiteJob | OneTestJob) -> None:
    try:
        if session.live:
            session.live.swap_in(job.swaps, job.sources)
    except ValueError as error:
        session.end.trouble = f"the code cannot be swapped in: {error}"
        session.conclude()


class WholeSuite:
    def __init__(self, session: Session, job: SuiteJob) -> None:
        self._session, self._job = session, job
        self._places = {name: place for place, name in enumerate(session.suite.seconds)} if job.swaps else {}
        self._outside = OutsideUse(session.site)
        self._failures: list[Failed] = []
        session.after_test = self._after_test
        if session.live and job.comparisons:
            session.live.compare(job.comparisons)
        if job.new_constants:
            session.properties.seeding.draw_on(job.edits)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and self._job.stop_at_first:
            self._session.pytest_session.shouldfail = "stopping after an error"

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        skipped = {self._session.items.get(name) for name in self._job.skip}
        session.items = [item for item in session.items if item not in skipped]
        _swap_in(self._session, self._job)
        result = yield
        self._repeat_failures()  # only now, so that running a test twice cannot disturb the later ones
        return result

    def _after_test(self, name: str, failed: Failed | None) -> None:
        if name in self._places and self._session.live:
            for probe in self._session.live.take_hits():
                self._session.end.ran_in.setdefault(probe, []).append(self._places[name])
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


class OneTest:
    def __init__(self, session: Session, job: OneTestJob) -> None:
        self._session, self._job = session, job
        session.files = (job.file,)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        session = self._session
        if session.pytest_session.testsfailed:  # in collection, which pytest's own loop reports
            return
        _swap_in(session, self._job)
        [item] = session.find([self._job.test])
        session.report_failure(self._job.test, session.run_test(item, None))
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
