"""Draws in which every item has the same chance."""

from collections.abc import Iterable
from random import Random


def shuffled[T](items: Iterable[T], rng: Random) -> list[T]:
    """A new list, with every order equally likely.

    From the last place down to the second, each swaps with one up to and including itself, by `randrange`.
    """
    order = list(items)
    for place in reversed(range(1, len(order))):
        other = rng.randrange(place + 1)
        order[place], order[other] = order[other], order[place]
    return order


def reservoir[T](stream: Iterable[T], k: int, rng: Random) -> list[T]:
    """k items of a stream that is read once, with every set equally likely; all of a shorter stream.

    The first k fill the slots. After those, the stream's nth item draws `randrange(n)`, and takes
    that slot if there is one. Raises ValueError if k is negative.
    """
    if k < 0:
        raise ValueError(f"k must not be negative, got {k}")
    kept: list[T] = []
    for seen, item in enumerate(stream, start=1):
        if seen <= k:
            kept.append(item)
        elif (slot := rng.randrange(seen)) < k:
            kept[slot] = item
    return kept
