"""From the survey: which tests run a mutant, and whether it can be swapped in."""

import ast
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from caughtby.engine.messages import Survey, Swap
from caughtby.engine.plan.probes import ProbedFile, compiling
from caughtby.engine.plan.swaps import prepare_swap
from caughtby.model.mutant import Edit, Mutant


@dataclass(frozen=True)
class Plan:
    mutant: Mutant
    tests: tuple[str, ...]  # those that run it, or use a fixture that does, in pytest's order
    on_import: bool = False  # it also runs outside any test, so every test may depend on it
    swaps: tuple[Swap, ...] = ()
    probe: int = -1  # mutants with the same probe are in the same statement
    offset: int = -1  # of that statement
    function: int = -1  # the same for all mutants of one function

    @property
    def is_unreached(self) -> bool:
        return not (self.tests or self.on_import)

    @property
    def is_seen_on_import(self) -> bool:
        """A decorator, say, can read a default without calling the function."""
        return self.on_import or any(swap.defaults for swap in self.swaps)


class Reach:
    def __init__(self, survey: Survey, probes: Mapping[str, ProbedFile]) -> None:
        self._survey, self._probes = survey, probes
        self._direct: dict[int, list[str]] = defaultdict(list)
        self._users: dict[str, list[str]] = defaultdict(list)  # of each fixture
        self._position = {test.case.id: place for place, test in enumerate(survey.tests)}
        for test in survey.tests:
            for hit in test.hits:
                self._direct[hit].append(test.case.id)
            for fixture in test.fixtures:
                self._users[fixture].append(test.case.id)
        self._reaching = cache(self._tests_with)

    def ran_in(self, probe: int) -> list[str]:
        """The tests during which the statement ran."""
        return self._direct.get(probe, [])

    def is_probed(self, path: str) -> bool:
        """Not if its bytecode was passed over, as when pytest rewrites the assertions of a plugin."""
        probed = self._probes.get(path)
        if not probed or not probed.code:
            return False
        return (
            path not in self._survey.imported
            or probed.first in self._survey.on_import
            or probed.first in self._direct
        )

    def plan(self, mutant: Mutant) -> Plan:
        if not all(self.is_probed(edit.file.path) for edit in mutant.edits):
            return Plan(mutant, (), on_import=True)
        first, *others = (self._plan_edit(mutant, edit) for edit in mutant.edits)
        if not others:
            return first
        plans = first, *others
        tests = tuple(sorted({test for plan in plans for test in plan.tests}, key=self._position.__getitem__))
        swaps = (
            tuple(swap for plan in plans for swap in plan.swaps) if all(plan.swaps for plan in plans) else ()
        )
        return Plan(mutant, tests, any(plan.on_import for plan in plans), swaps)

    def _plan_edit(self, mutant: Mutant, edit: Edit) -> Plan:
        probed = self._probes[edit.file.path]
        swappable = prepare_swap(probed, edit, within_statement=not mutant.named)
        # A patch that cannot be swapped in may have changed anything in its file.
        statement = None if mutant.named else probed.enclosing(edit.start, edit.end)
        trigger = swappable.trigger if swappable else statement
        probe = trigger.probe if trigger else probed.first
        return Plan(
            mutant,
            self._reaching(probe),
            probe in self._survey.on_import,
            swappable.swaps if swappable else (),
            probe,
            trigger.start if trigger else -1,
            next((outer.probe for outer in trigger.ancestry() if outer.entry), probe) if trigger else probe,
        )

    def _tests_with(self, probe: int) -> tuple[str, ...]:
        fixtures = (name for name, hits in self._survey.by_fixture.items() if probe in hits)
        tests = {*self.ran_in(probe), *(test for fixture in fixtures for test in self._users[fixture])}
        return tuple(sorted(tests, key=self._position.__getitem__))


def drops_an_import(edit: Edit) -> bool:
    """A fork would still have the library, as it was loaded ahead of the project."""
    text = edit.file.text
    if "import" not in text[text.rfind("\n", 0, edit.start) + 1 : text.find("\n", edit.end)]:
        return False
    try:
        with compiling("ignore"):
            return not _imports(text) <= _imports(edit.mutated)
    except (SyntaxError, ValueError):
        return False


def _imports(text: str) -> set[tuple[str | None, str]]:
    statements = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Import | ast.ImportFrom))
    return {(getattr(node, "module", None), alias.name) for node in statements for alias in node.names}
