"""Stand-ins for a random number generator, so that a test can choose or watch each draw.

Code that takes its generator as an argument can be tested without statistics. Take this:

>>> def two_dice(rng):
...     return rng.below(6) + rng.below(6) + 2

A script chooses the draws, so an example can be worked by hand. It fails if one is out of range, missing or
left over.

>>> with ScriptedRng([0, 5]) as rng:
...     two_dice(rng)
7

A recorder shows what the code asked for, which is where an off-by-one shows.

>>> rng = RecordingRng(lambda n: n - 1)
>>> two_dice(rng), rng.calls, rng.values
(12, [6, 6], [5, 5])

Playing every script once gives the distribution exactly.

>>> distribution(two_dice)[7]
Fraction(1, 6)

Where there are too many scripts, Hypothesis chooses some, and shrinks one that fails.

>>> from hypothesis import given, strategies as st
>>> @given(st.data())
... def test_the_sum_is_in_range(data):
...     assert 2 <= two_dice(HypothesisRng(data)) <= 12
>>> test_the_sum_is_in_range()
"""

from caughtby.testing import HypothesisRng, RecordingRng, ScriptedRng, distribution

__all__ = ["HypothesisRng", "RecordingRng", "ScriptedRng", "distribution"]
