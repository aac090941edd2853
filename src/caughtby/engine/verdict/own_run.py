"""A mutant's own run: the edit on disk, and the whole suite in order. It can decide any verdict."""

from collections.abc import Callable

from caughtby.engine.messages import Failed, Replay, Report, Route, SuiteJob
from caughtby.engine.plan.reach import Plan
from caughtby.engine.processes.worker import RouteFailed, Worker
from caughtby.engine.verdict import rules
from caughtby.engine.verdict.context import Context, files_of

_MORE_RUNS_IF_DOUBTED = 3


class OwnRun:
    """`seen` is a failure that the mutant has already caused, in another process."""

    def __init__(
        self, context: Context, worker: Worker, plan: Plan, route: Route, seen: Failed | None
    ) -> None:
        self._context, self._controls, self._worker = context, context.controls, worker
        self._plan, self._route = plan, route
        self._failed_before = {seen.test} if seen and (seen.fatal or seen.repeated) else set()
        self._wavering: set[str] = set()  # tests that passed and failed on this mutant
        # What runs on import can change what strategies draw in too many ways to follow.
        self._replay: Replay = "all" if context.matrix and not plan.on_import else "self-contained"
        if route is Route.SPAWN or context.controls.is_known_to_fail(route, replay=self._replay):
            self._replay = "none"

    def failures(self) -> list[Failed]:
        """Those that owe nothing to chance or to the route. Raises RouteFailed."""
        controls = self._controls
        failures = self._run()
        if not failures and self._replay == "all":  # a miss rests on the examples that would really be drawn
            self._replay = "self-contained"
            failures = self._run()
        if not failures:
            if test := controls.failed_in_order.get(self._plan.mutant.id):
                controls.doubted.add(test)
            return []
        try:
            controls.require_whole_suite(self._worker, self._route, replay=self._replay)
        except RouteFailed:
            if self._replay == "none":
                raise
            self._replay = "none"
            return self.failures()
        unsure = rules.may_be_chance(failures, self._failed_before, controls.doubted)
        if wavering := self._passing_another_time(unsure, failures):
            if "" in wavering:
                raise RouteFailed("pytest fails outside any test, but not every time")
            controls.doubted |= wavering
            self._wavering |= wavering
        if wavering or any(failed.test in controls.flaky and not failed.fatal for failed in failures):
            return self.failures()
        return failures

    def _passing_another_time(self, unsure: set[str], failures: list[Failed]) -> set[str]:
        # These passed when they were run again at once, which speaks of chance or of state.
        once_only = {failed.test for failed in failures if not (failed.repeated or failed.fatal)}
        self._controls.look_for_flakiness(self._worker, self._route, unsure & once_only)
        runs = _MORE_RUNS_IF_DOUBTED if unsure & (self._controls.doubted | once_only) else 1
        for _ in range(runs if unsure - self._controls.flaky else 0):
            if passed := unsure - {failed.test for failed in self._run()}:
                return passed
        return set()

    def _run(self) -> list[Failed]:
        mutant, context = self._plan.mutant, self._context
        tolerate = tuple(self._controls.flaky | self._wavering)

        def run(skip: tuple[str, ...]) -> Report:
            job = SuiteJob(
                limits=context.patient,
                edits=files_of(mutant.edits),
                tolerate=tolerate,
                replay=self._replay,
                stop_at_first=not context.matrix,
                skip=skip,
                new_constants=mutant.named,
            )
            return self._worker.run(self._route, job, "own run")

        return past_fatal_tests(run, tolerate, all_of_them=context.matrix)


def past_fatal_tests(
    run: Callable[[tuple[str, ...]], Report], tolerated: tuple[str, ...], *, all_of_them: bool
) -> list[Failed]:
    """The failures of a suite, which is run again without any test that brings its process down."""
    fatal: dict[str, Failed] = {}
    while True:
        report = run(tuple(fatal))
        last = report.failures[-1] if report.failures else None
        if not last and report.end and report.end.status not in (0, 5):
            return [Failed("", "crash", f"pytest exited with code {report.end.status}", True, True, True)]
        goes_on = last and last.fatal and last.test and (all_of_them or last.test in tolerated)
        if not (last and goes_on) or last.test in fatal:
            found = {**fatal, **{failed.test: failed for failed in report.failures}}
            return [failed for failed in found.values() if failed.test not in tolerated]
        fatal[last.test] = last
