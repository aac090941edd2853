"""Tries each mutant in a fork of the suite, at the first test that reaches it (see plugins/trials.py)."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Protocol

from caughtby.engine.diagnosis import first_failure
from caughtby.engine.messages import Failed, OneTestJob, Report, Route, Selection, Trial, TrialsJob, Tried
from caughtby.engine.plan.reach import Plan
from caughtby.engine.processes.scheduler import Task
from caughtby.engine.processes.worker import RouteFailed, Worker
from caughtby.engine.verdict import rules
from caughtby.engine.verdict.context import Context, files_of, sources_of

_MOST_FOR_ONE_CONTROL = 24  # mutants; a larger trial would keep one worker, and its verdicts, for too long
_LEAST_FOR_ONE_JOB = 500  # mutants, where there are enough
_MUTANTS_PER_SUITE_SECOND = 500  # in one job, so that its own run of the suite is a small part of it
_MANY_RESTARTS = 10
_BEFORE_AN_OWN_RUN = 0.1  # of its time: what may go on tests for a mutant that also runs on import

_Step = tuple[Plan, Selection]


class Results(Protocol):
    """Each plan ends in one of these calls."""

    def caught(self, plan: Plan, failed: Failed) -> None: ...
    def passed(self, plan: Plan, *, in_order: bool) -> None: ...
    def needs_own_run(self, plan: Plan, reason: str, seen: Failed | None = None) -> None: ...


class Trials:
    def __init__(self, context: Context, add_task: Callable[[Task], None], results: Results) -> None:
        self._context, self._controls = context, context.controls
        self._add_task, self._results = add_task, results
        self._refusal = ""  # of the swap server

    def tasks(self, plans: Sequence[Plan], workers: int) -> list[Task]:
        size = workers * max(_LEAST_FOR_ONE_JOB, int(_MUTANTS_PER_SUITE_SECOND * self._context.suite_seconds))
        tasks: list[Task] = []
        for start in range(0, len(plans), size):
            shares: list[list[_Step]] = [[] for _ in range(workers)]
            alike = self._alike(plans[start : start + size])
            for steps in sorted(alike, key=lambda steps: -len(steps[0][0].tests)):  # the most work first
                min(shares, key=len).extend(steps)
            tasks += (partial(self._run, share) for share in shares if share)
        return tasks

    def _alike(self, plans: Iterable[Plan]) -> Iterable[list[_Step]]:
        by_tests = defaultdict[tuple[tuple[int, ...], bool], list[Plan]](list)
        for plan in plans:
            by_tests[plan.tests, plan.on_import].append(plan)
        for alike in by_tests.values():
            selection = self._first_selection(alike[0])
            yield from ([(plan, selection) for plan in part] for part in _parts(alike))

    def _first_selection(self, plan: Plan) -> Selection:
        context, selection = self._context, Selection()
        if plan.on_import:
            budget = _BEFORE_AN_OWN_RUN * (context.startup_seconds + context.suite_seconds)
            selection = Selection(most=context.affordable(plan.tests, budget))
        elif context.seconds(plan.tests) > context.seconds(range(plan.tests[0], len(context.names))) / 2:
            selection = Selection(span="rest")  # for little more, a survivor needs no runs to rule out hiding
        tests = rules.tests_to_run(selection, plan.tests, len(context.names))
        is_brief = context.seconds(context.generated.intersection(tests)) > context.seconds(tests) / 2
        return Selection(span=selection.span, most=selection.most, is_brief=is_brief)

    def _run(self, steps: list[_Step], worker: Worker) -> None:
        waiting = {plan.mutant.id: (plan, selection) for plan, selection in steps}
        try:
            self._require_server(worker)
            for restarts in itertools.count():
                if not (waiting and self._run_job(waiting, worker)):
                    break
                if restarts == _MANY_RESTARTS:
                    self._context.log.announce(
                        "The suite often starts again, as forks change files for good."
                    )
        except RouteFailed as error:
            if not self._refusal:
                self._context.log.announce(f"{len(waiting)} mutants get their own runs: {error}.", "trials")
            for plan, _ in waiting.values():
                self._results.needs_own_run(plan, str(error))
            return
        left = list(waiting.values())  # one of them brings the job down
        if len(left) == 1:
            self._results.needs_own_run(left[0][0], "its fork brought the job down")
        elif left:
            self._add_task(partial(self._run, left[len(left) // 2 :]))
            self._add_task(partial(self._run, left[: len(left) // 2]))

    def _require_server(self, worker: Worker) -> None:
        if self._refusal:
            raise RouteFailed(self._refusal)
        try:
            worker.require(Route.SWAP)
        except RouteFailed as error:
            self._refusal = str(error)
            self._context.log.announce(
                f"Each mutant that tests reach gets its own run of the whole suite: {error}."
            )
            raise

    def _run_job(self, waiting: dict[str, _Step], worker: Worker) -> bool:
        """False if it got no further."""
        context, before = self._context, dict(waiting)
        job = TrialsJob(
            limits=context.patient,
            fork_limits=context.brisk,
            tolerate=tuple(self._controls.flaky | self._controls.unfit_for_forks),
            replay="all",
            sources=sources_of(plan for plan, _ in waiting.values()),
            trials=_trials(waiting.values()),
        )
        report = worker.run(Route.SWAP, job, "trials", on_tried=partial(self._take, waiting, job))
        return waiting != before or self._fails_with_no_fork(report, job, worker)

    def _fails_with_no_fork(self, report: Report, job: TrialsJob, worker: Worker) -> bool:
        if not (report.end and report.failures):
            return False
        worker.close()  # its server may only have grown too old for a token made on import
        return self._set_aside(report.failures[0].test, first_failure(report), job)

    def _take(self, waiting: dict[str, _Step], job: TrialsJob, tried: Tried) -> None:
        if not (step := waiting.pop(tried.mutant, None)):
            return
        plan, selection = step
        failed, names = tried.ending.failed, self._context.names
        self._context.log.detail(f"{tried.mutant}: in a fork, {_account(tried, selection)}")
        self._context.spent[tried.mutant] += tried.ending.seconds
        if isinstance(tried.step, Selection):
            waiting[tried.mutant] = plan, tried.step
        elif tried.step == "caught":
            assert failed
            self._consider_catch(plan, failed, tried)
        elif tried.step == "passed":
            self._consider_pass(plan, selection, tried)
        elif tried.step == "control failed":
            test = names[tried.control.at]
            is_news = self._set_aside(test, f"{test} fails in a fork with swapped code", job)
            if is_news and failed and failed.test != test:
                waiting[tried.mutant] = step
            else:
                self._results.needs_own_run(plan, f"{test} fails in a fork without it too")
        elif trouble := tried.ending.trouble or tried.control.trouble:
            self._context.log.announce(f"{plan.mutant.id} gets its own run: {trouble}.", "trial")
            self._results.needs_own_run(plan, trouble)
        else:
            self._results.needs_own_run(plan, f"in a fork, {_account(tried, selection)}", failed)

    def _consider_pass(self, plan: Plan, selection: Selection, tried: Tried) -> None:
        unfit = self._controls.unfit_for_forks
        if plan.on_import:
            self._results.needs_own_run(plan, "it runs on import, and the first tests that reach it pass")
        elif unfit and not unfit.isdisjoint(self._context.names_of(plan.tests)):
            self._results.needs_own_run(plan, "a test that reaches it cannot be trusted in a fork")
        else:
            is_whole = selection.span == "rest" and not (tried.is_sharing or unfit)
            self._results.passed(
                plan, in_order=is_whole and rules.still_ran(plan.ran_in, tried.ending.ran_in)
            )

    def _consider_catch(self, plan: Plan, failed: Failed, tried: Tried) -> None:
        [edit] = plan.mutant.edits
        if failed.test in self._controls.doubted:
            self._results.needs_own_run(plan, f"{failed.test} has wavered before", failed)
        elif plan.on_import or plan.is_inspected or (tried.ending.read_source and edit.moves_lines):
            self._add_task(partial(self._ask_second_opinion, plan, failed, Route.IMPORT))
        elif tried.is_sharing:
            self._add_task(partial(self._ask_second_opinion, plan, failed, Route.SWAP))
        else:
            self._results.caught(plan, failed)

    def _ask_second_opinion(self, plan: Plan, failed: Failed, route: Route, worker: Worker) -> None:
        """A test may fail only on what the original built on import, or on what another fork left."""
        is_swap = route is Route.SWAP
        job = OneTestJob(
            limits=self._context.brisk,
            edits=files_of(plan.mutant.edits),
            replay="all" if is_swap else "self-contained",
            test=failed.test,
            file=self._context.tests[failed.test].case.path,
            swaps=(plan.swap,) if plan.swap and is_swap else (),
            sources=sources_of([plan] if is_swap else []),
        )
        try:
            failures = worker.run(route, job, "second opinion").failures
            is_same = rules.is_same_failure(failed, failures)
            agrees = is_same and self._controls.passes_alone(worker, route, job)
        except RouteFailed:
            agrees = False
        if agrees:
            self._results.caught(plan, failed)
        else:
            self._results.needs_own_run(plan, f"{failed.test} goes differently on its own ({route})")

    def _set_aside(self, test: str, problem: str, job: TrialsJob) -> bool:
        """Later jobs go on past this test, and it catches nothing in them. False if this one did."""
        if not test or test in job.tolerate:
            return False
        if test not in self._controls.unfit_for_forks:
            self._controls.unfit_for_forks.add(test)
            self._add_task(lambda worker: self._controls.look_for_flakiness(worker, Route.IMPORT, {test}))
            message = f"The mutants that {test} catches get their own runs: unmutated, {problem}."
            self._context.log.announce(message, "unfit")
        return True


def _trials(steps: Iterable[_Step]) -> list[Trial]:
    alike = defaultdict[tuple[tuple[int, ...], Selection], list[Plan]](list)
    for plan, selection in steps:
        alike[plan.tests, selection].append(plan)
    return [
        Trial(*key, {plan.mutant.id: plan.swap for plan in part if plan.swap})
        for key, plans in alike.items()
        for part in _parts(plans)
    ]


def _parts(plans: list[Plan]) -> list[list[Plan]]:
    count = math.ceil(len(plans) / _MOST_FOR_ONE_CONTROL)
    return [plans[part::count] for part in range(count)]


def _account(tried: Tried, selection: Selection) -> str:
    ending = tried.ending
    if ending.trouble or not ending.failed:
        return ending.trouble or ("the test passes this time" if selection.only >= 0 else "its tests pass")
    how = "hangs or ends the process" if ending.failed.fatal else "fails"
    return f"{ending.failed.test} {how}" + ("" if ending.failed.repeated or ending.failed.fatal else " once")
