"""Hypothesis tests, whose examples the default route records once and replays."""

from textwrap import dedent

import pytest

IMPORTS = """
from hypothesis import assume, example, given, settings, stateful, strategies as st
"""
PLUGIN = "addopts = -p hypothesispytest"

# In each of these, test_low is the one test that tells 11 from 12, and none tells 21 from 22.
PROPERTIES = {
    "given_methods": """
        class TestCalc:
            @given(st.integers())
            def test_low(self, n):
                assert calc.low() + n == 11 + n

            @given(st.integers())
            def test_high(self, n):
                assert calc.high() + n > n
    """,
    "same_strategies_but_one_test_rejects": """
        @given(st.integers(0, 1000))
        def test_other(n):
            assert calc.high() > 0

        @given(st.integers(0, 1000))
        def test_low(n):
            assume(n % 5 == 0)
            if n % 25 == 20:
                assert calc.low() == 11
    """,
    "strategies_that_differ_only_in_a_lambda": """
        FIRST, SECOND = st.builds(lambda: False), st.builds(lambda: True)

        @given(FIRST)
        def test_other(strict):
            assert calc.high() > 0

        @given(SECOND)
        def test_low(strict):
            assert not strict or calc.low() == 11
    """,
    "strategies_that_differ_only_deep_in_generated_code": """
        def generated(value):
            exec(f"def make(): return (lambda: {value})()", space := {})
            return st.builds(space["make"])

        @given(generated(False))
        def test_other(strict):
            assert calc.high() > 0

        @given(generated(True))
        def test_low(strict):
            assert not strict or calc.low() == 11
    """,
    "only_a_rare_example_fails": """
        @given(st.integers(0, 60))
        def test_low(n):
            assert calc.low() == 11 or n != 47

        @given(st.booleans())
        def test_other(flag):
            assert calc.low() > 0 and calc.high() > 0
    """,
    "only_an_explicit_example_fails": """
        @given(st.integers(0, 3))
        @example(1000)
        def test_low(n):
            assert (calc.low() == 11 or n != 1000) and calc.high() > 0
    """,
    "assume_depends_on_the_source": """
        @given(st.integers(5, 14))
        def test_low(n):
            assume(n < calc.low())
            assert n < 11 and calc.high() > 0
    """,
    "strategy_runs_the_source": """
        @given(st.builds(calc.low), st.data())
        def test_low(low, data):
            assert low == 11 and data.draw(st.builds(calc.high)) > 0
    """,
    "strategy_is_built_from_the_source_at_import": """
        @given(st.integers(5, calc.low()), st.just(calc.high()))
        def test_low(n, high):
            assert n <= 11 and high > 0
    """,
    "filter_runs_the_source": """
        @given(st.integers(5, 14).filter(lambda n: n < calc.low()))
        def test_low(n):
            assert n < 11 and calc.high() > 0
    """,
    "strategy_reads_what_the_test_keeps": """
        limit = [5]

        @given(st.integers(0, 50).map(lambda n: min(n, limit[0])))
        def test_low(n):
            limit[0] = calc.low()
            assert n <= 11 and calc.high() > 0
    """,
    "example_is_an_object_of_the_test_file": """
        TABLE = [1, 2]

        @given(st.just(TABLE))
        def test_low(table):
            assert table is not TABLE or calc.low() == 11
            assert table is TABLE or calc.high() == 21
            assert calc.high() > 0
    """,
}


def write(situation, tests):
    return situation.write(tests=IMPORTS + dedent(tests), ini=PLUGIN)


@pytest.mark.parametrize("name", PROPERTIES)
def test_property(situation, name):
    write(situation, PROPERTIES[name]).agree()


def test_strategy_of_a_helper_that_uses_a_constant(situation):
    write(
        situation,
        """
        from tests.strategies import numbers

        @given(numbers())
        def test_low(n):
            assert n <= 11 and calc.HIGH != 0
        """,
    ).write(
        "LOW = 11\nHIGH = 21\n",
        tests="",
        files={
            "tests/strategies.py": """
                from hypothesis import strategies as st
                import calc

                @st.composite
                def numbers(draw):
                    return draw(st.integers(5, calc.LOW))
            """
        },
    ).agree()


def test_stateful_test(situation):
    write(
        situation,
        """
        class Machine(stateful.RuleBasedStateMachine):
            total = steps = 0

            @stateful.rule()
            def add(self):
                self.total, self.steps = self.total + calc.low(), self.steps + 1

            @stateful.invariant()
            def adds_up(self):
                assert (self.steps < 3 or self.total == 11 * self.steps) and calc.high() > 0

        TestMachine = Machine.TestCase
        TestMachine.settings = settings(max_examples=5, stateful_step_count=6)
        """,
    ).agree(caught={11: ["runTest"]})


def test_examples_are_the_same_in_ci(situation):
    """Each case fails on about half of all seeds, so the matrix is a fingerprint of the examples."""
    write(
        situation,
        """
        @pytest.mark.parametrize("bit", range(12))
        @settings(max_examples=2)
        @given(st.binary(min_size=12, max_size=12))
        def test_low(bit, data):
            assert calc.low() == 11 or not data[bit] & 1
        """,
    ).name(11)
    situation.env.pop("CI", None)
    [local] = situation.judge("check", "--no-cache").values()
    assert 0 < len(local.killers) < 12
    situation.env["CI"] = "true"
    for isolation in ("auto", "spawn"):
        [in_ci] = situation.judge("check", "--no-cache", "--isolation", isolation).values()
        assert in_ci.killers == local.killers


def test_a_strategy_that_is_registered_for_a_type_follows_the_mutant(situation):
    tests = """
        class Cents(int):
            pass

        def price(cents: Cents):
            return cents

        st.register_type_strategy(Cents, st.integers(calc.LOW, calc.LOW))

        @given(st.builds(price))
        def test_low(cents):
            assert cents == 11
    """
    situation.write("LOW = 11\nHIGH = 21\n", tests=IMPORTS + dedent(tests), ini=PLUGIN).agree()
