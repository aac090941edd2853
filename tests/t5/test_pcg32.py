"""The generator that makes a seed replay a batch."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from impl import PCG32
from oracles.recorded import PCG32_DEMO


@pytest.mark.golden
@pytest.mark.parametrize("arguments", [(42,), (42, 54), (np.int64(42), np.int8(54))])
def test_pcg32_matches_the_published_demo(arguments):
    rng = PCG32(*arguments)
    assert tuple(rng.next_u32() for _ in PCG32_DEMO) == PCG32_DEMO


@pytest.mark.golden
def test_below_rejects_the_biased_draws():
    rng = PCG32(42)
    assert [rng.below(2**31 + 1) for _ in range(4)] == [559678134, 974992175, 64156306, 1067743306]


@pytest.mark.golden
def test_uniform_joins_two_draws():
    rng = PCG32(42)
    for high, low in zip(PCG32_DEMO[::2], PCG32_DEMO[1::2], strict=True):
        bits = f"{high:032b}"[:27] + f"{low:032b}"[:26]
        assert rng.uniform() == int(bits, 2) / 2**53


@pytest.mark.boundary
def test_below_at_its_limits():
    rng = PCG32(42)
    assert rng.below(1) == 0  # and uses up a draw
    # With this bound the second draw is the lowest one that is not rejected.
    assert rng.below(2**32 - PCG32_DEMO[1]) == PCG32_DEMO[1]
    assert rng.below(2**32) == PCG32_DEMO[2]
    rng = PCG32(42)
    rng.next_u32()
    n = 2**32 - PCG32_DEMO[1] - 1  # and with this one it is the highest that is
    assert rng.below(n) == PCG32_DEMO[2] % n
    for n in (0, 2**32 + 1):
        with pytest.raises(ValueError, match=f"n must be .* got {n}"):
            rng.below(n)


@pytest.mark.property
@settings(max_examples=20, deadline=None)
@given(seed=st.integers(0, 2**64 - 1), stream=st.integers(0, 2**62), n=st.integers(1, 2**32))
def test_draws_stay_in_range_and_streams_differ(seed, stream, n):
    rng, other = PCG32(seed, stream), PCG32(seed, stream + 1)
    assert [rng.next_u32() for _ in range(4)] != [other.next_u32() for _ in range(4)]
    assert 0 <= rng.below(n) < n
    assert 0 <= rng.uniform() < 1
