"""What a kill matrix says of the suite."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from caughtby.judge.result import Entry, Insights
from caughtby.judge.suite import Function


def insights(entries: Sequence[Entry], tests: Sequence[Function], seeds: int, *, whole: bool) -> Insights:
    """With only some of the mutants (`whole` is false), a test that catches none of them is not idle."""
    # A test that catches only on some seeds cannot stand in for the suite.
    sure: dict[str, set[str]] = {test.id: set() for test in tests}
    single: dict[str, str] = {}
    by_failures: dict[frozenset[str], list[str]] = defaultdict(list)
    for entry in entries:
        catches = {test: catch for test, catch in entry.catches.items() if test in sure}
        for test, catch in catches.items():
            if catch.seeds == seeds:
                sure[test].add(entry.mutant.id)
        if len(catches) == 1:
            [single[entry.mutant.id]] = catches
        if catches:
            failing = frozenset(failure.test for catch in catches.values() for failure in catch.failures)
            by_failures[failing].append(entry.mutant.id)
    busy = {test for entry in entries for test in entry.catches}
    return Insights(
        single_catchers=single,
        idle_tests=tuple(test.id for test in tests if whole and test.id not in busy and not test.skipped),
        alike=tuple(tuple(group) for group in by_failures.values() if len(group) > 1),
        smallest_set=small_cover(sure) if whole else (),
    )


def small_cover(catches: Mapping[str, set[str]]) -> tuple[str, ...]:
    """Tests that together catch all that any does, none of them spare. Greedy, as the minimum is NP-hard."""
    useful = {test: caught for test, caught in catches.items() if caught}
    left = set().union(*useful.values())
    catchers = Counter(mutant for caught in useful.values() for mutant in caught)
    chosen = [test for test, caught in useful.items() if any(catchers[mutant] == 1 for mutant in caught)]
    left.difference_update(*(useful[test] for test in chosen))
    while left:
        chosen.append(max(useful, key=lambda test: len(useful[test] & left)))
        left -= useful[chosen[-1]]
    cover = Counter(mutant for test in chosen for mutant in useful[test])
    kept = set(chosen)
    for test in chosen:
        if all(cover[mutant] > 1 for mutant in useful[test]):
            cover.subtract(useful[test])
            kept.remove(test)
    return tuple(test for test in useful if test in kept)
