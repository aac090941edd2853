"""What must hold of any T5, with no oracle to ask."""

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.t5.twins import BATCH, ORIGINAL, assert_same, batches, configs, tensors, texts, tiny_t5

SOURCE, TARGET = BATCH[0]
query_gains = st.sampled_from([1.0, 1e6])


def t5_with_louder_queries(config, gain):
    """Nothing bounds T5's attention scores, so a mask has to hold against huge ones."""
    model = tiny_t5(config)
    for name, weight in model.named_parameters():
        if name.endswith(".q.weight"):
            weight.data *= gain
    return model


@pytest.mark.property
@settings(max_examples=6, deadline=None)
@given(config=configs, gain=query_gains, source=texts, past=texts, future=texts)
@example(config=ORIGINAL, gain=1.0, source=SOURCE, past=TARGET[:3], future=TARGET[3:])
@example(config=ORIGINAL, gain=1e6, source=SOURCE, past=TARGET[:3], future=TARGET[3:])
def test_the_future_changes_nothing(config, gain, source, past, future):
    model = t5_with_louder_queries(config, gain)
    assert_same(model(*tensors([(source, past + future)]))[:, : len(past)], model(*tensors([(source, past)])))


@pytest.mark.property
@settings(max_examples=6, deadline=None)
@given(config=configs, gain=query_gains, source=texts, target=texts, left=texts, right=texts)
@example(config=ORIGINAL, gain=1.0, source=[8, 6, 4], target=TARGET, left=[3], right=[5, 0, 7, 1])
@example(config=ORIGINAL, gain=1e6, source=[8, 6, 4], target=TARGET, left=[3], right=[5, 0, 7, 1])
def test_padding_changes_nothing(config, gain, source, target, left, right):
    """On either side, and whatever ids it holds."""
    model = t5_with_louder_queries(config, gain)
    input_ids, _, targets = tensors([(left + source + right, target)])
    mask = torch.tensor([[False] * len(left) + [True] * len(source) + [False] * len(right)])
    assert_same(model(input_ids, mask, targets), model(*tensors([(source, target)])))


@pytest.mark.property
@settings(max_examples=6, deadline=None)
@given(config=configs, batch=batches, chunk=st.integers(1, 4))
@example(config=ORIGINAL, batch=BATCH, chunk=1)
@example(config=ORIGINAL, batch=BATCH, chunk=4)
def test_cached_equals_uncached(config, batch, chunk):
    model = tiny_t5(config)
    input_ids, mask, targets = tensors(batch)
    cache = model.encode(input_ids, mask)
    pieces = [model.decode(piece, cache) for piece in targets.split(chunk, dim=1)]
    assert_same(torch.cat(pieces, dim=1), model(input_ids, mask, targets))


@pytest.mark.boundary
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_a_row_of_nothing_but_padding_stays_finite(dtype):
    input_ids, mask, targets = tensors(BATCH)
    mask[1] = 0
    logits = tiny_t5(ORIGINAL).to(dtype)(input_ids, mask, targets)
    assert logits.dtype == dtype
    assert logits.isfinite().all()


@pytest.mark.unit
def test_each_stack_computes_its_bias_once():
    model, calls = tiny_t5(ORIGINAL), []
    for stack in model.encoder, model.decoder:
        stack.position_bias.register_forward_hook(lambda module, *_: calls.append(module))
    model(*tensors(BATCH))
    assert calls == [model.encoder.position_bias, model.decoder.position_bias]
