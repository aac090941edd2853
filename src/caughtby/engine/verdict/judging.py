"""Takes each mutant through the steps that lead to its verdict. docs/architecture.md has the picture."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from caughtby.engine.diagnosis import no_longer_passing
from caughtby.engine.log import Progress
from caughtby.engine.messages import Failed, Route
from caughtby.engine.plan.reach import Plan, Reach, drops_an_import
from caughtby.engine.processes.scheduler import Scheduler, Task
from caughtby.engine.processes.worker import RouteFailed, Worker
from caughtby.engine.verdict import rules
from caughtby.engine.verdict.context import Context
from caughtby.engine.verdict.controls import UnfaithfulRoute
from caughtby.engine.verdict.narrowing import Narrowing
from caughtby.engine.verdict.own_run import OwnRun
from caughtby.engine.verdict.shared_runs import SharedRuns
from caughtby.engine.verdict.trials import Trials
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Outcome, Verdict


class Judging:
    def __init__(
        self,
        context: Context,
        reach: Reach | None,
        scheduler: Scheduler,
        keep: Callable[[Mutant, Outcome], None],
    ) -> None:
        """`reach` is None if the tests fail with probes in."""
        self._context, self._reach, self._scheduler, self._keep = context, reach, scheduler, keep
        self._log, self._trials = context.log, Trials(context, scheduler.add, self)
        self.outcomes: dict[str, Outcome] = {}
        self._likely_survivors: list[tuple[Plan, bool]] = []  # and whether it passed the suite in order

    def judge(self, mutants: Sequence[Mutant], progress: Progress) -> None:
        for mutant in mutants:
            self.outcomes.pop(mutant.id, None)
        before, self._likely_survivors = len(self.outcomes), []

        def show(stage: str, undecided: Sequence[object]) -> None:
            progress(stage, len(self.outcomes) - before + len(undecided), len(mutants))

        plans = [self._reach.plan(m) if self._reach else Plan(m, (), (), on_import=True) for m in mutants]
        plans = self._narrow(plans, partial(show, "Running mutants", ()))
        self._scheduler.run(
            self._first_tasks(plans), partial(show, "Running mutants", self._likely_survivors)
        )
        shared = SharedRuns(self._context, self._scheduler.add, self._survived, self.needs_own_run)
        self._scheduler.run(shared.tasks(self._likely_survivors), partial(show, "Confirming survivors", ()))

    def so_far(self) -> tuple[dict[str, Outcome], set[str]]:
        outcomes = dict(self.outcomes)
        return outcomes, {plan.mutant.id for plan, _ in self._likely_survivors} - outcomes.keys()

    def caught(self, plan: Plan, failed: Failed) -> None:
        self._decide(plan, [failed], "swap")

    def passed(self, plan: Plan, *, in_order: bool) -> None:
        self._likely_survivors.append((plan, in_order))

    def needs_own_run(self, plan: Plan, reason: str, seen: Failed | None = None) -> None:
        self._scheduler.add(partial(self._own_run, plan, reason, seen))

    def _narrow(self, plans: list[Plan], show_progress: Callable[[], None]) -> list[Plan]:
        if not self._reach:
            return plans
        narrowing = Narrowing(self._context, self._reach.probes)
        to_try = [plan for plan in plans if plan.tests and not self._reason_for_own_run(plan)]
        self._scheduler.run(narrowing.tasks(to_try, len(self._scheduler.workers)), show_progress)
        return [narrowing.narrowed.get(plan.mutant.id, plan) for plan in plans]

    def _first_tasks(self, plans: Sequence[Plan]) -> list[Task]:
        own_runs, to_try = list[Task](), []
        for plan in plans:
            if reason := self._reason_for_own_run(plan):
                own_runs.append(partial(self._own_run, plan, reason, None))
            elif plan.does_nothing:
                self.passed(plan, in_order=False)
            else:
                to_try.append(plan)
        return [*self._trials.tasks(to_try, len(self._scheduler.workers)), *own_runs]

    def _reason_for_own_run(self, plan: Plan) -> str:
        if self._context.matrix or plan.mutant.named:
            return "every failing test is wanted" if self._context.matrix else "it is a patch"
        if not self._reach or Route.IMPORT not in self._context.exact_routes:
            return "every mutant does in this run"
        if plan.does_nothing or (plan.swap and plan.tests):
            return ""
        return "it acts on import" if plan.on_import else "its code cannot be swapped in"

    def _survived(self, plan: Plan) -> None:
        self._decide(plan, [], "shared")

    def _own_run(self, plan: Plan, reason: str, seen: Failed | None, worker: Worker) -> None:
        context, started = self._context, time.monotonic()
        self._log.detail(f"{plan.mutant.id}: gets its own run, as {reason}")
        routes = [route for route in context.exact_routes if not context.controls.is_known_to_fail(route)]
        if any(map(drops_an_import, plan.mutant.edits)):
            self._log.detail(f"{plan.mutant.id}: needs a new interpreter, as it drops an import")
            routes = []
        for route in routes or [Route.SPAWN]:
            try:
                failures = OwnRun(context, worker, plan, route, seen).failures()
            except RouteFailed as error:
                reason = str(error)
                if route is not Route.SPAWN:
                    who = "Each mutant" if isinstance(error, UnfaithfulRoute) else plan.mutant.id
                    self._log.announce(f"{who} gets a new interpreter: in a fork, {error}.", "spawn")
                elif isinstance(error, UnfaithfulRoute):
                    raise no_longer_passing(reason) from None
                continue
            context.spent[plan.mutant.id] += time.monotonic() - started
            self._decide(plan, failures, route.value)
            return
        reached_by = context.names_of(plan.reached_by)
        self.outcomes[plan.mutant.id] = Outcome(Verdict.UNDECIDED, detail=reason, reached_by=reached_by)

    def _decide(self, plan: Plan, failures: list[Failed], route: str) -> None:
        mutant, context = plan.mutant, self._context
        outcome = rules.outcome_of(failures, is_named=mutant.named, is_unreached=plan.is_unreached)
        reached_by = context.names if plan.on_import else context.names_of(plan.reached_by)
        outcome = replace(
            outcome, route=route, reached_by=reached_by, seconds=context.spent.pop(mutant.id, 0)
        )
        self.outcomes[mutant.id] = outcome
        by = f", first by {failures[0].test or 'an import'}" if failures else ""
        self._log.detail(f"{mutant.id}: {outcome.verdict}{by} ({route}, {outcome.seconds:.3f} s)")
        self._keep(mutant, outcome)
