"""Joins a live run to the cache: which stored verdicts still stand, and what each new one rests on."""

import threading

from msgspec.structs import replace

from caughtby.engine.baseline import Baseline
from caughtby.engine.basis import Basis, reads_of
from caughtby.engine.cache import Cache, Entry
from caughtby.engine.court import Court
from caughtby.engine.pool import Pool
from caughtby.engine.protocol import Route, Trace
from caughtby.engine.trial import Trial
from caughtby.model.outcome import Outcome


class Recall:
    def __init__(self, cache: Cache, baseline: Baseline, court: Court, pool: Pool) -> None:
        self._cache, self._survey, self._court = cache, baseline.survey, court
        self._lock = threading.Lock()
        self.flaky: set[str] = set()  # as the runs that gave the stored verdicts found
        reads = {read for trace in self._survey.traces() for read in reads_of(trace)}
        reads |= {f"file:{path}" for path in self._survey.libraries}
        if not court.reach:  # nothing is known of what the tests read
            reads |= {"env:*", *(f"file:{path}" for path in cache.inputs.listing)}
        tests = tuple(test.case for test in self._survey.tests)
        cache.renew(pool.pristine, reads if cache.enabled else (), tests, tuple(baseline.notes))
        # Any test can change a matrix, so it is kept only while nothing changes.
        reach = court.reach if cache.enabled and not court.matrix else None
        self._basis = Basis(reach, court.probes, cache.inputs, pool.pristine) if reach else None

    def standing(self, trial: Trial) -> Outcome | None:
        if not (entry := self._cache.find(trial.mutant)):
            return None
        outcome = self._cache.standing(trial.mutant, entry)
        if (
            not outcome
            and entry.basis
            and not trial.plan.unreached
            and entry.basis == self._basis_of(trial, entry)
        ):
            outcome = replace(entry.outcome, reached_by=trial.plan.tests, cached=True)
            self._cache.keep(trial.mutant, replace(entry, outcome=outcome))
        self.flaky.update(entry.flaky if outcome else ())
        return outcome

    def keep(self, trial: Trial, outcome: Outcome) -> None:
        if not self._cache.enabled:
            return
        flaky = self._court.controls.flaky | trial.tolerated
        entry = Entry(outcome, flaky=sorted(flaky), in_order=trial.ran_in_order)
        if trial.trace and outcome.route:
            entry.reads = self._own_reads(trial.trace)
            if self._basis:
                entry.functions = self._basis.functions(trial.trace.hits)
                entry.basis = self._basis_of(trial, entry)
        self._cache.keep(trial.mutant, entry)

    def _basis_of(self, trial: Trial, entry: Entry) -> str:
        reach, plan, failures = self._court.reach, trial.plan, entry.outcome.failures
        killer = failures[0].test if failures else None
        if not reach or not self._basis or trial.mutant.named or (killer and killer not in reach.tests):
            return ""
        if killer:
            tests = reach.up_to(killer) if entry.in_order else reach.prepared((killer,))
        else:
            whole = entry.in_order or reach.may_be_handed_on(plan)
            tests = reach.names if whole else reach.prepared(plan.tests)
        [edit] = trial.mutant.edits
        from_disk = edit.file.path not in self._survey.loaded or "env:*" in entry.reads
        swapped = (
            bool(plan.change and plan.change.swaps) and entry.outcome.route == Route.SWAP and not from_disk
        )
        with self._lock:
            return self._cache.environment + self._basis.of(edit, tests, entry.functions, swapped=swapped)

    def _own_reads(self, trace: Trace) -> list[str]:
        """A mutant can read, import and start what the original never does."""
        survey = self._survey
        reads = {read for read in reads_of(trace) if not read.startswith("module:")}
        if files := {read.removeprefix("module:") for read in trace.reads - reads}:
            files = (files - survey.modules).difference(survey.libraries)
        if trace.spawned:
            files |= self._cache.inputs.listing.keys() - survey.private - self._court.probes.keys()
        return sorted(reads | {f"file:{path}" for path in files})
