import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[3]


def test_the_lowest_job_installs_the_lower_bound_of_every_dependency():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    lowest = [re.sub(r",<.*", "", requirement).replace(">=", "==") for requirement in declared]
    lines = (ROOT / "constraints-lowest.txt").read_text(encoding="utf-8").splitlines()
    assert sorted(line for line in lines if not line.startswith("#")) == sorted(lowest)
