"""The three layers of T5: the norm, attention and the feed-forward network. None has a bias term."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from impl.config import T5Config


def linear(n_in: int, n_out: int) -> nn.Linear:
    """A projection whose outputs start out as large as its inputs."""
    layer = nn.Linear(n_in, n_out, bias=False)
    nn.init.normal_(layer.weight, std=n_in**-0.5)
    return layer


class RMSNorm(nn.Module):
    """Divide by the root mean square. Unlike LayerNorm, it does not subtract the mean."""

    def __init__(self, config: T5Config) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(config.d_model))
        self.epsilon = config.layer_norm_epsilon

    def forward(self, x: Tensor) -> Tensor:
        mean_square = x.float().square().mean(-1, keepdim=True)  # in half precision, 256² overflows
        normed = x * torch.rsqrt(mean_square + self.epsilon)
        return self.weight * normed.type_as(self.weight)


class KeysValues(NamedTuple):
    keys: Tensor  # [batch, heads, k_len, d_kv]
    values: Tensor  # likewise

    def followed_by(self, new: KeysValues) -> KeysValues:
        return KeysValues(
            torch.cat([self.keys, new.keys], dim=2), torch.cat([self.values, new.values], dim=2)
        )


class Attention(nn.Module):
    """Self-attention or cross-attention, depending on what the keys and values are made from."""

    def __init__(self, config: T5Config) -> None:
        super().__init__()
        self.num_heads = config.num_heads
        self.d_kv = config.d_kv
        self.dropout_rate = config.dropout_rate
        width = self.num_heads * self.d_kv
        self.q = linear(config.d_model, width)
        self.k = linear(config.d_model, width)
        self.v = linear(config.d_model, width)
        self.o = linear(width, config.d_model)
        # Other transformers divide every score by √d_kv. T5 does it once, to the initial queries.
        self.q.weight.data /= self.d_kv**0.5

    def _split_heads(self, x: Tensor) -> Tensor:
        """[batch, length, heads * d_kv] to [batch, heads, length, d_kv]"""
        return torch.unflatten(x, -1, (self.num_heads, self.d_kv)).transpose(1, 2)

    def keys_values(self, source: Tensor) -> KeysValues:
        return KeysValues(self._split_heads(self.k(source)), self._split_heads(self.v(source)))

    def forward(self, x: Tensor, source: KeysValues, bias: Tensor) -> Tensor:
        """`bias`, broadcast to [batch, heads, q_len, k_len], carries both positions and masks."""
        queries = self._split_heads(self.q(x))
        dropout_rate = self.dropout_rate if self.training else 0.0
        # In one fused step: dropout(softmax(queries @ keysᵀ + bias)) @ values
        mixed = F.scaled_dot_product_attention(
            queries, source.keys, source.values, attn_mask=bias, dropout_p=dropout_rate, scale=1.0
        )
        out: Tensor = self.o(mixed.transpose(1, 2).flatten(2))  # the heads side by side again
        return out


class ReluFeedForward(nn.Module):
    """The original T5's, at every size."""

    def __init__(self, config: T5Config) -> None:
        super().__init__()
        self.wi = linear(config.d_model, config.d_ff)
        self.wo = linear(config.d_ff, config.d_model)
        self.dropout = nn.Dropout(config.dropout_rate)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.wi(x).relu_()  # in place: it is d_ff wide, and a copy costs time
        out: Tensor = self.wo(self.dropout(hidden))
        return out


class GatedGeluFeedForward(nn.Module):
    """That of T5 v1.1 and Flan-T5: one projection gates another."""

    def __init__(self, config: T5Config) -> None:
        super().__init__()
        self.wi_0 = linear(config.d_model, config.d_ff)
        self.wi_1 = linear(config.d_model, config.d_ff)
        self.wo = linear(config.d_ff, config.d_model)
        self.dropout = nn.Dropout(config.dropout_rate)

    def forward(self, x: Tensor) -> Tensor:
        gate = F.gelu(self.wi_0(x), approximate="tanh")
        out: Tensor = self.wo(self.dropout(gate * self.wi_1(x)))
        return out


def feed_forward(config: T5Config) -> nn.Module:
    if config.feed_forward_proj == "relu":
        return ReluFeedForward(config)
    if config.feed_forward_proj == "gated-gelu":
        return GatedGeluFeedForward(config)
    raise ValueError(f"feed_forward_proj must be 'relu' or 'gated-gelu', got {config.feed_forward_proj!r}")
