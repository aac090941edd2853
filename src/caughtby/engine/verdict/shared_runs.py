"""Runs the whole suite in order for many likely survivors at once (see plan/groups.py).

A row of the grid runs after a real import. A column has its code swapped in, with a probe at each mutant.
"""

import threading
from collections.abc import Callable, Sequence
from functools import partial

from caughtby.engine.diagnosis import first_failure
from caughtby.engine.messages import Report, Route, SuiteJob
from caughtby.engine.plan.groups import combine, deal_into_groups
from caughtby.engine.plan.reach import Plan
from caughtby.engine.processes.scheduler import Task
from caughtby.engine.processes.worker import RouteFailed, Worker
from caughtby.engine.verdict import rules
from caughtby.engine.verdict.context import Context, sources_of

_FORK_SECONDS = 0.02


class SharedRuns:
    """Each plan ends in one call of `survived`, or of `needs_own_run` with the reason."""

    def __init__(
        self,
        context: Context,
        add_task: Callable[[Task], None],
        survived: Callable[[Plan], None],
        needs_own_run: Callable[[Plan, str], None],
    ) -> None:
        self._context, self._add_task = context, add_task
        self._survived, self._needs_own_run = survived, needs_own_run
        self._runs_left: dict[str, set[Route]] = {}  # by mutant, until it is settled
        self._handing_on: set[int] = set()  # functions with a mutant that was a likely cause of a failure
        self._lock = threading.Lock()

    def tasks(self, survivors: Sequence[tuple[Plan, bool]]) -> list[Task]:
        """With each plan comes whether it has already passed the suite in order, on its own."""
        context, plans, riders = self._context, list[Plan](), list[Plan]()
        for plan, in_order in sorted(survivors, key=lambda pair: (pair[0].probe, pair[0].mutant.id)):
            (riders if in_order or plan.does_nothing else plans).append(plan)
        column_seconds = context.seconds(range(len(context.names))) + _FORK_SECONDS
        row_cost = max((context.startup_seconds + context.suite_seconds) / column_seconds, 1)
        rows, columns = deal_into_groups(plans, riders, row_cost)
        runs = [(Route.IMPORT, row) for row in rows] + [(Route.SWAP, column) for column in columns]
        for route, group in runs:
            for plan in group:
                self._runs_left.setdefault(plan.mutant.id, set()).add(route)
        self._context.log.detail(
            f"{len(survivors)} likely survivors share {len(runs)} runs of the whole suite"
        )
        return [partial(self._run, route, group) for route, group in runs]

    def _run(self, route: Route, group: list[Plan], worker: Worker) -> None:
        for plan in group:
            if plan.function in self._handing_on and not plan.does_nothing:
                self._give_up(plan, "another mutant of its function failed a shared run")
        if not (group := [plan for plan in group if plan.mutant.id in self._runs_left]):
            return
        try:
            report = worker.run(route, self._job(route, group), "shared run")
            if not report.passed:
                self._context.controls.require_whole_suite(worker, route)
        except RouteFailed as error:
            self._context.log.announce(f"Some survivors get their own runs: {error}.", "shared")
            for plan in group:
                self._give_up(plan, str(error))
            return
        if not (report.passed and report.end):
            self._narrow_down(route, group, report)
            return
        for plan in group:
            if route is Route.IMPORT or rules.still_ran(plan.ran_in, report.end.ran_in.get(plan.probe, ())):
                self._count_pass(plan, route, is_alone=len(group) == 1)
            else:
                self._give_up(plan, "in a shared run, it did not run in every test that reaches it")

    def _job(self, route: Route, group: list[Plan]) -> SuiteJob:
        swapped = group if route is Route.SWAP else []
        return SuiteJob(
            limits=self._context.patient,
            edits=combine(group),
            tolerate=tuple(self._context.controls.flaky),
            replay="all" if swapped else "self-contained",
            stop_at_first=True,
            swaps=tuple(plan.swap for plan in swapped if plan.swap),
            sources=sources_of(swapped),
        )

    def _narrow_down(self, route: Route, group: list[Plan], report: Report) -> None:
        self._context.log.detail(f"with {len(group)} mutants at once ({route}), {first_failure(report)}")
        running = [plan for plan in group if not plan.does_nothing]
        if len(group) > 1:
            # A mutant that runs may have led the tests to one that did not.
            riders = [plan for plan in group if plan.does_nothing]
            for part in (running, riders) if running and riders else (group[::2], group[1::2]):
                self._add_task(partial(self._run, route, part))
            return
        [plan] = group
        for failed in report.failures if route is Route.IMPORT else ():
            self._context.controls.failed_in_order[plan.mutant.id] = failed.test
        if running:
            self._handing_on.add(plan.function)
        self._give_up(plan, f"in the whole suite, {first_failure(report)}")

    def _count_pass(self, plan: Plan, route: Route, *, is_alone: bool) -> None:
        with self._lock:
            if not (left := self._runs_left.get(plan.mutant.id)):
                return
            left.discard(route)
            if left and not (is_alone and route is Route.IMPORT):
                return
            del self._runs_left[plan.mutant.id]
        self._survived(plan)

    def _give_up(self, plan: Plan, reason: str) -> None:
        with self._lock:
            if self._runs_left.pop(plan.mutant.id, None) is None:
                return
        self._needs_own_run(plan, reason)
