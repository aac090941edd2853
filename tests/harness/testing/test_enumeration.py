"""Exact distributions, against formulas and against counting."""

import itertools
import math
import operator
from collections import Counter
from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caughtby.testing import EnumerationError, ScriptedRng, distribution, every_script

few = settings(max_examples=40)


def evenly(results):
    counts = Counter(results)
    return {result: Fraction(count, counts.total()) for result, count in counts.items()}


def test_a_later_draw_may_depend_on_an_earlier_one():
    assert list(every_script(lambda rng: rng.below(rng.below(2) + 1))) == [
        ((0, 0), Fraction(1, 2), 0),
        ((1, 0), Fraction(1, 4), 0),
        ((1, 1), Fraction(1, 4), 1),
    ]


def test_code_that_draws_nothing_has_one_script():
    assert list(every_script(lambda rng: "a")) == [((), 1, "a")]


@few
@given(st.lists(st.integers(1, 4), max_size=4))
def test_independent_draws_give_each_combination_once(bounds):
    found = distribution(lambda rng: [rng.below(n) for n in bounds])
    assert found == evenly(itertools.product(*map(range, bounds)))


@pytest.mark.parametrize(("n", "k"), [(0, 0), (4, 4), (5, 3), (30, 2)])
def test_every_sample_is_equally_likely(n, k):
    assert distribution(lambda rng: rng.sample(range(n), k)) == evenly(itertools.permutations(range(n), k))


@few
@given(st.lists(st.integers(0, 9), min_size=1, max_size=6).filter(any))
def test_choices_follow_their_weights(weights):
    found = distribution(lambda rng: rng.choices(range(len(weights)), weights)[0])
    assert found == {place: Fraction(weight, sum(weights)) for place, weight in enumerate(weights) if weight}


def test_a_float_counts_at_its_binary_value():
    assert distribution(lambda rng: rng.random() < 0.1)[True] == Fraction(0.1) != Fraction(1, 10)


comparisons = st.sampled_from([operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne])
small = st.integers(-3, 3)
questions = st.one_of(
    st.sampled_from([math.floor, math.ceil, int, round, bool, lambda x: x // -2, lambda x: abs(x) < 1]),
    st.sampled_from([lambda x: x < math.inf, lambda x: x >= math.nan, lambda x: x == x, lambda x: x + x > 1]),
    st.builds(lambda holds, n: lambda x: holds(x, n), comparisons, small),
    st.builds(lambda holds, n: lambda x: holds(n, 1 - x / 2), comparisons, small),
)


@given(small, small, st.lists(questions, min_size=1, max_size=4))
def test_an_unknown_float_answers_as_the_points_of_a_fine_grid_do(scale, shift, asked):
    """Every answer changes only at a multiple of 1/12, so the middles of the twelfths stand for all."""

    def answers(draw):
        return tuple(question(scale * draw + shift) for question in asked)

    assert distribution(lambda rng: answers(rng.random())) == evenly(
        answers(Fraction(odd, 24)) for odd in range(1, 24, 2)
    )


@few
@given(st.floats(0.01, 0.99), st.integers(1, 4))
def test_each_script_replays_and_the_probabilities_add_up(p, n):
    def code(rng):
        first, second = rng.random(), rng.uniform(-n, n)
        return rng.below(n) if first < p else int(second), first < 0.5

    runs = list(every_script(code))
    assert sum(run.probability for run in runs) == 1
    for run in runs:
        with ScriptedRng(run.script) as rng:
            assert code(rng) == run.result


def test_results_become_keys():
    assert distribution(lambda rng: [[1], {2}, "ab"]) == {((1,), frozenset({2}), "ab"): 1}


def test_an_error_names_the_script_that_causes_it():
    with pytest.raises(ZeroDivisionError, match=r"ScriptedRng\(\[2, 0.75\]\)"):
        distribution(lambda rng: 1 / (rng.below(3) != 2 or rng.random() < 0.5))


@few
@given(st.integers(1, 5), st.integers(1, 5))
def test_the_limit_is_exact(m, n):
    def code(rng):
        return rng.below(rng.below(m) + n + 1)

    count = sum(range(n + 1, n + m + 1))
    assert len(list(every_script(code, limit=count))) == count
    with pytest.raises(EnumerationError, match=f"more than {count - 1} scripts"):
        distribution(code, limit=count - 1)


def until_zero(rng):
    while rng.below(2):
        pass


def until_one(rng):
    while not rng.below(2):
        pass


def swallowing(rng):
    with suppress(Exception):
        math.log(rng.random())


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (lambda rng: rng.getrandbits(32), "more than 100,000 scripts"),
        (until_zero, "more than 1,000 choices"),
        (until_one, "more than 1,000 choices"),
        (lambda rng: rng.random(), "value of a random float"),
        (lambda rng: rng.gauss(), "value of a random float"),
        (lambda rng: rng.random() ** 2, "value of a random float"),
        (lambda rng: round(rng.random(), 2), "value of a random float"),
        (lambda rng: rng.random() < rng.random(), "value of a random float"),
        (swallowing, "value of a random float"),
    ],
)
def test_code_whose_scripts_cannot_be_listed_is_refused(code, message):
    with pytest.raises(EnumerationError, match=message):
        distribution(code)


@pytest.mark.parametrize("bounds", [[2, 3], [2, 1]])
def test_code_with_a_memory_is_refused(bounds):
    left = iter(bounds)
    with pytest.raises(EnumerationError, match="two ways on the same draws"):
        distribution(lambda rng: rng.below(next(left)))


def test_a_draw_after_the_code_has_returned_is_refused():
    [run] = every_script(lambda rng: (rng.below(2) for _ in "ab"))
    with pytest.raises(EnumerationError, match="after the code had returned"):
        next(run.result)


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda: every_script([1, 2]), TypeError, "give a function"),
        (lambda: every_script(id, limit=0), ValueError, "limit"),
        (lambda: distribution(lambda rng: {}), TypeError, "got dict"),
        (lambda: distribution(lambda rng: map(rng.below, [2])), TypeError, "iterator"),
    ],
)
def test_bad_use_is_refused(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse()
