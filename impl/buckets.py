"""Relative position buckets, and the learned bias that stands in for position embeddings."""

import math

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from impl.pcg32 import PCG32


def _buckets_per_direction(bidirectional: bool, num_buckets: int, max_distance: int) -> int:
    n = num_buckets // 2 if bidirectional else num_buckets
    exact = n // 2
    if exact < 1:
        raise ValueError(f"num_buckets must give each direction at least 2, got {num_buckets}")
    if max_distance <= exact:
        raise ValueError(f"max_distance must exceed the {exact} exact distances, got {max_distance}")
    return n


def t5_relative_bucket(
    rel_pos: ArrayLike, bidirectional: bool, num_buckets: int = 32, max_distance: int = 128
) -> NDArray[np.int64]:
    """The bucket of each relative position, which is the key's position minus the query's.

    Half of a direction's buckets hold one distance each. The rest widen logarithmically up to
    `max_distance`, and the last one takes everything beyond.
    """
    n = _buckets_per_direction(bidirectional, num_buckets, max_distance)
    offset = np.asarray(rel_pos, dtype=np.int64)
    if bidirectional:
        first_bucket = np.where(offset > 0, n, 0)  # keys after the query get the upper half
        distance = np.abs(offset)
    else:
        first_bucket = np.zeros_like(offset)
        distance = np.maximum(-offset, 0)  # the future, which the causal mask hides, is all bucket 0

    # Checkpoints were trained on these very roundings: torch's float32 logarithm, in this order.
    # numpy's logarithm, float64 and exact arithmetic each move a few boundaries.
    exact = n // 2
    log_ratio = torch.log(torch.as_tensor(distance).float() / exact)
    steps = (log_ratio / math.log(max_distance / exact) * (n - exact)).long().numpy()
    far_bucket = np.minimum(exact + steps, n - 1)
    buckets: NDArray[np.int64] = first_bucket + np.where(distance < exact, distance, far_bucket)
    return buckets


class T5RelativeBias(nn.Module):
    """One learned number per bucket and head, to add to the attention scores.

    With `rng`, the table is filled row by row with `rng.uniform()` stretched to [-1, 1).
    """

    def __init__(
        self,
        n_heads: int,
        num_buckets: int = 32,
        max_distance: int = 128,
        bidirectional: bool = True,
        rng: PCG32 | None = None,
    ) -> None:
        super().__init__()
        if n_heads < 1:
            raise ValueError(f"n_heads must be at least 1, got {n_heads}")
        _buckets_per_direction(bidirectional, num_buckets, max_distance)  # refuse bad settings now
        self.num_buckets = num_buckets
        self.max_distance = max_distance
        self.bidirectional = bidirectional
        self.relative_attention_bias = nn.Embedding(num_buckets, n_heads)
        if rng is not None:
            table = [[2 * rng.uniform() - 1 for _ in range(n_heads)] for _ in range(num_buckets)]
            self.relative_attention_bias.weight = nn.Parameter(torch.tensor(table))

    def forward(self, q_len: int, k_len: int, q_offset: int = 0) -> Tensor:
        """The bias, [n_heads, q_len, k_len]. `q_offset` counts the tokens already in a decoder's cache."""
        if q_len < 1 or k_len < 1:
            raise ValueError(f"q_len and k_len must be at least 1, got {q_len} and {k_len}")
        if q_offset < 0:
            raise ValueError(f"q_offset must not be negative, got {q_offset}")

        # The bias is constant along each diagonal, so look every diagonal up just once.
        last_query = q_offset + q_len - 1
        rel_pos = np.arange(q_len + k_len - 1) - last_query  # key minus query, lowest first
        buckets = t5_relative_bucket(rel_pos, self.bidirectional, self.num_buckets, self.max_distance)
        diagonals = self.relative_attention_bias.weight.T[:, buckets]  # [n_heads, q_len + k_len - 1]
        # A query's row is a window of k_len diagonals, and the first window is the last query's.
        return diagonals.unfold(1, k_len, 1).flip(1)
