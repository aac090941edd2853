"""The third chapter holds."""

from pathlib import Path

from msgspec.structs import replace

from caughtby.commands.check import check
from caughtby.model.errors import Exit
from caughtby.project.settings import load_settings


def test_every_claim_is_proved():
    result = check(replace(load_settings({}, Path(__file__).parents[2] / "examples/sampling"), cache=False))
    assert result.exit_code == Exit.OK, result.problems
    assert len({entry.mutant.pitfall for entry in result.entries}) >= 8
    assert all(entry.mutant.claims for entry in result.entries)
