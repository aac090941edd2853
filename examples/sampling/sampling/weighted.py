"""Draws in which some items have more chance than others."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from random import Random

import numpy as np
from numpy.typing import NDArray


def weighted_index(weights: Sequence[float], rng: Random) -> int:
    """An index, with a chance in proportion to its weight.

    It is the first whose running total exceeds `rng.random()` times the sum. Raises ValueError if a weight
    is negative, or none is positive.
    """
    if not any(weights) or min(weights) < 0:
        raise ValueError(f"weights must not be negative, and one must be positive, got {weights}")
    totals = list(accumulate(weights))
    return bisect_right(totals, rng.random() * totals[-1])


def top_p(probs: NDArray[np.float64], p: float, rng: np.random.Generator) -> int:
    """A token from the nucleus, with a chance in proportion to its probability. `probs` is not changed.

    The nucleus is the fewest likeliest tokens whose probabilities add up to p or more. Of equally likely
    tokens, the lower comes first. Raises ValueError unless 0 < p <= 1.
    """
    if not 0 < p <= 1:
        raise ValueError(f"p must be above 0 and at most 1, got {p}")
    ranked = np.argsort(-probs, kind="stable")
    size = np.searchsorted(np.cumsum(probs[ranked]), p) + 1
    nucleus = ranked[:size]
    return int(rng.choice(nucleus, p=probs[nucleus] / probs[nucleus].sum()))
