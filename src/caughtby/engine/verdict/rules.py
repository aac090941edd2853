"""The rules that decide a verdict. They run nothing: each looks at evidence, and says what it proves."""

from collections.abc import Collection, Container, Mapping, Sequence, Set

from caughtby.engine.messages import Failed, Observed, Tried
from caughtby.model.outcome import Failure, Outcome, Verdict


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


def can_be_confirmed_in_a_fork(
    failed: Failed, on_the_way: Collection[str], doubted: Container[str], sharing_files: Set[str]
) -> bool:
    """`on_the_way` are the tests from the first that reaches the mutant to the one that failed."""
    return (
        failed.repeated
        and not (failed.fatal or failed.test in doubted)
        and sharing_files.isdisjoint(on_the_way)
    )


def confirmed_failure(tried: Tried, index: int, place: Mapping[str, int]) -> Failed | None:
    """A failure in a fork counts only if a fork with the original code gets past that test."""
    failed = tried.failures[index]
    if failed and tried.control_failed and place[tried.control_failed] <= place[failed.test]:
        return None
    return failed


def still_ran(expected: Collection[str], ran_in: Collection[str]) -> bool:
    """Whether a mutant in a shared run got its chance in every test that reaches it."""
    return set(expected).issubset(ran_in)


def tests_sharing_files(tests: Mapping[str, Observed]) -> set[str]:
    """Those that change a file which another one changes too, so that forks would disturb each other."""
    writers: dict[str, list[str]] = {}
    for name, test in tests.items():
        for path in test.writes:
            writers.setdefault(path, []).append(name)
    return {name for names in writers.values() if len(names) > 1 for name in names}


def agree(ours: Outcome, fresh: Outcome, *, matrix: bool) -> bool:
    """Without a matrix, which test fails first, and whether one hangs before it, does not matter."""
    if (ours.verdict.detected, ours.verdict.survived) != (fresh.verdict.detected, fresh.verdict.survived):
        return False
    return not matrix or _catchers(ours) == _catchers(fresh)


def _catchers(outcome: Outcome) -> list[str]:
    """With one entry for each case, but not its id, which can differ from one process to the next."""
    return sorted(failure.test.partition("[")[0] for failure in outcome.failures)
