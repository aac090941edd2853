"""Narrows the tests that reach a mutant to those in which it would change a value.

That takes one more run of the unmutated suite, in which each worker watches a share of the expressions.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count

import msgspec

from caughtby.engine.diagnosis import first_failure
from caughtby.engine.messages import COMPARER, Comparison, Route, SuiteJob, Swap
from caughtby.engine.plan.expressions import Expression, expression_around
from caughtby.engine.plan.probes import ProbedFile
from caughtby.engine.plan.reach import Plan
from caughtby.engine.processes.scheduler import Task
from caughtby.engine.processes.worker import RouteFailed, Worker
from caughtby.engine.verdict import rules
from caughtby.engine.verdict.context import Context, sources_of

WORTH_WATCHING = 0.02  # seconds of the tests that reach a mutant
WORTH_A_RUN = 15  # those seconds for all watched mutants, in runs of the suite by each worker

_Watched = tuple[Expression, list[tuple[Plan, str]]]  # with each mutant comes its text of the expression


class Narrowing:
    def __init__(self, context: Context, probes: Mapping[str, ProbedFile]) -> None:
        self._context, self._probes = context, probes
        self.narrowed: dict[str, Plan] = {}  # by mutant

    def tasks(self, plans: Sequence[Plan], workers: int) -> list[Task]:
        context, seconds = self._context, 0.0
        places = defaultdict[tuple[str, Expression], list[tuple[Plan, str]]](list)
        for plan in plans:
            [edit], reach = plan.mutant.edits, context.seconds(plan.tests)
            is_worth_it = reach > WORTH_WATCHING and not plan.on_import and len(plan.tests) > 1
            if is_worth_it and (found := expression_around(self._probes[edit.file.path], edit)):
                places[edit.file.path, found[0]].append((plan, found[1]))
                seconds += reach
        if seconds < WORTH_A_RUN * workers * context.seconds(range(len(context.names))):
            return []
        watched = [(expression, mutants) for (_, expression), mutants in places.items()]
        return [partial(self._run, watched[part::workers]) for part in range(min(workers, len(watched)))]

    def _run(self, watched: list[_Watched], worker: Worker) -> None:
        context, numbers = self._context, count(-1, -1)  # apart from those of the probes
        plans, comparisons, swaps = dict[int, Plan](), [], []
        for index, (expression, mutants) in enumerate(watched):
            texts = {}
            for plan, text in mutants:
                plans[number := next(numbers)], texts[number] = plan, text
            original = plan.mutant.edits[0].file.text[expression.start : expression.end]
            comparisons.append(Comparison(expression.names, original, texts, expression.is_condition))
            swaps.append(_calling_comparer(plan, index, expression, original))
        job = SuiteJob(
            limits=context.patient,
            tolerate=tuple(context.controls.flaky),
            replay="all",
            swaps=tuple(swaps),
            sources=sources_of(plans.values()),
            comparisons=comparisons,
        )
        try:
            report = worker.run(Route.SWAP, job, "comparing values")
        except RouteFailed as error:
            context.log.detail(f"values cannot be compared: {error}")
            return
        if not (report.passed and report.end):
            context.log.detail(f"values cannot be compared: {first_failure(report)}")
            return
        seen = report.end.ran_in
        for number, plan in plans.items():
            tests = rules.tests_that_matter(
                plan.tests, seen.get(plan.probe, ()), seen.get(number, ()), context.spawning
            )
            context.log.detail(
                f"{plan.mutant.id}: may change a value in {len(tests)} of {len(plan.tests)} tests"
            )
            ran_in = sorted(set(tests).intersection(plan.ran_in))
            self.narrowed[plan.mutant.id] = replace(plan, tests=tests, ran_in=ran_in)


def _calling_comparer(plan: Plan, index: int, expression: Expression, original: str) -> Swap:
    assert plan.swap
    text = f"({COMPARER}({index}, lambda: ({', '.join(expression.names)},)) or ({original}))"
    return msgspec.structs.replace(plan.swap, start=expression.start, end=expression.end, text=text)
