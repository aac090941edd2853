"""Attention with linear biases: each head lowers a key's score in proportion to its distance."""

import torch
from torch import Tensor


def _geometric(n_heads: int) -> list[float]:
    return [2 ** (-8 * head / n_heads) for head in range(1, n_heads + 1)]


def alibi_slopes(n_heads: int) -> Tensor:
    """Float32, [n_heads]. For a power of two, head h, counted from 1, has the slope 2^(-8h / n_heads).

    Any other count takes the slopes of the power of two below it, then the first, third, fifth and so on of
    the power above it. Raises ValueError if there is no head.
    """
    if n_heads < 1:
        raise ValueError(f"n_heads must be at least 1, got {n_heads}")
    power = 1 << (n_heads.bit_length() - 1)
    slopes = _geometric(power) + _geometric(2 * power)[::2]
    return torch.tensor(slopes[:n_heads])


def alibi_bias(n_heads: int, q_len: int, k_len: int) -> Tensor:
    """What to add to a decoder's scores, [n_heads, q_len, k_len]: -slope * distance, and -inf for the future.

    The queries are the last `q_len` of the `k_len` tokens. Raises ValueError unless 1 <= q_len <= k_len.
    """
    if not 1 <= q_len <= k_len:
        raise ValueError(f"q_len must be from 1 to k_len, got {q_len} and {k_len}")
    queries = torch.arange(k_len - q_len, k_len)
    distance = queries[:, None] - torch.arange(k_len)
    bias = -alibi_slopes(n_heads)[:, None, None] * distance
    return bias.masked_fill(distance < 0, -torch.inf)
