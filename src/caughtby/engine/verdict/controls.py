"""Runs of the unmutated code. A failure counts against a mutant only if the same run passes without it."""

import threading
from collections.abc import Callable, Hashable

from caughtby.engine.diagnosis import first_failure
from caughtby.engine.log import Log
from caughtby.engine.messages import Limits, OneTestJob, Replay, Report, Route, SuiteJob
from caughtby.engine.processes.worker import RouteFailed, Worker


class UnfaithfulRoute(RouteFailed):
    """The unmutated tests fail on it."""


class Controls:
    def __init__(self, limits: Limits, flaky: set[str], log: Log) -> None:
        self.flaky = set(flaky)  # passed and failed on the unmutated code
        self.doubted: set[str] = set()  # passed and failed on one mutant
        self.failed_in_order: dict[str, str] = {}  # by mutant: a test that failed in a run with it alone
        self.unfit_for_forks: set[str] = set()  # fail in order, but only in a fork
        self._limits, self._log = limits, log
        self._results: dict[Hashable, str] = {}  # what went wrong; empty if nothing did
        self._locks: dict[Hashable, threading.Lock] = {}

    def require_whole_suite(self, worker: Worker, route: Route, *, replay: Replay = "none") -> None:
        if problem := self._once((route, replay), lambda: self._whole_suite(worker, route, replay=replay)):
            raise UnfaithfulRoute(problem)

    def is_known_to_fail(self, route: Route, *, replay: Replay = "none") -> bool:
        return bool(self._results.get((route, replay)))

    def look_for_flakiness(self, worker: Worker, route: Route, tests: set[str]) -> None:
        """Two more runs, the first time that any of these tests fails in a way that chance could explain."""
        if new := {test for test in tests if ("flakiness", test) not in self._results}:
            self._results |= dict.fromkeys((("flakiness", test) for test in new), "")
            for _ in range(2):
                self._whole_suite(worker, route, replay="none")

    def passes_alone(self, worker: Worker, route: Route, job: OneTestJob) -> bool:
        test = job.test

        def run() -> str:
            alone = OneTestJob(limits=job.limits, test=test, file=job.file, replay=job.replay)
            if (report := worker.run(route, alone, "control of one test")).passed:
                return ""
            if worker.run(route, alone, "control of one test").passed:
                self.flaky.add(test)
                return "it is flaky"
            problem = first_failure(report)
            self._log.announce(
                f"Alone, {problem}, so mutants that it catches may need their own runs.", "alone"
            )
            return problem

        return not self._once((route, test), run)

    def _whole_suite(self, worker: Worker, route: Route, *, replay: Replay) -> str:
        """The suite has passed before, so a test that fails is flaky, unless it always does on this route."""

        def run() -> Report:
            job = SuiteJob(limits=self._limits, tolerate=tuple(self.flaky), replay=replay)
            return worker.run(route, job, "control of the whole suite")

        def persistent(report: Report) -> set[str]:
            return {failed.test for failed in report.failures if failed.repeated or failed.fatal}

        while not (report := run()).passed:
            always, new = persistent(report), {failed.test for failed in report.failures} - self.flaky - {""}
            for _ in range(2):
                always = always and always & persistent(run())
            if always or not new:
                return f"on the unmutated code, {first_failure(report)}"
            self.flaky |= new
        return ""

    def _once(self, key: Hashable, run: Callable[[], str]) -> str:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                self._results[key] = run()
            return self._results[key]
