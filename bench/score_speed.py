"""Times `caughtby score` beside stock mutmut on the same mutants, cold, and compares their verdicts.

    python bench/score_speed.py [PROJECT ...] [--unseen] [--reuse-mutmut]

Exits 1 if the geometric mean of the pure-Python projects, or any one project, misses its target.
"""

import argparse
import compileall
import json
import statistics
import sys
from dataclasses import replace

import stock_mutmut
from corpus import OUTCOMES, score
from installation import Installation, environment_for
from measure import CommandFailed, verdict_on
from projects import CORPUS, PROJECTS, UNSEEN
from workloads import REPOSITORY, WORKLOADS, cache_folder

_SAME_MUTANTS = ("--operators=mutmut", "--accepted=", "--fail-under=0")


def mutmut_run(installation: Installation, **settings: str) -> tuple[float, dict[str, bool]]:
    """Its seconds, and which mutants it caught."""
    project = installation.fresh_project()
    stock_mutmut.configure(installation.workload, project, **settings)
    cost = stock_mutmut.run(project, 2, python=installation.python, variables=installation.variables())
    return cost.seconds, stock_mutmut.caught(installation.workload, project)


def mutmut_result(name: str, installation: Installation, *, reuse: bool) -> tuple[float, dict[str, bool]]:
    kept = cache_folder() / f"mutmut-{name}.json"
    if not (reuse and kept.exists()):
        try:
            result = mutmut_run(installation)
        except CommandFailed:  # by default it runs the suite twice in one process
            result = mutmut_run(installation, process_isolation="forkserver")
        kept.write_text(json.dumps(result), encoding="utf-8")
    return tuple(json.loads(kept.read_text(encoding="utf-8")))


def times_faster(name: str, *, reuse: bool) -> float | None:
    """None if mutmut cannot run the project."""
    with environment_for(replace(PROJECTS[name], options=())) as installation:
        try:
            their_seconds, theirs = mutmut_result(name, installation, reuse=reuse)
        except CommandFailed as error:
            print(f"{name}: mutmut cannot run it: {str(error).strip().splitlines()[-1]}")
            return None
        run = score(installation, REPOSITORY, _SAME_MUTANTS, installation.folder / "run")
    ratio = their_seconds / run.cost.seconds
    print(
        f"{name:<14}{len(theirs):5} mutants: {run.cost.seconds:6.1f} s, mutmut {their_seconds:6.1f} s, "
        f"{ratio:4.1f} times faster"
    )
    for mutant, verdict in sorted(run.verdicts.items()):
        if (ours := OUTCOMES.get(verdict) == "detected") != theirs[mutant]:
            print(f"  only {'caughtby' if ours else 'mutmut'} says caught: {mutant}")
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("projects", nargs="*", metavar="PROJECT", help=" ".join(PROJECTS))
    parser.add_argument("--unseen", action="store_true", help="the projects that nothing was tuned for")
    parser.add_argument("--reuse-mutmut", action="store_true", help="take its last run on this machine")
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    compileall.compile_dir(REPOSITORY / "src", quiet=2)  # as installing it does
    names = args.projects or (UNSEEN if args.unseen else CORPUS | WORKLOADS)
    ratios = {name: ratio for name in names if (ratio := times_faster(name, reuse=args.reuse_mutmut))}
    met = [verdict_on(name, ratio, at_least=12) for name, ratio in ratios.items() if PROJECTS[name].torch]
    if pure := [ratio for name, ratio in ratios.items() if not PROJECTS[name].torch]:
        met.append(verdict_on("geometric mean", statistics.geometric_mean(pure), at_least=5))
        met.append(verdict_on("least", min(pure), at_least=2.5))
    return 0 if met and all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
