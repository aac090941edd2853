"""The whole model beside Hugging Face's: settings, initial weights, logits, loss and gradients."""

import dataclasses

import pytest
import torch
from hypothesis import example, given, settings

from caughtby.testing.oracle import assert_agree
from impl import T5Config
from impl.checkpoint import hf_name
from impl.model import shift_right
from oracles.hf_model import fresh_hf_t5, hf_config
from tests.t5.twins import (
    BATCH,
    FLAN,
    ORIGINAL,
    TOLERANCE,
    UNEVEN,
    assert_same,
    batches,
    configs,
    shared_hf_twin,
    tensors,
    tiny_t5,
    twins,
)


@pytest.mark.unit
def test_hand_example_shift():
    labels = torch.tensor([[5, 6, 7, 1], [8, 1, -100, -100]])
    assert shift_right(labels, T5Config()).tolist() == [[0, 5, 6, 7], [0, 8, 1, 0]]


@pytest.mark.golden
@pytest.mark.parametrize(
    "chosen", [{}, {"num_layers": 3}, {"num_decoder_layers": 0}, {"tie_word_embeddings": False}], ids=str
)
def test_default_settings_match_hf(chosen):
    config, theirs = T5Config(**chosen), hf_config(**chosen)
    ours = dataclasses.asdict(config)
    ours |= {"num_decoder_layers": config.decoder_depth, "scale_decoder_outputs": config.scales_outputs}
    assert ours.pop("tie_word_embeddings") is theirs.scale_decoder_outputs  # its own always reads True
    assert ours.pop("decoder_start_token_id") == theirs.pad_token_id  # it has no default for this
    assert ours == {name: getattr(theirs, name) for name in ours}


@pytest.mark.golden
@settings(max_examples=3, deadline=None)
@given(config=configs)
@example(config=ORIGINAL)
@example(config=UNEVEN)
def test_parameters_match_hf(config):
    ours = {hf_name(name): weight.shape for name, weight in tiny_t5(config).named_parameters()}
    assert ours == {name: weight.shape for name, weight in shared_hf_twin(config).named_parameters()}


@pytest.mark.golden
@pytest.mark.parametrize("kind", ["relu", "gated-gelu"])
def test_initial_weights_are_as_large_as_hf(kind):
    sizes = {"vocab_size": 64, "d_model": 32, "d_kv": 9, "d_ff": 128, "num_heads": 8, "num_layers": 1}
    config = sizes | {"relative_attention_num_buckets": 128, "feed_forward_proj": kind}
    ours = {hf_name(name): weight for name, weight in tiny_t5(config).named_parameters()}
    for name, weight in fresh_hf_t5(**config).named_parameters():
        # Each sample has 1024 values or more, which puts 15% at about five standard errors.
        assert ours[name].norm().item() == pytest.approx(weight.norm().item(), rel=0.15), name


@pytest.mark.golden
@settings(max_examples=6, deadline=None)
@given(config=configs, batch=batches)
@example(config=ORIGINAL, batch=BATCH)
@example(config=FLAN, batch=BATCH)
def test_logits_match_hf(config, batch):
    ours, theirs = twins(config)
    input_ids, mask, targets = tensors(batch)
    assert_same(ours(input_ids, mask, targets), theirs(input_ids, mask, targets).logits)
    assert_same(ours(input_ids, None, targets), theirs(input_ids, None, targets).logits)


@pytest.mark.golden
@settings(max_examples=4, deadline=None)
@given(config=configs, batch=batches)
@example(config=ORIGINAL, batch=BATCH)
@example(config=FLAN, batch=BATCH)
def test_loss_and_gradients_match_hf(config, batch):
    ours, theirs = twins(config)
    input_ids, mask, labels = tensors(batch, target_filler=-100)
    assert shift_right(labels, ours.config).tolist() == theirs._shift_right(labels).tolist()

    def their_loss(input_ids, mask, labels):
        return theirs(input_ids, mask, labels=labels).loss

    assert_agree(ours.loss, their_loss, input_ids, mask, labels, modules=(ours, theirs), tolerance=TOLERANCE)


@pytest.mark.golden
@pytest.mark.parametrize("config", [ORIGINAL, FLAN], ids=["original", "flan"])
def test_dropout_matches_hf(config):
    """From one seed, the two drop the same units only if they drop in the same places at the same rate."""
    ours, theirs = (model.train() for model in twins(config))
    inputs = tensors(BATCH)
    assert_agree(ours, lambda *inputs: theirs(*inputs).logits, *inputs, tolerance=TOLERANCE)
    assert not torch.allclose(ours(*inputs), ours.eval()(*inputs))
