"""Times what a user waits for besides a cold run: the first verdict, a re-run, and the default operators.

python bench/daily_use.py [PROJECT ...]
"""

import argparse
import json
import re
import signal
import subprocess
import time
from pathlib import Path

from installation import Installation, environment_for
from measure import environment, measure, verdict_on
from projects import PROJECTS
from workloads import REPOSITORY

_VERDICT = re.compile(r"\] \S+: (caught|missed|unreached)\b")


def first_verdict(command: list[str], project: Path, variables: dict[str, str]) -> float:
    started = time.perf_counter()
    options = {"cwd": project, "env": environment() | variables, "text": True}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options) as process:
        next(line for line in process.stderr if _VERDICT.search(line))
        seconds = time.perf_counter() - started
        process.send_signal(signal.SIGINT)
        process.communicate()
    return seconds


def meets_targets(name: str, installation: Installation) -> bool:
    workload, report = installation.workload, installation.folder / "run.json"
    variables = installation.variables() | {"PYTHONPATH": str(REPOSITORY / "src")}

    def command(*args: str) -> list[str]:
        return workload.command(
            "score", "--jobs=2", f"--json={report}", *args, python=str(installation.python)
        )

    def score(project: Path, *args: str) -> tuple[float, list[dict]]:
        seconds = measure(command(*args), project, variables=variables).seconds
        files = json.loads(report.read_text(encoding="utf-8"))["files"].values()
        return seconds, [
            mutant for file in files for mutant in file["mutants"] if mutant["status"] != "Ignored"
        ]

    pytest = [str(installation.python), "-m", "pytest", *workload.tests, *workload.pytest_args]
    plain = measure(pytest, installation.fresh_project(), variables=variables).seconds
    first = first_verdict(command("--verbose"), installation.fresh_project(), variables)
    stock, stock_mutants = score(installation.fresh_project(), "--operators=mutmut")
    cold, mutants = score(project := installation.fresh_project())
    unchanged, _ = score(project)
    test_file = min(
        json.loads(report.read_text(encoding="utf-8"))["testFiles"], key=lambda path: path[-3:] != ".py"
    )
    with (project / test_file).open("a", encoding="utf-8") as file:
        file.write("\n\ndef test_new():\n    assert sum([]) == 0\n")
    again, _ = score(project)
    print(f"{name}: plain pytest {plain:.2f} s, cold {cold:.1f} s, unchanged {unchanged:.2f} s")
    return all(
        [
            verdict_on("  seconds to the first verdict", first, at_most=1.5 * plain + 1),
            verdict_on("  re-run after a new test, over a cold run", again / cold, at_most=1 / 3),
            verdict_on(
                "  time for a mutant, default operators over mutmut's",
                (cold / len(mutants)) / (stock / len(stock_mutants)),
                at_most=2,
            ),
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", default=["toolz", "itsdangerous"], metavar="PROJECT")
    met = []
    for name in parser.parse_args().projects:
        with environment_for(PROJECTS[name]) as installation:
            met.append(meets_targets(name, installation))
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
