"""How often `caughtby explain` turns a survivor into a working test.

    python bench/explain_rate.py [chapter] [cachetools] [natsort] [--budget S] [--show]

The chapter faces its three hand examples only, and counts the reached survivors that the full suite kills,
so a test exists for each. The libraries face their whole suites and count every reached survivor, even one
that no test could catch.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import verdict_on
from msgspec.structs import replace
from workloads import WORKLOADS

from caughtby.commands.explain.flow import DEFAULT_BUDGET, Explanation, expose
from caughtby.commands.explain.report import render
from caughtby.engine.run import Engine
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Verdict
from caughtby.mutants.automatic.generate import generate
from caughtby.mutants.named.load import load_named
from caughtby.project.settings import Settings, load_settings
from caughtby.project.store import Store
from caughtby.reports.screen import Screen

TARGET = 80
CHAPTER = {"source": ("impl/spans.py", "impl/buckets.py")}
HAND_EXAMPLES = {
    "tests": ("tests/t5/test_spans.py", "tests/t5/test_buckets.py"),
    "pytest_args": ("-k", "test_hand_example"),
}


def killed(settings: Settings, store: Store, mutants: list[Mutant]) -> list[Mutant]:
    with Engine(settings, store, matrix=False) as engine:
        outcomes = engine.run(mutants).outcomes
    return [mutant for mutant in mutants if outcomes[mutant.id].verdict.detected]


def rate(name: str, folder: Path, budget: float, show: bool) -> float:
    workload = WORKLOADS[name]
    flags = {"source": workload.source, "tests": workload.tests, "pytest_args": workload.pytest_args}
    full = settings = load_settings(CHAPTER if name == "chapter" else flags, workload.unpack(folder))
    with Store(settings.root, enabled=False) as store:
        mutants = generate(settings, store)
        if name == "chapter":
            settings = replace(full, **HAND_EXAMPLES)
            mutants += [m for m in load_named(full) if m.edits and m.edits[0].file.path in full.source]
        with Engine(settings, store, matrix=False) as engine:
            run = engine.run(mutants)
            survivors = [mutant for mutant in mutants if run.outcomes[mutant.id].verdict is Verdict.MISSED]
            print(
                f"{name}: {len(mutants)} mutants, {len(run.tests)} tests, {len(survivors)} reached survivors"
            )
            if name == "chapter":
                survivors = killed(full, store, survivors)
                print(f"{name}: the full suite kills {len(survivors)} of them", flush=True)
            exposures = expose(engine, settings, run, survivors, budget)

    for mutant, exposure in zip(survivors, exposures, strict=True):
        if show:
            print(render(Explanation(mutant, run.outcomes[mutant.id], exposure=exposure), Screen()))
        elif not exposure.proposal:
            print(f"  no test after {exposure.effort.inputs} inputs: {mutant.id} ({mutant.title})")
    found = sum(exposure.proposal is not None for exposure in exposures)
    percent = 100 * found / len(survivors)
    print(f"{name}: a working test for {found} of {len(survivors)} ({percent:.0f}%)", flush=True)
    return percent


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=["chapter", "cachetools", "natsort"])
    parser.add_argument("--budget", type=float, default=DEFAULT_BUDGET, help="seconds for each survivor")
    parser.add_argument("--show", action="store_true", help="print each explanation")
    args, met = parser.parse_args(), True
    for name in args.workloads:
        with TemporaryDirectory() as folder:
            percent = rate(name, Path(folder).resolve(), args.budget, args.show)
        if name == "chapter":
            met = verdict_on("chapter, percent explained", percent, at_least=TARGET)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
