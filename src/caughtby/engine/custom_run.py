"""A single pytest run in an edited copy, for commands that want more than a verdict."""

from msgspec import Struct

from caughtby.model.mutant import Edit
from caughtby.model.outcome import Failure


class CustomRun(Struct, frozen=True, kw_only=True):
    edits: tuple[Edit, ...] = ()  # may add files
    files: tuple[str, ...] = ()  # collect only these
    tests: tuple[str, ...] | None = None  # run only these node ids
    args: tuple[str, ...] = ()  # more arguments for pytest, such as a plugin and its options
    verbose: bool = False  # keep pytest's own report, and let Hypothesis shrink
    extra_seconds: float = 0  # beyond the usual limit for each test


class CustomResult(Struct, frozen=True):
    failures: tuple[Failure, ...]
    status: int | None  # pytest's exit code; None if it did not finish
    output: str  # the end of pytest's report, if it was asked for or pytest itself failed
