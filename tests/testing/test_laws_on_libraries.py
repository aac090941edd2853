"""The laws on code that we did not write: transformers' GPT-2, Llama and T5, and torch.nn.Transformer."""

from dataclasses import replace

import pytest
import torch
import transformers
from torch import nn

from caughtby.testing import laws

VOCABULARY, WIDTH = 13, 8


def tokens(rows, length):
    ids = torch.randint(VOCABULARY, (rows, length))
    return {"input_ids": ids, "attention_mask": torch.ones_like(ids)}


def logits(model, **inputs):
    return model(**inputs).logits


def decoder_step(model, cache, input_ids, attention_mask):
    result = model(input_ids, cache=cache, use_cache=True)
    return result.logits, result.cache


def decoder(model_class, config, *, left):
    return laws.Subject(
        lambda: model_class(config),
        tokens,
        call=logits,
        padding=laws.Padding("attention_mask", hides=["input_ids"], left=left),
        causal=["input_ids", "attention_mask"],
        step=decoder_step,
        examples=3,
    )


SIZES = {"vocab_size": VOCABULARY, "hidden_size": WIDTH, "num_hidden_layers": 2, "num_attention_heads": 2}
NO_SPECIAL_TOKENS = {"bos_token_id": None, "eos_token_id": None}


class TestGPT2(laws.Suite):
    subject = decoder(
        transformers.GPT2LMHeadModel, transformers.GPT2Config(**SIZES, **NO_SPECIAL_TOKENS), left=False
    )

    def test_left_padding_moves_its_positions(self):
        """A true alarm: unless it is given position_ids, it counts the padding."""

        def with_positions(model, input_ids, attention_mask):
            positions = (attention_mask.cumsum(1) - 1).clamp(min=0)
            return logits(model, input_ids=input_ids, attention_mask=attention_mask, position_ids=positions)

        left = replace(self.subject, padding=replace(self.subject.padding, left=True), examples=0)
        with pytest.raises(AssertionError, match="sees its padding"):
            laws.ignores_padding(left)
        laws.ignores_padding(replace(left, call=with_positions))


class TestLlama(laws.Suite):
    subject = decoder(
        transformers.LlamaForCausalLM,
        transformers.LlamaConfig(**SIZES, intermediate_size=12, num_key_value_heads=1),
        left=True,
    )


def t5_step(model, cache, **inputs):
    result = model(**inputs, cache=cache, use_cache=True)
    return result.logits, result.cache


class TestT5(laws.Suite):
    subject = laws.Subject(
        lambda: transformers.T5ForConditionalGeneration(transformers.T5Config(**SIZES, d_kv=3, d_ff=12)),
        lambda rows, length: (
            tokens(rows, length) | {"decoder_input_ids": tokens(rows, length + 1)["input_ids"]}
        ),
        call=logits,
        padding=laws.Padding("attention_mask", hides=["input_ids"], left=True),
        causal=["decoder_input_ids"],
        step=t5_step,
        examples=3,
    )


def vectors(rows, length):
    return {
        "src": torch.randn(rows, length, WIDTH),
        "padding": torch.zeros(rows, length, dtype=torch.bool),
        "tgt": torch.randn(rows, length + 1, WIDTH),
    }


def translate(model, src, padding, tgt):
    future = model.generate_square_subsequent_mask(tgt.shape[1], tgt.device, tgt.dtype)
    return model(src, tgt, tgt_mask=future, src_key_padding_mask=padding, memory_key_padding_mask=padding)


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
class TestTorchTransformer(laws.Suite):
    subject = laws.Subject(
        lambda: nn.Transformer(WIDTH, 2, 2, 2, dim_feedforward=12, batch_first=True),
        vectors,
        call=translate,
        padding=laws.Padding("padding", hides=["src"], value=True, left=True),
        causal=["tgt"],
        examples=3,
    )

    def test_layers_start_different(self):
        """A true alarm: it copies one layer, and then draws only the matrices anew."""
        with pytest.raises(
            AssertionError, match=r"layers.1.linear1.bias starts as a copy of encoder.layers.0"
        ):
            laws.layers_start_different(self.subject)
        laws.layers_start_different(replace(self.subject, preset=["*.linear?.bias"]))
