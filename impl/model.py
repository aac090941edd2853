"""T5 itself: one embedding, the two stacks, a head, the loss and greedy generation."""

from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from impl.checkpoint import load_weights, read_checkpoint
from impl.config import T5Config
from impl.layers import linear
from impl.stacks import Cache, Decoder, Encoder

IGNORED_LABEL = -100  # marks padding in the labels; cross_entropy skips it by default


def shift_right(labels: Tensor, config: T5Config) -> Tensor:
    """What the decoder reads while it learns to write `labels`: the start token, then all but the last."""
    start = torch.full_like(labels[:, :1], config.decoder_start_token_id)
    shifted = torch.hstack([start, labels[:, :-1]])
    return shifted.masked_fill(shifted == IGNORED_LABEL, config.pad_token_id)


class T5(nn.Module):
    """Ids and masks are [batch, length]. A mask has 0 for padding, and is None if there is none."""

    def __init__(self, config: T5Config) -> None:
        super().__init__()
        self.config = config
        self.shared = nn.Embedding(config.vocab_size, config.d_model)
        self.encoder = Encoder(config)
        self.decoder = Decoder(config)
        self.lm_head = linear(config.d_model, config.vocab_size)
        if config.tie_word_embeddings:
            self.lm_head.weight = self.shared.weight

    @classmethod
    def from_pretrained(cls, name_or_folder: str | Path) -> Self:
        """A Hugging Face checkpoint, from the hub or a folder, in float32 and with dropout off."""
        config, weights = read_checkpoint(name_or_folder)
        model = cls(config)
        load_weights(model, weights)
        return model.eval()

    def encode(self, input_ids: Tensor, attention_mask: Tensor | None) -> Cache:
        """Read the inputs, and leave the decoder ready for its first token."""
        if attention_mask is None:
            attention_mask = torch.ones_like(input_ids)
        memory = self.encoder(self.shared(input_ids), attention_mask)
        return self.decoder.start(memory, attention_mask)

    def decode(self, decoder_input_ids: Tensor, cache: Cache) -> Tensor:
        """Logits, [batch, length, vocab_size], for the token after each of these. Extends `cache`."""
        x = self.decoder(self.shared(decoder_input_ids), cache)
        if self.config.scales_outputs:  # an embedding is √d_model times as large as a head should be
            x = x * self.config.d_model**-0.5
        logits: Tensor = self.lm_head(x)
        return logits

    def forward(self, input_ids: Tensor, attention_mask: Tensor | None, decoder_input_ids: Tensor) -> Tensor:
        return self.decode(decoder_input_ids, self.encode(input_ids, attention_mask))

    def loss(self, input_ids: Tensor, attention_mask: Tensor | None, labels: Tensor) -> Tensor:
        """The mean cross-entropy over the labels that are not IGNORED_LABEL."""
        logits = self(input_ids, attention_mask, shift_right(labels, self.config))
        return F.cross_entropy(logits.flatten(0, 1), labels.flatten())

    @torch.no_grad()
    def generate(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, max_new_tokens: int = 20
    ) -> Tensor:
        """Greedy decoding. Each row is the start token, the new tokens up to EOS, and then padding."""
        if max_new_tokens < 1:
            raise ValueError(f"max_new_tokens must be at least 1, got {max_new_tokens}")
        cache = self.encode(input_ids, attention_mask)
        eos_ids = input_ids.new_tensor(self.config.eos_token_id)
        token = torch.full_like(input_ids[:, :1], self.config.decoder_start_token_id)  # [batch, 1]
        finished = torch.zeros_like(token, dtype=torch.bool)
        tokens = [token]
        for _ in range(max_new_tokens):
            token = self.decode(token, cache).argmax(dim=-1)
            token = token.masked_fill(finished, self.config.pad_token_id)
            tokens.append(token)
            finished |= torch.isin(token, eos_ids)
            if finished.all():
                break
        return torch.hstack(tokens)
