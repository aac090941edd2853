"""From the survey: which tests can tell a mutant from the original, and how it may be run."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from caughtby.engine.probes import ProbedFile
from caughtby.engine.protocol import SHARED, Change, Observed, Survey
from caughtby.engine.recompute import Recomputer
from caughtby.engine.swaps import Swappable, prepare_swap
from caughtby.model.mutant import Edit, Mutant


@dataclass(frozen=True)
class Plan:
    tests: tuple[str, ...]  # those that reach the mutant, in pytest's order
    change: Change | None = None  # None if the project has to be imported afresh
    probe: int = -1  # mutants with the same probe are in the same statement
    reimport: frozenset[str] = frozenset()  # test files that run the mutant when they are imported
    unreached: bool = False
    marks: frozenset[int | str] = frozenset()  # if none of these happens, the mutant makes no difference


class Reach:
    def __init__(self, survey: Survey, probes: Mapping[str, ProbedFile], folder: Path) -> None:
        self.survey, self._probes = survey, probes
        self.tests: dict[str, Observed] = {test.case.id: test for test in survey.tests}
        self._recomputer = Recomputer(survey, probes, folder)
        self.names = tuple(self.tests)
        self._position = {name: index for index, name in enumerate(self.tests)}
        self._by_mark: dict[int | str, list[str]] = defaultdict(list)  # by probe, or by what was read
        self._writers: dict[str, list[str]] = defaultdict(list)
        for name, test in self.tests.items():
            for mark in test.trace.marks:
                self._by_mark[mark].append(name)
            for scope in test.changes:
                self._writers[scope].append(name)
        self._importers: dict[int | str, set[str]] = defaultdict(set)
        self.in_file: dict[str, list[str]] = defaultdict(list)
        for name, test in self.tests.items():
            self.in_file[test.case.path].append(name)
        for path, trace in survey.importing.items():
            for mark in trace.marks:
                self._importers[mark].add(path)
        self._at_startup = survey.startup.marks
        self._reaching: dict[frozenset[int | str], tuple[str, ...]] = {}
        self._lock = threading.Lock()
        self._alone: dict[str, bool] = {}
        self._prepared: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._reused: set[int] = set()
        self._last_dependent = -1

    def note_reused(self, hits: set[int]) -> None:
        """Some test was spared these statements by an earlier one."""
        statements = (each for probed in self._probes.values() if hits for each in probed.statements)
        around = {outer.entry for each in statements if each.probe in hits for outer in each.ancestry()}
        self._reused.update(hits, around)

    def note_dependent(self, test: str) -> None:
        """It needs some earlier test."""
        with self._lock:
            self._last_dependent = max(self._last_dependent, self._position[test])

    def may_be_handed_on(self, plan: Plan) -> bool:
        """Whether a test that does not run the mutant may still get to see what it did."""
        is_early = bool(plan.tests) and self._position[plan.tests[0]] < self._last_dependent
        return is_early or not self._reused.isdisjoint(plan.marks)

    def may_steer_a_library(self, plan: Plan) -> bool:
        return not self.survey.steering.isdisjoint(plan.marks)

    def plan(self, mutant: Mutant) -> Plan:
        marks: set[int | str] = set()
        swaps, probe, swappable = [], -1, None
        for edit in mutant.edits:
            probed = self._probes.get(edit.file.path)
            if not probed or not probed.code:
                return Plan(self.names)
            swappable = prepare_swap(probed, edit, within_statement=not mutant.named)
            marks |= self._marks(probed, edit, swappable, named=mutant.named)
            if swappable and not self._shows_stale_lines(edit):
                swaps.append(swappable.swaps)
                probe = swappable.probe
        change = (
            Change(tuple(swap for group in swaps for swap in group))
            if len(swaps) == len(mutant.edits)
            else None
        )
        if at_startup := self._at_startup & marks:
            afresh = Plan(self.names, reimport=self._importing(marks), marks=frozenset(marks))
            return self._plan_recomputation(mutant, change, marks, at_startup) or afresh
        tests = self._reached_by(frozenset(marks))
        if tests and not change:
            return Plan(self.names, marks=frozenset(marks))
        return Plan(tests, change or Change(), probe, self._importing(marks), not tests, frozenset(marks))

    def _plan_recomputation(
        self, mutant: Mutant, change: Change | None, marks: set[int | str], at_startup: set[int | str]
    ) -> Plan | None:
        probe, *others = at_startup
        if mutant.named or others or isinstance(probe, str):
            return None
        [edit] = mutant.edits
        statement = self._probes[edit.file.path].enclosing(edit.start, edit.end)
        with self._lock:
            if change:
                found = self._recomputer.after_running(probe)
            elif (
                statement
                and statement.ancestry()[0].probe == probe
                and "\n" not in edit.file.text[edit.start : edit.end]
            ):
                found = self._recomputer.after_editing(statement, edit)
            else:
                return None
        if not found:
            return None
        marks = marks | found.readers
        reimport = self._importing(marks) | found.test_files
        tests = self.in_order(
            [*self._reached_by(frozenset(marks)), *(t for path in reimport for t in self.in_file[path])]
        )
        change = Change(change.swaps if change else (), found.redos)
        return Plan(tests, change, probe, reimport, marks=frozenset(marks)) if tests else None

    def _importing(self, marks: Iterable[int | str]) -> frozenset[str]:
        return frozenset(path for mark in marks for path in self._importers.get(mark, ()))

    def _marks(
        self, probed: ProbedFile, edit: Edit, swappable: Swappable | None, *, named: bool
    ) -> set[int | str]:
        marks: set[int | str] = {f"file:{edit.file.path}"}
        if swappable:
            return marks | {swappable.probe, *swappable.readers}
        statement = None if named else probed.enclosing(edit.start, edit.end)
        # An edit within a function that cannot be swapped may have changed what kind of function it is.
        return marks | {statement.ancestry()[0].probe if statement else probed.first}

    def _shows_stale_lines(self, edit: Edit) -> bool:
        """After a swap, later functions keep their old lines, which matters to a test that reads the file."""
        moves_lines = edit.text.count("\n") != edit.file.text.count("\n", edit.start, edit.end)
        source_is_read = any(
            f"file:{edit.file.path}" in marked for marked in (self._by_mark, self._importers)
        )
        return moves_lines and source_is_read

    def _reached_by(self, marks: frozenset[int | str]) -> tuple[str, ...]:
        if marks not in self._reaching:
            direct = [name for mark in marks for name in self._by_mark.get(mark, ())]
            by_import = [name for path in self._importing(marks) for name in self.in_file[path]]
            self._reaching[marks] = self.in_order(direct + by_import)
        return self._reaching[marks]

    def in_order(self, tests: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(set(tests), key=self._position.__getitem__))

    def prepared(self, tests: tuple[str, ...]) -> tuple[str, ...]:
        """These tests in pytest's order, after every earlier test that leaves state which they can see."""
        if tests not in self._prepared:
            needed, pending = set(tests), list(tests)
            done_before: dict[str, int] = {}
            while pending:
                name = pending.pop()
                position = self._position[name]
                for scope in (SHARED, *self.tests[name].sees) if self._writers else ():
                    if position > done_before.get(scope, -1):
                        done_before[scope] = position
                        earlier = (
                            other
                            for other in self._writers.get(scope, ())
                            if self._position[other] < position
                        )
                        pending += (new := set(earlier) - needed)
                        needed |= new
            self._prepared[tests] = self.in_order(needed)
        return self._prepared[tests]

    def stands_alone(self, name: str) -> bool:
        """It needs no earlier test, leaves nothing, and sees the source only through live functions."""
        if name not in self._alone:
            test = self.tests[name]
            reads_source = any(read.removeprefix("file:") in self._probes for read in test.trace.reads)
            entangled = (
                test.changes or test.memoises or test.trace.spawned or test.trace.outside or reads_source
            )
            self._alone[name] = not entangled and self.prepared((name,)) == (name,)
        return self._alone[name]

    def up_to(self, test: str) -> tuple[str, ...]:
        return self.names[: self._position[test] + 1]
