"""Naming the pitfall: which named mutants, alone or together, behave as the learner's code does.

It starts from the failing test that runs the least code, and adds one mistake at a time to the reference
until no failing test is left open.
"""

from collections.abc import Sequence
from itertools import combinations, islice

from msgspec import Struct

from caughtby.judge.suite import cases_by_name
from caughtby.learn.attempt import Attempt
from caughtby.learn.calls import Behaviour, Call
from caughtby.learn.combine import combine
from caughtby.learn.evidence import Match, departures, innermost, match, obscurity, share_wrong
from caughtby.learn.record import Recorder
from caughtby.mutant import Edit, Mutant
from caughtby.outcome import Case

_MAX_PAIRS = 28


class Finding(Struct, frozen=True):
    mutants: tuple[Mutant, ...]  # one, or two that show in the same calls
    yours: Call
    expected: Call
    alike: tuple[Mutant, ...] = ()  # others that no call tells from it


class Diagnosis(Struct, frozen=True):
    findings: tuple[Finding, ...] = ()
    unexplained: tuple[Case, ...] = ()  # failing tests that the findings do not account for
    clues: tuple[tuple[Call, Call], ...] = ()  # for those: a call of the learner's, and what was expected

    @property
    def mutants(self) -> list[Mutant]:
        return [mutant for finding in self.findings for mutant in finding.mutants]


def diagnose(recorder: Recorder, mutants: Sequence[Mutant], attempt: Attempt) -> Diagnosis:
    return _Search(recorder, mutants, attempt).run()


class _Search:
    def __init__(self, recorder: Recorder, mutants: Sequence[Mutant], attempt: Attempt) -> None:
        self._recorder, self._attempt = recorder, attempt
        self._failing = [case for case in attempt.failed if case not in attempt.fatal]
        self._usable = [
            *self._failing,
            *attempt.passed,
            *(c for c in attempt.waiting if c not in attempt.fatal),
        ]
        self._by_name = cases_by_name([*attempt.passed, *attempt.failed, *attempt.waiting])
        passed, paths = set(attempt.passed), {edit.file.path for edit in attempt.work}
        self._suspects = [
            mutant
            for mutant in mutants
            if mutant.edits
            and any(edit.file.path in paths for edit in mutant.edits)
            # A test that is proved to catch a mistake, and passes, rules it out at no cost.
            and not any(passed.issuperset(self._by_name[c]) for c in mutant.claims if c in self._by_name)
        ]
        self._found: list[Mutant] = []

    def run(self) -> Diagnosis:
        findings, clues = [], []
        unexplained = {case for case in self._attempt.failed if case in self._attempt.fatal}
        remaining = self._failing
        if remaining:
            [glance] = self._recorder.record([self._attempt.work], remaining, thorough=False)
            self._entered = {c: set(glance[c.id].callees if c.id in glance else ()) for c in self._usable}
        while remaining:
            first = min(remaining, key=lambda case: len(self._entered[case]))
            near = self._near(first, remaining)
            paths = {case.path for case in near}
            scope = sorted((case for case in self._usable if case.path in paths), key=_place)
            yours, base = self._recorder.record([self._attempt.work, self._base()], scope, thorough=True)
            if finding := self._find(near, scope, yours, base):
                findings.append(finding)
                self._found += finding.mutants
                still_open = self._still_open(scope, yours, thorough=True)
                still_open |= self._still_open(
                    [c for c in remaining if c not in scope], glance, thorough=False
                )
                remaining = [case for case in remaining if case in still_open]
                continue
            wrong = [
                (call, expected)
                for test, call, expected in departures(yours, base)
                if any(test == c.id for c in near)
            ]
            homes = innermost((call.function for call, _ in wrong), base)
            clues += sorted(
                (pair for pair in wrong if pair[0].function in homes), key=lambda pair: obscurity(*pair)
            )[:1]
            # Whatever runs a function that is wrong in an unknown way cannot be judged until that is mended.
            unexplained.update(case for case in remaining if case in near or homes & self._entered[case])
            remaining = [case for case in remaining if case not in unexplained]
        return Diagnosis(
            tuple(findings), tuple(c for c in self._attempt.failed if c in unexplained), tuple(clues)
        )

    def _base(self) -> tuple[Edit, ...]:
        return combine(self._found) or ()

    def _files(self, cases: Sequence[Case]) -> set[str]:
        return {function.partition("::")[0] for case in cases for function in self._entered[case]}

    def _near(self, first: Case, remaining: Sequence[Case]) -> list[Case]:
        """The open tests in its file, and those elsewhere that run no other source file than they do."""
        files = self._files([case for case in remaining if case.path == first.path])
        return [case for case in remaining if self._files([case]) <= files]

    def _still_open(self, cases: Sequence[Case], yours: Behaviour, *, thorough: bool) -> set[Case]:
        """Those that would pass with only the mistakes found, or in which your code goes another way."""
        [base] = self._recorder.record([self._base()], cases, thorough=thorough) if cases else [{}]
        different = {test for test, _, expected in departures(yours, base) if not expected.raised}
        return {c for c in cases if c.id in different or c.id not in base or not base[c.id].failed}

    def _find(self, near: list[Case], scope: list[Case], yours: Behaviour, base: Behaviour) -> Finding | None:
        entered = {
            function.partition("::")[0]
            for case in near
            if case.id in base
            for function in base[case.id].callees
        }

        def may_show(mutant: Mutant) -> bool:
            paths = [edit.file.path for edit in mutant.edits]
            claimed = (case for claim in mutant.claims for case in self._by_name.get(claim, ()))
            return any(p in entered or not self._recorder.functions.get(p) for p in paths) or any(
                c in near for c in claimed
            )

        singles = self._try(
            [(m,) for m in self._suspects if m not in self._found and may_show(m)], near, False
        )
        if finding := self._confirm(singles, scope, yours, base):
            return finding
        shares = {mutant: share_wrong(yours, base, seen) for (mutant,), seen in singles.items()}
        likely = sorted((m for m, share in shares.items() if share >= 0.5), key=lambda m: -shares[m])
        pairs = sorted(combinations(likely, 2), key=lambda pair: likely.index(pair[1]))
        return self._confirm(self._try(list(islice(pairs, _MAX_PAIRS)), near, False), scope, yours, base)

    def _try(
        self, groups: Sequence[tuple[Mutant, ...]], cases: Sequence[Case], thorough: bool
    ) -> dict[tuple[Mutant, ...], Behaviour]:
        versions = {group: edits for group in groups if (edits := combine([*self._found, *group]))}
        return dict(
            zip(
                versions,
                self._recorder.record(list(versions.values()), cases, thorough=thorough),
                strict=True,
            )
        )

    def _confirm(
        self,
        glances: dict[tuple[Mutant, ...], Behaviour],
        scope: list[Case],
        yours: Behaviour,
        base: Behaviour,
    ) -> Finding | None:
        """Only what fits the first failure of each failing test is worth running on every example."""
        fitting = [group for group, seen in glances.items() if match(yours, base, seen)]
        matches: dict[tuple[Mutant, ...], Match] = {
            group: found
            for group, seen in self._try(fitting, scope, True).items()
            if (found := match(yours, base, seen))
        }
        if not matches:
            return None
        group = min(matches, key=lambda group: matches[group].misfit)
        best = matches[group]
        twins = (
            g
            for g, other in matches.items()
            if (other.functions, other.misfit) == (best.functions, best.misfit)
        )
        alike = dict.fromkeys(mutant for twin in twins for mutant in twin if mutant not in group)
        return Finding(group, best.example.yours, best.example.base, tuple(alike))


def _place(case: Case) -> tuple[str, int, str]:
    return case.path, case.line, case.id
