"""The encoder and the decoder. Every layer in them is wrapped alike: x + dropout(layer(norm(x)))."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from impl.buckets import T5RelativeBias
from impl.config import T5Config
from impl.layers import Attention, KeysValues, RMSNorm, feed_forward


def position_bias(config: T5Config, bidirectional: bool) -> T5RelativeBias:
    """A stack has one table, whose bias all its blocks share."""
    bias = T5RelativeBias(
        config.num_heads,
        config.relative_attention_num_buckets,
        config.relative_attention_max_distance,
        bidirectional,
    )
    nn.init.normal_(bias.relative_attention_bias.weight, std=config.d_model**-0.5)
    return bias


def hide(bias: Tensor, hidden: Tensor) -> Tensor:
    """Push the hidden keys' scores as low as they go. T5's unscaled scores can outgrow a mere -1e4."""
    return torch.where(hidden, torch.finfo(bias.dtype).min, bias)


def hide_padding(bias: Tensor, attention_mask: Tensor) -> Tensor:
    """`attention_mask` is [batch, k_len], with 0 for padding."""
    return hide(bias, attention_mask[:, None, None, :] == 0)


def hide_future(bias: Tensor, n_past: int) -> Tensor:
    """Query i stands at position n_past + i, and sees the keys up to and including its own."""
    future = torch.ones_like(bias[0], dtype=torch.bool).triu(n_past + 1)
    return hide(bias[None], future)


class EncoderBlock(nn.Module):
    def __init__(self, config: T5Config) -> None:
        super().__init__()
        self.self_attention_norm = RMSNorm(config)
        self.self_attention = Attention(config)
        self.feed_forward_norm = RMSNorm(config)
        self.feed_forward = feed_forward(config)
        self.dropout = nn.Dropout(config.dropout_rate)

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        normed = self.self_attention_norm(x)
        x = x + self.dropout(self.self_attention(normed, self.self_attention.keys_values(normed), bias))
        out: Tensor = x + self.dropout(self.feed_forward(self.feed_forward_norm(x)))
        return out


class Encoder(nn.Module):
    def __init__(self, config: T5Config) -> None:
        super().__init__()
        self.position_bias = position_bias(config, bidirectional=True)
        self.blocks = nn.ModuleList(EncoderBlock(config) for _ in range(config.num_layers))
        self.final_norm = RMSNorm(config)
        self.dropout = nn.Dropout(config.dropout_rate)

    def forward(self, x: Tensor, attention_mask: Tensor) -> Tensor:
        """From embeddings, [batch, length, d_model], to the decoder's memory, of the same shape."""
        length = x.shape[1]
        bias = hide_padding(self.position_bias(length, length), attention_mask)
        x = self.dropout(x)
        for block in self.blocks:
            x = block(x, bias)
        out: Tensor = self.dropout(self.final_norm(x))
        return out


@dataclass
class BlockCache:
    memory: KeysValues  # of the encoder's output: made once
    past: KeysValues  # of the tokens decoded so far: grows with each call


@dataclass
class Cache:
    """All that the decoder knows of one batch. Feed it tokens one by one or all at once: it is the same."""

    blocks: list[BlockCache]
    memory_bias: Tensor
    n_past: int = 0


class DecoderBlock(nn.Module):
    def __init__(self, config: T5Config) -> None:
        super().__init__()
        self.self_attention_norm = RMSNorm(config)
        self.self_attention = Attention(config)
        self.cross_attention_norm = RMSNorm(config)
        self.cross_attention = Attention(config)
        self.feed_forward_norm = RMSNorm(config)
        self.feed_forward = feed_forward(config)
        self.dropout = nn.Dropout(config.dropout_rate)

    def start(self, memory: Tensor) -> BlockCache:
        no_tokens = memory[:, :0]
        return BlockCache(
            self.cross_attention.keys_values(memory), self.self_attention.keys_values(no_tokens)
        )

    def forward(self, x: Tensor, cache: BlockCache, bias: Tensor, memory_bias: Tensor) -> Tensor:
        normed = self.self_attention_norm(x)
        cache.past = cache.past.followed_by(self.self_attention.keys_values(normed))
        x = x + self.dropout(self.self_attention(normed, cache.past, bias))
        x = x + self.dropout(self.cross_attention(self.cross_attention_norm(x), cache.memory, memory_bias))
        out: Tensor = x + self.dropout(self.feed_forward(self.feed_forward_norm(x)))
        return out


class Decoder(nn.Module):
    def __init__(self, config: T5Config) -> None:
        super().__init__()
        self.position_bias = position_bias(config, bidirectional=False)
        self.blocks = nn.ModuleList(DecoderBlock(config) for _ in range(config.decoder_depth))
        self.final_norm = RMSNorm(config)
        self.dropout = nn.Dropout(config.dropout_rate)

    def start(self, memory: Tensor, attention_mask: Tensor) -> Cache:
        """The cache before the first token."""
        no_positions = memory.new_zeros(())  # cross-attention has no relative bias
        blocks = [block.start(memory) for block in self.blocks]  # type: ignore[operator]
        return Cache(blocks, hide_padding(no_positions, attention_mask))

    def forward(self, x: Tensor, cache: Cache) -> Tensor:
        """Decode the next embeddings, [batch, n_new, d_model], and add them to `cache`."""
        n_past, n_new = cache.n_past, x.shape[1]
        bias = hide_future(self.position_bias(n_new, n_past + n_new, q_offset=n_past), n_past)
        x = self.dropout(x)
        for index, block in enumerate(self.blocks):
            x = block(x, cache.blocks[index], bias, cache.memory_bias)
        cache.n_past += n_new
        out: Tensor = self.dropout(self.final_norm(x))
        return out
