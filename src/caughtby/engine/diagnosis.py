"""Says why nothing can be judged, and whose fault that is."""

import re
from collections.abc import Mapping
from pathlib import Path

from caughtby.engine import going_on
from caughtby.engine.messages import Failed, Report, Site, Survey
from caughtby.engine.plan.probes import ProbedFile
from caughtby.model.errors import CannotJudge, CaughtbyError, UsageError

_PYTEST_USAGE_ERROR, _PYTEST_NO_TESTS = 4, 5
_REFUSALS = re.compile(
    r"Read-only file system|cross-device link|Permission denied|not permitted|resource busy|Value too large"
    r"|readonly database|unable to open database|no new privileges"
)
WHAT_DIFFERS = (
    "caughtby seeds Hypothesis and hashing (try another --seed), gives native libraries one thread, adds a "
    "plugin, and turns off -n, --lf, coverage and report files"
)
CONFINED = "caughtby keeps tests from changing files. Name a path outside the repository with --writable PATH"
COPIED = "caughtby cannot make an overlay here, so it runs them in a copy, at another path"


def with_failures_from_output(plain: Report) -> Report:
    summary = plain.output.rpartition(" short test summary info ")[2]
    for test, message in re.findall(r"(?m)^(?:FAILED|ERROR) (.+?)(?: - (.*))?$", summary):
        plain.failures.append(Failed(test, "assertion", message or "an error"))
    return plain


def has_passed(plain: Report) -> bool:
    """A plugin, such as one for coverage, can set the exit code to 1 though no test failed."""
    status = plain.end.status if plain.end else None
    return not plain.failures and (status == 0 or (status == 1 and " passed" in plain.output))


def may_be_confinement(report: Report) -> bool:
    return any(map(_REFUSALS.search, [report.output, *(failed.message for failed in report.failures)]))


def first_failure(report: Report) -> str:
    if not report.failures:
        return f"pytest exits with code {report.end.status if report.end else 'unknown'}"
    failed = report.failures[0]
    return f"{failed.test or 'pytest'} fails ({failed.message.strip().partition(chr(10))[0][:200]})"


def our_fault(report: Report, cause: str) -> CannotJudge:
    return CannotJudge(
        f"The tests pass in a plain pytest, but here {first_failure(report)}. The fault is caughtby's, not "
        f"theirs: {cause}. Meanwhile, leave that test out with `-- --deselect ID`, and please report this."
    )


def no_longer_passing(problem: str) -> CannotJudge:
    cause = (
        CONFINED if _REFUSALS.search(problem) else "they cannot be run twice, or a file has changed meanwhile"
    )
    return CannotJudge(f"The tests passed at first, but now, {problem}. The likely cause: {cause}.")


def users_fault(surveyed: Report, plain: Report, site: Site, *, is_certain: bool) -> CaughtbyError:
    status, output = plain.end.status if plain.end else None, plain.output
    if status == _PYTEST_USAGE_ERROR and "ImportError while loading conftest" not in output:
        return UsageError(f"Pytest refused to start. Correct its arguments or settings.\n\n{output}")
    django = going_on.for_django(
        Path(site.root), site.pytest_args, output, found_tests=status != _PYTEST_NO_TESTS
    )
    if status == _PYTEST_NO_TESTS:
        return CannotJudge(
            f"Pytest found no tests. Name them with --tests PATH.\n\n{output}".rstrip(), django
        )
    lines = ["The tests fail on the unmutated code, so no mutant can be judged."]
    lines[0] += (
        " Make them pass first."
        if is_certain
        else f" If they pass in your own pytest, the fault is caughtby's: {COPIED}."
    )
    failed_before = {failed.test for failed in surveyed.failures}
    failures = plain.failures if plain.end else surveyed.failures
    for failed in failures[:20]:
        lines.append(
            f"  {failed.test or 'outside any test'}" + (f": {failed.message}" if failed.fatal else "")
        )
        if surveyed.end and failed.test and failed_before.isdisjoint({failed.test, ""}):
            lines[-1] += " (flaky: it passed in another run)"
    return CannotJudge("\n".join([*lines, "", output]).rstrip(), django or going_on.without(failures))


def require_tests(survey: Survey) -> None:
    if survey.escapes:
        raise CannotJudge(
            f"Here mutants run in a copy of the project, but {survey.escapes[0]}, so the tests would not see "
            "them. Import the source by name, or by a path relative to the tests."
        )
    if all(test.case.skipped for test in survey.tests):
        raise CannotJudge("Every test is skipped, so no mutant can be judged. Run pytest -rs to see why.")


def require_source_in_use(survey: Survey, probes: Mapping[str, ProbedFile], source: tuple[str, ...]) -> None:
    tops = {probed.first for probed in probes.values()}
    ran = any(not tops.isdisjoint(hits) for hits in (survey.on_import, *(test.hits for test in survey.tests)))
    if tops and not (ran or survey.imported or survey.source_was_used):
        cause = (
            f" They import {survey.lookalikes[0]} in its place: uninstall that copy, or"
            if survey.lookalikes
            else " Correct --source, or"
        )
        raise CannotJudge(
            f"The tests never import the source ({', '.join(source)}).{cause} "
            "name the folder to import from with --pythonpath."
        )
