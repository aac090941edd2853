"""What authors do without caughtby: for each mutant, copy the project, apply the patch and start pytest."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import environment

_CACHES = shutil.ignore_patterns("__pycache__", ".caughtby", ".hypothesis", ".pytest_cache")


def failing_tests(project: Path, patch: Path | None, pytest_args: Sequence[str]) -> set[str]:
    """Every test runs, as claims need. Hypothesis is seeded and does not shrink, as in caughtby."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "project")
        shutil.copytree(project, copy, symlinks=True, ignore=_CACHES)
        if patch:
            subprocess.run(["git", "apply", str(patch)], cwd=copy, check=True)
        (copy / "no_shrinking.py").write_text(
            "from hypothesis import Phase, settings\n"
            "settings.register_profile('default', settings.get_profile('default'), database=None,\n"
            "    deadline=None, report_multiple_bugs=False, phases=[Phase.explicit, Phase.generate])\n"
            "settings.load_profile('default')\n"
        )
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "--tb=no",
            "-rfE",
            "-p",
            "no_shrinking",
            "--hypothesis-seed=0",
        ]
        variables = environment() | {"OMP_NUM_THREADS": "1"}
        done = subprocess.run(
            [*command, *pytest_args], cwd=copy, env=variables, capture_output=True, text=True
        )
    reported = (
        line.split(" ", 1)[1] for line in done.stdout.splitlines() if line.startswith(("FAILED ", "ERROR "))
    )
    return {line.partition(" - ")[0] for line in reported}


def loop(project: Path, patches: Sequence[Path], pytest_args: Sequence[str], jobs: int) -> list[set[str]]:
    """The failing tests on the unmutated code, then on each mutant."""
    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(lambda patch: failing_tests(project, patch, pytest_args), [None, *patches]))
