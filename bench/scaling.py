"""Shows how time and memory grow with ten times the mutants, on a generated project, beside stock mutmut."""

import argparse
import os
import tempfile
from pathlib import Path

import stock_mutmut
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
_FUNCTIONS_PER_MODULE = 10
WORKLOAD = Workload("generated", "shop", ("shop",))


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
    parser.add_argument("--modules", type=int, default=2, help="in the smaller project; 200 mutants each")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    command = WORKLOAD.command("score", "--operators=mutmut", f"--jobs={args.jobs}")
    with tempfile.TemporaryDirectory() as name:
        folder, large = Path(name), 10 * args.modules
        small_seconds = measure(command, generate(folder / "small", args.modules)).seconds
        large_seconds = measure(command, generate(folder / "large", large)).seconds
        ours = measure(command, generate(folder / "weighed", large), weigh=True).peak_mib
        print(f"caughtby: {small_seconds:.1f} s, then {large_seconds:.1f} s and {ours:.0f} MiB", flush=True)
        project = generate(folder / "mutmut", large)
        stock_mutmut.configure(WORKLOAD, project)
        theirs = stock_mutmut.run(project, args.jobs, weigh=True)
        count = len(stock_mutmut.caught(WORKLOAD, project))
    print(f"mutmut on the larger, {count} mutants: {theirs.peak_mib:.0f} MiB")
    met = verdict_on("time for ten times the mutants", large_seconds / small_seconds, at_most=11)
    return 0 if verdict_on("peak memory over mutmut's", ours / theirs.peak_mib, at_most=1) and met else 1


if __name__ == "__main__":
    raise SystemExit(main())
