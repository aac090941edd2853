"""Generators whose draws a test chooses, watches or leaves to Hypothesis."""

import random
from collections import deque
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, Self

from hypothesis import strategies as st

from caughtby.testing.rng.base import Draw, FakeRng

if TYPE_CHECKING:
    import numpy as np


class ScriptedRng(FakeRng):
    """Replays the given draws: an int for each `below(n)` and a float for each `random()`.

    Use it in a `with` block, which fails if any are left over.
    """

    def __init__(self, draws: Iterable[Draw]) -> None:
        self._left = deque(draws)
        self._complaint = ""
        for draw in self._left:
            if not isinstance(draw, Real):
                raise TypeError(f"a script holds ints and floats, got {draw!r}")

    def draw_below(self, n: int) -> int:
        return int(self._next(f"below({n})", "an int", n))

    def random(self) -> float:
        return float(self._next("random()", "a float", 1))

    def _next(self, call: str, kind: str, bound: int) -> Draw:
        if not self._left:
            self._fail(f"the script ran dry at {call}")
        draw = self._left.popleft()
        if kind != ("an int" if isinstance(draw, Integral) else "a float"):
            self._fail(f"{call} needs {kind}, but the script has {draw} next")
        if not 0 <= draw < bound:
            self._fail(f"the scripted draw {draw} is out of range for {call}")
        return draw

    def _fail(self, complaint: str) -> NoReturn:
        self._complaint = self._complaint or complaint
        raise AssertionError(complaint)

    def getstate(self) -> tuple[Any, ...]:
        return tuple(self._left)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.getstate(),)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        # The code under test may have caught the complaint.
        if error_type is None and (self._complaint or self._left):
            raise AssertionError(self._complaint or f"draws left over: {list(self._left)}")

    def __repr__(self) -> str:
        return f"ScriptedRng({list(self._left)})"


class _HasBelow(Protocol):
    def below(self, n: int, /) -> int: ...


class _FromFunction(FakeRng):
    def __init__(self, below: Callable[[int], int]) -> None:
        self._below = below

    def draw_below(self, n: int) -> int:
        return self._below(n)


class RecordingRng(FakeRng):
    """Passes each draw on to a generator, or to a function like `below`, and notes it.

    `calls` has the n of each `below(n)`, and None for each `random()`. `values` has the answers, as a script.
    """

    def __init__(
        self, source: random.Random | np.random.Generator | _HasBelow | Callable[[int], int]
    ) -> None:
        self._below, self._random = _draws_of(source)
        self.calls: list[int | None] = []
        self.values: list[Draw] = []

    def draw_below(self, n: int) -> int:
        self.calls.append(n)
        self.values.append(value := self._below(n))
        return value

    def random(self) -> float:
        self.calls.append(None)
        self.values.append(value := self._random())
        return value

    def getstate(self) -> tuple[Any, ...]:
        return tuple(self.calls), tuple(self.values)


def _draws_of(source: Any) -> tuple[Callable[[int], int], Callable[[], float]]:
    if isinstance(source, random.Random):
        return source.randrange, source.random
    if hasattr(source, "integers"):
        return lambda n: int(source.integers(n, dtype="uint64")), source.random
    below = getattr(source, "below", source)
    if not callable(below) or isinstance(source, type):
        raise TypeError(
            "RecordingRng takes a random.Random, a numpy.random.Generator, an object with below(n) "
            f"or a function like it, got {source!r}"
        )
    return below, _FromFunction(below).random


class HypothesisRng(FakeRng):
    """Lets Hypothesis choose each draw, so that a failure shrinks to the simplest draws."""

    def __init__(self, data: st.DataObject) -> None:
        if not isinstance(data, st.DataObject):
            raise TypeError(f"HypothesisRng takes the argument that @given(st.data()) gives, got {data!r}")
        self._data = data

    def draw_below(self, n: int) -> int:
        return self._data.draw(st.integers(0, n - 1), label=f"below({n})")

    def random(self) -> float:
        return self._data.draw(_UNIT_FLOATS, label="random()")


# A real generator gives only multiples of 2**-53, so code need not cope with 5e-324.
_UNIT_FLOATS = st.floats(0, 1, exclude_max=True).map(lambda value: int(value * 2**53) / 2**53)
