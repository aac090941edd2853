"""What `random()` gives during an enumeration: a number that is narrowed down as the code asks about it."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral, Real
from typing import Any, NoReturn


class EnumerationError(Exception):
    """The scripts of some code cannot all be listed."""


@dataclass(eq=False)
class Interval:
    """Where one draw of `random()` can still lie. `choose(n)` picks one of n branches."""

    choose: Callable[[int], int]
    fail: Callable[[str], NoReturn]
    low: Fraction = Fraction(0)
    high: Fraction = Fraction(1)


class UnknownFloat:
    """`scale * draw + shift`, in exact arithmetic, where the scale is not 0.

    It is no subclass of float, as functions written in C would then read a value that it does not have.
    """

    def __init__(self, draw: Interval, scale: Fraction = Fraction(1), shift: Fraction = Fraction(0)) -> None:
        self._draw, self._scale, self._shift = draw, scale, shift

    def _with(self, scale: Fraction, shift: Fraction) -> Any:
        return UnknownFloat(self._draw, scale, shift) if scale else shift

    def _ends(self) -> list[Fraction]:
        return sorted(self._scale * end + self._shift for end in (self._draw.low, self._draw.high))

    def _narrow(self, low: Fraction | int, high: Fraction | int) -> None:
        draw = self._draw
        low, high = sorted((end - self._shift) / self._scale for end in (low, high))
        draw.low, draw.high = max(draw.low, low), min(draw.high, high)

    def _sign(self) -> int:
        """-1 or 1. Any one value, 0 included, has no probability."""
        low, high = self._ends()
        if low < 0 < high:
            low, high = (Fraction(0), high) if self._draw.choose(2) else (low, Fraction(0))
            self._narrow(low, high)
        return 1 if high > 0 else -1

    def _exact(self, number: Any) -> Fraction:
        if isinstance(number, UnknownFloat):
            self._refuse()
        if isinstance(number, Integral):
            return Fraction(int(number))  # numpy's integers overflow
        return Fraction(number) if math.isfinite(number) else self._refuse()

    def _compare(self, holds: Callable[[Any, Any], bool], other: Any) -> Any:
        if not isinstance(other, Real | UnknownFloat):
            return NotImplemented  # an array then asks again for each of its items
        if isinstance(other, Real) and not math.isfinite(other):
            return holds(0, other)
        gap = self - other
        return holds(gap._sign() if isinstance(gap, UnknownFloat) else gap, 0)

    def __lt__(self, other: Any) -> Any:
        return self._compare(operator.lt, other)

    def __le__(self, other: Any) -> Any:
        return self._compare(operator.le, other)

    def __gt__(self, other: Any) -> Any:
        return self._compare(operator.gt, other)

    def __ge__(self, other: Any) -> Any:
        return self._compare(operator.ge, other)

    def __eq__(self, other: object) -> Any:
        return self._compare(operator.eq, other)

    def __add__(self, other: Any) -> Any:
        if isinstance(other, UnknownFloat) and other._draw is self._draw:
            return self._with(self._scale + other._scale, self._shift + other._shift)
        if not isinstance(other, Real | UnknownFloat):
            return NotImplemented
        return self._with(self._scale, self._shift + self._exact(other))

    def __mul__(self, other: Any) -> Any:
        if not isinstance(other, Real | UnknownFloat):
            return NotImplemented
        factor = self._exact(other)
        return self._with(self._scale * factor, self._shift * factor)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return -(-self + other)  # `-other` would wrap around for an unsigned numpy integer

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: Any) -> Any:
        return self * (1 / self._exact(other)) if isinstance(other, Real | UnknownFloat) else NotImplemented

    def __floordiv__(self, other: Any) -> Any:
        return math.floor(self / other)

    def __abs__(self) -> Any:
        return self * self._sign()

    def __floor__(self) -> int:
        low, high = self._ends()
        first = math.floor(low)
        whole = first + self._draw.choose(math.ceil(high) - first)
        self._narrow(whole, whole + 1)
        return whole

    def __ceil__(self) -> int:
        return math.floor(self) + 1

    def __trunc__(self) -> int:
        whole = math.floor(self)
        return whole + (whole < 0)

    __int__ = __trunc__

    def __round__(self, digits: int | None = None) -> Any:
        return math.floor(self + 0.5) if digits is None else self._refuse()

    def _refuse(self, *_: object) -> NoReturn:
        self._draw.fail(
            "the code needs the value of a random float, which has too many to list. A float can be "
            "compared with a number, scaled, shifted or rounded to an int, but not combined with another "
            "draw, given to a function such as log, or returned"
        )

    __float__ = __hash__ = __pow__ = __rpow__ = __rtruediv__ = __mod__ = _refuse
    log = log1p = log2 = exp = sqrt = sin = cos = _refuse  # what numpy's functions call on an object

    def __repr__(self) -> str:
        low, high = self._ends()
        return f"<a random float from {low} to {high}>"
