"""Guesses which tests will catch a mutant soonest. A bad guess costs time, never a verdict."""

import heapq
from collections import Counter, defaultdict

from caughtby.engine.reach import Plan, Reach

FEW_EXAMPLES = 12
_OVERHEAD = 0.0005  # seconds that pytest itself spends on a test
_REIMPORT = 0.02
_TWO_FORKS = 0.02
_SHORTLIST = 16


class Ordering:
    def __init__(self, reach: Reach) -> None:
        self._reach = reach
        self._cost: dict[str, float] = {}
        for name, test in reach.tests.items():
            seconds = test.replay_seconds if test.replay_seconds is not None else test.case.seconds
            self._cost[name] = _OVERHEAD + seconds / (4 if test.case.generated else 1)
        self._total = sum(self._cost.values())
        self.unfit: set[str] = set()  # they were seen to spoil a shared process
        self._files: dict[str, str] = {}
        self._recent: dict[str, dict[str, None]] = defaultdict(dict)
        self._shortlists: dict[tuple[str, ...], list[str]] = {}
        self._kills: dict[object, Counter[str]] = defaultdict(Counter)
        self._passes: dict[object, Counter[str]] = defaultdict(Counter)

    def is_small(self) -> bool:
        return self._total < _TWO_FORKS

    def shares(self, count: int) -> list[tuple[str, ...]]:
        """The suite, cut into at most this many stretches that take about as long as each other."""
        shares, spent = defaultdict[int, list[str]](list), 0.0
        for name in self._reach.names if count else ():
            shares[int(count * (spent + self._cost[name] / 2) / self._total)].append(name)
            spent += self._cost[name]
        return list(map(tuple, shares.values()))

    def quick(self, plan: Plan, unreliable: set[str]) -> tuple[str, ...]:
        """The likeliest tests that can share a process, for about the price of two forks."""
        chosen, spent = [], 0.0
        for name in self.shortlist(plan):
            fits = name not in self.unfit and name not in unreliable and self._reach.stands_alone(name)
            if fits and self._reach.tests[name].case.path not in plan.reimport and spent < _TWO_FORKS:
                chosen.append(name)
                spent += self._cost[name]
        return tuple(chosen)

    def rounds(self, plan: Plan, passed: tuple[str, ...]) -> list[tuple[str, ...]]:
        """Selections to run, a process for each. The last has every test that reaches the mutant."""
        reach = self._reach
        likely = tuple(name for name in self.shortlist(plan) if name not in passed)
        everything = reach.prepared(plan.tests)
        ordered = len(everything) > len(plan.tests) or any(
            reach.tests[name].changes for name in everything[:-1]
        )
        last = everything if ordered else tuple(dict.fromkeys((*likely, *plan.tests)))
        tries = [likely] if passed else [likely[:1], likely]
        selections = (
            dict.fromkeys(map(reach.prepared, tries)) if likely and (ordered or plan.reimport) else ()
        )
        odds = 8 if passed else 3  # against a catch; a mutant that got through its sprint is mostly missed
        return [
            *(some for some in selections if odds * self._price(plan, some) < self._price(plan, last)),
            last,
        ]

    def _price(self, plan: Plan, tests: tuple[str, ...]) -> float:
        files = plan.reimport and plan.reimport.intersection(
            self._reach.tests[name].case.path for name in tests
        )
        return _TWO_FORKS / 2 + _REIMPORT * len(files) + sum(map(self._cost.__getitem__, tests))

    def shortlist(self, plan: Plan) -> list[str]:
        here, near = self._places(plan)
        kills_here, kills_near = self._kills[here], self._kills[near]
        passes_here, passes_near = self._passes[here], self._passes[near]
        proven = set(plan.tests).intersection(list(kills_near))

        def promise(name: str) -> float:
            kills = 4 * kills_here.get(name, 0) + kills_near.get(name, 0)
            passes = 4 * passes_here.get(name, 0) + passes_near.get(name, 0)
            cost = self._cost[name] + _REIMPORT * (self._reach.tests[name].case.path in plan.reimport)
            return (kills + 0.3) / (kills + passes + 1) / cost

        return heapq.nlargest(
            _SHORTLIST, dict.fromkeys([*self._varied(plan.tests), *sorted(proven)]), key=promise
        )

    def for_import(self, path: str, probes: range) -> list[tuple[str, ...]]:
        """For an edit that acts on import: the module's recent catchers, then a file that uses it."""
        recent = self._reach.in_order(list(self._recent[path])[-3:])
        files = [self._reach.tests[name].case.path for name in list(self._recent[path])[-1:]]
        whole = [tuple(self._reach.in_file[file]) for file in files or [self._heaviest_user(path, probes)]]
        selections = dict.fromkeys(self._reach.prepared(tests) for tests in [recent, *whole] if tests)
        return [
            tests
            for tests in selections
            if 3 * self._import_price(tests) < self._import_price(self._reach.names)
        ]

    def _import_price(self, tests: tuple[str, ...]) -> float:
        files = {self._reach.tests[name].case.path for name in tests}
        collected = sum(len(self._reach.in_file[file]) for file in files)
        return 2 * _TWO_FORKS + _OVERHEAD / 5 * collected + sum(map(self._cost.__getitem__, tests))

    def _heaviest_user(self, path: str, probes: range) -> str:
        if path not in self._files:
            used, cost = defaultdict[str, set[int]](set), defaultdict[str, float](float)
            for name, test in self._reach.tests.items():
                used[test.case.path].update(hit for hit in test.trace.hits if hit in probes)
                cost[test.case.path] += self._cost[name]
            self._files[path] = max(used, key=lambda file: len(used[file]) / (0.1 + cost[file]), default="")
        return self._files[path]

    def learn(self, plan: Plan, passed: tuple[str, ...], killer: str | None) -> None:
        for place in self._places(plan):
            self._passes[place].update(passed[:_SHORTLIST])
            if killer:
                self._kills[place][killer] += 1

    def learn_file(self, path: str, killer: str) -> None:
        if killer in self._reach.tests:
            self._recent[path].pop(killer, None)
            self._recent[path][killer] = None

    def _places(self, plan: Plan) -> tuple[object, object]:
        assert plan.change
        near = [(swap.path, swap.line) for swap in plan.change.swaps] or plan.change.paths
        return plan.probe, near[0]

    def _varied(self, tests: tuple[str, ...]) -> list[str]:
        """Cheap tests that take different paths: those that take the same one tend to pass together."""
        if tests not in self._shortlists:
            seen, price = Counter[object](), {}
            for name in sorted(tests, key=self._cost.__getitem__):
                route = frozenset(self._reach.tests[name].trace.hits)
                seen.update((route, function := name.partition("[")[0]))
                price[name] = self._cost[name] * seen[route] * seen[function] ** 0.5
            self._shortlists[tests] = heapq.nsmallest(2 * _SHORTLIST, tests, key=price.__getitem__)
        return self._shortlists[tests]
