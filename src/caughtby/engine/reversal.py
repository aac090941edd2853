"""Runs the tests backwards, to find what they hand to each other where the survey cannot see it.

That may be deep inside a library. Wherever it is, a test that needs an earlier one now fails, and a test that
reused an earlier one's work now does that work itself.
"""

import marshal
from collections.abc import Iterable, Iterator
from contextlib import suppress

from caughtby.engine.court import Court
from caughtby.engine.crew import Crew
from caughtby.engine.lane import Lane, RouteUnavailable
from caughtby.engine.probes import Function, ProbedFile, first_line
from caughtby.engine.protocol import Change, Job, Report, Route, Swap


def look_for_hidden_state(court: Court, crew: Crew, lanes: int) -> None:
    reach, ordering = court.reach, court.ordering
    if Route.SWAP not in court.routes or not reach or not ordering or (court.matrix and ordering.is_small()):
        return  # every mutant runs the whole suite anyway
    probing = Change(tuple(_with_all_probes(court.probes.values())))

    def run(lane: Lane, tests: tuple[str, ...]) -> Report:
        court.require_host(lane)
        job = Job(limits=court.brisk, tests=tests, change=probing, replay=True, trace_each=True)
        return lane.run(Route.SWAP, job)

    def passed(report: Report, test: str) -> bool:
        if not report.end or any(failed.test == test for failed in report.failures):
            return False
        skipped = test in report.end.skipped and not reach.tests[test].case.skipped
        return test in report.end.reached and not skipped

    def reverse(lane: Lane, shares: list[tuple[str, ...]]) -> Iterator[None]:
        for backwards in (share[::-1] for share in shares):
            with suppress(RouteUnavailable):
                report = run(lane, backwards)
                for test, hits in report.end.reached.items() if report.end else ():
                    reach.note_reused(hits - reach.tests[test].trace.hits)
                for test in backwards:
                    # One that passes alone was only upset by a later test.
                    if not passed(report, test) and not (report.end and passed(run(lane, (test,)), test)):
                        reach.note_dependent(test)
                        break
            yield

    crew.spread("Running the tests backwards", ordering.shares(lanes), reverse)


def _with_all_probes(files: Iterable[ProbedFile]) -> Iterator[Swap]:
    for probed in files:
        for node in (statement.node for statement in probed.statements):
            if isinstance(node, Function) and (code := probed.codes.get((node.name, first_line(node)))):
                yield Swap(probed.file.path, node.name, first_line(node), marshal.dumps(code))
