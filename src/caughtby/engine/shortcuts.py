"""Runs only the tests that reach a mutant, likeliest first, where order and state do not matter."""

from msgspec.structs import replace

from caughtby.engine.controls import is_out_of_space
from caughtby.engine.ordering import FEW_EXAMPLES, Ordering
from caughtby.engine.protocol import Failed, Job, Report, Route
from caughtby.engine.reach import Reach
from caughtby.engine.trial import EVERY, Trial


class NeedsOrder(Exception):
    """The shortcut cannot vouch for its result."""


class Shortcuts:
    def __init__(self, trial: Trial, reach: Reach, ordering: Ordering) -> None:
        self._trial, self._reach, self._ordering = trial, reach, ordering
        self._plan, self._controls = trial.plan, trial.court.controls

    def all_failures(self) -> list[Failed]:
        tests = None if self._ordering.is_small() else self._reach.prepared(self._plan.tests)
        job = self._job(tests, recheck=EVERY)
        report = self._run(replace(job, follow_draws=True))
        if tests and report.end and report.end.added:
            job = replace(job, tests=self._reach.in_order([*tests, *report.end.added]))
            if job.tests and job.tests != self._reach.prepared(job.tests):
                raise NeedsOrder
        if any(failed.fatal or not failed.steady for failed in report.failures):
            raise NeedsOrder
        for failed in report.failures:
            if not self._is_proven(failed):
                self._require_passing_alone(failed)
        if tests and not any(failed.at_import for failed in report.failures):
            self._require_nothing_left(job, report)
        return report.failures

    def first_failure(self) -> list[Failed]:
        trial = self._trial
        if trial.sprint_catch and self._is_proven(trial.sprint_catch):
            return [trial.sprint_catch]
        for tests in self._ordering.rounds(self._plan, trial.sprint_tried):
            job = self._job(
                tests, few_examples=len(self._plan.tests) > 1 and not trial.sprint_tried, recheck=1
            )
            if (report := self._run(job)).failures:
                return self._confirm(tests, report)
        self._require_nothing_left(job, report)
        if report.end and report.end.cut_short:
            job = self._job(tests := self._reach.prepared(tuple(report.end.cut_short)))
            if (report := self._run(job)).failures:
                return self._confirm(tests, report)
            self._require_nothing_left(job, report)
        if self._ordering.is_small() and len(self._plan.tests) < len(self._reach.tests):
            self._require_whole_suite_passing()
        return []

    def failure_in_few_files(self) -> list[Failed]:
        """For the import route, where collecting a file or two is much quicker than collecting them all."""
        trial, path = self._trial, self._trial.mutant.edits[0].file.path
        if not (probed := trial.court.probes.get(path)):
            return []
        # Files that run the mutant on import may now hold other tests, so they are run whole if allowed.
        own = self._reach.in_order(name for file in self._plan.reimport for name in self._reach.in_file[file])
        first = [self._reach.prepared(own)] if own else []
        for tests in [*first, *self._ordering.for_import(path, range(probed.first, probed.after))]:
            files = tuple(dict.fromkeys(self._reach.tests[name].case.path for name in tests))
            job = trial.job(
                files=files,
                tests=None if tests == own and not trial.court.selects_by_id else tests,
                max_examples=FEW_EXAMPLES,
                recheck=EVERY,
            )
            if not (report := trial.run(Route.IMPORT, job)).failures:
                continue
            failed = report.failures[0]
            if not (failed.steady or failed.at_import) or not report.end or self._is_unreliable(failed):
                break
            if self._controls.state_after(trial.lane, Route.IMPORT, job) is None:
                break
            self._ordering.learn_file(path, failed.test)
            trial.ran_in_order = True
            return [failed]
        return []

    # What a catch must show.

    def _confirm(self, tests: tuple[str, ...], report: Report) -> list[Failed]:
        """The failure must owe nothing to the tests that happened to run before it, or to chance."""
        failed = report.failures[0]
        ran = tests[: failed.position + 1]
        faithful = report.end and (not report.end.state or tests == self._reach.prepared(tests))
        if not (faithful and self._is_proven(failed)):
            alone = self._require_passing_alone(failed)
            if ran != alone or not failed.steady:
                if failed.how == "timeout":
                    self._trial.limits = self._trial.court.patient
                again = self._run(self._job(alone)).failures
                if failed.how == "timeout" and not again:  # only slow
                    return self.first_failure()
                self._require_same_failure(failed, again, was_alone=ran == alone)
                failed = again[0]
        self._ordering.learn(self._plan, ran[:-1], failed.test)
        return [failed]

    def _require_same_failure(self, failed: Failed, again: list[Failed], *, was_alone: bool) -> None:
        if not again or again[0].test != failed.test:
            self._controls.doubted.update([failed.test] * was_alone)
            raise NeedsOrder
        hangs_now = again[0].how == "timeout" and self._trial.limits is self._trial.court.brisk
        passed_when_run_twice = failed.position == 0 and not (failed.steady or failed.fatal)
        if hangs_now or passed_when_run_twice:
            raise NeedsOrder

    def _is_proven(self, failed: Failed) -> bool:
        if not (failed.steady and failed.controlled) or self._is_unreliable(failed):
            return False
        if failed.test and self._reach.tests[failed.test].chancy:
            alone = self._reach.prepared((failed.test,))
            self._controls.repeat_later(Route.SWAP, self._job(alone, few_examples=True))
        return True

    def _is_unreliable(self, failed: Failed) -> bool:
        wavers = failed.test in self._controls.doubted | self._controls.flaky
        return wavers or failed.in_teardown or is_out_of_space(failed)

    def _require_passing_alone(self, failed: Failed) -> tuple[str, ...]:
        if failed.test not in self._reach.tests or self._is_unreliable(failed):
            raise NeedsOrder
        alone = self._reach.prepared((failed.test,))
        job, anew = self._job(alone, few_examples=True), self._controls.may_be_due_to_age(failed)
        if self._controls.state_after(self._trial.lane, Route.SWAP, job, anew=anew) is None:
            raise NeedsOrder
        return alone

    # What a miss must show.

    def _require_nothing_left(self, job: Job, report: Report) -> None:
        """Tests that do not reach the mutant can still fail on state that it left for them."""
        tests, end = self._reach.tests, report.end
        if self._reach.may_be_handed_on(self._plan):
            raise NeedsOrder
        if not end or any(not tests[name].case.skipped for name in end.skipped):
            raise NeedsOrder
        stateful = end.state or any(tests[name].changes or tests[name].memoises for name in job.tests or ())
        if stateful and end.state != self._unmutated_state(job):
            raise NeedsOrder

    def _require_whole_suite_passing(self) -> None:
        """For a small suite this costs little, and finds state that is passed on in any way at all."""
        trial, whole = self._trial, self._job(None)
        trace, trial.trace = trial.trace, None  # for the cache, the verdict still rests on the reaching tests
        if self._unmutated_state(whole) is None or self._run(whole).failures:
            raise NeedsOrder
        trial.trace = trace

    # Running.

    def _job(self, tests: tuple[str, ...] | None, *, few_examples: bool = False, recheck: int = 0) -> Job:
        reimport = self._plan.reimport
        if reimport and tests is not None:
            reimport &= {self._reach.tests[name].case.path for name in tests}
        return self._trial.job(
            tests=tests,
            reimport=tuple(sorted(reimport)),
            replay=True,
            max_examples=FEW_EXAMPLES * few_examples,
            recheck=recheck,
        )

    def _run(self, job: Job) -> Report:
        report = self._trial.run(Route.SWAP, job)
        if report.end and report.end.reshaped:
            # A test file now fails to import, or gives other tests. Only the first is a verdict.
            if not report.failures or self._unmutated_state(replace(job, tests=())) is None:
                raise NeedsOrder
            report.failures[0].controlled = True
        return report

    def _unmutated_state(self, job: Job) -> str | None:
        return self._controls.state_after(self._trial.lane, Route.SWAP, job)
