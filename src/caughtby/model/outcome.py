"""What the engine found out."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from caughtby.model.mutant import Mutant


class Verdict(StrEnum):
    CAUGHT = "caught"
    TIMEOUT = "caught by timeout"
    MISSED = "missed"
    UNREACHED = "unreached"
    BROKEN = "broken"
    UNDECIDED = "undecided"
    IGNORED = "ignored"

    @property
    def detected(self) -> bool:
        return self in (Verdict.CAUGHT, Verdict.TIMEOUT)

    @property
    def survived(self) -> bool:
        return self in (Verdict.MISSED, Verdict.UNREACHED)


class Case(Struct, frozen=True):
    """One collected test: a test function, or one case of a parametrized one."""

    id: str  # pytest's node id
    path: str = ""
    line: int = 0
    kinds: tuple[str, ...] = ()  # its pytest markers, and "property" for a Hypothesis test with no kind
    summary: str = ""  # the first line of its docstring
    generated: bool = False  # Hypothesis draws its inputs, so the seed matters
    skipped: bool = False  # on the unmutated code
    seconds: float = 0.0


class Failure(Struct, frozen=True):
    test: str  # a node id; empty if pytest failed outside any test, as when an import raises
    how: Literal["assertion", "crash", "timeout"]
    message: str = ""


class Outcome(Struct, frozen=True):
    verdict: Verdict
    failures: tuple[Failure, ...] = ()  # every failing test when a matrix is asked for, otherwise the first
    detail: str = ""  # why it is broken, undecided or ignored
    reached_by: tuple[str, ...] = ()  # node ids
    route: str = ""  # swap, shared, import or spawn; empty if nothing had to run
    seconds: float = 0.0
    cached: bool = False


class Interrupted(KeyboardInterrupt):
    """What was known when a run was stopped."""

    def __init__(
        self, mutants: Sequence[Mutant], outcomes: dict[str, Outcome], unconfirmed: set[str]
    ) -> None:
        self.mutants, self.outcomes = mutants, outcomes
        self.unconfirmed = unconfirmed  # they passed the tests that reach them, and await the whole suite


class Disagreement(Struct, frozen=True):
    """An audit found that a fresh pytest on an edited copy says something else."""

    mutant: str
    fast: Outcome
    spawned: Outcome


class Run(Struct, frozen=True):
    tests: tuple[Case, ...]  # in pytest's order
    outcomes: dict[str, Outcome]  # by mutant id
    flaky: tuple[str, ...] = ()  # tests that passed and failed on the same code; they catch nothing
    notes: tuple[str, ...] = ()  # things the user should be told, one sentence each
    audited: int = 0
    disagreements: tuple[Disagreement, ...] = ()
    seconds: float = 0.0
