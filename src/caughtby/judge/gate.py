"""Judging automatic mutants: accepted equivalents, the baseline and the threshold."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from caughtby.judge import trust
from caughtby.judge.evidence import Evidence, Rules
from caughtby.judge.result import Entry, Problem, Result, home_of, tally
from caughtby.judge.tally import Tally, counted
from caughtby.model.outcome import Verdict
from caughtby.mutants.fix import ID_PREFIX
from caughtby.project.layout import is_within


def judge_score(evidence: Evidence, rules: Rules) -> Result:
    [run] = evidence.runs
    baseline = set(rules.baseline)
    entries = []
    for mutant in evidence.mutants:
        outcome = run.outcomes[mutant.id]
        if outcome.verdict.survived and mutant.id in rules.accepted:
            outcome = replace(outcome, verdict=Verdict.IGNORED, detail=rules.accepted[mutant.id])
        entries.append(Entry(mutant, outcome, known=outcome.verdict.survived and mutant.id in baseline))
    counts = tally(entries)
    problems = (
        *_mutant_problems(entries, rules),
        *trust.audit_problems(evidence.runs),
        *(() if evidence.shard else _score_problems(counts, evidence, rules)),
        *(() if evidence.shard else _path_problems(entries, rules)),
    )
    return Result(
        evidence=evidence,
        rules=rules,
        entries=tuple(entries),
        problems=problems,
        notes=(*trust.run_notes(evidence.runs), *_outdated_entries(entries, evidence, rules)),
        summary=f"{'FAILED' if problems else 'OK'}: {_summary(counts, entries, evidence, rules)}.",
    )


def next_baseline(result: Result) -> tuple[str, ...]:
    """Today's survivors, and the old entries that this run says nothing about."""
    settled = {entry.mutant.id for entry in result.entries if entry.outcome.verdict is not Verdict.UNDECIDED}
    kept = set(result.rules.baseline) - settled - set(result.rules.stale)
    return tuple(sorted(kept | {entry.mutant.id for entry in result.survivors}))


def _mutant_problems(entries: Sequence[Entry], rules: Rules) -> Iterator[Problem]:
    for entry in entries:
        mutant, outcome = entry.mutant.id, entry.outcome
        if outcome.verdict is Verdict.UNDECIDED:
            yield trust.undecided(mutant, outcome)
        elif rules.baseline_file and outcome.verdict.survived and not entry.known:
            remedy = "Add a test that fails on it, or record it with --update-baseline."
            yield Problem("new survivor", mutant, f"a new survivor, not in {rules.baseline_file}.", remedy)


def _score_problems(counts: Tally, evidence: Evidence, rules: Rules) -> Iterator[Problem]:
    if not counts.scored and not evidence.scope.since:
        message = "No mutant counts towards a score."
        yield Problem("no score", "", message, "Check --source, and what is ignored or accepted.")
    elif counts.below(rules.fail_under):
        yield _low_score("The score", counts, rules.fail_under)


def _path_problems(entries: Sequence[Entry], rules: Rules) -> Iterator[Problem]:
    files = {home_of(entry.mutant) for entry in entries}
    for path, threshold in (rules.fail_under_by_path or {}).items():
        inside = {file for file in files if is_within(file, path)}
        counts = tally(entry for entry in entries if home_of(entry.mutant) in inside)
        if counts.below(threshold):
            yield _low_score(f"The score of {path}", counts, threshold)


def _low_score(subject: str, counts: Tally, threshold: float) -> Problem:
    message = f"{subject}, {counts.percent}, is below the required {threshold:g}%."
    return Problem(
        "low score", "", message, "Add tests for the survivors; `caughtby explain ID` looks for one."
    )


def _outdated_entries(entries: Sequence[Entry], evidence: Evidence, rules: Rules) -> Iterator[str]:
    stale = set() if evidence.shard else set(rules.stale)
    caught = {entry.mutant.id for entry in entries if entry.outcome.verdict.detected}
    for mutant in sorted(rules.accepted):
        if mutant in stale and not mutant.startswith(ID_PREFIX):  # only `check --fix` knows a hunk
            yield f"Stale entry in {rules.accepted_file}: {mutant} names no mutant. Remove it."
        elif mutant in caught:
            yield f"Accepted in {rules.accepted_file} but now caught: {mutant}. Remove the entry."
    for found, state in ((caught, "now caught"), (stale, "stale")):
        if count := len(found.intersection(rules.baseline)):
            known = counted(count, "known survivor")
            yield f"{rules.baseline_file}: {known} {state}. Shorten the list with --update-baseline."


def _summary(counts: Tally, entries: Sequence[Entry], evidence: Evidence, rules: Rules) -> str:
    since = f" in the lines changed since {evidence.scope.since}" if evidence.scope.since else ""
    if not entries:
        return f"shard {evidence.shard} is empty" if evidence.shard else f"nothing to mutate{since}"
    parts = [f"{counts.detected} of {counts.scored} caught", *counts.not_caught]
    text = f"score {counts.percent}{since} ({', '.join(parts)})"
    if rules.baseline_file:
        text += f"; {counted(counts.survived - sum(entry.known for entry in entries), 'new survivor')}"
    if evidence.shard:
        return f"shard {evidence.shard}: {text}; `caughtby merge` gates the whole"
    return f"{text}; needs {rules.fail_under:g}%" if rules.fail_under else text
