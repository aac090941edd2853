"""Confirms failures that were found out of order: each test is tried again at its own place in the suite.

Earlier tests can leave state that hides a mutant from a later one. One unmutated run of the suite shows
that for any number of mutants.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from caughtby.engine.diagnosis import first_failure
from caughtby.engine.messages import ConfirmJob, Failed, Route
from caughtby.engine.plan.reach import Plan
from caughtby.engine.processes.worker import Worker
from caughtby.engine.verdict import rules
from caughtby.engine.verdict.context import Context

Candidate = tuple[Plan, Failed]


@dataclass
class Confirmation:
    caught: list[Candidate] = field(default_factory=list)
    refuted: list[tuple[Plan, str]] = field(default_factory=list)  # with the reason
    untried: list[Candidate] = field(default_factory=list)  # the run broke off before their tests


def confirm(context: Context, worker: Worker, candidates: Sequence[Candidate]) -> Confirmation:
    by_test: dict[str, list[Candidate]] = defaultdict(list)
    for plan, failed in candidates:
        by_test[failed.test].append((plan, failed))
    job = ConfirmJob(
        limits=context.patient,
        tolerate=tuple(context.controls.flaky),
        replay=True,
        mutants={test: [plan.swaps for plan, _ in tried] for test, tried in by_test.items()},
    )
    report, result = worker.run(Route.SWAP, job, "confirming run"), Confirmation()
    for tried in report.tried:
        if not tried.control_passed:
            text = (
                f"{tried.test} fails once code is swapped, so the mutants that it catches get their own runs."
            )
            context.log.announce(text, "swapped")
        for index, (plan, _) in enumerate(by_test.pop(tried.test)):
            if confirmed := rules.confirmed_failure(tried, index):
                result.caught.append((plan, confirmed))
            else:
                result.refuted.append((plan, f"{tried.test} goes differently after the tests before it"))
    culprit = report.failures[0].test if report.failures else ""
    if culprit in by_test:
        result.refuted += [
            (plan, f"{culprit} broke off the confirming run") for plan, _ in by_test.pop(culprit)
        ]
    elif by_test and not report.tried:  # nothing has disturbed the suite, so it cannot get further here
        why = f"in a fork of the collected tests, {first_failure(report)}"
        context.log.announce(f"Mutants that later tests catch get their own runs: {why}.", "confirming")
        result.refuted += [(plan, why) for test in list(by_test) for plan, _ in by_test.pop(test)]
        worker.close()  # its server may only have grown too old for a token made on import
    result.untried = [candidate for waiting in by_test.values() for candidate in waiting]
    return result
