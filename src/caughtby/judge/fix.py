"""Judging a fix: each hunk must be pinned, by a test that fails on what the code does once it is undone."""

import re
import shlex
from collections.abc import Iterator, Sequence, Set
from functools import partial

from msgspec.structs import replace

from caughtby.judge import trust
from caughtby.judge.claims import judge_check
from caughtby.judge.evidence import Evidence, Rules
from caughtby.judge.result import Insights, Problem, Result, tally
from caughtby.judge.tally import counted
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Outcome, Run, Verdict
from caughtby.mutants.fix import WHOLE_PREFIX

# Each gives the name that is missing, or the function that a call does not fit.
_MISFITS = re.compile(
    r"NameError: (?:name|cannot access free variable) '(\w+)'"
    r"|UnboundLocalError: cannot access local variable '(\w+)'"
    r"|ImportError: cannot import name '(\w+)'"
    r"|ModuleNotFoundError: No module named '(?:\w+\.)*(\w+)'"
    r"|AttributeError: (?!'NoneType').* (?:has no|does not have the) attribute '(\w+)'"
    r"|TypeError: (?:\S*\.)?(\w+)\(\) (?:got an unexpected|got multiple|missing \d+ required|takes )"
)


def judge_fix(evidence: Evidence, rules: Rules, shared_names: Set[str], notes: Sequence[str] = ()) -> Result:
    """`shared_names` are those by which the hunks fit together."""
    runs = tuple(_reviewed(run, evidence, rules, shared_names) for run in evidence.runs)
    result = judge_check(replace(evidence, runs=runs), rules, partial(_not_pinned, evidence.scope.fix or ""))
    return replace(
        result,
        notes=(*result.notes, *notes, *_outdated_entries(result)),
        summary=_summary(result),
        insights=Insights(),
    )


def _reviewed(run: Run, evidence: Evidence, rules: Rules, shared_names: Set[str]) -> Run:
    whole = next((id for id in run.outcomes if id.startswith(WHOLE_PREFIX)), "")
    outcomes = {}
    for mutant in evidence.mutants:
        outcome = run.outcomes[mutant.id]
        is_as_before = outcome.detail == run.outcomes[whole or mutant.id].detail
        if is_as_before and _source_fails_on_import(mutant, outcome, shared_names):
            outcome = replace(outcome, verdict=Verdict.CAUGHT)  # that was the bug
        outcome = _without_misfits(outcome, shared_names)
        if _is_open(outcome) and mutant.id in rules.accepted:
            outcome = replace(outcome, verdict=Verdict.IGNORED, detail=rules.accepted[mutant.id])
        outcomes[mutant.id] = outcome
    hunks = [outcome for id, outcome in outcomes.items() if id != whole]
    if whole in outcomes and _is_open(outcomes[whole]) and (excuse := _excuse(outcomes[whole], hunks)):
        outcomes[whole] = replace(outcomes[whole], verdict=Verdict.IGNORED, detail=excuse)
    return replace(run, outcomes=outcomes)


def _source_fails_on_import(mutant: Mutant, outcome: Outcome, shared_names: Set[str]) -> bool:
    """Not if a test file raised the error, as it does for a name that the fix brought in."""
    if outcome.verdict is not Verdict.BROKEN or mutant.broken or _is_misfit(outcome.detail, shared_names):
        return False
    places = (f"({edit.file.path})" for edit in mutant.edits)
    return any(mark in outcome.detail for mark in (*places, "SyntaxError", "IndentationError", "TabError"))


def _is_open(outcome: Outcome) -> bool:
    return outcome.verdict.survived or outcome.verdict is Verdict.BROKEN


def _is_misfit(message: str, shared_names: Set[str]) -> bool:
    found = _MISFITS.search(message.partition("\n")[0])
    return bool(found and not shared_names.isdisjoint(found.groups()))


def _without_misfits(outcome: Outcome, shared_names: Set[str]) -> Outcome:
    failures = tuple(failure for failure in outcome.failures if not _is_misfit(failure.message, shared_names))
    if failures or not outcome.failures:
        return replace(outcome, failures=failures)
    detail = f"tests fail only as the rest of the code no longer fits: {outcome.failures[0].message}"
    return replace(outcome, verdict=Verdict.BROKEN, failures=(), detail=detail)


def _excuse(whole: Outcome, hunks: Sequence[Outcome]) -> str:
    if all(hunk.verdict is Verdict.IGNORED for hunk in hunks):
        return "every hunk is accepted"
    if whole.verdict is Verdict.BROKEN:
        return "today's tests do not fit the old code, so only the hunks are judged"
    return ""


def _not_pinned(ref: str, mutant: Mutant, outcome: Outcome) -> Problem:
    accept = f"caughtby accept --fix {shlex.quote(ref)} {mutant.id.rpartition(':')[2]} --reason TEXT"
    otherwise = f"If it changes no behaviour, accept it:\n{accept}"
    if outcome.verdict is Verdict.MISSED:
        remedy = f"Add a test that fails without it. {otherwise}"
        return Problem("missed", mutant.id, "not pinned: every test passes with it undone.", remedy)
    if outcome.verdict is Verdict.UNREACHED:
        remedy = f"Add a test that does, and fails without it. {otherwise}"
        return Problem("unreached", mutant.id, "not pinned: no test runs that code.", remedy)
    if outcome.verdict is Verdict.BROKEN:
        cause = trust.sentence(outcome.detail.partition("\n")[0])
        remedy = f"That proves nothing, so test it through names that the old code has too. {otherwise}"
        return Problem("broken", mutant.id, f"not pinned: with it undone, {cause}", remedy)
    return trust.undecided(mutant.id, outcome)


def _outdated_entries(result: Result) -> Iterator[str]:
    for entry in result.entries:
        if entry.outcome.verdict.detected and entry.mutant.id in result.rules.accepted:
            file = result.rules.accepted_file
            yield f"Accepted in {file} but now pinned: {entry.mutant.id}. Remove the entry."


def _summary(result: Result) -> str:
    if not result.entries:
        return f"OK: only comments, layout or the names of files have changed since {result.fix}."
    hunks = [entry for entry in result.entries if not entry.mutant.id.startswith(WHOLE_PREFIX)]
    counts = tally(hunks)
    parts = [f"{counts.detected} of {counted(len(hunks), 'hunk')} pinned"]
    if accepted := counts.counts[Verdict.IGNORED]:
        parts.append(f"{accepted} accepted")
    seeds = f" on {result.seed_count} seeds" if result.seed_count > 1 else ""
    if result.problems:
        return f"FAILED: {', '.join(parts)}; {counted(len(result.problems), 'problem')}{seeds}."
    return f"OK: {', '.join(parts)}{seeds}."
