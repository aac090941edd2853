"""Raw lengths and the packing collator."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from impl import PCG32, PackingCollator, Vocabulary, raw_and_target_lengths, span_corrupt
from tests.t5.laws import restore

noises = st.tuples(st.floats(0.05, 0.8), st.floats(1, 8))


@pytest.mark.golden
def test_lengths_and_ids_are_those_of_t5():
    assert raw_and_target_lengths(512, 0.15, 3.0) == (568, 114)
    assert Vocabulary() == Vocabulary(size=32100, n_sentinels=100, eos_id=1, pad_id=0)
    [batch] = PackingCollator(Vocabulary(), 1, 512).batches([range(568)], PCG32(0))
    assert (batch.input_ids.shape, batch.labels.shape) == ((1, 512), (1, 114))
    assert batch.labels[0, 0] == 32099  # <extra_id_0>


@pytest.mark.boundary
def test_impossible_sizes_are_refused():
    with pytest.raises(ValueError, match="input_length"):
        raw_and_target_lengths(2, 0.15, 3.0)
    with pytest.raises(ValueError, match="batch_size"):
        PackingCollator(Vocabulary(), 0, 16)


@pytest.mark.unit
def test_texts_are_read_only_as_needed():
    texts = iter([[5, 6], [7, 8], [9, 10]])
    batch = next(PackingCollator(Vocabulary(), 1, 3).batches(texts, PCG32(0)))
    assert [part.tolist() for part in batch] == [[[5, 32099, 1]], [[1, 1, 1]], [[32099, 6, 1]]]
    assert list(texts) == [[7, 8], [9, 10]]


@pytest.mark.property
@settings(max_examples=20, deadline=None)
@given(input_length=st.integers(3, 80), noise=noises)
@example(input_length=3, noise=(0.15, 3.0))
@example(input_length=32, noise=(0.15, 3.0))
def test_raw_length_is_the_longest_that_fits(input_length, noise):
    raw_length, target_length = raw_and_target_lengths(input_length, *noise)
    inputs, targets = span_corrupt(np.arange(raw_length), *noise, 999, PCG32(0), eos_id=1)
    longer_inputs, _ = span_corrupt(np.arange(raw_length + 1), *noise, 999, PCG32(0), eos_id=1)
    assert len(inputs) <= input_length < len(longer_inputs)
    assert len(targets) == target_length


@pytest.mark.property
@settings(max_examples=20, deadline=None)
@given(
    texts=st.lists(st.lists(st.integers(0, 9), max_size=30), max_size=6),
    batch_size=st.integers(1, 3),
    input_length=st.integers(3, 12),
    noise=noises,
)
# 0 and the pad id are real tokens here. In the second, the inputs fall one short and are padded.
@example(texts=[[0, 7, 3] * 9, [], [4, 0, 7] * 12], batch_size=2, input_length=12, noise=(0.3, 2.0))
@example(texts=[[7, 0, 3] * 20], batch_size=3, input_length=8, noise=(0.75, 1.0))
def test_batches_have_one_shape_and_lose_nothing(texts, batch_size, input_length, noise):
    vocabulary = Vocabulary(size=30, n_sentinels=20, eos_id=2, pad_id=7)
    collator = PackingCollator(vocabulary, batch_size, input_length, *noise)
    stream = list(itertools.chain(*texts))
    n_batches = len(stream) // (batch_size * collator.raw_length)
    batches = list(itertools.islice(collator.batches(texts, PCG32(0)), n_batches + 1))
    assert len(batches) == n_batches

    restored = []
    for input_ids, attention_mask, labels in batches:
        assert input_ids.shape == attention_mask.shape == (batch_size, input_length)
        assert labels.shape == (batch_size, collator.target_length)
        assert input_ids.dtype == labels.dtype == torch.int64
        assert (input_ids[attention_mask == 0] == 7).all()
        for row, mask, row_labels in zip(input_ids, attention_mask, labels, strict=True):
            inputs, targets = row[mask == 1].tolist(), row_labels.tolist()
            assert (inputs.pop(), targets.pop(), targets[0]) == (2, 2, 29)
            restored += restore(inputs, targets, sentinels=range(10, 30))
    assert restored == stream[: n_batches * batch_size * collator.raw_length]


@pytest.mark.property
@settings(max_examples=10, deadline=None)
@given(n_spans=st.integers(2, 120))
@example(n_spans=101)
def test_sentinels_never_run_out(n_spans):
    sizes = {"batch_size": 1, "input_length": 2 * n_spans + 1, "noise_density": 0.5, "mean_noise_span": 1.0}
    collator = PackingCollator(Vocabulary(n_sentinels=n_spans), **sizes)
    text = [5] * collator.raw_length
    [batch] = collator.batches([text], PCG32(0))
    assert batch.input_ids[0, 1::2].tolist() == list(range(32099, 32099 - n_spans, -1))

    too_few = Vocabulary(n_sentinels=n_spans - 1)
    complaint = f"{n_spans} spans, but there are only {n_spans - 1} sentinels"
    with pytest.raises(ValueError, match=complaint):
        PackingCollator(too_few, **sizes)
    with pytest.raises(ValueError, match=complaint):
        too_few.corrupt(text, 0.5, 1.0, PCG32(0))
