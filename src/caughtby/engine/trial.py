"""One mutant's runs: how to start one, and what they have shown so far."""

from typing import Any

from msgspec.structs import replace

from caughtby.engine.controls import Undecided, checked
from caughtby.engine.court import Court
from caughtby.engine.lane import Lane, RouteUnavailable
from caughtby.engine.protocol import Failed, Job, Report, Route, Trace
from caughtby.engine.reach import Plan
from caughtby.model.mutant import Mutant

EVERY = 1 << 30  # as Job.recheck


class Trial:
    def __init__(self, court: Court, lane: Lane, mutant: Mutant) -> None:
        self.court, self.lane, self.mutant = court, lane, mutant
        self.plan = court.reach.plan(mutant) if court.reach else Plan(court.names)
        self.limits = court.brisk
        self.tolerated: set[str] = set()  # tests that passed and failed on this mutant
        self.trace: Trace | None = Trace()  # all that its runs did; None if that is unknown
        self.ran_in_order = False
        self.sprint_catch: Failed | None = None
        self.sprint_tried: tuple[str, ...] = ()
        self._has_died = False  # a run that dies is always repeated, so its trace need not be whole

    def job(self, **options: Any) -> Job:
        return Job(
            limits=self.limits,
            tolerate=tuple(self.court.controls.flaky | self.tolerated),
            stop_at_first=not self.court.matrix,
            mutated=tuple(edit.file.path for edit in self.mutant.edits),
            new_constants=self.mutant.named,
            may_die=self._has_died,
            **options,
        )

    def run(self, route: Route, job: Job) -> Report:
        if route is Route.SWAP:
            self.court.require_host(self.lane)
            job = replace(job, change=self.plan.change)
        report = checked(self.lane.run(route, job, self.mutant.edits))
        if report.end and report.end.bypassed:
            raise RouteUnavailable("the tests still ran the original code")
        self._has_died |= report.end is None
        if report.trace and self.trace:
            self.trace.update(report.trace)
        else:
            self.trace = None
        if report.end and report.end.diverged and job.replay:
            return self.run(route, replace(job, replay=False))
        last = report.failures[-1].test if report.failures else None
        if last and last in job.tolerate and last not in job.skip:  # a flaky test brought the process down
            return self.run(route, replace(job, skip=(*job.skip, last)))
        if report.end and report.end.status and not report.failures:
            raise Undecided(f"pytest exited with code {report.end.status}:\n{self.lane.output[-1500:]}")
        return report
