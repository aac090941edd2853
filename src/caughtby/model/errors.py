"""The ways a command can end, as exit codes and the errors that carry them."""

from enum import IntEnum
from typing import NamedTuple


class Exit(IntEnum):
    OK = 0
    GATE_FAILED = 1
    USAGE = 2
    CANNOT_JUDGE = 3
    INTERNAL = 70
    INTERRUPTED = 130


class WayOn(NamedTuple):
    """The same command would work with these arguments for pytest."""

    introduction: str
    pytest_args: list[str]


class CaughtbyError(Exception):
    """An expected failure. Its message names the cause and the remedy, and is shown without a traceback."""

    exit_code = Exit.INTERNAL


class UsageError(CaughtbyError):
    """Bad usage, configuration or input file."""

    exit_code = Exit.USAGE


class CannotJudge(CaughtbyError):
    """Failing tests, no tests, no mutants, or a source that is never imported."""

    exit_code = Exit.CANNOT_JUDGE

    def __init__(self, message: str, way_on: WayOn | None = None) -> None:
        super().__init__(message)
        self.way_on = way_on
