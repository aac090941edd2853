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
    untried: list[Found] = field(default_factory=list)  # the run broke off before their tests


def confirm(context: Context, worker: Worker, candidates: Sequence[Found]) -> Confirmation:
    waiting: dict[str, list[Found]] = defaultdict(list)  # by the first test that reaches them
    for plan, failed in candidates:
        waiting[plan.tests[0]].append((plan, failed))
    job = ConfirmJob(
        limits=context.patient,
        fork_limits=context.brisk,
        tolerate=tuple(context.controls.flaky),
        replay=True,
        candidates={
            first: [Candidate(plan.swaps, failed.test) for plan, failed in found]
            for first, found in waiting.items()
        },
    )
    report, result = worker.run(Route.SWAP, job, "confirming run"), Confirmation()
    for tried in report.tried:
        if tried.control_failed:
            text = f"{tried.control_failed} fails once code is swapped, so some mutants get own runs."
            context.log.announce(text, "swapped")
        for index, (plan, seen) in enumerate(waiting.pop(tried.test)):
            if confirmed := rules.confirmed_failure(tried, index, context.place):
                result.caught.append((plan, confirmed))
            else:
                result.refuted.append((plan, f"the failure of {seen.test} could not be confirmed in order"))
    why = f"in the confirming run, {first_failure(report)}"
    if waiting and not report.end:  # most likely, one of the next mutants kept a fork waiting
        result.refuted += [
            (plan, why) for plan, _ in waiting.pop(min(waiting, key=context.place.__getitem__))
        ]
    elif waiting and not report.tried:  # nothing has disturbed the suite, so it can get no further
        context.log.announce(f"Mutants that later tests reach get their own runs: {why}.", "confirming")
        result.refuted += [(plan, why) for first in list(waiting) for plan, _ in waiting.pop(first)]
        worker.close()  # its server may only have grown too old for a token made on import
    result.untried = [found for group in waiting.values() for found in group]
    return result
