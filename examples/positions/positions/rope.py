"""Rotary position embeddings: turn each pair of features by an angle that grows with the position.

A query and a key that are turned alike keep their dot product, so a score depends only on their distance.
"""

import torch
from torch import Tensor


def rope_angles(positions: Tensor, rotary_dim: int, base: float = 10_000.0) -> Tensor:
    """Float32 angles, [length, rotary_dim / 2]. Pair i turns by base^(-2i / rotary_dim) for each position.

    Raises ValueError unless `rotary_dim` is even and at least 2.
    """
    if rotary_dim < 2 or rotary_dim % 2:
        raise ValueError(f"rotary_dim must be even and at least 2, got {rotary_dim}")
    exponents = torch.arange(0, rotary_dim, 2, device=positions.device) / rotary_dim
    frequencies = 1 / base**exponents
    return positions.float()[:, None] * frequencies


def apply_rope(
    x: Tensor,
    offset: int = 0,
    base: float = 10_000.0,
    rotary_dim: int | None = None,
    interleaved: bool = False,
) -> Tensor:
    """Turn queries or keys, [..., length, head_dim], counterclockwise, into a new tensor like `x`.

    The first token stands at `offset`, which counts the tokens already in a cache. Only the first
    `rotary_dim` features turn: all by default, and more than all is a ValueError. Feature i pairs with
    i + rotary_dim / 2, as in Llama, or if `interleaved`, feature 2i with 2i + 1, as in GPT-J.
    The result has the dtype and the device of `x`.
    """
    length, head_dim = x.shape[-2:]
    rotary_dim = head_dim if rotary_dim is None else rotary_dim
    if rotary_dim > head_dim:
        raise ValueError(f"rotary_dim must be at most the {head_dim} features of a head, got {rotary_dim}")
    positions = offset + torch.arange(length, device=x.device)
    angles = rope_angles(positions, rotary_dim, base)
    cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)

    turning, resting = x[..., :rotary_dim], x[..., rotary_dim:]
    # One axis of size 2 holds the members of each pair.
    shape, axis = ((-1, 2), -1) if interleaved else ((2, -1), -2)
    a, b = turning.unflatten(-1, shape).unbind(axis)
    turned = torch.stack([a * cos - b * sin, b * cos + a * sin], axis)
    return torch.cat([turned.flatten(-2), resting], dim=-1)
