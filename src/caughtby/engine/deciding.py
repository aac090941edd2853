"""The verdict on one mutant: by a shortcut that can vouch for it, or by the whole suite in order."""

import ast
import time
import warnings

from msgspec.structs import replace

from caughtby.engine.controls import Undecided
from caughtby.engine.lane import RouteUnavailable
from caughtby.engine.protocol import Failed, Route
from caughtby.engine.shortcuts import NeedsOrder, Shortcuts
from caughtby.engine.trial import EVERY, Trial
from caughtby.model.mutant import Edit
from caughtby.model.outcome import Failure, Outcome, Verdict

_REPEATS = 3  # of a failure by a test that has been seen to waver


def decide(trial: Trial, routes: tuple[Route, ...]) -> Outcome:
    """Takes the first of the routes on which the unmutated tests pass."""
    started, court, plan, why = time.monotonic(), trial.court, trial.plan, ""
    steers = court.reach and court.reach.may_steer_a_library(plan)
    if plan.unreached and routes != (Route.SPAWN,):
        return Outcome(Verdict.UNREACHED)
    if any(map(_drops_an_import, trial.mutant.edits)):
        routes = (Route.SPAWN,)  # a fork would still have the library
    for route in routes:
        if route is Route.SWAP and plan.change is None:
            continue
        try:
            outcome = _outcome(trial, _failures(trial, route))
        except (RouteUnavailable, Undecided) as error:
            why = str(error)
            continue
        if steers and route is not Route.SPAWN and (court.matrix or not outcome.failures):
            continue
        return replace(outcome, route=route.value, seconds=time.monotonic() - started)
    return Outcome(Verdict.UNDECIDED, detail=why, reached_by=plan.tests)


def _outcome(trial: Trial, failed: list[Failed]) -> Outcome:
    plan = trial.plan
    if not failed:
        return Outcome(Verdict.UNREACHED if plan.unreached else Verdict.MISSED, reached_by=plan.tests)
    if trial.mutant.named and (broke := next((failure for failure in failed if failure.at_import), None)):
        return Outcome(Verdict.BROKEN, detail=f"importing the mutated code fails: {broke.message}")
    failures = {failure.test: Failure(failure.test, failure.how, failure.message) for failure in failed}
    verdict = Verdict.TIMEOUT if all(failure.how == "timeout" for failure in failed) else Verdict.CAUGHT
    return Outcome(verdict, tuple(failures.values()), reached_by=plan.tests)


def _failures(trial: Trial, route: Route) -> list[Failed]:
    court, plan = trial.court, trial.plan
    if court.reach and court.ordering:
        shortcuts = Shortcuts(trial, court.reach, court.ordering)
        try:
            if route is Route.SWAP:
                return shortcuts.all_failures() if court.matrix else shortcuts.first_failure()
            if route is Route.IMPORT and not court.matrix and (found := shortcuts.failure_in_few_files()):
                return found
        except NeedsOrder:
            if plan.reimport or (plan.change and plan.change.redos):
                raise RouteUnavailable("the mutant runs on import") from None
    return _whole_suite(trial, route)


def _whole_suite(trial: Trial, route: Route) -> list[Failed]:
    controls, trial.ran_in_order = trial.court.controls, True
    controls.require_whole_suite(trial.lane, route)
    failures = _run_through(trial, route)
    unsure = {failed.test for failed in failures if not failed.steady or failed.test in controls.doubted}
    for _ in range(_REPEATS if unsure else 0):
        if passed := unsure - {failed.test for failed in _run_through(trial, route)}:
            if "" in passed:
                raise Undecided("pytest fails outside any test, but not every time")
            controls.doubted |= passed
            trial.tolerated |= passed
            return _whole_suite(trial, route)
        if not unsure & controls.doubted:
            break
        controls.require_whole_suite(trial.lane, route, again=True)
    if any(failed.test in controls.flaky for failed in failures):
        return _whole_suite(trial, route)
    if route is Route.SWAP and any(map(controls.may_be_due_to_age, failures)):
        job = trial.job(replay=controls.can_replay(route))
        if controls.state_after(trial.lane, route, job, anew=True) is None:
            raise RouteUnavailable("the unmutated tests no longer pass so long after their import")
    if route is Route.IMPORT and failures and trial.court.ordering:
        trial.court.ordering.learn_file(trial.mutant.edits[0].file.path, failures[0].test)
    return failures


def _run_through(trial: Trial, route: Route) -> list[Failed]:
    """For a matrix, go on without any test that brings the process down."""
    court, fatal = trial.court, dict[str, Failed]()
    while True:
        job = trial.job(skip=tuple(fatal), recheck=EVERY, replay=court.controls.can_replay(route))
        report = trial.run(route, job)
        last = report.failures[-1] if report.failures and report.failures[-1].fatal else None
        if last and last.how == "timeout" and trial.limits is court.brisk:
            trial.limits = court.patient
            continue
        if last:
            last.steady |= last.how == "timeout" or (last.at_import and report.end is not None)
        if not (last and last.test and court.matrix) or last.test in fatal:
            return [*fatal.values(), *report.failures]
        fatal[last.test] = last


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
