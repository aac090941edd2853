"""Shows how CPU time and memory grow with ten times the mutants, or the tests, on generated projects."""

import argparse
import tempfile
from pathlib import Path

from measure import measure, verdict_on
from workloads import Workload

_FUNCTION = """
def price_{n}(items, rate=2):
    total = 0
    for count, cost in items:
        if count > {n} and cost != 0:
            total += count * cost - 1
    return round(total / rate, 3)
"""
_TESTS = """
def test_empty_{n}():
    assert module.price_{n}([]) == 0

def test_some_{n}():
    assert module.price_{n}([({n} + 1, 3), ({n}, 5)], 7) == round((({n} + 1) * 3 - 1) / 7, 3)
"""
_CASES = """
import pytest
import shop.part0 as module

CASES = [{{"count": n + 1, "cost": 2, "total": n + 0.5}} for n in range({count})]

@pytest.mark.parametrize("case", CASES)
def test_case(case):
    assert module.price_0([(case["count"], case["cost"])]) == case["total"]
"""
_FUNCTIONS_PER_MODULE, _MUTANTS_PER_MODULE = 10, 200
WORKLOAD = Workload("generated", "shop", ("shop",))
_MOST_MIB = {"mutants": 117, "tests": 423}


def with_mutants(folder: Path, count: int) -> Path:
    return generate(folder, count // _MUTANTS_PER_MODULE)


def with_tests(folder: Path, count: int) -> Path:
    project = generate(folder, 1)
    (project / "tests/test_cases.py").write_text(_CASES.format(count=count))
    return project


def generate(folder: Path, modules: int) -> Path:
    project = folder / "project"
    (project / "shop").mkdir(parents=True)
    (project / "tests").mkdir()
    (project / "pyproject.toml").write_text('[tool.pytest.ini_options]\npythonpath = ["."]\n')
    (project / "shop/__init__.py").touch()
    for module in range(modules):
        numbers = range(_FUNCTIONS_PER_MODULE)
        (project / f"shop/part{module}.py").write_text("".join(_FUNCTION.format(n=n) for n in numbers))
        tests = "".join(_TESTS.format(n=n) for n in numbers)
        (project / f"tests/test_part{module}.py").write_text(f"import shop.part{module} as module\n{tests}")
    return project


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(_MOST_MIB), metavar="|".join(_MOST_MIB))
    parser.add_argument("--count", type=int, default=20_000, help="in the larger project")
    args, met = parser.parse_args(), []
    command = WORKLOAD.command("score", "--operators=mutmut", "--jobs=2", "--verbose")
    for kind in args.kinds:
        make, runs = with_mutants if kind == "mutants" else with_tests, []
        for count in (args.count // 10, args.count):
            with tempfile.TemporaryDirectory() as folder:
                runs.append(run := measure(command, make(Path(folder), count), weigh=True))
                log = Path(folder, "stderr.log").read_text(encoding="utf-8").splitlines()
            print(f"{count} {kind}: {run.cpu_seconds:.1f} s CPU, {run.peak_mib:.0f} MiB in all processes")
            print(*(line for line in log if "] time:" in line), sep="\n", flush=True)
        small, large = runs
        met.append(
            verdict_on(f"time for ten times the {kind}", large.cpu_seconds / small.cpu_seconds, at_most=11)
        )
        met.append(verdict_on("MiB", large.peak_mib, at_most=_MOST_MIB[kind]))
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
