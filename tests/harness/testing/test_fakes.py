"""The scripted, recording and Hypothesis-driven generators."""

import copy
import doctest
import random
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

from caughtby.testing import FakeRng, HypothesisRng, RecordingRng, ScriptedRng
from oracles import rng_fakes

pytestmark = pytest.mark.versions


def shuffled(rng):
    rng.shuffle(items := list(range(6)))
    return items


# A fake that draws from a real generator gives, for these, just what that generator would.
AS_IN_RANDOM = [
    shuffled,
    lambda rng: rng.random(),
    lambda rng: rng.randrange(3, 10**30, 7),
    lambda rng: rng.randint(-2, 2),
    lambda rng: rng.choice("abc"),
    lambda rng: rng.choices("abc", [1, 0, 2], k=3),
    lambda rng: rng.sample("abcdefg", 4),
    lambda rng: rng.sample("ab", 3, counts=[2, 3]),
    lambda rng: rng.uniform(-1, 5),
    lambda rng: rng.triangular(),
    lambda rng: rng.gauss(),
    lambda rng: rng.expovariate(),
]
OTHERS = [
    lambda rng: rng.binomialvariate(5, 0.3),
    lambda rng: rng.below(1),
    lambda rng: rng.getrandbits(70),
    lambda rng: rng.randbytes(3),
    lambda rng: rng.sample(range(10**9), 3),
    lambda rng: rng.lognormvariate(0, 1),
]


@given(st.lists(st.sampled_from(AS_IN_RANDOM), max_size=5), st.integers(0, 2**32))
def test_a_recorded_generator_gives_what_it_would_alone(calls, seed):
    real, fake = random.Random(seed), RecordingRng(random.Random(seed))
    assert [call(fake) for call in calls] == [call(real) for call in calls]


@given(st.lists(st.sampled_from(AS_IN_RANDOM + OTHERS), max_size=5), st.data())
def test_a_recording_replays_as_a_script(calls, data):
    recorder = RecordingRng(HypothesisRng(data))
    results = [call(recorder) for call in calls]
    with ScriptedRng(recorder.values) as rng:
        assert [call(rng) for call in calls] == results


@settings(max_examples=20)
@given(st.data())
def test_every_method_ends_on_the_simplest_draws(data):
    """Hypothesis tries those first, and fails a health check if they never end."""
    rng = RecordingRng(HypothesisRng(data))
    for call in AS_IN_RANDOM + OTHERS:
        call(rng)
    for bound, value in zip(rng.calls, rng.values, strict=True):
        assert 0 <= value < (bound or 1)
        assert bound or (value * 2**53).is_integer()


def test_a_failure_shrinks_to_the_simplest_draws():
    seen = []

    def fails(data):
        rng = HypothesisRng(data)
        draws = rng.below(100), rng.below(100), rng.random()
        seen.extend([draws] * (draws[1] > 40))
        return draws[1] > 40

    find(st.data(), fails, settings=settings(database=None), random=random.Random(0))
    assert seen[-1] == (0, 41, 0.0)


class Highest:
    def below(self, n):
        assert n <= 2**32
        return n - 1


@pytest.mark.parametrize("source", [Highest(), Highest().below])
def test_a_source_needs_only_below(source):
    rng = RecordingRng(source)
    assert (rng.randint(1, 6), rng.random()) == (6, 1 - 2**-53)
    assert (rng.calls, rng.values) == ([6, None], [5, 1 - 2**-53])


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ([], r"ran dry at below\(3\)"),
        ([2], r"ran dry at random\(\)"),
        ([3], "3 is out of range"),
        ([-1], "-1 is out of range"),
        ([1.0], "needs an int"),
        ([2, 0], "needs a float"),
        ([2, 5], "needs a float"),
        ([2, 1.0], "1.0 is out of range"),
        ([2, float("nan")], "nan is out of range"),
        ([2, 0.5, 7], r"left over: \[7\]"),
    ],
)
@pytest.mark.parametrize("caught", [(), (Exception,)], ids=["raised", "swallowed"])
def test_a_script_that_does_not_fit_fails(script, complaint, caught):
    with pytest.raises(AssertionError, match=complaint), ScriptedRng(script) as rng, suppress(*caught):
        rng.below(3)
        rng.random()


def test_draws_left_over_do_not_hide_an_error():
    with pytest.raises(KeyError), ScriptedRng([1]):
        raise KeyError


def test_a_copy_of_a_script_goes_on_by_itself():
    rng = ScriptedRng([1, 2])
    rng.below(3)
    assert copy.deepcopy(rng).below(3) == rng.below(3) == 2


def test_the_state_tells_fakes_apart():
    assert ScriptedRng([1]).getstate() == ScriptedRng([1]).getstate() != ScriptedRng([2]).getstate()
    before = (rng := RecordingRng(Highest())).getstate()
    rng.below(2)
    assert rng.getstate() != before


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda: ScriptedRng([0]).below(0), ValueError, "at least 1, got 0"),
        (lambda: ScriptedRng([0]).below(2.0), TypeError, "integer"),
        (lambda: ScriptedRng([0]).getrandbits(-1), ValueError, "bits"),
        (lambda: ScriptedRng([0]).sample("a", 2), ValueError, "larger than population"),
        (lambda: ScriptedRng([0]).sample({1}, 1), TypeError, "sequence"),
        (lambda: ScriptedRng([0.5]).binomialvariate(1, 1.5), ValueError, "from 0 to 1"),
        (lambda: ScriptedRng("01"), TypeError, "ints and floats"),
        (lambda: ScriptedRng([]).seed(0), NotImplementedError, "cannot be seeded"),
        (lambda: ScriptedRng([]).setstate(()), NotImplementedError, "earlier state"),
        (lambda: RecordingRng(42), TypeError, "takes a random.Random"),
        (lambda: RecordingRng(random.Random), TypeError, "takes a random.Random"),
        (lambda: copy.deepcopy(RecordingRng(Highest())), TypeError, "cannot be copied"),
        (lambda: HypothesisRng(st.data()), TypeError, "@given"),
        (lambda: FakeRng().random(), NotImplementedError, "draw_below"),
    ],
)
def test_bad_use_is_refused(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse()


def test_the_examples_in_oracles_hold():
    failed, tried = doctest.testmod(rng_fakes)
    assert tried and not failed


def test_importing_caughtby_loads_nothing_else():
    script = "import sys; old = set(sys.modules); import caughtby; print(*sys.modules.keys() - old)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["caughtby"]
