"""Making one body of evidence from those of several chapters, whose ids and test names repeat."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from caughtby.judge.evidence import NOTHING_RAN, Evidence, Scope, Shard
from caughtby.judge.shards import join_runs
from caughtby.judge.suite import cases_by_name, function_id
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Outcome, Run, Verdict


def join(scope: Scope, parts: Mapping[str, Evidence], shard: Shard | None) -> Evidence:
    renamed = [_renamed(name, part) for name, part in parts.items()]
    mutants = tuple(mutant for part in renamed for mutant in part.mutants)
    runs = (join_runs([part.runs[seed] for part in renamed], mutants) for seed in range(len(scope.seeds)))
    return Evidence(scope, mutants, tuple(runs), shard)


def not_run(scope: Scope, mutants: Sequence[Mutant], why: str) -> Evidence:
    """A chapter whose tests could not run, or had no need to. Nothing can be said of its claims."""

    def outcome(mutant: Mutant) -> Outcome:
        if mutant.broken or mutant.ignored:
            return Outcome(
                Verdict.BROKEN if mutant.broken else Verdict.IGNORED, detail=mutant.broken or mutant.ignored
            )
        return Outcome(
            Verdict.UNDECIDED, detail="its chapter's tests could not judge it, as the note above says"
        )

    outcomes = {mutant.id: outcome(mutant) for mutant in mutants}
    run = replace(NOTHING_RAN, outcomes=outcomes, notes=(why,) if why else ())
    return Evidence(scope, tuple(replace(mutant, claims=()) for mutant in mutants), (run,) * len(scope.seeds))


def _renamed(chapter: str, part: Evidence) -> Evidence:
    runs = tuple(_renamed_run(chapter, run) for run in part.runs)
    named = cases_by_name(part.runs[0].tests)
    everywhere = {old.id: new.id for old, new in zip(part.runs[0].tests, runs[0].tests, strict=True)}

    def in_full(claim: str) -> str:
        """So that no test of another chapter answers to it."""
        if claim not in named:
            return claim if "/" in claim else f"{chapter}/{claim}"
        tests = {function_id(everywhere[case.id]) for case in named[claim]}
        return tests.pop() + claim.removeprefix(function_id(f"::{claim}")[2:]) if len(tests) == 1 else claim

    mutants = tuple(
        replace(
            mutant,
            id=f"{chapter}/{mutant.id}",
            claims=tuple(dict.fromkeys(map(in_full, mutant.claims))),
            comments=tuple((in_full(claim), place) for claim, place in mutant.comments),
        )
        for mutant in part.mutants
    )
    return replace(part, mutants=mutants, runs=runs)


def _renamed_run(chapter: str, run: Run) -> Run:
    # A chapter with pytest settings of its own has node ids that start in its folder.
    ids = {case.id: f"{case.path}::{case.id.partition('::')[2]}" for case in run.tests if case.path}

    def renamed(outcome: Outcome) -> Outcome:
        return replace(
            outcome,
            failures=tuple(
                replace(failure, test=ids.get(failure.test, failure.test)) for failure in outcome.failures
            ),
            reached_by=tuple(ids.get(test, test) for test in outcome.reached_by),
        )

    return replace(
        run,
        tests=tuple(replace(case, id=ids.get(case.id, case.id)) for case in run.tests),
        outcomes={f"{chapter}/{id}": renamed(outcome) for id, outcome in run.outcomes.items()},
        flaky=tuple(ids.get(test, test) for test in run.flaky),
        disagreements=tuple(
            replace(found, mutant=f"{chapter}/{found.mutant}") for found in run.disagreements
        ),
    )
