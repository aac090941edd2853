"""Judging named mutants: each must be caught, by the tests it claims, on every seed."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
lazy from difflib import get_close_matches

from caughtby.judge import trust
from caughtby.judge.evidence import Evidence, Rules
from caughtby.judge.insights import insights
from caughtby.judge.result import Catch, Entry, Problem, Result, tally
from caughtby.judge.suite import Function, cases_by_name, function_id, functions
from caughtby.judge.tally import counted
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Failure, Outcome, Run, Verdict

type Complaint = Callable[[Mutant, Outcome], Problem]


def judge_check(evidence: Evidence, rules: Rules, not_caught: Complaint | None = None) -> Result:
    """`not_caught` words the problem with a mutant that no test catches, if it is not a patch."""
    seeds = evidence.scope.seeds
    hearings = [_Hearing(run, rules, not_caught or _not_caught) for run in evidence.runs]
    entries = tuple(_entry(mutant, hearings) for mutant in evidence.mutants)
    problems = [problem for mutant in evidence.mutants for problem in _on_all_seeds(mutant, hearings, seeds)]
    problems += trust.audit_problems(evidence.runs)
    may_be_empty = evidence.shard or evidence.scope.since or evidence.scope.fix
    if not may_be_empty and all(entry.outcome.verdict is Verdict.IGNORED for entry in entries):
        problems.append(Problem("no score", "", "Every mutant was skipped.", "Add one that can run."))
    tests = functions(evidence.runs[0].tests, rules.require_kinds)
    return Result(
        evidence=evidence,
        rules=rules,
        entries=entries,
        problems=tuple(problems),
        notes=(*trust.run_notes(evidence.runs), *(_unclaimed(entries, tests) if rules.full_claims else ())),
        summary=_summary(evidence, entries, problems),
        tests=tests,
        insights=insights(entries, tests, len(seeds), whole=not (evidence.scope.partial or evidence.shard)),
    )


class _Hearing:
    """The questions put to the run of one seed."""

    def __init__(self, run: Run, rules: Rules, not_caught: Complaint) -> None:
        self.outcomes, self._not_caught = run.outcomes, not_caught
        self.named = cases_by_name(run.tests)
        self._flaky = set(run.flaky)
        self._kinds = rules.require_kinds
        wanted = {kind.lower() for kind in self._kinds}
        self._of_kind = {case.id for case in run.tests if wanted & {kind.lower() for kind in case.kinds}}

    def failing(self, mutant: Mutant) -> set[str]:
        return {failure.test for failure in self.outcomes[mutant.id].failures}

    def holds(self, mutant: Mutant, claim: str) -> bool:
        return not self.failing(mutant).isdisjoint(case.id for case in self.named.get(claim, ()))

    def problems(self, mutant: Mutant) -> Iterator[Problem]:
        outcome = self.outcomes[mutant.id]
        verdict = outcome.verdict
        if verdict is Verdict.IGNORED:
            return
        if not verdict.detected:
            yield self._not_caught(mutant, outcome)
        for claim in dict.fromkeys(mutant.claims):
            if claim not in self.named:
                yield self._unknown_test(mutant, claim)
            elif (verdict.detected or verdict.survived) and not self.holds(mutant, claim):
                yield self._false_claim(mutant, claim)
        if verdict.detected and self._kinds and self._of_kind.isdisjoint(self.failing(mutant)):
            kinds = " or ".join(self._kinds)
            remedy = "Add one, as require-kinds demands, or give a catcher its pytest marker."
            yield Problem("missing kind", mutant.id, f"no {kinds} test catches it.", remedy)

    def _unknown_test(self, mutant: Mutant, claim: str) -> Problem:
        hint = "".join(f"Did you mean {name}? " for name in get_close_matches(claim, self.named, 1, 0.75))
        message = f"it claims {claim}, but no test of this run has that name."
        return Problem(
            "unknown test", mutant.id, message, f"{hint}Correct the claim in {_at(mutant, claim)}."
        )

    def _false_claim(self, mutant: Mutant, claim: str) -> Problem:
        cases = self.named[claim]
        if all(case.skipped for case in cases):
            why, mend = "is skipped", "Let it run"
        elif any(case.id in self._flaky for case in cases):
            why, mend = "is flaky", "Make it reliable"
        else:
            why, mend = "does not catch it", "Strengthen the test"
        remedy = f"{mend}, or correct the claim in {_at(mutant, claim)}."
        return Problem("false claim", mutant.id, f"false claim: {claim} {why}.", remedy)


def _at(mutant: Mutant, claim: str) -> str:
    return dict(mutant.comments).get(claim, mutant.patch)


def _unclaimed(entries: Sequence[Entry], tests: Sequence[Function]) -> Iterator[str]:
    names = {test.id: test.name for test in tests}
    found: dict[str, list[str]] = defaultdict(list)
    for entry in entries:
        for test in entry.catches:
            if test in names and test not in entry.claims:
                found[names[test]].append(entry.mutant.id)
    listed = [f"{name} catches {', '.join(ids)}" for name, ids in found.items()]
    if listed:
        more = f"; and so for {counted(len(listed) - 20, 'more test')}" if len(listed) > 20 else ""
        yield f"Caught but not claimed: {'; '.join(listed[:20])}{more}."


def _not_caught(mutant: Mutant, outcome: Outcome) -> Problem:
    if outcome.verdict is Verdict.MISSED:
        remedy = f"Add a test that fails on it; `caughtby explain {shlex.quote(mutant.id)}` looks for one."
        return Problem("missed", mutant.id, "missed: every test passes with this mistake.", remedy)
    if outcome.verdict is Verdict.UNREACHED:
        message = "unreached: no test runs the code that it changes."
        return Problem("unreached", mutant.id, message, "Add a test that does.")
    if outcome.verdict is Verdict.BROKEN:
        remedy = f"Correct {mutant.patch}; if the source has changed, try `caughtby refresh`."
        message = trust.sentence(f"broken: {outcome.detail or mutant.broken}")
        return Problem("broken", mutant.id, message, remedy)
    return trust.undecided(mutant.id, outcome)


def _on_all_seeds(mutant: Mutant, hearings: Sequence[_Hearing], seeds: Sequence[int]) -> Iterator[Problem]:
    found: dict[Problem, list[int]] = defaultdict(list)
    for seed, hearing in zip(seeds, hearings, strict=True):
        for problem in hearing.problems(mutant):
            found[problem].append(seed)
    for problem, bad in found.items():
        if len(bad) == len(seeds):
            yield problem
        else:
            luck = f"This happens on {len(bad)} of {len(seeds)} seeds, first with --seed {bad[0]}."
            yield Problem(problem.kind, mutant.id, f"{problem.message} {luck}", problem.remedy)


def _entry(mutant: Mutant, hearings: Sequence[_Hearing]) -> Entry:
    catches: dict[str, Catch] = {}
    for hearing in hearings:
        failures: dict[str, list[Failure]] = defaultdict(list)
        for failure in hearing.outcomes[mutant.id].failures:
            failures[function_id(failure.test)].append(failure)
        for test, cases in failures.items():
            earlier = catches.get(test, Catch(tuple(cases), 0))
            catches[test] = Catch(earlier.failures, earlier.seeds + 1)

    outcomes = [hearing.outcomes[mutant.id] for hearing in hearings]
    outcome = next((outcome for outcome in outcomes if not outcome.verdict.detected), outcomes[0])
    claims: dict[str, bool] = {}
    for claim in mutant.claims if outcome.verdict.detected or outcome.verdict.survived else ():
        holds = all(hearing.holds(mutant, claim) for hearing in hearings)
        for test in dict.fromkeys(function_id(case.id) for case in hearings[0].named.get(claim, ())):
            # A name that several tests share is a claim on those of them that catch.
            if not holds or test in catches:
                claims[test] = holds and claims.get(test, True)
    return Entry(mutant, outcome, catches, claims)


def _summary(evidence: Evidence, entries: Sequence[Entry], problems: Sequence[Problem]) -> str:
    shard = f"shard {evidence.shard}: " if evidence.shard else ""
    if evidence.scope.since and not evidence.scope.chapters:
        return f"OK: no chapter has changed since {evidence.scope.since}."
    chapters = {entry.mutant.id.partition("/")[0] for entry in entries}
    shard += f"{counted(len(chapters), 'chapter')}, " if evidence.scope.chapters else ""
    counts = tally(entries)
    parts = [f"{counts.detected} of {counted(len(entries), 'mutant')} caught", *counts.not_caught]
    seeds = f" on {len(evidence.runs)} seeds" if len(evidence.runs) > 1 else ""
    if problems:
        return f"FAILED: {shard}{', '.join(parts)}; {counted(len(problems), 'problem')}{seeds}."
    if claims := sum(len(set(entry.mutant.claims)) for entry in entries if entry.outcome.verdict.detected):
        parts.append(f"{counted(claims, 'claim')} proved")
    return f"OK: {shard}{', '.join(parts)}{seeds}."
