"""How often `caughtby explain` turns a survivor into a working test.

    python bench/explain_rate.py [WORKLOAD ...] [--budget S] [--sample N] [--only TEXT] [--show]

model        the named mutants outside spans/ and buckets/, each with only the test functions that miss it
chapter      spans.py and buckets.py with their hand examples, and the survivors that the full suite kills
marshmallow  or any other project of survivor_labels.csv: its whole suite, and the reached survivors that are
             model-labelled as real gaps
"""

import argparse
import csv
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from installation import installed
from measure import environment, verdict_on
from msgspec.structs import replace
from projects import CORPUS
from workloads import REPOSITORY, WORKLOADS

from caughtby.commands.explain.flow import DEFAULT_BUDGET, Explanation, expose
from caughtby.commands.explain.report import render
from caughtby.commands.find import find_automatic
from caughtby.engine.run import Engine
from caughtby.judge.suite import function_id
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Outcome, Run, Verdict
from caughtby.mutants.automatic.generate import generate
from caughtby.mutants.named.load import load_named
from caughtby.project.settings import Settings, load_settings
from caughtby.project.store import Store
from caughtby.reports.screen import Screen

TARGET, TARGET_ON_GAPS = 80, 60
HAND_EXAMPLES = {
    "tests": ("tests/t5/test_spans.py", "tests/t5/test_buckets.py"),
    "pytest_args": ("-k", "test_hand_example"),
}


def chosen(mutants: list[Mutant], args: argparse.Namespace) -> list[Mutant]:
    mutants = [mutant for mutant in mutants if any(text in mutant.id for text in args.only or [""])]
    return Random(0).sample(mutants, args.sample) if 0 < args.sample < len(mutants) else mutants


def without_catchers(run: Run, mutant: Mutant) -> Run:
    outcome = run.outcomes[mutant.id]
    catchers = {function_id(failure.test) for failure in outcome.failures}
    tests = tuple(case for case in run.tests if function_id(case.id) not in catchers)
    reaching = tuple(test for test in outcome.reached_by if function_id(test) not in catchers)
    verdict = Verdict.MISSED if reaching else Verdict.UNREACHED
    return Run(tests, {mutant.id: Outcome(verdict, reached_by=reaching)})


def explained(engine: Engine, settings: Settings, run: Run, mutant: Mutant, args: argparse.Namespace) -> bool:
    exposure = expose(engine, settings, run, mutant, args.budget)
    if args.show:
        print(render(Explanation(mutant, run.outcomes[mutant.id], exposure=exposure), Screen()), flush=True)
    elif not exposure.proposal:
        print(f"  no test after {exposure.effort.inputs} inputs: {mutant.id} ({mutant.title})", flush=True)
    return exposure.proposal is not None


def model(root: Path, store: Store, args: argparse.Namespace) -> Iterator[bool]:
    settings = load_settings({"jobs": args.jobs}, root)
    mutants = chosen([m for m in load_named(settings) if not m.id.startswith(("spans/", "buckets/"))], args)
    with Engine(settings, store, matrix=True) as engine:
        run = engine.run(mutants)
        yield from (explained(engine, settings, without_catchers(run, m), m, args) for m in mutants)


def chapter(root: Path, store: Store, args: argparse.Namespace) -> Iterator[bool]:
    full = load_settings({"source": ("impl/spans.py", "impl/buckets.py"), "jobs": args.jobs}, root)
    settings = replace(full, **HAND_EXAMPLES)
    mutants = generate(full, store)
    mutants += [m for m in load_named(full) if m.edits and m.edits[0].file.path in full.source]
    with Engine(settings, store, matrix=False) as engine:
        run = engine.run(mutants)
        survivors = chosen([m for m in mutants if run.outcomes[m.id].verdict is Verdict.MISSED], args)
        with Engine(full, store, matrix=False) as whole:
            outcomes = whole.run(survivors).outcomes
        killed = (mutant for mutant in survivors if outcomes[mutant.id].verdict.detected)
        yield from (explained(engine, settings, run, mutant, args) for mutant in killed)


def real_gaps(root: Path, store: Store, args: argparse.Namespace) -> Iterator[bool]:
    workload = CORPUS[args.installed]
    flags = {"source": workload.source, "pytest_args": workload.pytest_args, "jobs": args.jobs}
    settings = load_settings(flags, root)
    with Path(__file__).with_name("survivor_labels.csv").open(encoding="utf-8") as file:
        wanted = (args.installed, "Survived", "real gap")
        rows = csv.DictReader(file)
        ids = [row["mutant"] for row in rows if (row["project"], row["status"], row["model label"]) == wanted]
    mutants = chosen(find_automatic(settings, ids), args)
    with Engine(settings, store, matrix=False) as engine:
        run = engine.run(mutants)
        for mutant in mutants:
            if run.outcomes[mutant.id].verdict.survived:
                yield explained(engine, settings, run, mutant, args)
            else:
                print(f"  not counted, as it is now {run.outcomes[mutant.id].verdict}: {mutant.id}")


def meets_target(name: str, root: Path, args: argparse.Namespace) -> bool:
    with Store(root, enabled=False) as store:
        found = list({"model": model, "chapter": chapter}.get(name, real_gaps)(root, store, args))
    what = f"{name}: a working test for {sum(found)} of {len(found)}, in percent"
    target = TARGET_ON_GAPS if name in CORPUS else TARGET
    return verdict_on(what, 100 * sum(found) / max(len(found), 1), at_least=target)


def measure_rate(name: str, args: argparse.Namespace) -> bool:
    if name not in CORPUS:
        with TemporaryDirectory() as folder:
            return meets_target(name, WORKLOADS["impl"].unpack(Path(folder).resolve()), args)
    with installed(CORPUS[name], [REPOSITORY]) as installation:
        variables = environment() | installation.variables() | {"PYTHONPATH": str(REPOSITORY / "src")}
        command = [installation.python, os.path.abspath(__file__), *sys.argv[1:], f"--installed={name}"]
        return subprocess.run(command, cwd=installation.fresh_project(), env=variables).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=["model", "chapter", "marshmallow", "click"])
    parser.add_argument("--budget", type=float, default=DEFAULT_BUDGET, help="seconds for each survivor")
    parser.add_argument("--sample", type=int, default=0, help="take this many mutants, with seed 0")
    parser.add_argument("--only", action="append", help="take the mutants whose id holds this; repeatable")
    parser.add_argument("--jobs", type=int, default=0)
    parser.add_argument("--show", action="store_true", help="print each explanation")
    parser.add_argument("--installed", help=argparse.SUPPRESS)  # this is that project's environment
    args = parser.parse_args()
    if unknown := set(args.workloads) - {"model", "chapter", *CORPUS}:
        parser.error(f"unknown workload: {', '.join(sorted(unknown))}")
    if args.installed:
        return 0 if meets_target(args.installed, Path.cwd(), args) else 1
    met = [measure_rate(name, args) for name in args.workloads]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
