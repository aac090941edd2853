"""A fake that forgave a wrong draw would weaken every test that uses it."""

import pytest

from oracles.rng_fakes import ScriptedRng


@pytest.mark.boundary
@pytest.mark.parametrize(
    ("script", "complaint"),
    [([], "ran dry"), ([3], "out of range"), ([-1], "out of range"), ([2, 0], "left over")],
)
def test_scripted_rng_fails_loudly(script, complaint):
    with pytest.raises(AssertionError, match=complaint), ScriptedRng(script) as rng:
        rng.below(3)
