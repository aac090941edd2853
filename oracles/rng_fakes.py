"""Stand-ins for a random number generator, so that a test can choose or watch each draw."""

from collections.abc import Callable, Iterable
from typing import Self

from hypothesis import strategies as st


class ScriptedRng:
    """Replays the given draws. Use it in a `with` block, which fails if any are left over."""

    def __init__(self, draws: Iterable[int]) -> None:
        self._left = list(draws)

    def below(self, n: int) -> int:
        if not self._left:
            raise AssertionError(f"the script ran dry at below({n})")
        draw = self._left.pop(0)
        if not 0 <= draw < n:
            raise AssertionError(f"the scripted draw {draw} is out of range for below({n})")
        return draw

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None and self._left:
            raise AssertionError(f"draws left over: {self._left}")


class RecordingRng:
    """Passes each draw on to `below`, noting the bound asked for and the value given."""

    def __init__(self, below: Callable[[int], int]) -> None:
        self._below = below
        self.calls: list[int] = []
        self.values: list[int] = []

    def below(self, n: int) -> int:
        self.calls.append(n)
        self.values.append(self._below(n))
        return self.values[-1]


class HypothesisRng:
    """Lets Hypothesis choose each draw, so that a failure shrinks to the simplest shuffle."""

    def __init__(self, data: st.DataObject) -> None:
        self._data = data

    def below(self, n: int) -> int:
        return self._data.draw(st.integers(0, n - 1), label=f"below({n})")
