"""Runs of the unmutated code. A failure counts against a mutant only if the same run passes without it."""

import errno
import itertools
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from caughtby.engine.lane import Lane, RouteUnavailable
from caughtby.engine.protocol import Failed, Job, Limits, Report, Route

MAX_ROUNDS = 24


class Undecided(Exception):
    """The harness or pytest itself failed."""


def is_out_of_space(failed: Failed) -> bool:
    return failed.how == "crash" and any(
        f"[Errno {code}]" in failed.message for code in (errno.ENOSPC, errno.EDQUOT)
    )


def checked(report: Report) -> Report:
    if report.trouble:
        raise Undecided(report.trouble)
    if any(map(is_out_of_space, report.failures)):
        raise Undecided("no space is left on the disk")
    return report


class Controls:
    """Shared by all lanes."""

    def __init__(self, patient: Limits, chancy: set[str], flaky: set[str], *, recorded: bool) -> None:
        self.flaky = set(flaky)  # passed and failed on the unmutated code
        self.doubted: set[str] = set()  # passed and failed on some mutant
        self._patient, self._chancy = patient, chancy
        self._reports: dict[tuple[Route, Job], Report] = {}
        self._replays_hold = recorded
        self._seconds: dict[object, float] = {}
        self._to_repeat: dict[tuple[Route, Job], None] = {}
        self._locks: dict[tuple[Route, Job], threading.Lock] = {}

    def state_after(self, lane: Lane, route: Route, job: Job, *, anew: bool = False) -> str | None:
        """What this selection of tests leaves behind on the unmutated code; None if it does not pass."""
        with self._once(route, job) as key:
            report = self._run(lane, *key) if anew or key not in self._reports else self._reports[key]
            self._reports.setdefault(key, report)
        if report.end and report.end.diverged and job.replay:
            return self.state_after(lane, route, replace(job, replay=False), anew=anew)
        return report.end.state if _passed(report) and report.end else None

    def require_whole_suite(self, lane: Lane, route: Route, *, again: bool = False) -> None:
        """The suite passed before, so a test that fails now is flaky, or the route is unfaithful."""
        if self.can_replay(route) and not again:
            if self.state_after(lane, route, Job(limits=self._patient, replay=True)) is not None:
                return
            self._replays_hold = False
        with self._once(route, Job(limits=self._patient)) as key:
            if key not in self._reports or again:
                report = self._run(lane, *key)
                while not _passed(report) and (
                    failed := {f.test for f in report.failures} - self.flaky - {""}
                ):
                    if route is not Route.SPAWN:
                        failed -= {f.test for f in self._run(lane, *key).failures}
                    if not failed:
                        break
                    self.flaky |= failed
                    report = self._run(lane, *key)
                self._reports[key] = report
        if not _passed(report := self._reports[key]):
            why = report.failures[0].message if report.failures else "pytest did not finish"
            raise RouteUnavailable(f"the unmutated tests no longer pass: {why}")

    def may_be_due_to_age(self, failed: Failed) -> bool:
        """A host grows old: a token that was made on import expires. So an earlier control proves nothing."""
        return failed.test in self._chancy if failed.controlled is None else not failed.controlled

    def can_replay(self, route: Route) -> bool:
        """A mutant that acts on import can change what strategies draw in too many ways to follow."""
        return self._replays_hold and route is Route.SWAP

    def repeat_later(self, route: Route, job: Job) -> None:
        self._to_repeat[self._key(route, job)] = None

    def look_for_flakiness(self, lane: Lane, seconds: float) -> None:
        """Repeat the controls that involve chance, for a while."""
        deadline = time.monotonic() + seconds
        passed = {key for key, report in self._reports.items() if _passed(report)}
        failed: dict[tuple[Route, Job], set[str]] = defaultdict(set)
        keys = [key for key in {**self._to_repeat, **self._reports} if self._involves_chance(key[1])]
        keys = [key for key in keys if key in passed or key not in self._reports]
        for route, job in itertools.chain.from_iterable(itertools.repeat(keys, MAX_ROUNDS)):
            if time.monotonic() + self._seconds.get((route, job.tests), 0) < deadline:
                report = self._run(lane, route, job)
                passed.update([(route, job)] * _passed(report))
                failed[route, job].update(failure.test for failure in report.failures if failure.test)
        wavering = {key for key in passed if failed[key]}
        self.flaky.update(*(failed[key] for key in wavering - self._aged(lane, wavering)))

    def _aged(self, lane: Lane, keys: set[tuple[Route, Job]]) -> set[tuple[Route, Job]]:
        """Those that keep failing in this host, but pass in a new one."""
        hosted = (key for key in keys if key[0] is Route.SWAP)
        stuck = [key for key in hosted if not any(_passed(self._run(lane, *key)) for _ in range(3))]
        if stuck:
            lane.close()
        return {key for key in stuck if _passed(self._run(lane, *key))}

    def _involves_chance(self, job: Job) -> bool:
        return bool(self._chancy) if job.tests is None else not self._chancy.isdisjoint(job.tests)

    def _run(self, lane: Lane, route: Route, job: Job) -> Report:
        started = time.monotonic()
        report = checked(lane.run(route, replace(job, tolerate=tuple(self.flaky))))
        self._seconds[route, job.tests] = time.monotonic() - started
        return report

    def _key(self, route: Route, job: Job) -> tuple[Route, Job]:
        """The same selection, without the mutant."""
        same = Job(limits=self._patient, tests=job.tests, files=job.files, reimport=job.reimport)
        return route, replace(same, replay=job.replay, max_examples=job.max_examples)

    @contextmanager
    def _once(self, route: Route, job: Job) -> Iterator[tuple[Route, Job]]:
        key = self._key(route, job)
        with self._locks.setdefault(key, threading.Lock()):
            yield key


def _passed(report: Report) -> bool:
    return bool(
        report.end
        and not report.failures
        and not (report.end.diverged or report.end.reshaped or report.end.status)
    )
