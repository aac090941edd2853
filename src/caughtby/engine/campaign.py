"""One live run: the baseline, then the trials."""

import random
import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from caughtby.engine.baseline import begin
from caughtby.engine.cache import Cache
from caughtby.engine.controls import Undecided
from caughtby.engine.court import Court, convene
from caughtby.engine.crew import Crew, Progress, take_each
from caughtby.engine.deciding import decide
from caughtby.engine.errand import Errand, ErrandResult
from caughtby.engine.lane import Habits, Lane, RouteUnavailable
from caughtby.engine.pool import Pool
from caughtby.engine.protocol import Job, Route
from caughtby.engine.recall import Recall
from caughtby.engine.reversal import look_for_hidden_state
from caughtby.engine.sprint import sprint
from caughtby.engine.trial import Trial
from caughtby.model.errors import CannotJudge, CaughtbyError
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Disagreement, Failure, Outcome
from caughtby.project.settings import Settings

_BATCH = 32  # mutants that share a sprint


class Campaign:
    def __init__(self, settings: Settings, cache: Cache, progress: Progress, *, matrix: bool) -> None:
        self._settings, self._cache, self._matrix = settings, cache, matrix
        self._began, self._habits = time.monotonic(), Habits()
        # With PYTHONOPTIMIZE, only the assertions that pytest has rewritten are run at all.
        self._pool = Pool(settings, settings.source_files(), plain_asserts=not (matrix or sys.flags.optimize))
        self._crew = Crew(self._pool, self._habits, settings.jobs, progress)
        try:
            self._pool.start(settings.exclude)
            self._baseline = self._crew.submit(begin(self._pool, self._habits, settings))
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        try:
            self._crew.close()
        finally:
            self._pool.close()

    @property
    def flaky(self) -> set[str]:
        return self._court.controls.flaky | self._court.controls.doubted | self._recall.flaky

    def judge(self, mutants: Sequence[Mutant]) -> dict[str, Outcome]:
        self._require_same_source(mutants)
        lanes = self._crew.lanes(len(mutants))
        for lane in lanes if self._pool.can_fork else ():
            lane.open(Route.SWAP)  # they collect while the survey runs
        court, recall, outcomes = self._court, self._recall, dict[str, Outcome]()
        look_for_hidden_state(court, self._crew, len(lanes))
        waiting = deque[Trial]()  # for any lane to take, as mutants that hang tend to be neighbours

        def judge(lane: Lane, batch: list[Mutant]) -> Iterator[None]:
            trials = []
            for trial in (Trial(court, lane, mutant) for mutant in batch):
                if trial.mutant.id not in outcomes and (standing := recall.standing(trial)):
                    outcomes[trial.mutant.id] = standing
                    yield
                else:
                    trials.append(trial)
            sprint(court, lane, trials)
            waiting.extend(trials)
            for trial in take_each(waiting):
                trial.lane = lane
                outcomes[trial.mutant.id] = decide(trial, court.routes)
                recall.keep(trial, outcomes[trial.mutant.id])
                yield

        self._crew.spread("Running mutants", mutants, judge, _BATCH)
        if any(outcome.failures and not outcome.cached for outcome in outcomes.values()):
            self._look_for_flakiness()
        # A test may have shown itself flaky only after it was believed.
        retried: set[str] = set()
        while unreliable := (court.controls.flaky | court.controls.doubted) - retried:
            retried |= unreliable
            caught = (
                mutant for mutant in mutants for f in outcomes[mutant.id].failures if f.test in unreliable
            )
            again = list({mutant.id: mutant for mutant in caught}.values())
            self._crew.spread("Running mutants again without flaky tests", again, judge)
        return outcomes

    def audit(
        self, mutants: Sequence[Mutant], outcomes: dict[str, Outcome]
    ) -> tuple[int, list[Disagreement]]:
        audit = self._settings.audit
        wanted = len(mutants) if audit == "all" else min(int(audit), len(mutants))
        sample = random.Random(self._settings.seed).sample(list(mutants), wanted)
        self._require_same_source(sample)
        court, found = self._court, []

        def compare(lane: Lane, batch: list[Mutant]) -> Iterator[None]:
            for mutant in batch:
                fast, spawned = outcomes[mutant.id], decide(Trial(court, lane, mutant), (Route.SPAWN,))
                if self._gist(fast) != self._gist(spawned):
                    found.append(Disagreement(mutant.id, fast, spawned))
                yield

        self._crew.spread("Auditing", sample, compare)
        return wanted, sorted(found, key=lambda disagreement: disagreement.mutant)

    def run_errands(self, errands: Sequence[Errand], stage: str) -> list[ErrandResult]:
        limits, results = self._court.patient, {}
        route = Route.IMPORT if Route.IMPORT in self._court.routes else Route.SPAWN

        def run(lane: Lane, batch: list[int]) -> Iterator[None]:
            for index in batch:
                errand, extra = errands[index], errands[index].extra_seconds
                job = Job(
                    limits=replace(limits, cpu=limits.cpu + extra, idle=limits.idle + extra),
                    files=errand.files,
                    tests=errand.tests,
                    args=errand.args,
                    verbose=errand.verbose,
                    mutated=tuple(edit.file.path for edit in errand.edits),
                )
                report = lane.run(route, job, errand.edits)
                if report.trouble:
                    raise CaughtbyError(f"The tests could not be run: {report.trouble}.")
                failures = tuple(Failure(each.test, each.how, each.message) for each in report.failures)
                results[index] = ErrandResult(
                    failures, report.end.status if report.end else None, lane.output
                )
                yield

        self._crew.spread(stage, range(len(errands)), run)
        return [results[index] for index in range(len(errands))]

    @cached_property
    def _court(self) -> Court:
        self._crew.wait([self._baseline], "Running the unmutated tests")
        if self._baseline.result().repeated:
            self._crew.restart()
        return convene(self._baseline.result(), self._pool, self._habits, self._settings, matrix=self._matrix)

    @cached_property
    def _recall(self) -> Recall:
        court = self._court
        return Recall(self._cache, self._baseline.result(), court, self._pool)

    def _look_for_flakiness(self) -> None:
        share = 0.01 if self._pool.can_fork else 0.2  # a new interpreter fits in fewer repeats
        seconds = max(0.3, (time.monotonic() - self._began) * share)
        [lane], controls = self._crew.lanes(1), self._court.controls
        with suppress(RouteUnavailable, Undecided):
            self._crew.wait(
                [self._crew.submit(controls.look_for_flakiness, lane, seconds)], "Repeating tests"
            )

    def _gist(self, outcome: Outcome) -> object:
        """Which test fails first, and whether one hangs before it, depends on their order."""
        catchers = {failure.test for failure in outcome.failures} if self._matrix else None
        return catchers, outcome.verdict.detected, outcome.verdict.survived

    def _require_same_source(self, mutants: Sequence[Mutant]) -> None:
        for file in {edit.file.path: edit.file for mutant in mutants for edit in mutant.edits}.values():
            if file.path in self._pool.probes and file.text != self._pool.probes[file.path].file.text:
                raise CannotJudge(f"{file.path} changed while the run was starting. Run again.")
