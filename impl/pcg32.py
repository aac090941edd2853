"""A small random number generator whose draws are the same on every machine."""

import operator
from typing import Protocol

MULTIPLIER = 6364136223846793005


class Rng(Protocol):
    """All that span corruption asks of a generator."""

    def below(self, n: int) -> int:
        """A uniform integer from 0 to n - 1."""


class PCG32:
    """O'Neill's PCG-XSH-RR, with 64 bits of state and 32 bits of output."""

    def __init__(self, seed: int, stream: int = 54) -> None:
        # operator.index turns numpy's integers, which overflow, into Python's.
        self._increment = 2 * operator.index(stream) + 1
        self._state = 0
        self._step()
        self._state += operator.index(seed)
        self._step()

    def _step(self) -> None:
        self._state = (self._state * MULTIPLIER + self._increment) % 2**64

    def next_u32(self) -> int:
        """32 random bits: the old state, xor-shifted, then rotated by its own top five bits."""
        state = self._state
        self._step()
        bits = (((state >> 18) ^ state) >> 27) % 2**32
        rotation = state >> 59
        return (bits >> rotation | bits << (32 - rotation)) % 2**32

    def below(self, n: int) -> int:
        """A uniform integer from 0 to n - 1. It takes a draw even when n is 1."""
        if not 1 <= n <= 2**32:
            raise ValueError(f"n must be from 1 to 2**32, got {n}")
        # Unless n divides 2**32, some remainders would come up once too often: reject that surplus.
        surplus = 2**32 % n
        draw = self.next_u32()
        while draw < surplus:
            draw = self.next_u32()
        return draw % n

    def uniform(self) -> float:
        """A uniform float in [0, 1), with all 53 bits random."""
        high, low = self.next_u32() >> 5, self.next_u32() >> 6
        return (high * 2**26 + low) / 2**53
