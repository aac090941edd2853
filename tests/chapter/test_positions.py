"""The second chapter holds, and its pitfalls are named in floating-point code that rounds differently."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from caughtby.commands.check import check
from caughtby.model.errors import Exit
from caughtby.project.settings import load_settings
from tests.chapter.learner import learner

SETTINGS = replace(load_settings({}, Path(__file__).parents[2] / "examples/positions"), cache=False)

PLANTED = {
    "r01": ("if interleaved:", "if True:"),
    "r02": ("torch.ones_like(angles), angles", "torch.ones_like(angles), -angles"),
    "r04": ("-2 * i / rotary_dim", "-i / rotary_dim"),
    "r06": ("range(offset, offset + x.shape[-2])", "range(x.shape[-2])"),
}
UNRELATED = {
    "one position late": (
        "range(offset, offset + x.shape[-2])",
        "range(offset + 1, offset + 1 + x.shape[-2])",
    ),
    "exponent a third": ("-2 * i / rotary_dim", "-2 / 3 * i / rotary_dim"),
}


def test_every_claim_is_proved():
    result = check(SETTINGS)
    assert result.exit_code == Exit.OK, result.problems
    assert len({entry.mutant.pitfall for entry in result.entries}) >= 8


@pytest.fixture(scope="module")
def attempt():
    with learner(
        replace(SETTINGS, tests=("tests/test_rope.py",)), ["rope.py"], PLANTED | UNRELATED
    ) as attempt:
        yield attempt


def test_a_solution_in_complex_numbers_passes(attempt):
    assert attempt()[0].complete


@pytest.mark.parametrize("mistakes", [("r01",), ("r02",), ("r04",), ("r06",), ("r02", "r06")], ids="+".join)
def test_mistakes_are_named_through_the_rounding(attempt, mistakes):
    _, named, unexplained = attempt(*mistakes)
    assert (sorted(named), unexplained) == (list(mistakes), ())


@pytest.mark.parametrize("bug", UNRELATED)
def test_an_unrelated_bug_gets_no_name(attempt, bug):
    _, named, unexplained = attempt(bug)
    assert unexplained and not named
