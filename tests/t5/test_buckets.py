"""Relative position buckets and the bias: the chapter's tests, then those that close its gaps."""

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from impl import PCG32, T5RelativeBias, t5_relative_bucket
from oracles.hf_buckets import hf_bias, hf_buckets

OFFSETS = np.arange(-300, 301)


@st.composite
def bucket_settings(draw):
    """Any valid setting, odd bucket counts and tight distances included."""
    bidirectional = draw(st.booleans())
    num_buckets = draw(st.integers(4 if bidirectional else 2, 70))
    exact = num_buckets // (4 if bidirectional else 2)
    return setting(bidirectional, num_buckets, draw(st.integers(exact + 1, 280)))


def setting(bidirectional, num_buckets, max_distance):
    return {"bidirectional": bidirectional, "num_buckets": num_buckets, "max_distance": max_distance}


# q_len, k_len, q_offset
windows = st.tuples(st.integers(1, 12), st.integers(1, 40), st.integers(0, 40))


@pytest.mark.unit
def test_hand_example_buckets():
    assert t5_relative_bucket([-3, 3, -20, 200, 0], True).tolist() == [3, 19, 10, 31, 0]
    assert t5_relative_bucket([5, -5], False).tolist() == [0, 5]


@pytest.mark.boundary
def test_buckets_keep_the_shape_of_any_integer_input():
    buckets = t5_relative_bucket(np.array([[-128], [127]], dtype=np.int8), True)
    assert (buckets.dtype, buckets.tolist()) == (np.int64, [[15], [31]])
    assert t5_relative_bucket(np.uint8(5), False) == 0


@pytest.mark.boundary
@pytest.mark.parametrize(
    ("bad", "complaint"),
    [
        (setting(True, 3, 128), "num_buckets"),
        (setting(False, 1, 128), "num_buckets"),
        (setting(True, 32, 8), "max_distance must exceed the 8 "),
        (setting(False, 33, 16), "max_distance must exceed the 16 "),
    ],
)
def test_bad_bucket_settings_are_refused(bad, complaint):
    with pytest.raises(ValueError, match=complaint):
        t5_relative_bucket([0], **bad)
    with pytest.raises(ValueError, match=complaint):
        T5RelativeBias(2, **bad)


@pytest.mark.boundary
def test_bad_bias_sizes_are_refused():
    with pytest.raises(ValueError, match="n_heads"):
        T5RelativeBias(0)
    bias = T5RelativeBias(1, rng=PCG32(0))
    assert bias(1, 1).shape == (1, 1, 1)
    for sizes, complaint in [((0, 1), "q_len"), ((1, 0), "k_len"), ((1, 1, -1), "q_offset")]:
        with pytest.raises(ValueError, match=complaint):
            bias(*sizes)


@pytest.mark.unit
def test_bias_table_comes_from_the_rng():
    parameters = dict(T5RelativeBias(3, num_buckets=4, rng=PCG32(7)).named_parameters())
    assert list(parameters) == ["relative_attention_bias.weight"]
    rng = PCG32(7)
    draws = torch.tensor([rng.uniform() for _ in range(12)]).view(4, 3)
    torch.testing.assert_close((parameters["relative_attention_bias.weight"] + 1) / 2, draws)


@pytest.mark.golden
@pytest.mark.parametrize(
    ("bidirectional", "sizes"),
    [
        (True, {}),
        (False, {}),
        (True, {"num_buckets": 8, "max_distance": 20}),
        (False, {"num_buckets": 16, "max_distance": 64}),
        (True, {"num_buckets": 64, "max_distance": 256}),
    ],
)
def test_buckets_match_hf(bidirectional, sizes):
    expected = hf_buckets(OFFSETS, bidirectional, **sizes)
    assert_array_equal(t5_relative_bucket(OFFSETS, bidirectional, **sizes), expected, strict=True)


@pytest.mark.golden
@settings(max_examples=40, deadline=None)
@given(chosen=bucket_settings())
@example(chosen=setting(False, 9, 128))  # a float64 logarithm puts -8 in bucket 4, not 5
@example(chosen=setting(False, 2, 2))  # the smallest settings there are
@example(chosen=setting(True, 4, 2))
@example(chosen=setting(True, 7, 9))
@example(chosen=setting(False, 33, 17))
def test_buckets_match_hf_at_any_setting(chosen):
    assert_array_equal(t5_relative_bucket(OFFSETS, **chosen), hf_buckets(OFFSETS, **chosen), strict=True)


@pytest.mark.property
@settings(max_examples=25, deadline=None)
@given(chosen=bucket_settings())
@example(chosen=setting(True, 32, 128))
@example(chosen=setting(False, 32, 128))
def test_bucket_properties(chosen):
    n = chosen["num_buckets"] // 2 if chosen["bidirectional"] else chosen["num_buckets"]
    distances = np.arange(301)
    past = t5_relative_bucket(-distances, **chosen)
    future = t5_relative_bucket(distances[1:], **chosen)

    assert_array_equal(past[: n // 2], distances[: n // 2])  # exact while small
    assert (np.diff(past) >= 0).all()  # monotone
    assert (past[chosen["max_distance"] :] == n - 1).all()  # in range, with the last bucket open-ended
    assert_array_equal(future, past[1:] + n if chosen["bidirectional"] else 0)  # disjoint halves


@pytest.mark.golden
@settings(max_examples=15, deadline=None)
@given(chosen=bucket_settings(), n_heads=st.integers(1, 4), window=windows)
@example(chosen=setting(True, 32, 128), n_heads=2, window=(5, 7, 0))  # an encoder
@example(chosen=setting(False, 8, 20), n_heads=3, window=(2, 30, 28))  # a decoder with past tokens
def test_relative_bias_matches_hf(chosen, n_heads, window):
    bias = T5RelativeBias(n_heads, **chosen, rng=PCG32(0))
    table = bias.relative_attention_bias.weight
    assert table.shape == (chosen["num_buckets"], n_heads)
    expected = hf_bias(table, chosen["bidirectional"], chosen["max_distance"], *window)
    assert torch.equal(bias(*window), expected)


@pytest.mark.golden
def test_default_bias_is_the_encoder_of_t5():
    torch.default_generator.manual_seed(0)
    bias = T5RelativeBias(2)
    table = bias.relative_attention_bias.weight
    assert table.shape == (32, 2)
    assert torch.equal(bias(3, 200), hf_bias(table, True, 128, 3, 200, 0))


@pytest.mark.property
@settings(max_examples=15, deadline=None)
@given(chosen=bucket_settings(), window=windows)
@example(chosen=setting(True, 8, 20), window=(4, 9, 2))
def test_relative_bias_gradient_lands_on_buckets(chosen, window):
    torch.default_generator.manual_seed(0)
    q_len, k_len, q_offset = window
    bias = T5RelativeBias(2, **chosen, rng=PCG32(0))
    upstream = torch.randint(-9, 10, (2, q_len, k_len)).float()  # whole numbers add up exactly
    bias(*window).backward(upstream)

    rel_pos = np.arange(k_len) - (q_offset + np.arange(q_len))[:, None]
    expected = np.zeros((chosen["num_buckets"], 2))
    np.add.at(expected, t5_relative_bucket(rel_pos, **chosen), upstream.permute(1, 2, 0).numpy())
    assert_array_equal(bias.relative_attention_bias.weight.grad, expected)
