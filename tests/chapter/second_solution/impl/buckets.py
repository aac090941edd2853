"""Buckets as a learner might write them: all in torch, with a full grid of offsets."""

import math

import numpy as np
import torch


def _validate(bidirectional, num_buckets, max_distance):
    small = num_buckets // (4 if bidirectional else 2)
    if not small:
        raise ValueError("num_buckets is too small")
    if small >= max_distance:
        raise ValueError(f"max_distance must exceed the {small} exact ones")


def _coarsen(distance, count, max_distance):
    small = count // 2
    wide = torch.log(distance.float() / small) / math.log(max_distance / small) * (count - small)
    return torch.where(distance < small, distance, (small + wide.long()).clamp(max=count - 1))


def t5_relative_bucket(rel_pos, bidirectional, num_buckets=32, max_distance=128):
    _validate(bidirectional, num_buckets, max_distance)
    delta = torch.from_numpy(np.array(rel_pos, dtype=np.int64))
    if not bidirectional:
        return _coarsen((-delta).clamp(min=0), num_buckets, max_distance).numpy()
    side = num_buckets // 2
    return (_coarsen(delta.abs(), side, max_distance) + side * (delta > 0)).numpy()


class T5RelativeBias(torch.nn.Module):
    def __init__(self, n_heads, num_buckets=32, max_distance=128, bidirectional=True, rng=None):
        super().__init__()
        if n_heads <= 0:
            raise ValueError("n_heads is not positive")
        self.settings = bidirectional, num_buckets, max_distance
        _validate(*self.settings)
        self.relative_attention_bias = torch.nn.Embedding(num_buckets, n_heads)
        if rng is not None:
            draws = [rng.uniform() * 2 - 1 for _ in range(num_buckets * n_heads)]
            self.relative_attention_bias.weight.data = torch.tensor(draws).view(num_buckets, n_heads)

    def forward(self, q_len, k_len, q_offset=0):
        for name, value in {"q_len": q_len - 1, "k_len": k_len - 1, "q_offset": q_offset}.items():
            if value < 0:
                raise ValueError(f"{name} is too small")
        keys, queries = np.meshgrid(range(k_len), range(q_offset, q_offset + q_len))
        grid = t5_relative_bucket(keys - queries, *self.settings)
        return self.relative_attention_bias(torch.from_numpy(grid)).permute(2, 0, 1)
