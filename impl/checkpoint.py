"""Reading a Hugging Face checkpoint: config.json, and safetensors in one file or in shards."""

import json
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args, get_origin

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from impl.config import T5Config

CONFIG, WEIGHTS, SHARDS = "config.json", "model.safetensors", "model-*-of-*.safetensors"

# Our name for a part of a model, and Hugging Face's. It numbers the layers within a block, so the
# feed-forward's number depends on the stack, and it keeps a stack's bias table in the first block.
HF_NAMES = {
    "position_bias": "block.0.layer.0.SelfAttention",
    "blocks": "block",
    "self_attention_norm": "layer.0.layer_norm",
    "self_attention": "layer.0.SelfAttention",
    "cross_attention_norm": "layer.1.layer_norm",
    "cross_attention": "layer.1.EncDecAttention",
    "feed_forward_norm": "layer.{last}.layer_norm",
    "feed_forward": "layer.{last}.DenseReluDense",
    "final_norm": "final_layer_norm",
}

# What a checkpoint may hold with no use for it: copies of the embedding, and a table T5 never reads.
SPARE_WEIGHTS = {
    "encoder.embed_tokens.weight",
    "decoder.embed_tokens.weight",
    "lm_head.weight",
    "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight",
}


def hf_name(name: str) -> str:
    """What Hugging Face calls one of our parameters."""
    renamed = ".".join(HF_NAMES.get(part, part) for part in name.split("."))
    return renamed.format(last=2 if name.startswith("decoder") else 1)


def load_weights(model: nn.Module, weights: Mapping[str, Tensor]) -> None:
    """Fill every parameter from Hugging Face's tensors, or name all those that do not fit."""
    parameters = {hf_name(name): parameter for name, parameter in model.named_parameters()}
    problems = [
        f"{name} is unexpected" for name in sorted(weights.keys() - parameters.keys() - SPARE_WEIGHTS)
    ]
    for name, parameter in parameters.items():
        if name not in weights:
            problems.append(f"{name} is missing")
        elif weights[name].shape != parameter.shape:
            problems.append(f"{name} has shape {list(weights[name].shape)}, not {list(parameter.shape)}")
    if problems:
        raise ValueError(f"the weights do not fit the settings in {CONFIG}: {'; '.join(problems)}")
    with torch.no_grad():
        for name, parameter in parameters.items():
            parameter.copy_(weights[name])


def _require_type(name: str, value: object, annotation: Any) -> None:
    """Otherwise a quoted "false" would pass for true."""
    kinds = [get_origin(kind) or kind for kind in get_args(annotation) or [annotation]]
    if type(value) not in kinds and not (type(value) is int and float in kinds):
        raise ValueError(f"{name} in {CONFIG} must be of type {kinds[0].__name__}, got {value!r}")


def config_from_hf(settings: Mapping[str, Any], weights: Mapping[str, Tensor]) -> T5Config:
    """The model that a config.json and its weights describe between them."""
    config = T5Config()
    for field in fields(config):
        if field.name in settings:
            _require_type(field.name, settings[field.name], field.type)
            setattr(config, field.name, settings[field.name])

    # Other relatives of T5, such as UMT5, can have the same weight names and compute something else.
    model_type = settings.get("model_type", "t5")
    if model_type not in ("t5", "mt5"):
        raise ValueError(f"model_type must be 't5' or 'mt5', got {model_type!r}")
    if model_type == "mt5":  # it never scales, though transformers 5 saves it as tied
        config.scale_decoder_outputs = False

    # Hugging Face lets this setting overrule feed_forward_proj, with activations that T5 never had.
    activation = "relu" if config.feed_forward_proj == "relu" else "gelu_new"
    if settings.get("dense_act_fn", activation) != activation:
        raise ValueError(f"dense_act_fn must be {activation!r}, got {settings['dense_act_fn']!r}")

    # transformers 5 saves every T5 as tied. Only the weights tell whether the head is its own.
    head, embedding = weights.get("lm_head.weight"), weights.get("shared.weight")
    if head is not None and embedding is not None and not torch.equal(head, embedding):
        config.scale_decoder_outputs = config.scales_outputs
        config.tie_word_embeddings = False
    return config


def read_checkpoint(name_or_folder: str | Path) -> tuple[T5Config, dict[str, Tensor]]:
    """A string that names no folder is taken for a model on the hub."""
    folder = Path(name_or_folder)
    if isinstance(name_or_folder, str) and not folder.is_dir():
        from huggingface_hub import snapshot_download

        folder = Path(snapshot_download(name_or_folder, allow_patterns=[CONFIG, WEIGHTS, SHARDS]))

    files = list(folder.glob(WEIGHTS)) or list(folder.glob(SHARDS))
    if not files:
        raise FileNotFoundError(f"{name_or_folder} has no {WEIGHTS}; write one with save_pretrained")
    try:
        settings = json.loads((folder / CONFIG).read_bytes())
    except ValueError as error:
        raise ValueError(f"{folder / CONFIG} is damaged: {error}") from error
    weights: dict[str, Tensor] = {}
    for file in files:
        try:
            weights |= load_file(file)
        except SafetensorError as error:
            raise ValueError(f"{file} is damaged; fetch it again: {error}") from error
    return config_from_hf(settings, weights), weights
