"""A `numpy.random.Generator` that takes its draws from a fake."""

import math
from bisect import bisect_right
from collections.abc import Callable
from fractions import Fraction
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from caughtby.testing.rng.unknown_float import UnknownFloat

if TYPE_CHECKING:
    from caughtby.testing.rng.base import FakeRng

# Each call goes to a real generator first, for numpy's own errors and the type and shape of the result.
_REAL: Any = np.random.default_rng(0)


class FakeGenerator(np.random.Generator):
    """Its results have numpy's distribution, but not the values that numpy makes from the same bits."""

    def __init__(self, rng: FakeRng) -> None:
        super().__init__(_REAL.bit_generator)
        self._rng = rng

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: bool = False
    ) -> Any:
        def draw(low: int, high: int) -> int:
            return int(low) + self._rng.below(int(high) - int(low) + bool(endpoint))

        like = _REAL.integers(low, high, size, dtype, endpoint)
        return _filled(like, draw, *((0, low) if high is None else (low, high)))

    def random(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        def draw() -> float:
            value = self._rng.random()
            if np.dtype(dtype) == np.float32 and isinstance(value, float):
                return int(value * 2**24) / 2**24  # rounding could give 1
            return value

        return _into(out, _filled(_REAL.random(size, dtype, out), draw))

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return _filled(_REAL.uniform(low, high, size), self._rng.uniform, low, high)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return _filled(_REAL.binomial(n, p, size), self._rng.binomialvariate, np.asarray(n, np.int64), p)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return _filled(_REAL.normal(loc, scale, size), self._rng.gauss, loc, scale)

    def standard_normal(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        return _into(out, _filled(_REAL.standard_normal(size, dtype, out), self._rng.gauss))

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        return _filled(_REAL.exponential(scale, size), lambda mean: mean * self._rng.expovariate(), scale)

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        like = _REAL.choice(a, size, replace, p, axis, shuffle)
        items = np.asarray(a)
        n = items.shape[axis] if items.ndim else int(items)
        places = np.empty(() if size is None else size, np.int64)
        if p is not None:
            places.flat = _weighted(self._rng, np.asarray(p, np.float64).tolist(), places.size, replace)
        elif replace:
            places.flat = [self._rng.below(n) for _ in range(places.size)]
        elif shuffle:
            places.flat = self._rng.sample(range(n), places.size)
        else:
            places.flat = _unshuffled_sample(self._rng, n, places.size)
        if not items.ndim:
            return int(places) if size is None else places
        if size is not None and not like.ndim:
            return items.take(places.ravel()).reshape(())
        return items.take(places, axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        _REAL.shuffle(x.copy() if isinstance(x, np.ndarray) else list(x), axis)
        if isinstance(x, np.ndarray):
            order = list(range(x.shape[axis]))
            self._rng.shuffle(order)
            x[...] = x.take(order, axis)
        else:
            self._rng.shuffle(x)

    def permutation(self, x: Any, axis: int = 0) -> Any:
        _REAL.permutation(x, axis)
        items, axis = (np.arange(x), 0) if isinstance(x, int | np.integer) else (np.array(x), axis)
        self.shuffle(items, axis)
        return items

    def __reduce__(self) -> tuple[Any, ...]:
        return FakeGenerator, (self._rng,)

    def __repr__(self) -> str:
        return f"{self._rng!r}.numpy()"

    __str__ = __repr__


def _filled(like: Any, draw: Callable[..., Any], *parameters: Any) -> Any:
    """A result of the type and shape of `like`, with one call of `draw` for each item, in C order."""
    shape = np.shape(like)
    if not math.prod(shape):
        return like
    columns = [np.broadcast_to(parameter, shape).ravel().tolist() for parameter in parameters]
    values = [draw(*(column[index] for column in columns)) for index in range(math.prod(shape))]
    is_known = not any(isinstance(value, UnknownFloat) for value in values)
    if isinstance(like, np.ndarray):
        return np.array(values, like.dtype if is_known else object).reshape(shape)
    return type(like)(values[0]) if is_known else values[0]


def _into(out: Any, values: Any) -> Any:
    if out is None:
        return values
    out[...] = values
    return out


def _weighted(rng: FakeRng, p: list[float], count: int, replace: bool) -> list[int]:
    """One `random()` for each, which picks the first place whose cumulative probability exceeds it."""
    weights, places = [*map(Fraction, p)], []
    totals: list[Any] = []
    for _ in range(count):
        totals = totals or list(accumulate(weights))
        draw = rng.random()
        exact = (
            Fraction(draw) if isinstance(draw, float) else draw
        )  # a float could round up to the last total
        places.append(bisect_right(totals, exact * totals[-1]))
        if not replace:
            weights[places[-1]], totals = Fraction(0), []
    return places


def _unshuffled_sample(rng: FakeRng, n: int, count: int) -> list[int]:
    """Floyd's algorithm, as in numpy: each set is equally likely, and each order is not."""
    chosen: dict[int, None] = {}
    for last in range(n - count, n):
        place = rng.below(last + 1)
        chosen[last if place in chosen else place] = None
    return list(chosen)


def _refuse_the_rest() -> None:
    """An inherited method would draw from real bits, unseen by the test."""
    public = [name for name in dir(np.random.Generator) if not name.startswith("_")]
    offered = ", ".join(name for name in public if name in vars(FakeGenerator))

    def refusal(name: str) -> Callable[..., NoReturn]:
        def refuse(*_: object, **__: object) -> NoReturn:
            raise NotImplementedError(f"a fake numpy generator has no {name}. It has {offered}")

        return refuse

    for name in public:
        if name not in vars(FakeGenerator):
            is_method = callable(getattr(np.random.Generator, name))
            setattr(FakeGenerator, name, refusal(name) if is_method else property(refusal(name)))


_refuse_the_rest()
