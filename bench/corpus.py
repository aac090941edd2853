"""Scores unmodified releases of popular projects, each against its whole suite, and times the runs.

    python bench/corpus.py [PROJECT ...] [--against CHECKOUT] [--audit 100] [-- CAUGHTBY ARGUMENTS]

Exits 1 if a run fails, an audit disagrees, no mutant of a project takes the route "swap", or the projects
take longer in total than with the checkout given to --against.
"""

import argparse
import compileall
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from installation import Installation, installed
from measure import CommandFailed, Measurement, measure, verdict_on
from projects import CORPUS
from workloads import REPOSITORY

# By the status in the JSON report.
VERDICTS = {
    "Killed": "caught",
    "Timeout": "timeout",
    "Survived": "missed",
    "NoCoverage": "unreached",
    "CompileError": "broken",
    "RuntimeError": "undecided",
    "Ignored": "ignored",
}
OUTCOMES = {"caught": "detected", "timeout": "detected", "missed": "survived", "unreached": "survived"}


@dataclass(frozen=True)
class Run:
    """One `caughtby score` of one project."""

    cost: Measurement
    verdicts: dict[str, str]  # by mutant id
    routes: Counter[str]  # "none" counts the mutants that needed no run
    route_seconds: Counter[str]
    audited: int
    problems: list[str]
    disagreements: int

    def row(self, label: str) -> str:
        routes = ", ".join(
            f"{count} {route} ({self.route_seconds[route]:.1f} s)"
            for route, count in self.routes.most_common()
        )
        audit = f" | {self.audited} audited, {self.disagreements} disagree" if self.audited else ""
        return (
            f"{label:<22}{self.cost.seconds:7.1f} s wall{self.cost.cpu_seconds:7.1f} s CPU"
            f"{len(self.verdicts):5} mutants: {_counts(self.verdicts.values())} | {routes}{audit}"
        )


def _counts(names: Iterable[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in Counter(names).most_common())


def read_run(report: Mapping[str, Any], cost: Measurement) -> Run:
    verdicts: dict[str, str] = {}
    routes, seconds = Counter[str](), Counter[str]()
    for file in report["files"].values():
        for mutant in file["mutants"]:
            route = mutant["caughtby"]["route"] or "none"
            verdicts[mutant["id"]] = VERDICTS[mutant["status"]]
            routes[route] += 1
            seconds[route] += mutant["duration"] / 1000
    about = report["caughtby"]
    problems = [problem["message"] for problem in about["problems"]]
    return Run(cost, verdicts, routes, seconds, about["audited"], problems, about["disagreements"])


def score(installation: Installation, engine: Path, arguments: Sequence[str], output: Path) -> Run:
    """A cold run with the caughtby of the checkout `engine`. Its report and logs are named after `output`."""
    report = Path(f"{output}.json")
    report.unlink(missing_ok=True)
    ours, for_pytest = split_arguments(arguments)
    workload = installation.workload
    workload = replace(
        workload, options=(*workload.options, *ours), pytest_args=(*workload.pytest_args, *for_pytest)
    )
    command = workload.command(
        "score", "--no-cache", "--jobs=2", f"--json={report}", python=str(installation.python)
    )
    logs = Path(f"{output}.stdout"), Path(f"{output}.stderr")
    variables = installation.variables() | {"PYTHONPATH": str(engine / "src")}
    cost = measure(command, installation.fresh_project(), allowed=(0, 1), variables=variables, logs=logs)
    if not report.exists():  # a crash exits with 1 too
        raise CommandFailed(f"caughtby wrote no report:\n{logs[1].read_text(errors='replace')[-3000:]}")
    return read_run(json.loads(report.read_text(encoding="utf-8")), cost)


def time_pytest(name: str, installation: Installation, folder: Path) -> None:
    """Run the suite without caughtby, then time its collection. Raises CommandFailed if a test fails."""
    command = [str(installation.python), "-m", "pytest", "-q", *installation.workload.pytest_args]
    root, variables = installation.fresh_project(), installation.variables()
    collect = [*command, "--collect-only"]
    measure(collect, root, variables=variables)  # so that neither timing includes compiling
    collection = measure(collect, root, variables=variables)
    logs = folder / f"{name}.pytest.stdout", folder / f"{name}.pytest.stderr"
    whole = measure(command, root, variables=variables, logs=logs)
    summary = logs[0].read_text(errors="replace").splitlines()[-1].rpartition(" in ")[0]
    print(
        f"{name:<22}{whole.seconds:7.1f} s wall{whole.cpu_seconds:7.1f} s CPU; collection "
        f"{collection.seconds:.1f} s wall, {collection.cpu_seconds:.1f} s CPU; {summary}"
    )


def faults(run: Run) -> list[str]:
    found = []
    if not run.routes["swap"]:
        found.append('no mutant took the route "swap"')
    if run.disagreements:
        found += ["the audit disagrees", *run.problems]
    return found


def print_comparison(ours: Run, theirs: Run) -> None:
    wall, cpu = ours.cost.seconds / theirs.cost.seconds, ours.cost.cpu_seconds / theirs.cost.cpu_seconds
    print(f"  time over the other's: {wall:.2f} wall, {cpu:.2f} CPU")
    for mutant in sorted(ours.verdicts.keys() | theirs.verdicts.keys()):
        here, there = (run.verdicts.get(mutant, "absent") for run in (ours, theirs))
        if OUTCOMES.get(here, here) != OUTCOMES.get(there, there):
            print(f"  {mutant}: {here}, but {there} in the other")


def run_corpus(args: argparse.Namespace, arguments: Sequence[str], folder: Path) -> bool:
    """Print a row for each run, and go on past a project that fails. Returns whether all was well."""
    engines = [args.engine, args.against] if args.against else [args.engine]
    for engine in engines:
        compileall.compile_dir(engine / "src", quiet=2)  # or its first run would pay for that
    failed, pairs = [], []
    for name in args.projects or CORPUS:
        try:
            with installed(CORPUS[name], engines) as installation:
                if args.pytest:
                    time_pytest(name, installation, folder)
                    continue
                ours = score(installation, args.engine, arguments, folder / name)
                print(ours.row(name))
                for fault in faults(ours):
                    print(f"  FAILED: {fault}")
                    failed.append(name)
                if args.against:
                    theirs = score(installation, args.against, arguments, folder / f"{name}.against")
                    print(theirs.row("  the other"))
                    print_comparison(ours, theirs)
                    pairs.append((ours.cost, theirs.cost))
        except CommandFailed as error:
            print(f"{name}\n  FAILED: {error}")
            failed.append(name)
    if failed:
        print(f"Failed: {', '.join(dict.fromkeys(failed))}")
    return (not pairs or no_slower(pairs)) and not failed


def no_slower(pairs: Sequence[tuple[Measurement, Measurement]]) -> bool:
    """Wall time decides. CPU time is the steadier figure on a busy machine."""
    wall = sum(ours.seconds for ours, _ in pairs) / sum(theirs.seconds for _, theirs in pairs)
    cpu = sum(ours.cpu_seconds for ours, _ in pairs) / sum(theirs.cpu_seconds for _, theirs in pairs)
    print(f"total CPU time over the other's: {cpu:.2f}")
    return verdict_on("total wall time over the other's", wall, at_most=1)


def split_arguments(arguments: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """Those before the first `--`, and those after it."""
    index = arguments.index("--") if "--" in arguments else len(arguments)
    return arguments[:index], arguments[index + 1 :]


def checkout(text: str) -> Path:
    path = Path(text).resolve()
    if not (path / "src/caughtby").is_dir():
        raise argparse.ArgumentTypeError(f"{path} is not a checkout of caughtby")
    return path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("projects", nargs="*", metavar="PROJECT", help=f"default: {' '.join(CORPUS)}")
    parser.add_argument("--engine", type=checkout, default=REPOSITORY, help="the checkout to run")
    parser.add_argument("--against", type=checkout, help="another checkout, to run in turn and compare")
    parser.add_argument("--audit", metavar="N", help="judge N mutants of each project again")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="save each run's report, stdout and stderr")
    parser.add_argument("--pytest", action="store_true", help="only check and time each project's own pytest")
    own, arguments = split_arguments(sys.argv[1:])
    args = parser.parse_intermixed_args(own)
    if unknown := [name for name in args.projects if name not in CORPUS]:
        parser.error(f"no such project: {', '.join(unknown)}")
    if args.audit:
        arguments = [f"--audit={args.audit}", *arguments]
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as temporary:
        folder = (args.keep or Path(temporary)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        return 0 if run_corpus(args, arguments, folder) else 1


if __name__ == "__main__":
    raise SystemExit(main())
