"""Span corruption: hide whole spans of a text behind sentinels, and ask for them back.

text     0 1 2 3 4 5 6 7 8 9
mask     . . . . x x x . . x
inputs   0 1 2 3 S0 7 8 S1
targets  S0 4 5 6 S1 9
"""

from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike, NDArray

from impl.pcg32 import Rng

Ids = NDArray[np.int64]


def noise_span_counts(length: int, noise_density: float, mean_noise_span: float) -> tuple[int, int]:
    """How many of `length` tokens are noise, and in how many spans. Chance plays no part in this."""
    if length < 2:
        raise ValueError(f"length must be at least 2, got {length}")
    if not 0 < noise_density < 1:
        raise ValueError(f"noise_density must be strictly between 0 and 1, got {noise_density}")
    if not mean_noise_span >= 1:  # so written to refuse NaN too
        raise ValueError(f"mean_noise_span must be at least 1, got {mean_noise_span}")

    # Python's round, like numpy's, sends a half to the even neighbour: round(2.5) is 2.
    n_noise = round(length * noise_density)
    n_noise = min(max(n_noise, 1), length - 1)
    n_spans = round(n_noise / mean_noise_span)
    n_spans = max(n_spans, 1)
    n_spans = min(n_spans, length - n_noise)  # each span needs a kept token before it
    return n_noise, n_spans


def _random_split(total: int, parts: int, rng: Rng) -> Ids:
    """`parts` positive lengths that add up to `total`, every such split as likely as any other."""
    # One flag for each gap between neighbours, shuffled by Fisher-Yates from the end.
    cut_after = [gap < parts - 1 for gap in range(total - 1)]
    for i in reversed(range(1, len(cut_after))):
        j = rng.below(i + 1)
        cut_after[i], cut_after[j] = cut_after[j], cut_after[i]
    ends = np.flatnonzero([*cut_after, True]) + 1
    return np.diff(ends, prepend=0)


def random_spans_noise_mask(
    length: int, noise_density: float, mean_noise_span: float, rng: Rng
) -> NDArray[np.bool_]:
    """True where a token is noise. Runs alternate: the first is kept, the last is noise."""
    n_noise, n_spans = noise_span_counts(length, noise_density, mean_noise_span)
    noise_lengths = _random_split(n_noise, n_spans, rng)
    kept_lengths = _random_split(length - n_noise, n_spans, rng)
    run_lengths = np.column_stack([kept_lengths, noise_lengths]).ravel()
    return np.repeat([False, True] * n_spans, run_lengths)


def as_token_ids(ids: ArrayLike) -> list[int]:
    """One text as a list of Python integers, whatever integer type it came in."""
    array = np.asarray(ids)
    if array.ndim != 1 or not np.issubdtype(array.dtype, np.integer):
        raise ValueError(f"ids must be 1-D integers, got {array.dtype} of shape {array.shape}")
    return list(array.tolist())


def span_corrupt(
    ids: ArrayLike,
    noise_density: float,
    mean_noise_span: float,
    sentinel_start_id: int,
    rng: Rng,
    eos_id: int | None = None,
) -> tuple[Ids, Ids]:
    """The inputs and targets for one text. Span k goes by the sentinel `sentinel_start_id - k`."""
    tokens = as_token_ids(ids)
    _, n_spans = noise_span_counts(len(tokens), noise_density, mean_noise_span)
    lowest_sentinel = int(sentinel_start_id) - (n_spans - 1)
    if lowest_sentinel < 0:
        raise ValueError(f"no room for {n_spans} sentinels counting down from {sentinel_start_id}")
    for token in tokens:
        if lowest_sentinel <= token <= sentinel_start_id:
            raise ValueError(f"id {token} collides with sentinels {lowest_sentinel} to {sentinel_start_id}")

    mask = random_spans_noise_mask(len(tokens), noise_density, mean_noise_span, rng)
    inputs: list[int] = []
    targets: list[int] = []
    sentinel = int(sentinel_start_id)
    for is_noise, positions in groupby(range(len(tokens)), key=lambda position: mask[position]):
        run = [tokens[position] for position in positions]
        if is_noise:
            inputs.append(sentinel)
            targets += [sentinel, *run]
            sentinel -= 1
        else:
            inputs += run
    if eos_id is not None:  # 0 is an id like any other
        inputs.append(eos_id)
        targets.append(eos_id)
    return np.array(inputs, dtype=np.int64), np.array(targets, dtype=np.int64)
