"""Tries many mutants in one process, each against a few quick tests that leave nothing behind.

A fork costs ten times as much as a quick test, and most mutants fall to the first one. A catch counts only
if the test then passes on the original code in that same process, so one mutant cannot be blamed for what
another did. Nothing is ever declared missed here: a mutant that gets through has its own trial in a new
process.
"""

from collections.abc import Sequence

from caughtby.engine.court import Court
from caughtby.engine.lane import Lane, RouteUnavailable
from caughtby.engine.protocol import Job, Route, Sprint
from caughtby.engine.trial import Trial

_EXAMPLES = 4  # of a property test; if these pass, another test is a better bet than more of them


def sprint(court: Court, lane: Lane, trials: Sequence[Trial]) -> None:
    reach, ordering = court.reach, court.ordering
    if court.matrix or Route.SWAP not in court.routes or not reach or not ordering:
        return
    # There is no edit on disk here, so the mutant has to lie wholly in modules that are already imported.
    loaded = reach.survey.loaded
    waiting = [t for t in trials if t.plan.tests and t.plan.change and loaded.issuperset(t.plan.change.paths)]
    while waiting:
        unreliable = court.controls.flaky | court.controls.doubted
        entries = [(trial, tests) for trial in waiting if (tests := ordering.quick(trial.plan, unreliable))]
        if not entries:
            return
        sprints = tuple(Sprint(trial.plan.change, tests) for trial, tests in entries if trial.plan.change)
        job = Job(limits=court.brisk, tests=(), sprints=sprints, replay=True, max_examples=_EXAMPLES)
        try:
            court.require_host(lane)
            report = lane.run(Route.SWAP, job)
        except RouteUnavailable:
            return
        for (trial, _), result in zip(entries, report.sprinted, strict=False):
            ordering.learn(trial.plan, result.passed, result.failed.test if result.failed else None)
            trial.sprint_tried, trial.trace = result.passed, result.trace
            trial.sprint_catch = None if report.littered else result.failed  # nobody knows since when
            ordering.unfit.update(result.unfit)
        waiting = [trial for trial, _ in entries[len(report.sprinted) :]]
        if report.end is None and waiting:
            fatal = waiting.pop(0)  # the process was lost at this mutant, which goes to its own trial
            if report.failures:  # a hang takes seconds to confirm, so the trial tries the other tests first
                fatal.sprint_tried = (report.failures[-1].test,)
        if report.trouble or (report.end and not report.sprinted):
            return
