"""The stand-in for numpy's Generator, against the real one."""

import copy
import math
import subprocess
import sys
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caughtby.testing import EnumerationError, HypothesisRng, RecordingRng, ScriptedRng, distribution

TABLE = np.arange(6, dtype=np.int8).reshape(2, 3)
P = [0.5, 0, 0.125, 0.375]

SIZED = [
    lambda rng, size: rng.integers(5, size=size),
    lambda rng, size: rng.integers(-128, 127, size, np.int8, endpoint=True),
    lambda rng, size: rng.integers(2**64, size=size, dtype=np.uint64),
    lambda rng, size: rng.integers(2, size=size, dtype=bool),
    lambda rng, size: rng.integers([1, 5], 9, size or None),  # numpy lets two bounds fit the size ()
    lambda rng, size: rng.integers(0, size=size),
    lambda rng, size: rng.random(size),
    lambda rng, size: rng.random(size, np.float32),
    lambda rng, size: rng.uniform([0, 1], 3, size),
    lambda rng, size: rng.binomial(3, 0.5, size),
    lambda rng, size: rng.normal(1, 2, size),
    lambda rng, size: rng.normal(1, -2, size),
    lambda rng, size: rng.standard_normal(size, np.float32),
    lambda rng, size: rng.exponential(2, size),
    lambda rng, size: rng.choice(4, size, p=P),
    lambda rng, size: rng.choice(4, size, False, P),
    lambda rng, size: rng.choice(3, size, p=P),
    lambda rng, size: rng.choice(["a", "bc", "d"], size, replace=False),
    lambda rng, size: rng.choice([None, "a"], size),
    lambda rng, size: rng.choice([], size),
    lambda rng, size: rng.choice(TABLE, size, axis=1),
    lambda rng, size: rng.choice(9, size, replace=False, shuffle=False),
    lambda rng, size: rng.permutation(size),
    lambda rng, size: rng.permutation(TABLE, axis=1),
]


def form(call, rng, size):
    try:
        result = call(rng, size)
    except (ValueError, TypeError) as error:
        return type(error), str(error)
    if result is None or isinstance(result, str):
        return "an item"
    return type(result), np.shape(result), getattr(result, "dtype", None)


@pytest.mark.parametrize("call", SIZED)
@settings(max_examples=3, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_results_and_errors_have_the_form_of_numpys(call, data):
    for size in (None, (), 0, 2, (2, 2), (0, 2), -1):
        assert form(call, HypothesisRng(data).numpy(), size) == form(call, np.random.default_rng(0), size)


def shuffled(rng, items, **options):
    rng.shuffle(items, **options)
    return items


@pytest.mark.parametrize(
    "call",
    [
        lambda rng: rng.integers([0, 5], [2, 7], endpoint=True),
        lambda rng: rng.random(2) < [0.25, 0.5],
        lambda rng: np.float32(0.25) < rng.random(),
        lambda rng: np.searchsorted(np.cumsum(P), rng.random()),
        lambda rng: rng.uniform(-1, 2.5, 2).astype(int),
        lambda rng: rng.binomial(3, 0.25),
        lambda rng: rng.choice(3, 2),
        lambda rng: rng.choice(4, 2, p=P),
        lambda rng: rng.choice(4, 2, replace=False, p=P),
        lambda rng: rng.choice(4, 2, replace=False),
        lambda rng: rng.choice(4, 3, replace=False, shuffle=False),
        lambda rng: rng.choice(TABLE, axis=1),
        lambda rng: rng.permutation(3),
        lambda rng: shuffled(rng, [1, 2, 3]),
        lambda rng: shuffled(rng, TABLE.copy(), axis=1),
    ],
)
def test_the_exact_distribution_is_what_numpy_samples(call):
    def flat(rng):
        return tuple(np.ravel(call(rng)).tolist())

    real, n = np.random.default_rng(0), 3000
    seen, exact = Counter(flat(real) for _ in range(n)), distribution(lambda rng: flat(rng.numpy()))
    assert seen.keys() == exact.keys()
    for result, p in exact.items():
        assert abs(seen[result] - n * p) < 4.5 * math.sqrt(n * p * (1 - p))


@pytest.mark.parametrize(
    "call",
    [
        lambda rng, n: rng.normal(3, 2, n),
        lambda rng, n: rng.standard_normal(out=np.empty(n)),
        lambda rng, n: rng.exponential(2, n),
        lambda rng, n: rng.uniform(-1, 3, n),
    ],
)
def test_floats_are_spread_as_numpys_are(call):
    deciles = np.quantile(call(np.random.default_rng(0), 100_000), np.arange(1, 10) / 10)
    ours = call(RecordingRng(np.random.default_rng(1)).numpy(), 4000)
    np.testing.assert_allclose(np.mean(ours[:, None] < deciles, axis=0), np.arange(1, 10) / 10, atol=0.03)


def test_a_script_is_used_in_order():
    with ScriptedRng([2, 0, 0.5, 0.0, 1 - 2**-53]) as fake:
        rng = fake.numpy()
        assert rng.integers(10, 13, 2).tolist() == [12, 10]
        assert rng.choice(4, 2, p=P).tolist() == [2, 0]
        assert rng.random(dtype=np.float32) < 1


def test_an_array_counts_as_a_tuple():
    assert distribution(lambda rng: rng.numpy().permutation(2)) == dict.fromkeys(
        [(0, 1), (1, 0)], Fraction(1, 2)
    )


def test_it_passes_for_a_generator():
    rng = ScriptedRng([1]).numpy()
    assert np.random.default_rng(rng) is rng
    assert repr(rng) == str(rng) == "ScriptedRng([1]).numpy()"
    assert copy.deepcopy(rng).integers(2) == rng.integers(2) == 1


@pytest.mark.parametrize(
    "call", [lambda rng: rng.poisson(), lambda rng: rng.spawn(1), lambda rng: rng.bit_generator]
)
def test_nothing_draws_behind_the_tests_back(call):
    with pytest.raises(NotImplementedError, match=r"has no \w+\. It has binomial, choice"):
        call(ScriptedRng([]).numpy())


@pytest.mark.parametrize(
    "call",
    [lambda rng: np.log(rng.random(2)), lambda rng: rng.random(2).argsort(), lambda rng: rng.normal()],
)
def test_floats_that_cannot_be_listed_are_refused(call):
    with pytest.raises(EnumerationError, match="value of a random float"):
        distribution(lambda rng: call(rng.numpy()))


def test_numpy_is_loaded_only_when_it_is_asked_for():
    script = """if True:
        import sys
        from caughtby.testing import distribution
        print(len(distribution(lambda rng: rng.below(2))), *{"numpy", "torch"} & sys.modules.keys())
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["2"]
