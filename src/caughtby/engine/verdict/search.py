"""Looks for a test that fails on a mutant, among those that reach it, likeliest first. It decides nothing."""

from msgspec.structs import replace

from caughtby.engine.messages import Failed, Route, SearchJob
from caughtby.engine.plan.ordering import Ordering
from caughtby.engine.plan.reach import Plan
from caughtby.engine.processes.worker import RouteFailed, Worker
from caughtby.engine.verdict import rules
from caughtby.engine.verdict.context import Context, files_of

_WORTH_SHARING = 0.5  # of the time of an own run: what the tests that reach a mutant may take


class NeedsOwnRun(Exception):
    """The message says why."""

    def __init__(self, reason: str, seen: Failed | None = None) -> None:
        super().__init__(reason)
        self.seen = seen


class Search:
    def __init__(self, context: Context) -> None:
        self._context, self._controls = context, context.controls
        self._ordering = Ordering(context.tests)
        self._own_run_seconds = context.startup_seconds + context.suite_seconds

    def catcher(self, worker: Worker, plan: Plan, last_catcher: str) -> Failed | None:
        """A failure for the confirming run to try; None if every test that reaches the mutant passes."""
        controls, context = self._controls, self._context
        why_not_all = self._reason_not_to_share(plan)
        while True:
            left_out = controls.dependent.intersection(plan.tests)
            job = self._job(plan, last_catcher, left_out, likeliest_only=bool(why_not_all or left_out))
            failures = worker.run(Route.SWAP, job, "search").failures if job.tests else []
            self._ordering.learn(plan, job.tests, failures[0].test if failures else "")
            if not failures:
                if why_not_all or left_out:
                    raise NeedsOwnRun(why_not_all or f"{min(left_out)} needs an earlier test")
                return None
            failed = failures[0]
            if failed.test not in context.tests:
                raise NeedsOwnRun(f"its search failed outside any test: {failed.message}")
            context.log.detail(f"{plan.mutant.id}: the search finds that {failed.test} fails")
            alone = replace(job, tests=(failed.test,), brief=0)
            if controls.passes_alone(worker, Route.SWAP, alone):
                break
        on_the_way = context.names[context.place[plan.tests[0]] : context.place[failed.test] + 1]
        if not rules.can_be_confirmed_in_a_fork(failed, on_the_way, controls.doubted, context.sharing_files):
            raise NeedsOwnRun(
                f"{failed.test} failed out of order in a way that a fork cannot confirm", failed
            )
        if plan.is_seen_on_import and not self._fails_after_real_import(worker, alone):
            raise NeedsOwnRun(f"it acts on import, and {failed.test} then goes differently")
        return failed

    def _reason_not_to_share(self, plan: Plan) -> str:
        if plan.on_import:
            return "it runs on import, and the likeliest tests pass"
        if self._ordering.seconds(plan.tests) > _WORTH_SHARING * self._own_run_seconds:
            return "most of the suite reaches it, and the likeliest tests pass"
        return ""

    def _job(self, plan: Plan, last_catcher: str, left_out: set[str], *, likeliest_only: bool) -> SearchJob:
        likely = [test for test in self._ordering.likeliest(plan, last_catcher) if test not in left_out]
        finished = {test for test in likely if not self._context.tests[test].case.generated}
        rest = [] if likeliest_only else [test for test in plan.tests if test not in finished]
        return SearchJob(
            limits=self._context.brisk,
            edits=files_of(plan.mutant.edits),
            tolerate=tuple(self._controls.flaky),
            replay=True,
            tests=(*likely, *rest),
            brief=len(likely),
            swaps=plan.swaps,
        )

    def _fails_after_real_import(self, worker: Worker, alone: SearchJob) -> bool:
        """A swap leaves what the original built on import, and a test may fail only on that mixture."""
        [test] = alone.tests
        job = replace(alone, files=(self._context.tests[test].case.path,), swaps=(), replay=False)
        try:
            failures = worker.run(Route.IMPORT, job, "one test after a real import").failures
            is_same = [failed.test for failed in failures] == [test]
            return is_same and self._controls.passes_alone(worker, Route.IMPORT, job)
        except RouteFailed:
            return False
