"""Naming the pitfall: which named mutants, alone or together, behave as the learner's code does.

It starts from the failing test that runs the least code, and adds one mistake at a time to the reference
until no failing test is left open.
"""

from collections.abc import Sequence

from msgspec import Struct

from caughtby.commands.learn.attempt import Attempt
from caughtby.commands.learn.calls import Behaviour, Call
from caughtby.commands.learn.combine import combine
from caughtby.commands.learn.evidence import (
    Departure,
    departures,
    match,
    obscurity,
    share_wrong,
    sources_of_trouble,
)
from caughtby.commands.learn.record import BehaviourRecorder
from caughtby.judge.suite import cases_by_name
from caughtby.model.mutant import Edit, Mutant
from caughtby.model.outcome import Case

_MAX_PAIRS = 28


class Finding(Struct, frozen=True):
    mutants: tuple[Mutant, ...]  # one, or two that show in the same calls
    yours: Call
    expected: Call
    alike: tuple[Mutant, ...] = ()  # others that no call tells from it


class Diagnosis(Struct, frozen=True):
    findings: tuple[Finding, ...] = ()
    unexplained: tuple[Case, ...] = ()  # failing tests that the findings do not account for
    clues: tuple[Departure, ...] = ()  # calls that go wrong in those

    @property
    def mutants(self) -> list[Mutant]:
        return [mutant for finding in self.findings for mutant in finding.mutants]


class _Scene(Struct, frozen=True):
    """Some test files, run on every example by the learner's code and by the base."""

    cases: list[Case]
    yours: Behaviour
    base: Behaviour


_Group = tuple[Mutant, ...]


def diagnose(recorder: BehaviourRecorder, mutants: Sequence[Mutant], attempt: Attempt) -> Diagnosis:
    return _Search(recorder, mutants, attempt).run()


class _Search:
    def __init__(self, recorder: BehaviourRecorder, mutants: Sequence[Mutant], attempt: Attempt) -> None:
        self._recorder, self._attempt = recorder, attempt
        cases = [*attempt.passed, *attempt.failed, *attempt.waiting]
        self._usable = sorted(set(cases) - attempt.fatal, key=lambda case: (case.path, case.line, case.id))
        self._by_name = cases_by_name(cases)
        passed, paths = set(attempt.passed), {edit.file.path for edit in attempt.work}
        self._suspects = [
            mutant
            for mutant in mutants
            if any(edit.file.path in paths for edit in mutant.edits)
            # A test that is proved to catch a mistake, and passes, rules it out at no cost.
            and not any(map(passed.issuperset, self._claimed(mutant)))
        ]
        self._found: list[Mutant] = []

    def run(self) -> Diagnosis:
        findings, clues = [], []
        unexplained = set(self._attempt.fatal)
        remaining = [case for case in self._attempt.failed if case not in unexplained]
        [glance] = self._recorder.record([self._attempt.work], remaining, thorough=False)
        entered = {case: set(glance[case.id].callees if case.id in glance else ()) for case in remaining}
        while remaining:
            near = _simplest(remaining, entered)
            scene = self._scene({case.path for case in near})
            wrong = list(sources_of_trouble(scene.yours, scene.base, {case.id for case in near}))
            if finding := self._find(scene, near, wrong):
                findings.append(finding)
                self._found += finding.mutants
                elsewhere = [case for case in remaining if case not in scene.cases]
                still_open = self._still_open(scene.cases, scene.yours, thorough=True)
                still_open |= self._still_open(elsewhere, glance, thorough=False)
                remaining = [case for case in remaining if case in still_open]
                continue
            clues += sorted(wrong, key=lambda one: obscurity(one.yours, one.expected))[:1]
            # Whatever runs a function that is wrong in an unknown way cannot be judged until that is mended.
            homes = {departure.yours.function for departure in wrong if not departure.expected.raised}
            unexplained.update(case for case in remaining if case in near or homes & entered[case])
            remaining = [case for case in remaining if case not in unexplained]
        left = tuple(case for case in self._attempt.failed if case in unexplained)
        return Diagnosis(tuple(findings), left, tuple(clues))

    def _claimed(self, mutant: Mutant) -> list[list[Case]]:
        return [self._by_name[claim] for claim in mutant.claims if claim in self._by_name]

    def _base(self) -> tuple[Edit, ...]:
        return combine(self._found) or ()

    def _scene(self, paths: set[str]) -> _Scene:
        cases = [case for case in self._usable if case.path in paths]
        return _Scene(cases, *self._recorder.record([self._attempt.work, self._base()], cases, thorough=True))

    def _still_open(self, cases: Sequence[Case], yours: Behaviour, *, thorough: bool) -> set[Case]:
        """Those that would pass with only the mistakes found, or in which your code goes another way."""
        [base] = self._recorder.record([self._base()], cases, thorough=thorough)
        different = {one.test for one in departures(yours, base) if not one.expected.raised}
        return {c for c in cases if c.id in different or c.id not in base or not base[c.id].failed}

    def _find(self, scene: _Scene, near: list[Case], wrong: list[Departure]) -> Finding | None:
        """Tries the mutants of the code that goes wrong, on the tests in which it does."""
        tests, homes = {one.test for one in wrong}, {one.yours.function for one in wrong}
        cases = [case for case in near if case.id in tests] or near
        files = {
            function.partition("::")[0]
            for case in cases
            for caller, callees in (scene.base[case.id].callees.items() if case.id in scene.base else ())
            if caller in homes or not homes
            for function in (caller, *callees)
        }
        files |= {path for path, names in self._recorder.functions.items() if not names}
        suspects = [
            (mutant,)
            for mutant in self._suspects
            if mutant not in self._found
            and (
                any(edit.file.path in files for edit in mutant.edits)
                or any(case in cases for claimed in self._claimed(mutant) for case in claimed)
            )
        ]
        # A mistake that is in the base already may fail each test before the next one can show.
        thorough = bool(self._found)
        singles = self._try(suspects, cases, thorough=thorough)
        if finding := self._confirm(scene, singles):
            return finding
        shares = {mutant: share_wrong(scene.yours, scene.base, seen) for (mutant,), seen in singles.items()}
        likely = sorted((m for m, share in shares.items() if share >= 0.5), key=lambda m: -shares[m])
        pairs = [(one, other) for at, other in enumerate(likely) for one in likely[:at]]
        return self._confirm(scene, self._try(pairs[:_MAX_PAIRS], cases, thorough=thorough))

    def _try(self, groups: Sequence[_Group], cases: list[Case], *, thorough: bool) -> dict[_Group, Behaviour]:
        versions = {group: edits for group in groups if (edits := combine([*self._found, *group]))}
        seen = self._recorder.record(list(versions.values()), cases, thorough=thorough)
        return dict(zip(versions, seen, strict=True))

    def _confirm(self, scene: _Scene, glances: dict[_Group, Behaviour]) -> Finding | None:
        """Only what fits the first failure of each failing test is worth running on every example."""
        fitting = [group for group, seen in glances.items() if match(scene.yours, scene.base, seen)]
        matches = {
            group: found
            for group, seen in self._try(fitting, scene.cases, thorough=True).items()
            if (found := match(scene.yours, scene.base, seen))
        }
        if not matches:
            return None
        group, best = min(matches.items(), key=lambda item: item[1].misfit)
        alike = dict.fromkeys(
            mutant
            for twin, other in matches.items()
            if (other.functions, other.misfit) == (best.functions, best.misfit)
            for mutant in twin
            if mutant not in group
        )
        return Finding(group, best.example.yours, best.example.base, tuple(alike))


def _simplest(cases: Sequence[Case], entered: dict[Case, set[str]]) -> list[Case]:
    """The file of the test that enters the fewest functions, and other tests that enter no more than it."""
    path = min(cases, key=lambda case: len(entered[case])).path
    functions = {function for case in cases if case.path == path for function in entered[case]}
    return [case for case in cases if entered[case] <= functions]
