"""Judges mutants again by the definition of a verdict: a full copy, the edit, and a plain pytest."""

import random
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from caughtby.engine.diagnosis import first_failure
from caughtby.engine.messages import Failed, PlainJob, Report, Route, View
from caughtby.engine.processes.worker import RouteFailed, Worker
from caughtby.engine.verdict import rules
from caughtby.engine.verdict.context import Context, files_of
from caughtby.engine.verdict.own_run import past_fatal_tests
from caughtby.model.errors import CannotJudge
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Disagreement, Outcome, Verdict


def sample(mutants: Sequence[Mutant], outcomes: Mapping[str, Outcome], size: str, seed: int) -> list[Mutant]:
    """Caught and uncaught mutants in equal numbers, as far as there are enough of each."""
    shuffled = random.Random(seed).sample(list(mutants), len(mutants))
    caught = [mutant for mutant in shuffled if outcomes[mutant.id].verdict.detected]
    others = [mutant for mutant in shuffled if not outcomes[mutant.id].verdict.detected]
    in_turns = sorted([*enumerate(caught), *enumerate(others)], key=lambda ranked: ranked[0])
    return [mutant for _, mutant in in_turns[: None if size == "all" else int(size)]]


class Audit:
    def __init__(self, context: Context, view: View) -> None:
        self._context, self._view = context, view
        self.disagreements: list[Disagreement] = []
        self.done: list[str] = []

    def require_unmutated_pass(self, worker: Worker) -> None:
        if failures := self._failures(worker, None):
            raise CannotJudge(
                f"The audit cannot start: in a plain copy, {first_failure(Report(failures))} "
                "on the unmutated code, though it passed before. Please report this."
            )

    def compare(self, mutant: Mutant, ours: Outcome, worker: Worker) -> None:
        try:
            fresh = rules.outcome_of(
                self._failures(worker, mutant), is_named=mutant.named, is_unreached=False
            )
        except RouteFailed as error:
            fresh = Outcome(Verdict.UNDECIDED, detail=str(error))
        if not rules.agree(ours, fresh, matrix=self._context.matrix):
            self.disagreements.append(Disagreement(mutant.id, ours, replace(fresh, route=Route.SPAWN.value)))
        self.done.append(mutant.id)

    def _failures(self, worker: Worker, mutant: Mutant | None) -> list[Failed]:
        context = self._context
        job = PlainJob(
            limits=context.patient,
            edits=files_of(mutant.edits) if mutant else {},
            tolerate=tuple(context.controls.flaky),
            stop_at_first=not context.matrix,
            new_constants=bool(mutant and mutant.named),
        )

        def run(skip: tuple[str, ...]) -> Report:
            return worker.run(Route.SPAWN, replace(job, skip=skip), "audit", self._view)

        return past_fatal_tests(run, job.tolerate, all_of_them=context.matrix)
