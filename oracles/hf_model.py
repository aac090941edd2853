"""The installed transformers' own T5, made small."""

from typing import Any

import torch
from torch import nn
from transformers import MT5Config, MT5ForConditionalGeneration, T5Config, T5ForConditionalGeneration
from transformers.models.t5.modeling_t5 import T5LayerNorm


def hf_config(**settings: Any) -> T5Config:
    """Eager attention is the spelled-out kind, so it shares no kernel with a fused implementation."""
    return T5Config(**{"attn_implementation": "eager", **settings})


def hf_norm(d_model: int) -> nn.Module:
    return T5LayerNorm(d_model)  # type: ignore[no-untyped-call]


def fresh_hf_t5(**settings: Any) -> Any:
    """A model as Hugging Face initialises it: a T5, or with `model_type="mt5"` an mT5."""
    model: Any
    if settings.pop("model_type", "t5") == "mt5":
        model = MT5ForConditionalGeneration(MT5Config(**{"attn_implementation": "eager", **settings}))
    else:
        model = T5ForConditionalGeneration(hf_config(**settings))
    if settings.get("tie_word_embeddings") is False:  # a fresh model shares its head even when told not to
        model.lm_head.weight = nn.Parameter(torch.randn_like(model.shared.weight))
    return model


def scrambled_hf_t5(**settings: Any) -> Any:
    """A model in which every weight counts: no norm is all ones, and no layer is drowned out."""
    model = fresh_hf_t5(**settings)
    for parameter in model.parameters():
        nn.init.uniform_(parameter, -1, 1)
    return model.eval()
