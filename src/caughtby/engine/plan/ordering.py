"""Guesses which tests will catch a mutant soonest. A bad guess costs time, never a verdict."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from caughtby.engine.messages import Observed
from caughtby.engine.plan.reach import Plan

_LEAST = 0.0002  # seconds that any test costs
_SHORTLIST = 12


class Ordering:
    def __init__(self, tests: Mapping[str, Observed]) -> None:
        self._tests = tests
        self._seconds = {name: max(test.cost, _LEAST) for name, test in tests.items()}
        # A property test gets only a few examples at first.
        self._cost = {
            name: cost / (4 if tests[name].case.generated else 1) for name, cost in self._seconds.items()
        }
        self._catches: dict[int, Counter[str]] = defaultdict(Counter)  # by statement or function
        self._passes: dict[int, Counter[str]] = defaultdict(Counter)
        self._varied = cache(self._cheap_and_varied)

    def seconds(self, tests: Iterable[str]) -> float:
        return sum(map(self._seconds.__getitem__, tests))

    def likeliest(self, plan: Plan, last_catcher: str) -> list[str]:
        catches_here, catches_near = self._catches[plan.probe], self._catches[plan.function]
        passes_here, passes_near = self._passes[plan.probe], self._passes[plan.function]
        proven = set(plan.tests).intersection([last_catcher, *list(catches_near)])

        def promise(name: str) -> tuple[bool, float]:
            catches = 4 * catches_here.get(name, 0) + catches_near.get(name, 0)
            passes = 4 * passes_here.get(name, 0) + passes_near.get(name, 0)
            return name == last_catcher, (catches + 0.3) / (catches + passes + 1) / self._cost[name]

        return heapq.nlargest(
            _SHORTLIST, dict.fromkeys([*self._varied(plan.tests), *sorted(proven)]), key=promise
        )

    def learn(self, plan: Plan, tried: Sequence[str], catcher: str) -> None:
        """`catcher` is empty if all passed."""
        passed = tried[: tried.index(catcher)] if catcher in tried else tried
        for place in {plan.probe, plan.function}:
            self._passes[place].update(passed[:_SHORTLIST])
            if catcher:
                self._catches[place][catcher] += 1

    def _cheap_and_varied(self, tests: tuple[str, ...]) -> list[str]:
        """Tests that run the same statements, or are cases of one function, tend to pass together."""
        seen, price = Counter[object](), {}
        for name in sorted(tests, key=self._cost.__getitem__):
            statements, function = tuple(self._tests[name].hits), name.partition("[")[0]
            seen.update((statements, function))
            price[name] = self._cost[name] * seen[statements] * seen[function] ** 0.5
        return heapq.nsmallest(2 * _SHORTLIST, tests, key=price.__getitem__)
