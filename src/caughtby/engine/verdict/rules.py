"""The rules that decide a verdict. They run nothing: each looks at evidence, and says what it proves."""

import errno
import re
from collections.abc import Collection, Container, Sequence, Set

from msgspec.structs import replace

from caughtby.engine.messages import Ending, Failed, Selection, Step
from caughtby.model.outcome import Failure, Outcome, Verdict

_FULL_DISK = re.compile(rf"\[Errno ({errno.ENOSPC}|{errno.EDQUOT})]")


def outcome_of(failures: Sequence[Failed], *, is_named: bool, is_unreached: bool) -> Outcome:
    """For failures that stand; with none, the whole suite must have passed in order."""
    if not failures:
        return Outcome(Verdict.UNREACHED if is_unreached else Verdict.MISSED)
    if is_named and (broke := next((failed for failed in failures if failed.at_import), None)):
        return Outcome(Verdict.BROKEN, detail=f"importing the mutated code fails: {broke.message}")
    verdict = Verdict.TIMEOUT if all(failed.how == "timeout" for failed in failures) else Verdict.CAUGHT
    return Outcome(verdict, tuple(Failure(failed.test, failed.how, failed.message) for failed in failures))


def may_be_chance(
    failures: Sequence[Failed], failed_before: Container[str], doubted: Container[str]
) -> set[str]:
    """The tests whose failure needs another run. `failed_before` are those that did in another process."""
    return {
        failed.test
        for failed in failures
        if failed.test in doubted or not (failed.repeated or failed.test in failed_before)
    }


def tests_that_matter(
    reaching: Sequence[int], watched: Collection[int], differs: Collection[int], spawning: Set[int]
) -> tuple[int, ...]:
    """A test does not if its only process was watched running the statement, and no value differed."""
    harmless = set(watched).difference(differs, spawning)
    return tuple(test for test in reaching if test not in harmless)


def tests_to_run(selection: Selection, reaching: Sequence[int], test_count: int) -> Sequence[int]:
    if selection.only >= 0:
        return [selection.only]
    tests = reaching[: selection.most]
    if selection.span == "reaching":
        return tests
    return range(tests[0], test_count if selection.span == "rest" else tests[-1] + 1)


def is_a_catch(ending: Ending) -> bool:
    """If the same tests pass with the original code. A hang, a crash or a full disk needs an own run."""
    failed = ending.failed
    return bool(failed and failed.repeated and not (ending.trouble or _FULL_DISK.search(failed.message)))


def step_after(
    selection: Selection, tests: Sequence[int], ending: Ending, control: Ending, generated: Set[int]
) -> Step:
    """What a fork that ran `tests` proves, or which tests another fork must run."""
    is_second_look = selection.only >= 0
    if not (ending.failed or ending.trouble or is_second_look):
        return replace(selection, is_brief=False) if selection.is_brief else "passed"
    if not is_a_catch(ending) or control.trouble:
        return "doubt"
    earlier = tests[: tests.index(ending.at)]
    has_gaps = len(earlier) < ending.at - tests[0]
    if control.failed and control.at <= ending.at:
        return replace(selection, span="between") if has_gaps else "control failed"
    if has_gaps or (selection.is_brief and not generated.isdisjoint(earlier)):
        return Selection(only=ending.at, is_brief=selection.is_brief)
    return "caught"


def is_same_failure(failed: Failed, again: Sequence[Failed]) -> bool:
    """By its test and its kind of error. The rest of a message can differ from one process to the next."""
    return [(each.test, each.message.partition(":")[0]) for each in again] == [
        (failed.test, failed.message.partition(":")[0])
    ]


def still_ran(expected: Collection[int], ran_in: Collection[int]) -> bool:
    """Whether a swapped mutant got its chance in every test that reaches it."""
    return set(expected).issubset(ran_in)


def agree(ours: Outcome, fresh: Outcome, *, matrix: bool) -> bool:
    """Without a matrix, which test fails first, and whether one hangs before it, does not matter."""
    if (ours.verdict.detected, ours.verdict.survived) != (fresh.verdict.detected, fresh.verdict.survived):
        return False
    return not matrix or _catchers(ours) == _catchers(fresh)


def _catchers(outcome: Outcome) -> list[str]:
    """With one entry for each case, but not its id, which can differ from one process to the next."""
    return sorted(failure.test.partition("[")[0] for failure in outcome.failures)
