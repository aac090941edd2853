from pathlib import Path

from msgspec.structs import replace

from caughtby.commands.check import check
from caughtby.project.settings import load_settings

SETTINGS = replace(
    load_settings({}, Path(__file__).parents[2]),
    tests=("tests/t5/test_spans.py", "tests/t5/test_buckets.py"),
    cache=False,
)


def test_the_fast_routes_and_a_fresh_pytest_give_the_same_matrix():
    def matrix(settings):
        entries = check(settings, [f"s{number:02}" for number in range(1, 11)]).entries
        cells = {(entry.mutant.id, f.test, f.how) for entry in entries for f in entry.outcome.failures}
        return cells, {entry.outcome.route for entry in entries}

    fast, fast_routes = matrix(SETTINGS)
    fresh, fresh_routes = matrix(replace(SETTINGS, isolation="spawn"))
    assert fast == fresh
    assert len({mutant for mutant, _, _ in fast}) == 10
    assert fresh_routes == {"spawn"} and "spawn" not in fast_routes
