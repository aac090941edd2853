"""The one object that every report is rendered from."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from caughtby.judge.evidence import Evidence, Rules
from caughtby.judge.suite import Function
from caughtby.judge.tally import Tally
from caughtby.model.errors import Exit
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Failure, Outcome
from caughtby.mutants.fix import WHOLE_PREFIX

ProblemKind = Literal[
    "missed",
    "unreached",
    "broken",
    "undecided",
    "false claim",
    "unknown test",
    "missing kind",
    "new survivor",
    "low score",
    "no score",
    "audit",
]


class Problem(Struct, frozen=True):
    """One reason why the gate fails."""

    kind: ProblemKind
    mutant: str  # an id; empty if it concerns the whole run
    message: str
    remedy: str

    @property
    def headline(self) -> str:
        return f"{self.mutant}: {self.message}" if self.mutant else self.message

    def __str__(self) -> str:
        return f"{self.headline} {self.remedy}"


class Catch(Struct, frozen=True):
    """One test function failing on one mutant."""

    failures: tuple[Failure, ...]  # of its cases, on the first seed on which any failed
    seeds: int  # on how many seeds it failed

    @property
    def how(self) -> str:
        """An assertion says most about the test, and a timeout least."""
        return min((failure.how for failure in self.failures), key=("assertion", "crash", "timeout").index)


class Entry(Struct, frozen=True):
    """A mutant and what became of it. Tests go by their function ids."""

    mutant: Mutant
    outcome: Outcome  # on the first seed that does not catch it, or else on the first of all
    catches: dict[str, Catch] = {}  # under `check` only
    claims: dict[str, bool] = {}  # whether the claim on that test holds
    known: bool = False  # a survivor that the baseline lists


class Insights(Struct, frozen=True):
    """What a kill matrix says of the suite, by mutant id and function id."""

    single_catchers: dict[str, str] = {}
    idle_tests: tuple[str, ...] = ()
    alike: tuple[tuple[str, ...], ...] = ()  # mutants that fail exactly the same cases
    smallest_set: tuple[str, ...] = ()


class Result(Struct, frozen=True, kw_only=True):
    evidence: Evidence
    rules: Rules
    entries: tuple[Entry, ...]
    problems: tuple[Problem, ...]
    notes: tuple[str, ...]
    summary: str  # the closing line
    tests: tuple[Function, ...] = ()  # under `check` only
    insights: Insights = Insights()

    @property
    def command(self) -> str:
        return self.evidence.scope.command

    @property
    def fix(self) -> str:
        """The ref of `check --fix`, or else nothing."""
        return self.evidence.scope.fix or ""

    @property
    def seed_count(self) -> int:
        return len(self.evidence.scope.seeds)

    @property
    def exit_code(self) -> Exit:
        if any(problem.kind != "no score" for problem in self.problems):
            return Exit.GATE_FAILED
        return Exit.CANNOT_JUDGE if self.problems else Exit.OK

    @property
    def survivors(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.outcome.verdict.survived]

    @property
    def surviving_hunks(self) -> list[Entry]:
        """Under `check --fix`. The whole fix is left out, as it would repeat them."""
        return [entry for entry in self.survivors if not entry.mutant.id.startswith(WHOLE_PREFIX)]

    def tallies_by_file(self) -> dict[str, Tally]:
        files = defaultdict(list)
        for entry in self.entries:
            files[home_of(entry.mutant)].append(entry)
        return {path: tally(files[path]) for path in sorted(files)}

    def problems_by_mutant(self) -> dict[str, list[Problem]]:
        grouped = defaultdict(list)
        for problem in self.problems:
            grouped[problem.mutant].append(problem)
        return dict(grouped)


def tally(entries: Iterable[Entry]) -> Tally:
    return Tally(entry.outcome.verdict for entry in entries)


def home_of(mutant: Mutant) -> str:
    """The file that reports list a mutant under: the first it edits, or the patch if that does not apply."""
    return mutant.edits[0].file.path if mutant.edits else mutant.patch or mutant.id
