"""Lengths, distances and ids far beyond those of the other tests."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from caughtby.testing import laws
from impl import PCG32, T5RelativeBias, span_corrupt, t5_relative_bucket
from oracles.hf_buckets import hf_bias, hf_buckets
from tests.t5.laws import restore
from tests.t5.subjects import SHALLOW, forward
from tests.t5.twins import FLAN, assert_same, twins

THIN = FLAN | SHALLOW | {"num_heads": 1, "d_kv": 2}
LONG = 520  # T5 was trained on 512, and the cost grows with the square


@pytest.mark.property
def test_long_inputs_are_used_whole():
    laws.uses_long_inputs_whole(replace(forward(THIN), long=LONG))


@pytest.mark.golden
@torch.no_grad()
def test_long_inputs_match_hf():
    """A window on attention would still use every token somewhere."""
    ours, theirs = twins(THIN)
    input_ids, targets = torch.randint(11, (2, 1, LONG))
    assert_same(ours(input_ids, None, targets), theirs(input_ids, None, targets).logits)


@pytest.mark.golden
@pytest.mark.parametrize("bidirectional", [True, False])
def test_far_positions_match_hf(bidirectional):
    """Just past where each narrower integer would wrap around."""
    far = np.array([2**7, 2**8, 2**15, 2**16, 2**31, 2**32]) + 1
    assert_same(
        t5_relative_bucket([far, -far], bidirectional), hf_buckets(np.stack([far, -far]), bidirectional)
    )
    bias = T5RelativeBias(1, bidirectional=bidirectional, rng=PCG32(0))
    for q_offset in far.tolist():
        expected = hf_bias(bias.relative_attention_bias.weight, bidirectional, 128, 2, 3, q_offset)
        assert torch.equal(bias(2, 3, q_offset), expected)


@pytest.mark.property
def test_a_long_text_of_large_ids_is_restored():
    """Neither float64 nor int32 can hold these ids."""
    ids = [2**53 + position for position in range(2100)]
    inputs, targets = span_corrupt(ids, 0.15, 3.0, 999, PCG32(0))
    assert restore(inputs.tolist(), targets.tolist(), sentinels=range(1000)) == ids
