"""What all the trials of a run share."""

from collections.abc import Mapping
from dataclasses import dataclass

from caughtby.engine.baseline import Baseline
from caughtby.engine.controls import Controls
from caughtby.engine.lane import Habits, Lane, RouteUnavailable
from caughtby.engine.ordering import Ordering
from caughtby.engine.pool import Pool
from caughtby.engine.probes import ProbedFile
from caughtby.engine.protocol import Limits, Route
from caughtby.engine.reach import Reach
from caughtby.project.settings import Settings


@dataclass
class Court:
    matrix: bool  # find every failing test, not just one
    routes: tuple[Route, ...]
    brisk: Limits  # for a first try
    patient: Limits  # for the retry that decides a timeout
    controls: Controls
    probes: Mapping[str, ProbedFile]
    names: tuple[str, ...]  # of the tests
    reach: Reach | None  # None if the tests fail with probes in
    ordering: Ordering | None
    selects_by_id: bool  # a file may hold tests that the user did not ask for

    def require_host(self, lane: Lane) -> None:
        if lane.host().tests != self.names:
            raise RouteUnavailable("the tests differ from one collection to the next")


def convene(baseline: Baseline, pool: Pool, habits: Habits, settings: Settings, *, matrix: bool) -> Court:
    survey = baseline.survey
    tests = {test.case.id: test for test in survey.tests}
    habits.tolerate_probes = baseline.reliable
    habits.has_plugins = survey.has_plugins
    habits.usual = {name: test.case.seconds for name, test in tests.items()}
    # Start-up is long and varies little, so it gets half the allowance of a test.
    forked = max(survey.startup_seconds - survey.library_seconds, 0) / 2 + 0.05
    habits.startup = dict.fromkeys(Route, forked) | {Route.SPAWN: survey.startup_seconds / 2 + 0.3}
    habits.outsiders = {name for name, test in tests.items() if test.trace.outside}
    if baseline.reliable:
        habits.reads = {read for trace in survey.traces() for read in trace.reads}
    memory = survey.peak_memory + (settings.memory << 20)
    brisk = Limits(settings.timeout / 10, settings.timeout, 4, memory)
    patient = Limits(settings.timeout, 7.5 * settings.timeout, 20, memory)
    reach = Reach(survey, pool.probes, pool.pristine) if baseline.reliable else None
    chancy = {name for name, test in tests.items() if test.chancy or not reach}
    recorded = any(test.replay_seconds is not None for test in survey.tests)
    controls = Controls(patient, chancy, baseline.flaky, recorded=recorded)
    routes = tuple(Route)[0 if reach else 1 :] if pool.can_fork else (Route.SPAWN,)
    ordering = Ordering(reach) if reach else None
    by_id = survey.selects_by_id
    return Court(matrix, routes, brisk, patient, controls, pool.probes, tuple(tests), reach, ordering, by_id)
