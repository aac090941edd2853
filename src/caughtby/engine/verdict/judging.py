"""Takes each mutant through the steps that lead to its verdict. docs/architecture.md has the picture."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from caughtby.engine.diagnosis import no_longer_passing
from caughtby.engine.log import Progress
from caughtby.engine.messages import Failed, Route
from caughtby.engine.plan.reach import Plan, Reach, drops_an_import
from caughtby.engine.processes.scheduler import Scheduler, Task
from caughtby.engine.processes.worker import RouteFailed, Worker
from caughtby.engine.verdict import rules
from caughtby.engine.verdict.confirming import Found, confirm
from caughtby.engine.verdict.context import Context
from caughtby.engine.verdict.controls import UnfaithfulRoute
from caughtby.engine.verdict.own_run import OwnRun
from caughtby.engine.verdict.search import NeedsOwnRun, Search
from caughtby.engine.verdict.shared_runs import SharedRuns
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Outcome, Verdict

_SEARCHES_PER_CONFIRMING = 20  # in runs of the suite; an interrupt loses the catches not yet confirmed
_FORK_SECONDS = 0.02  # about what a candidate adds to a confirming run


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
        self._log, self._search = context.log, Search(context)
        self.outcomes: dict[str, Outcome] = {}
        self.can_swap = bool(reach) and Route.IMPORT in context.exact_routes and not context.matrix
        self._candidates: list[Found] = []
        self._likely_survivors: list[Plan] = []
        self._seconds = defaultdict[str, float](float)
        self._lock, self._last_confirmed = threading.Lock(), time.monotonic()

    def judge(self, mutants: Sequence[Mutant], last_catchers: Mapping[str, str], progress: Progress) -> None:
        for mutant in mutants:
            self.outcomes.pop(mutant.id, None)
        begun, before = list[str](), len(self.outcomes)

        def begin(mutant: Mutant, worker: Worker) -> None:
            self._begin(mutant, last_catchers.get(mutant.id, ""), worker)
            begun.append(mutant.id)

        first_steps = (partial(begin, mutant) for mutant in mutants)
        self._scheduler.run(first_steps, lambda: progress("Running mutants", len(begun), len(mutants)))
        tasks: list[Task] = [partial(self._confirm, part) for part in self._parts(self._take_candidates())]
        survivors, self._likely_survivors = self._likely_survivors, []
        if self._reach:
            shared = SharedRuns(
                self._context, self._reach, self._scheduler.add, self._survived, self._queue_own_run
            )
            tasks += shared.tasks(survivors)
        self._scheduler.run(tasks, lambda: progress("Confirming", len(self.outcomes) - before, len(mutants)))

    def _begin(self, mutant: Mutant, last_catcher: str, worker: Worker) -> None:
        started = time.monotonic()
        plan = self._reach.plan(mutant) if self._reach else Plan(mutant, (), on_import=True)
        try:
            failed = self._look_for_catcher(worker, plan, last_catcher)
        except NeedsOwnRun as need:
            self._own_run(plan, str(need), need.seen, worker)
            return
        self._seconds[mutant.id] = time.monotonic() - started
        if not failed:
            self._likely_survivors.append(plan)
            return
        with self._lock:
            self._candidates.append((plan, failed))
        if started > self._last_confirmed + max(5, _SEARCHES_PER_CONFIRMING * self._context.suite_seconds):
            self._confirm(self._take_candidates(), worker)

    def _look_for_catcher(self, worker: Worker, plan: Plan, last_catcher: str) -> Failed | None:
        context = self._context
        if context.matrix or plan.mutant.named:
            raise NeedsOwnRun("every failing test is wanted" if context.matrix else "it is a patch")
        if not self._reach or Route.IMPORT not in context.exact_routes:
            raise NeedsOwnRun("every mutant does in this run")
        if plan.is_unreached:
            return None
        if not (plan.swaps and plan.tests):
            raise NeedsOwnRun("it acts on import" if plan.on_import else "its code cannot be swapped in")
        try:
            if self.can_swap:
                worker.require(Route.SWAP)
        except RouteFailed as error:
            self.can_swap = False
            self._log.announce(f"Each mutant that tests reach gets its own run of the whole suite: {error}.")
        if not self.can_swap:
            raise NeedsOwnRun("the collected tests cannot be forked")
        try:
            return self._search.catcher(worker, plan, last_catcher)
        except RouteFailed as error:
            self._log.announce(f"{plan.mutant.id} gets its own run: {error}.", "search")
            raise NeedsOwnRun(str(error)) from None

    def _take_candidates(self) -> list[Found]:
        with self._lock:
            taken, self._candidates, self._last_confirmed = self._candidates, [], time.monotonic()
        return taken

    def _parts(self, candidates: list[Found]) -> list[list[Found]]:
        """Each part costs a run of the suite as far as its last test, so there are only as many as pay."""
        candidates.sort(key=lambda candidate: self._context.place[candidate[0].tests[0]])
        work = sum(_FORK_SECONDS + self._context.tests[failed.test].case.seconds for _, failed in candidates)
        count = min(
            len(self._scheduler.workers), 1 + int(work / (self._context.suite_seconds + _FORK_SECONDS))
        )
        size = -(-len(candidates) // count) or 1
        return [candidates[start : start + size] for start in range(0, len(candidates), size)][::-1]

    def _confirm(self, candidates: list[Found], worker: Worker) -> None:
        while candidates:
            try:
                result = confirm(self._context, worker, candidates)
            except RouteFailed as error:
                self._log.announce(f"{len(candidates)} mutants get their own runs: {error}.", "confirming")
                for plan, _ in candidates:
                    self._queue_own_run(plan, str(error))
                return
            for plan, failed in result.caught:
                self._decide(plan, [failed], "swap")
            for plan, reason in result.refuted:
                self._queue_own_run(plan, reason)
            candidates = result.untried

    def _survived(self, plan: Plan) -> None:
        self._decide(plan, [], "shared")

    def _queue_own_run(self, plan: Plan, reason: str) -> None:
        self._scheduler.add(partial(self._own_run, plan, reason, None))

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
            self._seconds[plan.mutant.id] += time.monotonic() - started
            self._decide(plan, failures, route.value)
            return
        self.outcomes[plan.mutant.id] = Outcome(Verdict.UNDECIDED, detail=reason, reached_by=plan.tests)

    def _decide(self, plan: Plan, failures: list[Failed], route: str) -> None:
        mutant = plan.mutant
        outcome = rules.outcome_of(failures, is_named=mutant.named, is_unreached=plan.is_unreached)
        reached_by = self._context.names if plan.on_import else plan.tests
        outcome = replace(outcome, route=route, reached_by=reached_by, seconds=self._seconds[mutant.id])
        self.outcomes[mutant.id] = outcome
        by = f", first by {failures[0].test or 'an import'}" if failures else ""
        self._log.detail(f"{mutant.id}: {outcome.verdict}{by} ({route}, {outcome.seconds:.3f} s)")
        self._keep(mutant, outcome)
