"""Establishes that the tests pass on the unmutated code, and surveys them while they do."""

import time
from contextlib import closing
from dataclasses import dataclass, field

from msgspec.structs import replace

from caughtby.engine import diagnosis
from caughtby.engine.messages import BareJob, Limits, Report, Route, Survey, SurveyJob, View
from caughtby.engine.processes.views import Views
from caughtby.engine.processes.worker import RouteFailed, Setup, Worker
from caughtby.model.errors import CaughtbyError


@dataclass
class Baseline:
    survey: Survey
    seconds: float = 0  # on the clock, with the start of its server
    has_probes: bool = True  # if not, the survey says nothing of what the tests reach
    flaky: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


class BaselineRun:
    """Make one before any other server is asked for: those wait for the survey's imports."""

    def __init__(self, setup: Setup, views: Views, timeout: float, *, forking: bool) -> None:
        self._setup, self._views = setup, views
        self._route = Route.IMPORT if forking else Route.SPAWN
        self._limits = Limits(300 * timeout, 300 * timeout)
        self.why_no_overlay, self._began = "", time.monotonic()
        self._worker = Worker(setup, surveying=True, probed=True)
        try:
            self._use(views.overlay())
        except OSError as error:
            self._do_without_overlay(str(error))

    def choose_view(self) -> None:
        """Waits until it is known whether this system allows an overlay."""
        try:
            self._worker.require(self._route)
        except RouteFailed as error:
            if self._setup.site.view.overlay:
                self._do_without_overlay(str(error).rpartition("] ")[2])

    def establish(self) -> Baseline:
        try:
            with closing(self._worker):
                baseline = self._establish()
        except RouteFailed as error:
            raise CaughtbyError(f"The tests could not be run: {error}.") from None
        finally:
            self._setup.pool.survey_is_over()
        baseline.seconds = time.monotonic() - self._began
        return baseline

    def _establish(self) -> Baseline:
        first = self._survey(self._worker, self._route)
        if first.passed:
            return _baseline(first)
        self._setup.pool.survey_is_over()
        if any(failed.how == "timeout" for failed in first.failures):
            raise diagnosis.users_fault(first, first, self._setup.site, is_certain=True)
        plain = self._plain(self._setup.site.view)
        if not diagnosis.has_passed(plain):
            return self._after_plain_failure(first, plain)
        if (second := self._survey(self._worker, self._route)).passed:
            return _baseline(second, flaky={failed.test for failed in first.failures} - {""})
        with closing(Worker(self._setup, surveying=True)) as worker:
            unprobed = self._survey(worker, Route.SPAWN)
        if not unprobed.passed:
            raise diagnosis.our_fault(unprobed, diagnosis.WHAT_DIFFERS)
        note = f"{diagnosis.first_failure(second)} while caughtby follows what the tests reach"
        self._setup.log.announce(f"Each mutant gets its own run of the whole suite: {note}.")
        baseline = _baseline(unprobed)
        baseline.has_probes = False
        return baseline

    def _after_plain_failure(self, first: Report, plain: Report) -> Baseline:
        """The tests fail in a plain pytest too. Do they in one that is closer still to the user's?"""
        views, view = self._views, self._setup.site.view
        if diagnosis.may_be_confinement(plain):
            if view != (full := views.full_copy()) and diagnosis.has_passed(self._plain(full)):
                why = diagnosis.first_failure(first)
                self._setup.log.announce(f"Using full copies of the repository: without one, {why}.")
                self.why_no_overlay = self.why_no_overlay or "the tests fail in it"
                self._use(full)
                return self._establish()
            if view.landlock and diagnosis.has_passed(self._plain(views.unconfined_copy())):
                raise diagnosis.our_fault(first, diagnosis.CONFINED)
        if view.copy_of and (in_place := views.in_place()) and diagnosis.has_passed(self._plain(in_place)):
            raise diagnosis.our_fault(first, diagnosis.COPIED)
        raise diagnosis.users_fault(first, plain, self._setup.site, is_certain=view.overlay)

    def _survey(self, worker: Worker, route: Route) -> Report:
        return worker.run(route, SurveyJob(limits=self._limits), "survey")

    def _plain(self, view: View) -> Report:
        longest = self._limits.cpu + 3 * (
            time.monotonic() - self._began
        )  # it does not say when a test starts
        job = BareJob(limits=Limits(longest, longest), variables=self._setup.pool.users_variables())
        with closing(Worker(self._setup)) as worker:
            return diagnosis.with_failures_from_output(worker.run(Route.SPAWN, job, "plain pytest", view))

    def _do_without_overlay(self, why: str) -> None:
        self.why_no_overlay = why
        self._use(self._views.linked_copy())

    def _use(self, view: View) -> None:
        self._worker.close()
        self._setup.site = replace(self._setup.site, view=view)
        self._worker.start("start" if self._route is Route.IMPORT else None)


def _baseline(report: Report, flaky: set[str] | None = None) -> Baseline:
    assert report.end and report.end.survey
    return Baseline(report.end.survey, flaky=flaky or set(), notes=report.end.notes)
