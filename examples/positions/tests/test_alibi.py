import pytest
import torch
from caughtby.testing.oracle import Tolerance, assert_close
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch import inf
from transformers.models.bloom.modeling_bloom import build_alibi_tensor
from transformers.models.mpt.modeling_mpt import build_mpt_alibi_tensor

from positions.alibi import alibi_bias, alibi_slopes

few = settings(max_examples=20, deadline=None)
TIGHT = Tolerance(rtol=1e-6, atol=1e-6)


@pytest.mark.unit
def test_hand_example_slopes():
    """Four heads go from 1/4 to 1/256. A fifth and a sixth take the first and third slope of eight."""
    assert alibi_slopes(4).tolist() == [1 / 4, 1 / 16, 1 / 64, 1 / 256]
    assert alibi_slopes(6).tolist() == [1 / 4, 1 / 16, 1 / 64, 1 / 256, 1 / 2, 1 / 8]


@pytest.mark.unit
def test_hand_example_bias():
    """Two new tokens after one in the cache, for a head whose slope is 1/2."""
    assert alibi_bias(8, 2, 3)[0].tolist() == [[-0.5, 0, -inf], [-1, -0.5, 0]]


@pytest.mark.boundary
def test_the_smallest_sizes():
    """One head and one token work. No head, no query, or more queries than keys are refused."""
    assert alibi_bias(1, 1, 1).tolist() == [[[0]]]
    for sizes in [(0, 1, 1), (1, 0, 1), (1, 2, 1)]:
        with pytest.raises(ValueError):
            alibi_bias(*sizes)


@pytest.mark.property
@few
@given(n_heads=st.integers(1, 12), new=st.integers(1, 6), cached=st.integers(0, 6))
@example(n_heads=2, new=1, cached=3)
def test_a_cache_leaves_the_last_rows(n_heads, new, cached):
    """The bias of the newest tokens is the bottom of the bias of the whole text."""
    length = cached + new
    whole = alibi_bias(n_heads, length, length)
    assert_close(alibi_bias(n_heads, new, length), whole[:, cached:], tolerance=TIGHT)


@pytest.mark.golden
@few
@given(n_heads=st.integers(1, 128))
@example(n_heads=112)  # BLOOM's largest model
def test_slopes_match_bloom(n_heads):
    """BLOOM's bias for the key at position 1 is the slope itself."""
    bias = build_alibi_tensor(torch.ones(1, 2), n_heads, torch.float32)
    assert_close(alibi_slopes(n_heads), bias[:, 0, 1], tolerance=TIGHT)


@pytest.mark.golden
@few
@given(n_heads=st.integers(1, 12), length=st.integers(1, 20))
@example(n_heads=6, length=5)
def test_attention_weights_match_mpt(n_heads, length):
    """MPT measures every distance from the last token. That shifts each row, which softmax ignores."""
    causal = torch.full((length, length), -inf).triu(1)
    expected = (build_mpt_alibi_tensor(n_heads, length) + causal).softmax(-1)
    assert_close(alibi_bias(n_heads, length, length).softmax(-1), expected, tolerance=TIGHT)
