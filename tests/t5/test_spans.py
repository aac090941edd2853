"""Span corruption: the chapter's tests, then those that close its gaps."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from impl import PCG32, noise_span_counts, random_spans_noise_mask, span_corrupt
from oracles.numpy_shuffle import NumpyRng, numpy_noise_mask
from oracles.recorded import span_vectors
from oracles.rng_fakes import HypothesisRng, RecordingRng, ScriptedRng
from tests.t5.laws import restore

lengths = st.integers(2, 200)
# Eighths are exact in binary, so they give the ties on which ways of rounding differ.
densities = st.integers(1, 7).map(lambda eighths: eighths / 8) | st.floats(0.01, 0.99)
mean_spans = st.integers(1, 8).map(float) | st.floats(1, 20)
seeds = st.integers(0, 2**32 - 1)


def corrupt(*arguments, **options):
    """`span_corrupt` as lists, once the types are known to be right."""
    inputs, targets = span_corrupt(*arguments, **options)
    assert inputs.dtype == targets.dtype == np.int64
    return inputs.tolist(), targets.tolist()


def count_spans(mask):
    return sum(bool(is_noise) for is_noise, _ in itertools.groupby(mask))


@pytest.mark.unit
def test_hand_example_one_span():
    ids = np.arange(10, 18)
    assert corrupt(ids, 0.25, 2.0, 99, PCG32(0)) == ([10, 11, 12, 13, 14, 15, 99], [99, 16, 17])
    with_eos = corrupt(ids, 0.25, 2.0, 99, PCG32(0), eos_id=1)
    assert with_eos == ([10, 11, 12, 13, 14, 15, 99, 1], [99, 16, 17, 1])


@pytest.mark.unit
def test_hand_example_two_spans_scripted_draws():
    with ScriptedRng([0, 1, 2, 0, 2, 0]) as rng:
        inputs, targets = corrupt(np.arange(10), 0.4, 2.0, 99, rng)
    assert inputs == [0, 1, 2, 3, 99, 7, 8, 98]
    assert targets == [99, 4, 5, 6, 98, 9]


@pytest.mark.unit
def test_draws_follow_the_spec():
    rng = RecordingRng(PCG32(3).below)
    first = corrupt(np.arange(20), 0.3, 2.0, 99, rng)
    assert rng.calls == [*range(5, 1, -1), *range(13, 1, -1)]  # 6 noise tokens, then 14 kept
    assert corrupt(np.arange(20), 0.3, 2.0, 99, PCG32(3)) == first
    assert corrupt(np.arange(20), 0.3, 2.0, 99, PCG32(4)) != first


@pytest.mark.boundary
@pytest.mark.parametrize(
    ("length", "density", "counts"),
    [(10, 0.7, (7, 3)), (6, 0.9, (5, 1)), (2, 0.99, (1, 1)), (10, 0.01, (1, 1))],
)
def test_short_texts_never_make_empty_spans(length, density, counts):
    assert noise_span_counts(length, density, 1.0) == counts
    mask = random_spans_noise_mask(length, density, 1.0, PCG32(0))
    assert (len(mask), mask.sum(), count_spans(mask)) == (length, *counts)


@pytest.mark.boundary
def test_sentinels_and_validation():
    ids = np.arange(100, 120)  # 3 spans at these settings
    inputs, targets = corrupt(ids, 0.3, 2.0, 2, PCG32(0))
    assert [token for token in inputs if token < 100] == [2, 1, 0]
    assert [token for token in targets if token < 100] == [2, 1, 0]

    for arguments, complaint in [
        ((ids, 0.3, 2.0, 1), "no room for 3 sentinels"),
        ((ids, 0.3, 2.0, 100), "id 100 collides"),
        ((ids, 0.3, 2.0, 121), "id 119 collides"),
        ((ids, 0.0, 2.0, 999), "noise_density"),
        ((ids, 1.0, 2.0, 999), "noise_density"),
        ((ids, math.nan, 2.0, 999), "noise_density"),
        ((ids, 0.3, 0.99, 999), "mean_noise_span"),
        ((ids, 0.3, math.nan, 999), "mean_noise_span"),
        ((ids[:1], 0.3, 2.0, 999), "length"),
        ((ids.reshape(2, 10), 0.3, 2.0, 999), "1-D integers"),
        ((ids / 2, 0.3, 2.0, 999), "1-D integers"),
        ((ids > 110, 0.3, 2.0, 999), "1-D integers"),
    ]:
        with pytest.raises(ValueError, match=complaint):
            span_corrupt(*arguments, ScriptedRng([]))  # and before any draw


@pytest.mark.boundary
@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.uint64])
def test_any_integer_type_gives_int64(dtype):
    ids = np.array([5, 6], dtype=dtype)
    assert corrupt(ids, 0.5, 1.0, dtype(0), PCG32(0), eos_id=dtype(1)) == ([5, 0, 1], [0, 6, 1])


@pytest.mark.golden
def test_spans_match_the_recorded_vectors():
    for vector in span_vectors():
        ids = vector["ids"]["start"] + np.arange(vector["ids"]["length"])
        rng = RecordingRng(PCG32(vector["seed"]).below)
        noise = vector["noise_density"], vector["mean_noise_span"]
        result = corrupt(ids, *noise, vector["sentinel_start_id"], rng, vector["eos_id"])
        assert (rng.calls, rng.values) == (vector["below_calls"], vector["below_values"])
        assert result == (vector["inputs"], vector["targets"])


@pytest.mark.property
@settings(max_examples=40, deadline=None)
@given(length=lengths, density=densities, mean_span=mean_spans, seed=seeds)
@example(length=10, density=0.25, mean_span=1.0, seed=0)  # 2.5 noise tokens round down
@example(length=14, density=0.25, mean_span=1.0, seed=0)  # 3.5 round up
@example(length=20, density=0.25, mean_span=2.0, seed=0)  # 2.5 spans round down
@example(length=28, density=0.25, mean_span=2.0, seed=0)  # 3.5 round up
@example(length=2, density=0.125, mean_span=1.0, seed=0)  # rounds to no noise
@example(length=8, density=0.25, mean_span=8.0, seed=0)  # rounds to no span
@example(length=10, density=0.75, mean_span=1.0, seed=0)  # more spans than kept tokens
@example(length=10, density=0.8, mean_span=2.0, seed=0)  # 2 spans; Google's T5 makes 4, Hugging Face's 1
@example(length=190, density=0.15, mean_span=3.0, seed=0)  # float32 would give 29, not 28
def test_counts_and_lengths(length, density, mean_span, seed):
    n_noise = np.clip(np.rint(length * density), 1, length - 1)
    n_spans = np.clip(np.rint(n_noise / mean_span), 1, min(n_noise, length - n_noise))
    assert noise_span_counts(length, density, mean_span) == (n_noise, n_spans)

    mask = random_spans_noise_mask(length, density, mean_span, PCG32(seed))
    assert (mask.dtype, mask.shape) == (np.bool_, (length,))
    assert (mask.sum(), count_spans(mask)) == (n_noise, n_spans)
    assert not mask[0]
    assert mask[-1]

    inputs, targets = corrupt(np.arange(length), density, mean_span, 999, PCG32(seed))
    assert (len(inputs), len(targets)) == (length - n_noise + n_spans, n_noise + n_spans)


@pytest.mark.property
@settings(max_examples=40, deadline=None)
@given(
    ids=st.lists(st.integers(0, 49), min_size=2, max_size=30),
    density=densities,
    mean_span=mean_spans,
    data=st.data(),
)
def test_inputs_and_targets_restore_the_text(ids, density, mean_span, data):
    inputs, targets = corrupt(ids, density, mean_span, 99, HypothesisRng(data))
    assert restore(inputs, targets, sentinels=range(50, 100)) == ids


@pytest.mark.property
@settings(max_examples=15, deadline=None)
@given(length=lengths, eos_id=st.integers(0, 5), seed=seeds)
@example(length=8, eos_id=0, seed=0)
def test_eos_ends_inputs_and_targets(length, eos_id, seed):
    inputs, targets = corrupt(np.arange(length), 0.15, 3.0, 999, PCG32(seed))
    with_eos = corrupt(np.arange(length), 0.15, 3.0, 999, PCG32(seed), eos_id)
    assert with_eos == ([*inputs, eos_id], [*targets, eos_id])


@pytest.mark.property
@settings(max_examples=30, deadline=None)
@given(n_spans=st.integers(1, 6), start=st.integers(0, 9), token=st.integers(0, 12))
@example(n_spans=3, start=2, token=3)  # just enough room, and an id just above
@example(n_spans=3, start=1, token=3)  # one sentinel short
@example(n_spans=3, start=9, token=7)  # the id is the last sentinel
@example(n_spans=3, start=9, token=6)  # the id is just below it
def test_a_text_is_refused_exactly_when_sentinels_would_be_ambiguous(n_spans, start, token):
    ids = [50] * (2 * n_spans - 1) + [token]
    sentinels = [start - k for k in range(n_spans)]
    try:
        inputs, _ = corrupt(ids, 0.5, 1.0, start, PCG32(0))
    except ValueError:
        assert sentinels[-1] < 0 or token in sentinels
    else:
        assert sentinels[-1] >= 0
        assert token not in sentinels
        assert inputs[1::2] == sentinels


@pytest.mark.property
@pytest.mark.parametrize(("length", "n_noise", "n_spans"), [(5, 2, 2), (7, 3, 2), (8, 4, 2), (9, 4, 3)])
def test_every_layout_is_equally_likely(length, n_noise, n_spans):
    """Exact, not statistical: every possible script of draws is played once."""
    arguments = length, n_noise / length, n_noise / n_spans
    probe = RecordingRng(lambda n: 0)
    random_spans_noise_mask(*arguments, probe)

    seen = Counter()
    for script in itertools.product(*map(range, probe.calls)):
        with ScriptedRng(script) as rng:
            seen[tuple(random_spans_noise_mask(*arguments, rng))] += 1

    layouts = {
        mask
        for mask in itertools.product([False, True], repeat=length)
        if not mask[0] and mask[-1] and sum(mask) == n_noise and count_spans(mask) == n_spans
    }
    assert set(seen) == layouts
    assert len(set(seen.values())) == 1


@pytest.mark.golden
@settings(max_examples=25, deadline=None)
@given(length=lengths, density=densities, mean_span=mean_spans, seed=seeds)
@example(length=64, density=0.25, mean_span=3.0, seed=0)
def test_mask_matches_numpy_shuffle(length, density, mean_span, seed):
    expected = numpy_noise_mask(length, *noise_span_counts(length, density, mean_span), seed)
    assert random_spans_noise_mask(length, density, mean_span, NumpyRng(seed)).tolist() == expected
