"""Runs code on every script of draws, which gives its distribution exactly."""

import math
from collections.abc import Callable, Hashable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple, NoReturn, cast

from caughtby.testing.rng.base import Draw, FakeRng
from caughtby.testing.rng.unknown_float import EnumerationError, Interval, UnknownFloat

MAX_SCRIPTS = 100_000
MAX_CHOICES = 1_000  # in one script


class Run[T](NamedTuple):
    script: tuple[Draw, ...]  # for ScriptedRng; a float stands for all those that take the same branches
    probability: Fraction
    result: T


class _Choice(NamedTuple):
    taken: int
    among: int


class _PathRng(FakeRng):
    """Takes the planned branches, and after them always the first."""

    def __init__(self, plan: list[_Choice], earlier_scripts: int, limit: int) -> None:
        self.path: list[_Choice] = []
        self._plan, self._limit = plan, limit
        self._known_scripts = earlier_scripts + 1
        self._draws: list[_Choice | Interval] = []
        self._complaint = ""
        self._is_over = False

    def draw_below(self, n: int) -> int:
        self._draws.append(choice := _Choice(self._choose(n), n))
        return choice.taken

    def random(self) -> float:
        self._draws.append(draw := Interval(self._choose, self._fail))
        return cast(float, UnknownFloat(draw))

    def _choose(self, n: int) -> int:
        if self._is_over:
            self._fail(
                "a draw was used after the code had returned. Return a list, not an iterator or a float"
            )
        if n == 1:
            return 0
        depth = len(self.path)
        choice = self._plan[depth] if depth < len(self._plan) else _Choice(0, n)
        if choice.among != n:
            self._fail(_UNSTEADY)
        if depth == MAX_CHOICES:
            self._fail(
                f"one script makes more than {MAX_CHOICES:,} choices. "
                "Code that draws again until it likes the result has no end of scripts"
            )
        self._known_scripts += n - 1 - choice.taken  # each branch still to come has at least one
        if self._known_scripts > self._limit:
            self._fail(f"there are more than {self._limit:,} scripts. Use a smaller input, or raise limit=")
        self.path.append(choice)
        return choice.taken

    def _fail(self, complaint: str) -> NoReturn:
        self._complaint = self._complaint or complaint
        raise EnumerationError(complaint)

    def finish[T](self, result: T) -> Run[T]:
        if self._complaint or len(self.path) < len(self._plan):  # the code may have caught the complaint
            raise EnumerationError(self._complaint or _UNSTEADY)
        ways = math.prod(draw.among for draw in self._draws if isinstance(draw, _Choice))
        widths = (draw.high - draw.low for draw in self._draws if isinstance(draw, Interval))
        self._is_over = True
        return Run(self.script(), math.prod(widths, start=Fraction(1, ways)), result)

    def script(self) -> tuple[Draw, ...]:
        return tuple(
            draw.taken if isinstance(draw, _Choice) else float((draw.low + draw.high) / 2)
            for draw in self._draws
        )

    def getstate(self) -> tuple[Any, ...]:
        return tuple(self._plan), len(self._draws)


_UNSTEADY = "the code went two ways on the same draws. It must keep no state and use no other generator"


def every_script[T](code: Callable[[FakeRng], T], *, limit: int = MAX_SCRIPTS) -> Iterator[Run[T]]:
    """Call `code(rng)` once for each way that its draws can go. The probabilities add up to 1.

    Raises EnumerationError beyond `limit` scripts, or 1,000 choices in one of them.
    """
    if not callable(code):
        raise TypeError(f"give a function that takes the generator, as in lambda rng: ..., got {code!r}")
    if not isinstance(limit, int) or limit < 1:
        raise ValueError(f"limit must be an int of at least 1, got {limit!r}")
    return _runs(code, limit)


def _runs[T](code: Callable[[FakeRng], T], limit: int) -> Iterator[Run[T]]:
    plan: list[_Choice] = []
    for earlier in range(limit):
        rng = _PathRng(plan, earlier, limit)
        try:
            result = code(rng)
        except EnumerationError:
            raise
        except Exception as error:
            error.add_note(f"To repeat it, draw from ScriptedRng({list(rng.script())}).")
            raise
        yield rng.finish(result)
        plan = rng.path
        while plan and plan[-1].taken == plan[-1].among - 1:
            plan.pop()
        if not plan:
            return
        plan[-1] = _Choice(plan[-1].taken + 1, plan[-1].among)


def distribution(code: Callable[[FakeRng], object], *, limit: int = MAX_SCRIPTS) -> dict[Any, Fraction]:
    """The exact probability of each result of `code(rng)`. Lists and arrays count as tuples."""
    found: dict[Hashable, Fraction] = {}
    for run in every_script(code, limit=limit):
        key = _as_key(run.result)
        found[key] = found.get(key, 0) + run.probability
    return found


def _as_key(result: object) -> Hashable:
    if hasattr(result, "tolist"):
        result = result.tolist()
    if isinstance(result, list | tuple):
        return tuple(map(_as_key, result))
    if isinstance(result, Iterator):  # it would be a key of its own in each run, and draw nothing
        raise TypeError("a result must not be an iterator. Return list(...) of it")
    if isinstance(result, set):
        return frozenset(result)
    if not isinstance(result, Hashable):
        raise TypeError(f"a result must be a list, set, array or hashable value, got {type(result).__name__}")
    return result
