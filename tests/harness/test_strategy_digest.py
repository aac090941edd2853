"""Tests whose strategies have one digest share their examples, so no two that differ may have the same."""

from functools import partial
from pathlib import Path

import pytest
from hypothesis import strategies as st

from caughtby.engine.worker.strategies import fingerprint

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
}


@pytest.mark.parametrize("name", STRATEGIES)
def test_the_digest_changes_with_what_is_drawn_and_not_otherwise(name):
    make = STRATEGIES[name]
    assert digest(make(0)) == digest(make(0)) != digest(make(1))
