"""Greedy generation."""

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.t5.twins import (
    BATCH,
    FLAN,
    ORIGINAL,
    UNEVEN,
    assert_same,
    batches,
    configs,
    tensors,
    tiny_t5,
    twins,
)


def generate_from_script(script, **options):
    """What `generate` returns when the model's favourite tokens, step by step, are the rows of `script`."""
    model, steps = tiny_t5(ORIGINAL), iter(torch.tensor(script).T)
    model.lm_head.register_forward_hook(lambda *_: torch.eye(11)[next(steps)][:, None])
    return model.generate(torch.full((len(script), 2), 5), **options).tolist()


@pytest.mark.unit
def test_hand_example_generation():
    start, pad, eos = 2, 3, 4
    assert generate_from_script([[eos, 6, 6, 6, 6], [7, 8, 9, eos, 9]]) == [
        [start, eos, pad, pad, pad],
        [start, 7, 8, 9, eos],
    ]


@pytest.mark.boundary
def test_generation_keeps_to_its_budget():
    assert generate_from_script([[7] * 30], max_new_tokens=1) == [[2, 7]]
    assert generate_from_script([[7] * 30]) == [[2] + [7] * 20]  # as with Hugging Face
    with pytest.raises(ValueError, match="max_new_tokens"):
        generate_from_script([[7]], max_new_tokens=0)


@pytest.mark.golden
@settings(max_examples=4, deadline=None)
@given(config=configs, batch=batches, eos=st.integers(0, 10), budget=st.integers(1, 8))
@example(config=UNEVEN, batch=BATCH, eos=0, budget=8)  # one row ends early, and its padding decides when
@example(config=FLAN, batch=BATCH, eos=[6, 9], budget=8)  # all rows end, at different steps
def test_generation_matches_hf(config, batch, eos, budget):
    ours, theirs = twins(config, eos_token_id=eos)
    input_ids, mask, _ = tensors(batch)
    # Hugging Face sizes its cache by the encoder's depth, and crashes when the decoder is deeper.
    expected = theirs.generate(
        input_ids, attention_mask=mask, max_new_tokens=budget, eos_token_id=eos, use_cache=False
    )
    assert ours.generate(input_ids, mask, max_new_tokens=budget).tolist() == expected.tolist()


@pytest.mark.property
@settings(max_examples=4, deadline=None)
@given(config=configs, batch=batches)
@example(config=FLAN, batch=BATCH)
def test_generation_follows_the_logits_of_one_forward_pass(config, batch):
    """It compares the logits too, since the likeliest token often survives a mistake."""
    model, steps = tiny_t5(config | {"eos_token_id": []}), []
    input_ids, mask, _ = tensors(batch)
    with model.lm_head.register_forward_hook(lambda _module, _inputs, logits: steps.append(logits)):
        generated = model.generate(input_ids, mask, max_new_tokens=5)
    logits = model(input_ids, mask, generated[:, :-1])
    assert_same(torch.cat(steps, dim=1), logits)
    assert generated[:, 1:].tolist() == logits.argmax(-1).tolist()
    assert not steps[0].requires_grad
