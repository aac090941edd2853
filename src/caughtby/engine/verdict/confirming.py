"""Confirms failures that were found out of order, as earlier tests can hide a mutant from a later one.

One unmutated run of the suite serves any number of mutants (see worker/plugins/confirm.py).
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from caughtby.engine.diagnosis import first_failure
from caughtby.engine.messages import Candidate, ConfirmJob, Failed, Route
from caughtby.engine.plan.reach import Plan
from caughtby.engine.processes.worker import Worker
from caughtby.engine.verdict import rules
from caughtby.engine.verdict.context import Context

Found = tuple[Plan, Failed]


@dataclass
class Confirmation:
    caught: list[Found] = field(default_factory=list)
    refuted: list[tuple[Plan, str]] = field(default_factory=list)  # with the reason
    untried: list[Found] = field(default_factory=list)  # to try again, as the run broke off too soon


def confirm(context: Context, worker: Worker, candidates: Sequence[Found]) -> Confirmation:
    waiting: dict[str, list[Found]] = defaultdict(list)  # by the first test that reaches them
    for plan, failed in candidates:
        waiting[plan.tests[0]].append((plan, failed))
    job = ConfirmJob(
        limits=context.patient,
        fork_limits=context.brisk,
        tolerate=tuple(context.controls.flaky | context.controls.unfit_for_forks),
        replay=True,
        candidates={
            first: [Candidate(plan.swaps, failed.test) for plan, failed in found]
            for first, found in waiting.items()
        },
    )
    report, result = worker.run(Route.SWAP, job, "confirming run"), Confirmation()
    for tried in report.tried:
        is_news = _set_aside(context, tried.control_failed, "fails in a fork with swapped code", job)
        for index, (plan, seen) in enumerate(waiting.pop(tried.test)):
            if confirmed := rules.confirmed_failure(tried, index, context.place):
                result.caught.append((plan, confirmed))
            elif is_news and seen.test != tried.control_failed:
                result.untried.append((plan, seen))
            else:
                result.refuted.append((plan, f"the failure of {seen.test} could not be confirmed in order"))
    why = f"in the confirming run, {first_failure(report)}"
    if waiting and not report.tried and report.end and report.failures:  # no fork has disturbed the suite
        worker.close()  # its server may only have grown too old for a token made on import
        goes_on = _set_aside(
            context, report.failures[0].test, f"fails ({report.failures[0].message[:200]})", job
        )
    else:
        goes_on = bool(report.tried and report.end)
    if waiting and not goes_on:  # most likely, one of the next mutants kept a fork waiting
        result.refuted += [
            (plan, why) for plan, _ in waiting.pop(min(waiting, key=context.place.__getitem__))
        ]
    result.untried += [found for group in waiting.values() for found in group]
    return result


def _set_aside(context: Context, test: str, problem: str, job: ConfirmJob) -> bool:
    """Later confirming runs go on past this test, and it catches nothing in them. False if this one did."""
    if not test or test in job.tolerate:
        return False
    context.controls.unfit_for_forks.add(test)
    context.log.announce(
        f"The mutants that {test} catches get their own runs: unmutated, it {problem}.", "unfit"
    )
    return True
