"""From the survey: which tests run a mutant, and whether it can be swapped in."""

import ast
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from caughtby.engine.messages import Survey, Swap
from caughtby.engine.plan.probes import ProbedFile, Statement, compiling
from caughtby.engine.plan.swaps import entry_of_patched_function, swap_for
from caughtby.model.mutant import Edit, Mutant


@dataclass(frozen=True)
class Plan:
    mutant: Mutant
    reached_by: tuple[int, ...]  # the tests that run it, or use a fixture that does, by place in the suite
    tests: tuple[int, ...]  # those of them in which it may make a difference
    on_import: bool = False  # it also runs outside any test, or unseen in a script: any test may depend on it
    swap: Swap | None = None
    ran_in: Sequence[int] = ()  # the tests during which its statement ran
    probe: int = -1  # mutants with the same probe are in the same statement
    function: int = -1  # the same for all mutants of one function
    is_inspected: bool = False  # something reads its default, or its text, without running it

    @property
    def is_unreached(self) -> bool:
        return not (self.reached_by or self.on_import)

    @property
    def does_nothing(self) -> bool:
        return not (self.tests or self.on_import)


class Reach:
    def __init__(self, survey: Survey, probes: Mapping[str, ProbedFile]) -> None:
        self._survey, self.probes = survey, probes
        self._direct: dict[int, list[int]] = defaultdict(list)
        self._users: dict[str, list[int]] = defaultdict(list)  # of each fixture
        for place, test in enumerate(survey.tests):
            for hit in test.hits:
                self._direct[hit].append(place)
            for fixture in test.fixtures:
                self._users[fixture].append(place)
        self._reaching = cache(self._tests_with)
        self._known: dict[tuple[int, ...], tuple[int, ...]] = {}  # many statements have the same tests

    def is_probed(self, path: str) -> bool:
        """Not if its bytecode was passed over, as when pytest rewrites the assertions of a plugin."""
        probed = self.probes.get(path)
        if not probed or not probed.code:
            return False
        return (
            path not in self._survey.imported
            or probed.first in self._survey.on_import
            or probed.first in self._direct
        )

    def plan(self, mutant: Mutant) -> Plan:
        if not all(self.is_probed(edit.file.path) for edit in mutant.edits):
            return Plan(mutant, (), (), on_import=True)
        plan = self._plan_patch(mutant) if mutant.named else self._plan_automatic(mutant)
        is_in_script = any(edit.file.path in self._survey.scripts for edit in mutant.edits)
        return replace(plan, on_import=True) if is_in_script else plan

    def _plan_patch(self, mutant: Mutant) -> Plan:
        probes = []
        for edit in mutant.edits:
            probed = self.probes[edit.file.path]
            entry = entry_of_patched_function(probed, edit)
            probes.append(entry.probe if entry else probed.first)  # it may have changed anything in its file
        tests = self._reaching(*probes)
        return Plan(mutant, tests, tests, not self._survey.on_import.isdisjoint(probes))

    def _plan_automatic(self, mutant: Mutant) -> Plan:
        [edit] = mutant.edits
        probed = self.probes[edit.file.path]
        swap, statement = swap_for(probed, edit) or (None, probed.enclosing(edit.start, edit.end))
        probe, around = (statement.probe, statement.ancestry()) if statement else (probed.first, [])
        probes = [probe]
        if swap and statement and (probe in self._direct or probe in self._survey.on_import):
            probes += _makers_of(statement)
        tests = self._reaching(*probes)
        return Plan(
            mutant,
            tests,
            tests,
            not self._survey.on_import.isdisjoint(probes),
            swap,
            self._direct.get(probe, ()),
            probe,
            next((outer.probe for outer in around if outer.entry), probe),
            bool(swap and self._is_inspected(swap)),
        )

    def _is_inspected(self, swap: Swap) -> bool:
        is_default_read = (swap.path, swap.functions[0][1]) in self._survey.inspected
        return swap.path in self._survey.read_as_text or (bool(swap.defaults) and is_default_read)

    def _tests_with(self, *probes: int) -> tuple[int, ...]:
        fixtures = (name for name, hits in self._survey.by_fixture.items() if not hits.isdisjoint(probes))
        found = [*(self._direct.get(probe, ()) for probe in probes), *map(self._users.__getitem__, fixtures)]
        tests = tuple(sorted(set[int]().union(*found)))
        return self._known.setdefault(tests, tests)


def _makers_of(statement: Statement) -> list[int]:
    """A swap does not get to a lambda that is already made, so the fork must come before that."""
    if isinstance(statement.node, ast.Lambda) and statement.parent:
        return [statement.parent.probe, *_makers_of(statement.parent)]
    return []


def drops_an_import(edit: Edit) -> bool:
    """A fork would still have the library, as it was loaded ahead of the project."""
    text = edit.file.text
    if "import" not in text[text.rfind("\n", 0, edit.start) + 1 : text.find("\n", edit.end)]:
        return False
    try:
        with compiling("ignore"):
            return not _imports(text) <= _imports(edit.mutated)
    except SyntaxError, ValueError:
        return False


def _imports(text: str) -> set[tuple[str | None, str]]:
    statements = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Import | ast.ImportFrom))
    return {(getattr(node, "module", None), alias.name) for node in statements for alias in node.names}
