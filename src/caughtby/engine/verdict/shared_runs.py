"""Runs the whole suite in order for many likely survivors at once (see plan/groups.py)."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from caughtby.engine.diagnosis import first_failure
from caughtby.engine.messages import Report, Route, SuiteJob
from caughtby.engine.plan.groups import combine, deal_into_groups, probe_numbers
from caughtby.engine.plan.reach import Plan, Reach
from caughtby.engine.processes.scheduler import Task
from caughtby.engine.processes.worker import RouteFailed, Worker
from caughtby.engine.verdict import rules
from caughtby.engine.verdict.context import Context


class SharedRuns:
    """Each plan ends in one call of `survived`, or of `needs_own_run` with the reason."""

    def __init__(
        self,
        context: Context,
        reach: Reach,
        add_task: Callable[[Task], None],
        survived: Callable[[Plan], None],
        needs_own_run: Callable[[Plan, str], None],
    ) -> None:
        self._context, self._reach, self._add_task = context, reach, add_task
        self._survived, self._needs_own_run = survived, needs_own_run
        self._runs_left = Counter[str]()  # by mutant; it is not here once it is settled
        self._handing_on: set[int] = set()  # functions with a mutant that was a likely cause of a failure
        self._lock = threading.Lock()

    def tasks(self, plans: Sequence[Plan]) -> list[Task]:
        groups = deal_into_groups(plans)
        self._runs_left.update(plan.mutant.id for group in groups for plan in group)
        self._context.log.detail(f"{len(plans)} likely survivors share {len(groups)} runs of the whole suite")
        return [partial(self._run, group) for group in groups]

    def _run(self, group: list[Plan], worker: Worker) -> None:
        context = self._context
        for plan in group:
            if plan.function in self._handing_on and not plan.is_unreached:
                self._give_up(plan, "another mutant of its function failed a shared run")
        if not (group := [plan for plan in group if plan.mutant.id in self._runs_left]):
            return
        running = [plan for plan in group if not plan.is_unreached]
        riders = [plan for plan in group if plan.is_unreached]
        edits, probes = combine(group)
        job = SuiteJob(
            limits=context.patient,
            edits=edits,
            tolerate=tuple(context.controls.flaky),
            stop_at_first=True,
            probes=probes if running and len(group) > 1 else {},
        )
        try:
            report = worker.run(Route.IMPORT, job, "shared run")
            if not report.passed:
                context.controls.require_whole_suite(worker, Route.IMPORT)
        except RouteFailed as error:
            for plan in group:
                self._give_up(plan, str(error))
            return
        hits = report.end.ran_in if report.end else {}
        ran_in = {id: hits.get(number, []) for id, number in probe_numbers(group).items()}
        if running and riders and (not report.passed or any(ran_in[plan.mutant.id] for plan in riders)):
            self._run_apart(running, riders)
        elif not report.passed:
            self._narrow_down(group, report)
        else:
            for plan in group:
                if len(running) < 2 or rules.still_ran(
                    self._reach.ran_in(plan.probe), ran_in[plan.mutant.id]
                ):
                    self._count_pass(plan, is_enough=len(running) < 2)
                else:
                    self._give_up(plan, "in a shared run, it did not run in every test that reaches it")

    def _narrow_down(self, group: list[Plan], report: Report) -> None:
        self._context.log.detail(f"with {len(group)} mutants at once, {first_failure(report)}")
        if len(group) > 1:
            self._run_apart(group[::2], group[1::2])
            return
        [plan] = group
        for failed in report.failures:
            self._context.controls.failed_in_order[plan.mutant.id] = failed.test
        if not plan.is_unreached:
            self._handing_on.add(plan.function)
        self._give_up(plan, f"in the whole suite, {first_failure(report)}")

    def _run_apart(self, *parts: list[Plan]) -> None:
        for part in parts:
            self._add_task(partial(self._run, part))

    def _count_pass(self, plan: Plan, *, is_enough: bool) -> None:
        with self._lock:
            if plan.mutant.id not in self._runs_left:
                return
            self._runs_left[plan.mutant.id] -= 1
            if self._runs_left[plan.mutant.id] and not is_enough:
                return
            del self._runs_left[plan.mutant.id]
        self._survived(plan)

    def _give_up(self, plan: Plan, reason: str) -> None:
        with self._lock:
            if self._runs_left.pop(plan.mutant.id, None) is None:
                return
        self._needs_own_run(plan, reason)
