from fractions import Fraction
from random import Random

import numpy as np
import pytest
from caughtby.testing import ScriptedRng, distribution
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sampling.weighted import top_p, weighted_index

few = settings(max_examples=20, deadline=None)
weight_lists = st.lists(st.integers(0, 9), min_size=1, max_size=6).filter(any)
# Sixteenths add up exactly, so a running total can equal p.
sixteenths = st.lists(st.integers(0, 16), max_size=5).map(
    lambda cuts: np.diff([0, *sorted(cuts), 16]).tolist()
)


def in_proportion(weights):
    return {key: Fraction(weight, sum(weights.values())) for key, weight in weights.items() if weight}


@pytest.mark.property
@few
@given(weights=weight_lists)
@example(weights=[3, 0, 1, 2])
def test_chances_follow_the_weights(weights):
    """Exactly so: the float that is drawn is split at each total that it is compared with."""
    assert distribution(lambda rng: weighted_index(weights, rng)) == in_proportion(dict(enumerate(weights)))


@pytest.mark.property
@few
@given(weights=weight_lists, draw=st.sampled_from([0.0, 0.5, 1 - 2**-53]))
@example(weights=[0, 1], draw=0.0)
def test_a_weight_of_zero_is_never_chosen(weights, draw):
    """Not even by a draw that lands on a total. One value has no probability, so this needs a script."""
    assert weights[weighted_index(weights, ScriptedRng([draw]))] > 0


@pytest.mark.golden
@few
@given(weights=weight_lists, seed=st.integers(0, 2**32))
@example(weights=[3, 0, 1, 2], seed=0)
def test_weighted_index_matches_the_random_module(weights, seed):
    """The same seed gives the same index as `Random.choices`."""
    assert [weighted_index(weights, Random(seed))] == Random(seed).choices(range(len(weights)), weights)


@pytest.mark.unit
def test_hand_example_top_p():
    """1/2 falls short of 0.6, so the token with 1/4 joins it."""
    found = distribution(lambda rng: top_p(np.array([1, 4, 2, 1]) / 8, 0.6, rng.numpy()))
    assert found == pytest.approx({1: 2 / 3, 2: 1 / 3})


@pytest.mark.property
@few
@given(counts=sixteenths, needed=st.integers(1, 16))
@example(counts=[2, 8, 4, 2], needed=12)  # two tokens reach p exactly
@example(counts=[2, 8, 4, 2], needed=13)  # the third is one of two equals
def test_tokens_come_from_the_smallest_nucleus(counts, needed):
    """The nucleus is built here one token at a time, in whole sixteenths."""
    nucleus = {}
    while sum(nucleus.values()) < needed:
        token = max((token for token in range(len(counts)) if token not in nucleus), key=counts.__getitem__)
        nucleus[token] = counts[token]
    probs = np.array(counts) / 16
    found = distribution(lambda rng: top_p(probs, needed / 16, rng.numpy()))
    assert found == pytest.approx(in_proportion(nucleus), abs=1e-12)  # top_p divides in floats
    assert (probs * 16).tolist() == counts


@pytest.mark.boundary
def test_bad_weights_and_a_bad_p_are_refused():
    """Before any draw."""
    for weights in [[], [0, 0], [2, -1]]:
        with pytest.raises(ValueError):
            weighted_index(weights, ScriptedRng([]))
    for p in [0, 1.5]:
        with pytest.raises(ValueError):
            top_p(np.ones(1), p, ScriptedRng([]).numpy())
