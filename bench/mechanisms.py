"""Switches off each mechanism of the engine in turn, in a copy of its source, and times the corpus.

    python bench/mechanisms.py [PROJECT ...] [--only MECHANISM ...] [-- CAUGHTBY ARGUMENTS]

Each figure is the CPU time without the mechanism over that with it. Exits 1 if a verdict changes, or if a
mechanism gains under 10% on every project.
"""

import argparse
import compileall
import shutil
import sys
import tempfile
from pathlib import Path

from corpus import OUTCOMES, Run, score, split_arguments
from installation import environment_for
from measure import verdict_on
from projects import CORPUS, PROJECTS
from workloads import REPOSITORY

# A file of src/caughtby, a text in it, and what switches the mechanism off.
MECHANISMS = {
    "trials": ("engine/verdict/judging.py", "or (plan.swap and plan.tests):", ":"),
    "trials-on-import": (
        "engine/verdict/judging.py",
        "(plan.swap and plan.tests)",
        "(plan.swap and not plan.on_import)",
    ),
    "rest-of-suite": ("engine/verdict/trials.py", 'Selection(span="rest")', "Selection()"),
    "brief-examples": ("engine/verdict/trials.py", "is_brief=is_brief", "is_brief=False"),
    "narrowing": ("engine/verdict/narrowing.py", "if seconds < WORTH_A_RUN", "if True or WORTH_A_RUN"),
    "sharing": (
        "engine/verdict/judging.py",
        "self._likely_survivors.append((plan, in_order))",
        'self.needs_own_run(plan, "")',
    ),
    "preloading": ("worker/servers/preload.py", "elif name not in sys.modules and", "elif False and"),
    "fork-after-settings": (
        "engine/processes/worker.py",
        '"configured" if same_settings',
        '"configured" if False',
    ),
    "no-report": ("worker/plugins/session.py", "if not self.is_verbose:", "if False:"),
    "regexes": ("worker/plugins/fork_point.py", "in server.suite.patterns:", "in ():"),
    "bytecode": ("worker/servers/server.py", "self.workspace.keep_bytecode()", "pass"),
    "replay": (
        "worker/plugins/properties.py",
        'if self.replay != "none" and recording',
        "if False and recording",
    ),
}


def engine_without(mechanism: str, folder: Path) -> Path:
    package = shutil.copytree(REPOSITORY / "src/caughtby", folder / mechanism / "src/caughtby")
    if mechanism in MECHANISMS:
        path, old, new = MECHANISMS[mechanism]
        text = (package / path).read_text(encoding="utf-8")
        if text.count(old) != 1:
            raise SystemExit(f"{path} no longer holds {old!r} once. Bring {__file__} up to date.")
        (package / path).write_text(text.replace(old, new), encoding="utf-8")
    compileall.compile_dir(package, quiet=1, force=True)
    return folder / mechanism


def outcomes(run: Run) -> dict[str, str | None]:
    return {mutant: OUTCOMES.get(verdict) for mutant, verdict in run.verdicts.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("projects", nargs="*", default=list(CORPUS), metavar="PROJECT")
    parser.add_argument("--only", nargs="+", default=list(MECHANISMS), choices=MECHANISMS)
    own, arguments = split_arguments(sys.argv[1:])
    args, same_verdicts = parser.parse_args(own), True
    gains = dict.fromkeys(args.only, 0.0)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        engines = {name: engine_without(name, folder) for name in ("nothing", *args.only)}
        for name in args.projects:
            with environment_for(PROJECTS[name]) as installation:
                whole = score(installation, engines["nothing"], arguments, folder / "run")
                print(whole.row(name), flush=True)
                for mechanism in args.only:
                    run = score(installation, engines[mechanism], arguments, folder / "run")
                    ratio = run.cost.cpu_seconds / whole.cost.cpu_seconds
                    gains[mechanism] = max(gains[mechanism], ratio)
                    same_verdicts &= (same := outcomes(run) == outcomes(whole))
                    print(f"  {mechanism:<20}{ratio:6.2f}{'' if same else '  OTHER VERDICTS'}", flush=True)
    met = [verdict_on(f"{mechanism}, at best", gain, at_least=1.1) for mechanism, gain in gains.items()]
    return 0 if same_verdicts and all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
