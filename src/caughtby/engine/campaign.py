"""One live run: the baseline, then the trials, spread over the lanes."""

import os
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

from msgspec.structs import replace

from caughtby.engine.baseline import Baseline, begin
from caughtby.engine.basis import Basis, reads_of
from caughtby.engine.cache import Cache, Entry
from caughtby.engine.controls import Controls, Undecided
from caughtby.engine.errand import Errand, ErrandResult
from caughtby.engine.lane import Habits, Lane, RouteUnavailable
from caughtby.engine.ordering import Ordering
from caughtby.engine.pool import Pool
from caughtby.engine.protocol import Job, Limits, Route, Trace
from caughtby.engine.reach import Plan, Reach
from caughtby.engine.sprint import sprint
from caughtby.engine.trial import Court, Trial
from caughtby.errors import CannotJudge, CaughtbyError
from caughtby.mutant import Mutant
from caughtby.outcome import Disagreement, Failure, Outcome
from caughtby.settings import Settings

T = TypeVar("T")
_BATCH = 32  # neighbouring mutants go to one lane, so that each learns from the last


class Campaign:
    def __init__(
        self, settings: Settings, cache: Cache, progress: Callable[[str, int, int], None], *, matrix: bool
    ) -> None:
        self._settings, self._cache, self._progress, self._matrix = settings, cache, progress, matrix
        self._began = time.monotonic()
        self._jobs = settings.jobs or _cores()
        self._habits = Habits()
        self._lanes: list[Lane] = []
        self._remembered_flaky: set[str] = set()
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(self._jobs + 1)
        sources = settings.source_files()
        self._pool = Pool(settings, sources, plain_asserts=not matrix)
        try:
            self._pool.start(settings.exclude)
            self._baseline: Future[Baseline] = self._threads.submit(begin(self._pool, self._habits, settings))
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if not self._pool.stopping.is_set():
            for lane in self._lanes:
                lane.close()
        self._pool.interrupt()
        self._threads.shutdown(cancel_futures=True)
        for lane in self._lanes:
            lane.close()
        self._pool.close()

    @property
    def flaky(self) -> set[str]:
        return self._court.controls.flaky | self._court.controls.doubted | self._remembered_flaky

    def judge(self, mutants: Sequence[Mutant]) -> dict[str, Outcome]:
        self._require_same_source(mutants)
        for lane in self._lanes_for(len(mutants)) if self._pool.can_fork else ():
            lane.open(Route.SWAP)  # they collect while the survey runs
        court, outcomes = self._court, {}

        def judge(lane: Lane, batch: list[Mutant]) -> Iterator[None]:
            trials = []
            for mutant in batch:
                trial = Trial(court, lane, mutant, court.routes)
                if mutant.id not in outcomes and (standing := self._standing(mutant, trial.plan)):
                    outcomes[mutant.id] = standing
                    yield
                else:
                    trials.append(trial)
            sprint(court, lane, trials)
            for trial in trials:
                outcomes[trial.mutant.id] = outcome = trial.judge()
                self._keep(trial.mutant, trial, outcome)
                yield

        self._spread("Running mutants", mutants, judge)
        if any(outcome.failures and not outcome.cached for outcome in outcomes.values()):
            with suppress(RouteUnavailable, Undecided):
                seconds = max(0.4, (time.monotonic() - self._began) * (0.01 if self._pool.can_fork else 0.2))
                self._wait(
                    [self._threads.submit(court.controls.look_for_flakiness, self._lanes[0], seconds)], str
                )
        # A test may have shown itself flaky only after it was believed.
        retried: set[str] = set()
        while unreliable := (court.controls.flaky | court.controls.doubted) - retried:
            retried |= unreliable
            again = [
                m for m in mutants if any(failure.test in unreliable for failure in outcomes[m.id].failures)
            ]
            self._spread("Running mutants again without flaky tests", again, judge)
        return outcomes

    def audit(
        self, mutants: Sequence[Mutant], outcomes: dict[str, Outcome]
    ) -> tuple[int, tuple[Disagreement, ...]]:
        wanted = (
            len(mutants) if self._settings.audit == "all" else min(int(self._settings.audit), len(mutants))
        )
        sample = random.Random(self._settings.seed).sample(list(mutants), wanted)
        self._require_same_source(sample)
        court, found = self._court, []

        def compare(lane: Lane, batch: list[Mutant]) -> Iterator[None]:
            for mutant in batch:
                fast, spawned = outcomes[mutant.id], Trial(court, lane, mutant, (Route.SPAWN,)).judge()
                if _gist(fast, self._matrix) != _gist(spawned, self._matrix):
                    found.append(Disagreement(mutant.id, fast, spawned))
                yield

        self._spread("Auditing", sample, compare, batch=1)
        return wanted, tuple(sorted(found, key=lambda disagreement: disagreement.mutant))

    def run_errands(self, errands: Sequence[Errand], stage: str) -> list[ErrandResult]:
        court, results = self._court, {}
        route = Route.IMPORT if Route.IMPORT in court.routes else Route.SPAWN

        def run(lane: Lane, batch: list[int]) -> Iterator[None]:
            for index in batch:
                errand, limits = errands[index], court.patient
                job = Job(
                    limits=replace(
                        limits, cpu=limits.cpu + errand.extra_seconds, idle=limits.idle + errand.extra_seconds
                    ),
                    files=errand.files,
                    tests=errand.tests,
                    args=errand.args,
                    verbose=errand.verbose,
                    mutated=tuple(edit.file.path for edit in errand.edits),
                )
                report = lane.run(route, job, errand.edits)
                if report.trouble:
                    raise CaughtbyError(f"The tests could not be run: {report.trouble}.")
                failures = tuple(
                    Failure(failed.test, failed.how, failed.message) for failed in report.failures
                )
                results[index] = ErrandResult(
                    failures, report.end.status if report.end else None, lane.output
                )
                yield

        self._spread(stage, range(len(errands)), run, batch=1)
        return [results[index] for index in range(len(errands))]

    @cached_property
    def _court(self) -> Court:
        self._wait([self._baseline], lambda: self._progress("Running the unmutated tests", 0, 0))
        baseline, settings, habits = self._baseline.result(), self._settings, self._habits
        survey = baseline.survey
        tests = tuple(test.case for test in survey.tests)
        habits.tolerate_probes = baseline.reliable
        habits.usual = {"": survey.startup_seconds} | {test.id: test.seconds for test in tests}
        habits.outsiders = {test.case.id for test in survey.tests if test.trace.outside}
        memory = survey.peak_memory + (settings.memory << 20)
        patient = Limits(settings.timeout, 7.5 * settings.timeout, 20, memory)
        brisk = Limits(settings.timeout / 10, settings.timeout, 4, memory)
        reach = Reach(survey, self._pool.probes, self._pool.pristine) if baseline.reliable else None
        controls = Controls(
            patient,
            {test.case.id for test in survey.tests if test.chancy} if reach else None,
            recorded=any(test.replay_seconds is not None for test in survey.tests),
        )
        controls.flaky |= baseline.flaky
        routes = tuple(Route)[0 if reach else 1 :] if self._pool.can_fork else (Route.SPAWN,)
        reads = {read for trace in survey.traces() for read in reads_of(trace)}
        reads |= {f"file:{path}" for path in survey.libraries}
        if not reach:  # nothing is known of what the tests read
            reads |= {"env:*", *(f"file:{path}" for path in self._cache.inputs.listing)}
        self._cache.renew(self._pool.pristine, reads if settings.cache else (), tests, tuple(baseline.notes))
        names = tuple(test.id for test in tests)
        ordering = Ordering(reach) if reach else None
        return Court(
            self._matrix, routes, brisk, patient, controls, self._pool.probes, names, reach, ordering
        )

    # The cache.

    @cached_property
    def _basis(self) -> Basis | None:
        reach = self._court.reach
        wanted = reach and self._settings.cache and not self._matrix
        return (
            Basis(reach, self._pool.probes, self._cache.inputs, self._pool.pristine)
            if reach and wanted
            else None
        )

    def _basis_of(self, mutant: Mutant, plan: Plan, entry: Entry) -> str:
        reach, failures = self._court.reach, entry.outcome.failures
        killer = failures[0].test if failures else None
        with self._lock:
            if not reach or not self._basis or mutant.named or (killer and killer not in reach.tests):
                return ""
            if killer:
                tests = reach.up_to(killer) if entry.in_order else reach.prepared((killer,))
            else:
                tests = reach.names if entry.in_order else reach.prepared(plan.tests)
            edit = mutant.edits[0]
            by_import = edit.file.path not in reach.survey.loaded or any(
                reach.tests[t].trace.spawned for t in tests
            )
            swapped = (
                bool(plan.change and plan.change.swaps)
                and entry.outcome.route == Route.SWAP
                and not by_import
            )
            return self._cache.environment + self._basis.of(edit, tests, entry.functions, swapped=swapped)

    def _standing(self, mutant: Mutant, plan: Plan) -> Outcome | None:
        if not (entry := self._cache.find(mutant)):
            return None
        outcome = self._cache.standing(mutant, entry)
        if (
            not outcome
            and entry.basis
            and not plan.unreached
            and entry.basis == self._basis_of(mutant, plan, entry)
        ):
            outcome = replace(entry.outcome, reached_by=plan.tests, cached=True)
            self._cache.keep(mutant, replace(entry, outcome=outcome))
        if outcome:
            self._remembered_flaky.update(entry.flaky)
        return outcome

    def _own_reads(self, trace: Trace) -> list[str]:
        """A mutant can read, import and start what the original never does."""
        survey = self._baseline.result().survey
        reads = {read for read in reads_of(trace) if not read.startswith("module:")}
        modules = {read.removeprefix("module:") for read in trace.reads - reads}
        modules = (modules - survey.modules).difference(survey.libraries) if modules else modules
        if trace.spawned:
            modules |= self._cache.inputs.listing.keys() - survey.private - self._pool.probes.keys()
        return sorted(reads | {f"file:{path}" for path in modules})

    def _keep(self, mutant: Mutant, trial: Trial, outcome: Outcome) -> None:
        if not self._settings.cache:
            return
        entry = Entry(outcome, flaky=sorted(self.flaky), in_order=trial.ran_in_order)
        if trial.trace and outcome.route:
            entry.reads = self._own_reads(trial.trace)
            if self._basis:
                entry.functions = self._basis.functions(trial.trace.hits)
                entry.basis = self._basis_of(mutant, trial.plan, entry)
        self._cache.keep(mutant, entry)

    # The lanes.

    def _lanes_for(self, count: int) -> list[Lane]:
        while len(self._lanes) < min(count, self._jobs):
            self._lanes.append(Lane(self._pool, self._habits))
        return self._lanes[:count]

    def _spread(
        self,
        stage: str,
        mutants: Sequence[T],
        work: Callable[[Lane, list[T]], Iterator[None]],
        batch: int = _BATCH,
    ) -> None:
        """`work` yields once for each mutant that it finishes."""
        waiting, done = deque(mutants), list[None]()
        lanes = self._lanes_for(len(mutants))

        def drain(lane: Lane) -> None:
            while not self._pool.stopping.is_set():
                with self._lock:
                    size = min(batch, 1 + len(waiting) // (4 * len(lanes)), len(waiting))
                    taken = [waiting.popleft() for _ in range(size)]
                if not taken:
                    return
                for step in work(lane, taken):
                    done.append(step)

        futures = [self._threads.submit(drain, lane) for lane in lanes]
        self._wait(futures, lambda: self._progress(stage, len(done), len(mutants)))

    def _wait(self, futures: list[Future[Any]], show: Callable[[], object]) -> None:
        try:
            running = set(futures)
            while running:
                show()
                finished, running = wait(running, 0.1, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
        except BaseException:
            self._pool.interrupt()
            raise

    def _require_same_source(self, mutants: Sequence[Mutant]) -> None:
        for file in {edit.file.path: edit.file for mutant in mutants for edit in mutant.edits}.values():
            if file.path in self._pool.probes and file.text != self._pool.probes[file.path].file.text:
                raise CannotJudge(f"{file.path} changed while the run was starting. Run again.")


def _gist(outcome: Outcome, matrix: bool) -> object:
    """Which test fails first, and whether one hangs before it, depends on their order."""
    verdict = outcome.verdict
    catchers = {failure.test for failure in outcome.failures} if matrix else None
    return catchers, verdict.detected, verdict.survived


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
