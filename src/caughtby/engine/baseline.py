"""Establishes that the tests pass on the unmutated code, and surveys them while they do."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from caughtby.engine.lane import Habits, Lane
from caughtby.engine.pool import Pool
from caughtby.engine.protocol import Job, Limits, Observed, Report, Route, Survey, Trace
from caughtby.model.errors import CannotJudge, CaughtbyError, UsageError
from caughtby.model.outcome import Case
from caughtby.project.settings import Settings

_PYTEST_USAGE_ERROR, _PYTEST_NO_TESTS = 4, 5


@dataclass
class Baseline:
    survey: Survey
    reliable: bool = True  # the tests pass with the probes in, so the survey holds
    flaky: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    repeated: bool = False  # hosts that started during the first survey know nothing of the last


def begin(pool: Pool, habits: Habits, settings: Settings) -> Callable[[], Baseline]:
    """Starts the survey's server now, before any that waits for it, and returns the rest of the work."""
    route = Route.IMPORT if pool.can_fork else Route.SPAWN
    lane = Lane(pool, habits, surveying=True)
    lane.open(route)
    return partial(_establish, pool, lane, route, settings)


def _establish(pool: Pool, lane: Lane, route: Route, settings: Settings) -> Baseline:
    longest = 300 * settings.timeout
    job = Job(limits=Limits(longest, longest), survey=True)
    with closing(lane):
        try:
            report = lane.run(route, job)
        finally:
            pool.survey_is_over()
        if (survey := _clean_survey(report)) is not None:
            baseline = Baseline(survey)
        else:
            plain = _require_plain_pass(pool, report, replace(job, survey=False, verbose=True))
            second = lane.run(route, job)
            if pool.plain_asserts and not _clean_survey(second):  # a test may look at what an assertion says
                pool.plain_asserts = False
                lane.close()
                report, second = second, lane.run(route, job)
                report = second if _clean_survey(second) else report
            baseline = _after_failed_survey(report, second, plain)
            baseline.repeated = True
    if baseline.reliable:
        _require_something_to_judge(baseline.survey, pool, settings)
        [(name, count)] = Counter(test.case.id for test in baseline.survey.tests).most_common(1)
        if count > 1:
            baseline.reliable = False
            baseline.notes.append(f"{count} tests have the id {name}, so each mutant ran the whole suite.")
    return baseline


def _clean_survey(report: Report) -> Survey | None:
    return report.end.survey if report.end and not report.end.status and not report.failures else None


def _require_plain_pass(pool: Pool, surveyed: Report, job: Job) -> list[str]:
    """A plain pytest tells whether the fault is the project's, and shows it in its own words."""
    report, output = surveyed, ""
    if not any(failed.how == "timeout" for failed in surveyed.failures):
        with closing(Lane(pool, Habits())) as lane:
            report, output = lane.run(Route.SPAWN, job), lane.output
    if report.trouble:
        raise CaughtbyError(f"The tests could not be run: {report.trouble}.")
    status = report.end.status if report.end else -1
    if report.end and not status and not report.failures:
        return report.end.collected
    if status == _PYTEST_USAGE_ERROR and "ImportError while loading conftest" not in output:
        raise UsageError(f"Pytest refused to start. Correct its arguments or settings.\n\n{output}")
    if status == _PYTEST_NO_TESTS:
        raise CannotJudge(f"Pytest found no tests. Name them with --tests PATH.\n\n{output}")
    names = [
        f"  {failed.test or 'outside any test'}" + f": {failed.message}" * failed.fatal
        + " (flaky: it passed in another run)" * bool(failed.test and _passed_in(surveyed, failed.test))
        for failed in report.failures[:20]
    ]  # fmt: skip
    raise CannotJudge(
        "\n".join(
            [
                "The tests fail on the unmutated code, so no mutant can be judged. Make them pass first.",
                *names,
            ]
        )
        + f"\n\n{output}".rstrip()
    )


def _passed_in(report: Report, test: str) -> bool:
    return bool(
        report.end and test in report.end.collected and all(test != other.test for other in report.failures)
    )


def _after_failed_survey(first: Report, second: Report, names: list[str]) -> Baseline:
    failed_once = {failed.test for failed in first.failures} ^ {failed.test for failed in second.failures}
    if (survey := _clean_survey(second)) is not None:
        return Baseline(survey, flaky=failed_once - {""})
    culprit = next((failed.test for failed in (*second.failures, *first.failures) if failed.test), "pytest")
    note = f"{culprit} fails while caughtby follows what the tests reach, so each mutant ran the whole suite."
    survey = second.end.survey if second.end else None
    known = {test.case.id: test for test in survey.tests} if survey else {}
    survey = survey or Survey([], Trace(), 10)
    survey.tests = [
        known.get(name) or Observed(Case(name, name.partition("::")[0], seconds=1), Trace()) for name in names
    ]
    return Baseline(survey, reliable=False, flaky=failed_once - {""}, notes=[note])


def _require_something_to_judge(survey: Survey, pool: Pool, settings: Settings) -> None:
    if survey.strays:
        raise CannotJudge(
            f"Mutants run in a copy of the project, but {survey.strays[0]}, so the tests would not see them. "
            "Import the source by name, or by a path relative to the tests."
        )
    if all(test.case.skipped for test in survey.tests):
        raise CannotJudge("Every test is skipped, so no mutant can be judged. Run pytest -rs to see why.")
    reads = {f"file:{path}" for path in pool.sources}
    tops = {pool.probes[path].first for path in pool.sources}
    if tops and all(
        tops.isdisjoint(trace.hits) and reads.isdisjoint(trace.reads) for trace in survey.traces()
    ):
        others = [file for file in survey.libraries if any(_same_module(file, path) for path in pool.sources)]
        cause = (
            f" They import {others[0]} in its place: uninstall that copy, or"
            if others
            else " Correct --source, or"
        )
        raise CannotJudge(
            f"The tests never import the source ({', '.join(settings.source)}).{cause} "
            "name the folder to import from with --pythonpath."
        )


def _same_module(file: str, source: str) -> bool:
    return file.replace("\\", "/").endswith("/" + "/".join(source.split("/")[-2:]).removeprefix("src/"))
