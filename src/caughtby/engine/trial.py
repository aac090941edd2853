"""Judges one mutant.

The shortcut runs only the tests that reach it, likeliest first. It is trusted only where nothing suggests that order
or left-over state matters. Otherwise the whole suite runs in order, by the fastest route that passes unmutated.
"""

import ast
import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from caughtby.engine.controls import Controls, Undecided, checked
from caughtby.engine.lane import Lane, RouteUnavailable
from caughtby.engine.ordering import FEW_EXAMPLES, Ordering
from caughtby.engine.probes import ProbedFile
from caughtby.engine.protocol import Failed, Job, Limits, Report, Route, Trace
from caughtby.engine.reach import Plan, Reach
from caughtby.mutant import Edit, Mutant
from caughtby.outcome import Failure, Outcome, Verdict

_EVERY = 1 << 30
_REPEATS = 3


@dataclass
class Court:
    """What all trials of a run share."""

    matrix: bool  # find every failing test, not just one
    routes: tuple[Route, ...]
    brisk: Limits
    patient: Limits
    controls: Controls
    probes: Mapping[str, ProbedFile]
    names: tuple[str, ...]
    reach: Reach | None  # None if the tests cannot be surveyed
    ordering: Ordering | None

    def require_host(self, lane: Lane) -> None:
        if lane.host().tests != self.names:
            raise RouteUnavailable("the tests differ from one collection to the next")


class _NeedsOrder(Exception):
    """The shortcut cannot vouch for its result."""


class Trial:
    def __init__(self, court: Court, lane: Lane, mutant: Mutant, routes: tuple[Route, ...]) -> None:
        self._court, self._lane, self.mutant, self._routes = court, lane, mutant, routes
        self.plan = court.reach.plan(mutant) if court.reach else Plan(court.names)
        if any(map(_drops_an_import, mutant.edits)):
            self._routes = (Route.SPAWN,)  # a fork would still have the library
        self._may_skip = routes != (Route.SPAWN,)
        self._limits = court.brisk
        self._tolerated: set[str] = set()
        self.trace: Trace | None = Trace()  # all that the mutant's runs did; None if that is unknown
        self.ran_in_order = False
        self._proven: Failed | None = None
        self._has_died = False  # a run that dies is always repeated, so its trace need not be whole

    @property
    def swaps_suffice(self) -> bool:
        """The mutant is all in live functions, with no need for the edit on disk."""
        reach, change = self._court.reach, self.plan.change
        return bool(reach and change and self.plan.tests and reach.survey.loaded.issuperset(change.paths))

    def accept(self, failed: Failed, trace: Trace) -> None:
        self._proven, self.trace = failed, trace

    def judge(self) -> Outcome:
        started, plan, why = time.monotonic(), self.plan, ""
        if plan.unreached and self._may_skip:
            return Outcome(Verdict.UNREACHED)
        for route in self._routes:
            if route is Route.SWAP and plan.change is None:
                continue
            try:
                outcome = self._outcome(self._failures(route))
            except (RouteUnavailable, Undecided) as error:
                why = str(error)
                continue
            return replace(outcome, route=route.value, seconds=time.monotonic() - started)
        return Outcome(Verdict.UNDECIDED, detail=why, reached_by=plan.tests)

    def _outcome(self, failed: list[Failed]) -> Outcome:
        tests = self.plan.tests
        if not failed:
            return Outcome(Verdict.UNREACHED if self.plan.unreached else Verdict.MISSED, reached_by=tests)
        if self.mutant.named and (broke := next((failure for failure in failed if failure.at_import), None)):
            return Outcome(Verdict.BROKEN, detail=f"importing the mutated code fails: {broke.message}")
        failures = {failure.test: Failure(failure.test, failure.how, failure.message) for failure in failed}
        hung = all(failure.how == "timeout" for failure in failed)
        return Outcome(
            Verdict.TIMEOUT if hung else Verdict.CAUGHT, tuple(failures.values()), reached_by=tests
        )

    def _failures(self, route: Route) -> list[Failed]:
        try:
            if route is Route.SWAP:
                return self._matrix_by_swap() if self._court.matrix else self._hunt_by_swap()
            if route is Route.IMPORT and not self._court.matrix and (found := self._hunt_in_few_files()):
                return found
        except _NeedsOrder:
            if self.plan.reimport or (self.plan.change and self.plan.change.redos):
                raise RouteUnavailable("the mutant runs on import") from None
        return self._whole_suite(route)

    # The shortcuts.

    def _hunt_by_swap(self) -> list[Failed]:
        reach, ordering, plan = self._court.reach, self._court.ordering, self.plan
        assert reach and ordering
        if self._proven and self._is_proven(self._job(replay=True), self._proven):
            return [self._proven]
        likely, everything = tuple(ordering.shortlist(plan)), reach.prepared(plan.tests)
        if len(everything) > len(plan.tests) or any(reach.tests[name].changes for name in everything[:-1]):
            rounds = [reach.prepared(likely[:1]), reach.prepared(likely), everything]
        else:
            rounds = [(*likely, *(name for name in plan.tests if name not in likely))]
        if plan.reimport:  # importing a test file again is slow, so start with the others
            rounds.insert(0, reach.prepared(likely[:1]))
        for tests in dict.fromkeys(rounds):
            job = self._job(
                tests=tests, replay=True, max_examples=FEW_EXAMPLES * (len(plan.tests) > 1), recheck=1
            )
            job, report = self._run_replaying(job)
            if report.failures:
                return self._confirm(job, report)
        if report.end and report.end.cut_short:
            self._require_nothing_left(job, report)
            job, report = self._run_replaying(
                self._job(tests=reach.prepared(tuple(report.end.cut_short)), replay=True)
            )
            if report.failures:
                return self._confirm(job, report)
        self._require_nothing_left(job, report)
        if self._suite_is_small() and len(plan.tests) < len(reach.tests):
            whole = self._job(replay=True, reimport=tuple(sorted(plan.reimport)))
            if self._court.controls.state_after(self._lane, Route.SWAP, whole) is None:
                raise _NeedsOrder
            trace, self.trace = self.trace, None  # the verdict rests no more on the other tests than before
            if self._run_replaying(whole)[1].failures:
                raise _NeedsOrder
            self.trace = trace
        return []

    def _suite_is_small(self) -> bool:
        """Then running all of it costs next to nothing, and finds state that is passed on in any way at all."""
        return bool(self._court.ordering and self._court.ordering.is_small())

    def _is_proven(self, job: Job, failed: Failed) -> bool:
        reach, controls = self._court.reach, self._court.controls
        if (
            not (failed.steady and failed.controlled)
            or failed.in_teardown
            or failed.test in controls.doubted | controls.flaky
        ):
            return False
        if (
            reach and failed.test and reach.tests[failed.test].chancy
        ):  # its control is repeated at the end of the run
            self._require_passing_alone(job, failed)
        return True

    def _confirm(self, job: Job, report: Report) -> list[Failed]:
        """The failure must not owe anything to the tests that happened to run before it, or to chance."""
        assert self._court.reach and self._court.ordering and job.tests
        failed, reach = report.failures[0], self._court.reach
        faithful = report.end and (not report.end.state or job.tests == reach.prepared(job.tests))
        if faithful and self._is_proven(job, failed):
            self._court.ordering.learn(self.plan, job.tests[: failed.position], failed.test)
            return [failed]
        alone = self._require_passing_alone(job, failed)
        if job.tests[: failed.position + 1] != alone or not failed.steady:
            hung = failed.how == "timeout"
            self._limits = self._court.patient if hung else self._limits
            _, report = self._run_replaying(self._job(tests=alone, replay=job.replay))
            if hung and not report.failures:  # only slow
                return self._hunt_by_swap()
            again = report.failures[0] if report.failures else None
            if (
                not again
                or again.test != failed.test
                or (again.how == "timeout" and self._limits is self._court.brisk)
            ):
                self._court.controls.doubted.update(
                    [failed.test] * (job.tests[: failed.position + 1] == alone)
                )
                raise _NeedsOrder
            if failed.position < job.recheck and not (
                failed.steady or failed.fatal
            ):  # it passed when run twice
                raise _NeedsOrder
            failed = again
        self._court.ordering.learn(self.plan, job.tests[: job.tests.index(failed.test)], failed.test)
        return [failed]

    def _matrix_by_swap(self) -> list[Failed]:
        reach = self._court.reach
        assert reach
        if whole := self._suite_is_small():
            job = self._job(replay=True, recheck=_EVERY, reimport=tuple(sorted(self.plan.reimport)))
        else:
            job = self._job(replay=True, recheck=_EVERY, tests=reach.prepared(self.plan.tests))
        job, report = self._run_replaying(job)
        if any(failed.fatal or not failed.steady for failed in report.failures):
            raise _NeedsOrder
        for failed in report.failures:
            if not self._is_proven(job, failed):
                self._require_passing_alone(job, failed)
        if not whole:
            self._require_nothing_left(job, report)
        return report.failures

    def _hunt_in_few_files(self) -> list[Failed]:
        """Collecting a file or two is much quicker than collecting them all."""
        reach, ordering, path = self._court.reach, self._court.ordering, self.mutant.edits[0].file.path
        if not reach or not ordering or not (probed := self._court.probes.get(path)) or ordering.is_small():
            return []
        for tests in ordering.for_import(path, range(probed.first, probed.after)):
            files = tuple(dict.fromkeys(reach.tests[name].case.path for name in tests))
            job = self._job(files=files, tests=tests, replay=True, max_examples=FEW_EXAMPLES, recheck=_EVERY)
            report = self._run(Route.IMPORT, job)
            if not report.failures:
                continue
            failed, controls = report.failures[0], self._court.controls
            trusted = (
                (failed.steady or failed.at_import)
                and not failed.in_teardown
                and report.end
                and not report.end.diverged
            )
            control = replace(job, tests=tests[: failed.position + 1])
            if (
                not trusted
                or failed.test in controls.doubted
                or controls.state_after(self._lane, Route.IMPORT, control) is None
            ):
                break
            ordering.learn_file(path, failed.test)
            self.ran_in_order = True
            return [failed]
        return []

    def _require_passing_alone(self, job: Job, failed: Failed) -> tuple[str, ...]:
        reach, controls = self._court.reach, self._court.controls
        if (
            not reach
            or failed.test not in reach.tests
            or failed.test in controls.doubted
            or failed.in_teardown
        ):
            raise _NeedsOrder
        alone = reach.prepared((failed.test,))
        control = replace(job, tests=alone, reimport=self._reimports(alone), max_examples=FEW_EXAMPLES)
        if controls.state_after(self._lane, Route.SWAP, control) is None:
            raise _NeedsOrder
        return alone

    def _require_nothing_left(self, job: Job, report: Report) -> None:
        """Tests that do not reach the mutant can still fail on state that it left for them."""
        reach, end = self._court.reach, report.end
        assert reach and job.tests
        if not end or any(not reach.tests[name].case.skipped for name in end.skipped):
            raise _NeedsOrder
        stateful = end.state or any(
            reach.tests[name].changes or reach.tests[name].memoises for name in job.tests
        )
        if stateful and end.state != self._court.controls.state_after(self._lane, Route.SWAP, job):
            raise _NeedsOrder

    def _run_replaying(self, job: Job) -> tuple[Job, Report]:
        report = self._run(Route.SWAP, job)
        if report.end and report.end.reshaped:
            raise _NeedsOrder
        if report.end and report.end.diverged:
            job = replace(job, replay=False)
            report = self._run(Route.SWAP, job)
        return job, report

    # The whole suite, as a fresh pytest would run it.

    def _whole_suite(self, route: Route) -> list[Failed]:
        controls, self.ran_in_order = self._court.controls, True
        controls.require_whole_suite(self._lane, route)
        failures = self._run_through(route)
        unsure = {failed.test for failed in failures if not failed.steady or failed.test in controls.doubted}
        for _ in range(_REPEATS if unsure else 0):
            if passed := unsure - {failed.test for failed in self._run_through(route)}:
                controls.doubted |= passed - {""}
                self._tolerated |= passed
                if "" in passed:
                    raise Undecided("pytest fails outside any test, but not every time")
                return self._whole_suite(route)
            if not unsure & controls.doubted:
                break
            controls.require_whole_suite(self._lane, route, again=True)
        if any(failed.test in controls.flaky for failed in failures):
            return self._whole_suite(route)
        if route is Route.IMPORT and failures and self._court.ordering:
            self._court.ordering.learn_file(self.mutant.edits[0].file.path, failures[0].test)
        return failures

    def _run_through(self, route: Route) -> list[Failed]:
        """For a matrix, go on without any test that brings the process down."""
        fatal: list[Failed] = []
        replay = self._court.controls.can_replay(route)
        while True:
            job = self._job(skip=tuple(failed.test for failed in fatal), recheck=_EVERY, replay=replay)
            report = self._run(route, job)
            if replay and report.end and report.end.diverged:
                replay = False
                continue
            last = report.failures[-1] if report.failures and report.failures[-1].fatal else None
            if last and last.how == "timeout" and self._limits is self._court.brisk:
                self._limits = self._court.patient
                continue
            if last:
                last.steady |= last.how == "timeout" or (last.at_import and report.end is not None)
            if not (last and last.test and self._court.matrix) or last.test in {
                failed.test for failed in fatal
            }:
                return fatal + report.failures
            fatal.append(last)

    # Running.

    def _reimports(self, tests: tuple[str, ...]) -> tuple[str, ...]:
        if not (reach := self._court.reach) or not self.plan.reimport:
            return ()
        return tuple(sorted(self.plan.reimport.intersection(reach.tests[name].case.path for name in tests)))

    def _job(self, **options: Any) -> Job:
        options.setdefault(
            "reimport", () if "files" in options else self._reimports(options.get("tests") or ())
        )
        return Job(
            limits=self._limits,
            tolerate=tuple(self._court.controls.flaky | self._tolerated),
            stop_at_first=not self._court.matrix,
            mutated=tuple(edit.file.path for edit in self.mutant.edits),
            new_constants=self.mutant.named,
            may_die=self._has_died,
            **options,
        )

    def _run(self, route: Route, job: Job) -> Report:
        if route is Route.SWAP:
            self._court.require_host(self._lane)
            job = replace(job, change=self.plan.change)
        while True:
            report = checked(self._lane.run(route, job, self.mutant.edits))
            last = report.failures[-1] if report.failures else None
            if not (last and last.test in job.tolerate and last.test not in job.skip):
                break
            job = replace(job, skip=(*job.skip, last.test))  # a flaky test that brings the process down
        self._has_died |= report.end is None
        if report.trace and self.trace:
            self.trace.update(report.trace)
        else:
            self.trace = None
        if report.end and report.end.status and not report.failures:
            raise Undecided(f"pytest exited with code {report.end.status}:\n{self._lane.output[-1500:]}")
        return report


def _drops_an_import(edit: Edit) -> bool:
    text = edit.file.text
    if "import" not in text[text.rfind("\n", 0, edit.start) + 1 : text.find("\n", edit.end)]:
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            return not _imports(text) <= _imports(edit.mutated)
    except (SyntaxError, ValueError):
        return False


def _imports(text: str) -> set[tuple[str | None, str]]:
    statements = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Import | ast.ImportFrom))
    return {(getattr(node, "module", None), alias.name) for node in statements for alias in node.names}
