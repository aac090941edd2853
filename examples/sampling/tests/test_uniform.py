from fractions import Fraction
from itertools import combinations, permutations
from random import Random

import pytest
from caughtby.testing import HypothesisRng, RecordingRng, ScriptedRng, distribution
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sampling.uniform import reservoir, shuffled

few = settings(max_examples=20, deadline=None)


def evenly(results):
    results = list(results)
    return dict.fromkeys(results, Fraction(1, len(results)))


@pytest.mark.unit
def test_hand_example_shuffle():
    """c swaps with a, and then b with itself."""
    with ScriptedRng([0, 1]) as rng:
        assert shuffled("abc", rng) == ["c", "b", "a"]


@pytest.mark.property
@pytest.mark.parametrize("n", range(5))
def test_every_order_is_equally_likely(n):
    """Exactly so: every script of draws is played once."""
    assert distribution(lambda rng: shuffled(range(n), rng)) == evenly(permutations(range(n)))


@pytest.mark.property
@few
@given(data=st.data(), n=st.integers(10, 30))
def test_a_shuffle_loses_nothing_and_leaves_its_input(data, n):
    """These lists have too many orders to try all, so Hypothesis chooses the draws."""
    items = list(range(n))
    assert sorted(shuffled(items, HypothesisRng(data))) == items == list(range(n))


@pytest.mark.golden
@few
@given(n=st.integers(0, 30), seed=st.integers(0, 2**32))
@example(n=10, seed=0)
def test_shuffle_matches_the_random_module(n, seed):
    """The same seed gives the same order as `Random.shuffle`."""
    Random(seed).shuffle(expected := list(range(n)))
    assert shuffled(range(n), Random(seed)) == expected


@pytest.mark.unit
def test_hand_example_reservoir():
    """c and e draw slot 1 and d draws slot 3, which does not exist."""
    rng = RecordingRng(ScriptedRng([1, 3, 1]))
    assert reservoir("abcde", 2, rng) == ["a", "e"]
    assert rng.calls == [3, 4, 5]


@pytest.mark.property
@pytest.mark.parametrize(("n", "k"), [(3, 0), (4, 1), (5, 2), (5, 4)])
def test_every_set_is_equally_likely(n, k):
    """The stream is an iterator, which has no length and cannot be read twice."""
    found = distribution(lambda rng: sorted(reservoir(iter(range(n)), k, rng)))
    assert found == evenly(combinations(range(n), k))


@pytest.mark.boundary
def test_a_short_stream_is_kept_whole():
    """It takes no draw. A negative k is refused."""
    assert reservoir("ab", 3, ScriptedRng([])) == ["a", "b"]
    with pytest.raises(ValueError):
        reservoir("ab", -1, ScriptedRng([]))
