"""Whether the run itself can be trusted: undecided mutants, the audit and flaky tests."""

from collections.abc import Sequence

from caughtby.judge.result import Problem
from caughtby.judge.tally import counted
from caughtby.model.outcome import Outcome, Run


def sentence(text: str) -> str:
    text = text.strip()
    return text if "\n" in text or text.endswith((".", "?", "!")) else f"{text}."


def undecided(mutant: str, outcome: Outcome) -> Problem:
    message = sentence(f"undecided: {outcome.detail or 'the tests gave no answer'}")
    return Problem("undecided", mutant, message, "Run again, or try --isolation spawn.")


def audit_problems(runs: Sequence[Run]) -> list[Problem]:
    return [
        Problem(
            "audit",
            found.mutant,
            f"the audit disagrees: {_told(found.fast)} here, but {_told(found.spawned)} by a fresh pytest.",
            "Use --isolation spawn for now, and please report this.",
        )
        for run in runs
        for found in run.disagreements
    ]


def run_notes(runs: Sequence[Run]) -> list[str]:
    notes = list(dict.fromkeys(note for run in runs for note in run.notes))
    if flaky := sorted({test for run in runs for test in run.flaky}):
        notes.append(f"Flaky, so never counted as catching: {', '.join(flaky)}.")
    if audited := sum(run.audited for run in runs):
        disagreements = counted(sum(len(run.disagreements) for run in runs), "disagreement")
        notes.append(f"Audit: {counted(audited, 'mutant')} re-judged by a fresh pytest, {disagreements}.")
    return notes


def _told(outcome: Outcome) -> str:
    tests = ", ".join(failure.test for failure in outcome.failures if failure.test)
    return f"{outcome.verdict} ({tests})" if tests else str(outcome.verdict)
