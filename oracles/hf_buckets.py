"""The installed transformers' own relative position code."""

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from transformers import T5Config
from transformers.models.t5.modeling_t5 import T5Attention


def hf_buckets(rel_pos: ArrayLike, bidirectional: bool, **settings: int) -> NDArray[np.int64]:
    """`settings` are num_buckets and max_distance; those left out take Hugging Face's defaults."""
    buckets: Tensor = T5Attention._relative_position_bucket(  # type: ignore[no-untyped-call]
        torch.as_tensor(rel_pos), bidirectional, **settings
    )
    return buckets.numpy()


def hf_bias(
    table: Tensor, bidirectional: bool, max_distance: int, q_len: int, k_len: int, q_offset: int
) -> Tensor:
    """The bias, [n_heads, q_len, k_len], for a table of [num_buckets, n_heads]."""
    num_buckets, n_heads = table.shape
    config = T5Config(
        d_model=1,
        d_kv=1,
        num_heads=n_heads,
        relative_attention_num_buckets=num_buckets,
        relative_attention_max_distance=max_distance,
        is_decoder=not bidirectional,
    )
    attention = T5Attention(config, has_relative_attention_bias=True, layer_idx=0)
    attention.relative_attention_bias.load_state_dict({"weight": table})
    bias: Tensor = attention.compute_bias(  # type: ignore[no-untyped-call]
        q_len, k_len, past_seen_tokens=q_offset
    )
    return bias[0]
