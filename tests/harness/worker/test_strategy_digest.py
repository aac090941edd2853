"""Tests whose strategies have one digest share their examples, so no two that differ may have the same."""

from functools import partial
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caughtby.worker.compat.hypothesis_strategies import fingerprint

pytestmark = pytest.mark.versions

A, B = st.integers(), st.booleans()


class Quiet:
    __slots__ = ("value",)

    def __init__(self, value):
        self.value = value

    def __repr__(self):
        return "Quiet"

    def get(self):
        return self.value


def digest(strategy):
    return fingerprint({"x": strategy}, str(Path(__file__).parent))[0]


STRATEGIES = {
    "lambdas on one line": lambda n: st.builds([lambda: 0, lambda: 1][n]),
    "generated code": lambda n: st.builds(eval(f"lambda: (lambda: {n})()")),
    "a strategy used twice": lambda n: st.tuples([A, B][n], B, A),
    "a partial": lambda n: st.builds(partial([lambda: 0, lambda: 1][n])),
    "a bound method": lambda n: st.builds(Quiet(n).get),
    "a method of a built-in": lambda n: B.map({True: n}.get),
    "an object that says little": lambda n: st.just(Quiet(n)).map(Quiet.get),
    "a private value of a base class": lambda n: st.builds(
        type("Sub", (type("Base", (), {"_most": n}),), {})
    ),
}


@pytest.mark.parametrize("name", STRATEGIES)
def test_the_digest_changes_with_what_is_drawn_and_not_otherwise(name):
    make = STRATEGIES[name]
    assert digest(make(0)) == digest(make(0)) != digest(make(1))


@st.composite
def pairs(draw, low):
    return draw(st.integers(low)), draw(st.booleans())


@pytest.mark.parametrize(
    "strategy",
    [
        st.floats(-71, 71) | st.integers(-71, 71),
        st.lists(st.text("xyz", max_size=7), unique=True).map(sorted),
        st.integers(0, 72).filter(lambda n: n % 2).flatmap(lambda n: st.binary(max_size=n)),
        st.fixed_dictionaries({"a": st.sampled_from([7, 8]), "b": st.none() | pairs(73)}),
        st.dictionaries(st.characters(max_codepoint=74), st.tuples(st.fractions(0, 74), st.just(74))),
        st.builds(Quiet, st.permutations([7, 5])),
        st.recursive(st.integers(0, 76), st.lists),
    ],
    ids=range(7),
)
def test_using_a_strategy_leaves_its_digest_alone(strategy):
    """Otherwise a mutant's tests would draw again what the survey has recorded."""
    before = digest(strategy)
    settings(max_examples=5)(given(strategy)(lambda _: None))()
    assert digest(strategy) == before


def test_strategies_of_every_kind_have_digests_of_their_own():
    def kinds(inner):
        return [
            st.deferred(lambda: inner),
            st.deferred(lambda: st.tuples(inner)),
            st.recursive(inner, st.lists),
            st.shared(inner),
            st.composite(lambda draw: draw(inner))(),
            st.fixed_dictionaries({}, optional={"a": inner}),
            st.none() | inner,
            st.none().flatmap(lambda _: inner),
            inner.filter(bool),
            inner.map(str),
        ]

    strategies = [*kinds(A), *kinds(B), st.from_type(tuple[int, str]), st.from_type(tuple[str, int])]
    for strategy in strategies:
        strategy.validate()  # as @given does first
    assert len({*map(digest, strategies)}) == len(strategies)
