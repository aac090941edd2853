"""What all the fakes share: every method of a generator, made from two kinds of draw."""

import operator
import random
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

lazy from caughtby.testing.rng.numpy_generator import FakeGenerator

if TYPE_CHECKING:
    import numpy as np

type Draw = int | float  # the answer to `below(n)` or to `random()`


class FakeRng(random.Random):
    """A `random.Random` that also has `below`. A subclass defines `draw_below`, and may define `random`."""

    gauss_next = None

    def __init__(self) -> None:
        """`Random.__init__` is left out, as all that it does is seed."""

    def __init_subclass__(cls) -> None:
        """Random's would make the integers of a subclass that defines `random` out of its floats."""

    def draw_below(self, n: int) -> int:
        """The answer to `below(n)`, once `n` is known to be an int of at least 1."""
        raise NotImplementedError(f"{type(self).__name__} must define draw_below(n)")

    def below(self, n: int) -> int:
        """An integer from 0 to n - 1. It takes a draw even when n is 1."""
        if (n := operator.index(n)) < 1:
            raise ValueError(f"below(n) needs an n of at least 1, got {n}")
        return self.draw_below(n)

    def random(self) -> float:
        """A float in [0, 1)."""
        return (self.below(2**27) * 2**26 + self.below(2**26)) / 2**53  # many sources stop at 32 bits

    def numpy(self) -> np.random.Generator:
        """A `numpy.random.Generator` that takes its draws from this fake."""
        return FakeGenerator(self)

    def _randbelow(self, n: int) -> int:
        # Random's hook for randrange, choice and shuffle. Without it they draw bits until some fit.
        return self.below(n)

    def getrandbits(self, k: int, /) -> int:
        if (k := operator.index(k)) < 0:
            raise ValueError(f"the number of bits must not be negative, got {k}")
        return self.below(1 << k)

    def sample[T](self, population: Sequence[T], k: int, *, counts: Iterable[int] | None = None) -> list[T]:
        """Takes k draws. For a long population, Random's draws again after a repeat, which need not end."""
        if counts is not None or not isinstance(population, Sequence) or not 0 <= k <= len(population):
            return super().sample(population, k, counts=counts)  # it raises, or comes back without counts
        chosen, moved = [], dict[int, int]()
        for last in reversed(range(len(population) - k, len(population))):
            place = self.below(last + 1)
            chosen.append(population[moved.get(place, place)])
            moved[place] = moved.get(last, last)
        return chosen

    def normalvariate(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        """The same as `gauss`. Random's never ends if every draw is 0.0, which Hypothesis tries first."""
        return self.gauss(mu, sigma)

    def binomialvariate(self, n: int = 1, p: float = 0.5) -> int:
        """Takes a float for each trial. Random's takes logarithms, which cannot be enumerated."""
        if n < 0 or not 0 <= p <= 1:
            raise ValueError(f"n must not be negative and p must be from 0 to 1, got {n} and {p}")
        return sum(1 for _ in range(n) if self.random() < p)

    def getstate(self) -> tuple[Any, ...]:
        """Plain data that tells this fake from another of its kind. It cannot be restored."""
        return ()

    def setstate(self, state: object) -> NoReturn:
        raise NotImplementedError(f"{type(self).__name__} cannot go back to an earlier state")

    def seed(self, a: object = None, version: int = 2) -> NoReturn:
        raise NotImplementedError(f"{type(self).__name__} cannot be seeded, as the test chooses its draws")

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"{type(self).__name__} cannot be copied, as the test would not see the copy's draws")
