"""UL2's denoisers."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from impl import PCG32, UL2_DENOISERS, Denoiser, Vocabulary, denoise, ul2_denoise
from oracles.rng_fakes import RecordingRng
from tests.t5.laws import restore

VOCABULARY = Vocabulary(size=400)
SENTINELS = range(300, 400)
MODE_IDS = {"R": 201, "S": 202, "X": 203}
SEQUENTIAL = UL2_DENOISERS[-1]


def rng_opening_with(draw):
    draws = iter([draw])
    return RecordingRng(lambda n: next(draws, 0))


@pytest.mark.golden
def test_the_mixture_is_that_of_ul2():
    regular = [("R", 3, 0.15), ("R", 8, 0.15)]
    extreme = [("X", 3, 0.5), ("X", 8, 0.5), ("X", 64, 0.15), ("X", 64, 0.5)]
    assert list(UL2_DENOISERS[:-1]) == regular + extreme
    assert SEQUENTIAL.mode == "S"


@pytest.mark.boundary
def test_a_density_of_zero_is_refused():
    with pytest.raises(ValueError, match="noise_density"):
        denoise(range(10), Denoiser("R", 3, 0.0), MODE_IDS, VOCABULARY, PCG32(0))


@pytest.mark.property
def test_the_sequential_denoiser_hides_a_quarter_at_the_end():
    """Over every value of its first draw, which sets how much is hidden."""
    text, probe, hidden = list(range(200)), rng_opening_with(0), []
    denoise(text, SEQUENTIAL, MODE_IDS, VOCABULARY, probe)
    for draw in range(probe.calls[0]):
        inputs, targets = denoise(text, SEQUENTIAL, MODE_IDS, VOCABULARY, rng_opening_with(draw))
        n_hidden = len(targets) - 2
        assert inputs.tolist() == [MODE_IDS["S"], *text[:-n_hidden], 399, 1]
        assert targets.tolist() == [399, *text[-n_hidden:], 1]
        hidden.append(n_hidden)
    assert hidden == list(range(2, 100, 2))  # 1% to 49%


@pytest.mark.property
def test_the_first_draw_picks_the_denoiser():
    for index, denoiser in enumerate(UL2_DENOISERS):
        rng = rng_opening_with(index)
        actual = ul2_denoise(range(200), MODE_IDS, VOCABULARY, rng)
        expected = denoise(range(200), denoiser, MODE_IDS, VOCABULARY, rng_opening_with(0))
        assert rng.calls[0] == len(UL2_DENOISERS)
        np.testing.assert_equal(actual, expected)


@pytest.mark.property
@settings(max_examples=15, deadline=None)
@given(ids=st.lists(st.integers(0, 199), min_size=2, max_size=60), seed=st.integers(0, 2**32))
@example(ids=list(range(200)), seed=0)
def test_no_denoiser_loses_anything(ids, seed):
    for denoiser in UL2_DENOISERS:
        inputs, targets = denoise(ids, denoiser, MODE_IDS, VOCABULARY, PCG32(seed))
        assert inputs.dtype == targets.dtype == np.int64
        assert (inputs[0], inputs[-1], targets[-1]) == (MODE_IDS[denoiser.mode], 1, 1)
        assert restore(inputs[1:-1].tolist(), targets[:-1].tolist(), SENTINELS) == ids
        if denoiser is not SEQUENTIAL:
            n_hidden = sum(token not in SENTINELS for token in targets[:-1].tolist())
            assert abs(n_hidden - denoiser.noise_density * len(ids)) < 1
