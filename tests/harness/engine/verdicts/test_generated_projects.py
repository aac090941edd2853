"""Every verdict on a generated project, cold and cached, equals a fresh pytest's.

bench/generated_projects.py tries more seeds, and keeps the project of one that fails.
"""

import pytest

from tests.harness.engine.verdicts.fresh_pytest_trial import Trial


# Shortcuts that guess at state give false misses on the first, and a false catch on the second.
@pytest.mark.parametrize("seed", [4, 20])
def test_verdicts_equal_those_of_a_fresh_pytest(seed, tmp_path):
    trial = Trial(seed, tmp_path).run(edits=1)
    assert not trial.wrong, "\n".join(trial.wrong)
    assert trial.totals["Killed"] and trial.totals["Survived"]
