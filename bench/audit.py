"""Judges mutants of real projects twice, by the default routes and by a fresh pytest each, and compares."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from measure import environment
from workloads import OTHER_PROJECTS, WORKLOADS

PROJECTS = WORKLOADS | OTHER_PROJECTS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", default=list(PROJECTS), metavar="|".join(PROJECTS))
    parser.add_argument("--audit", help="default: all for the benchmark's projects, 100 for the others")
    args = parser.parse_args()
    codes = []
    for name in args.projects:
        sample = args.audit or ("all" if name in WORKLOADS else "100")
        with tempfile.TemporaryDirectory() as folder:
            project = PROJECTS[name].unpack(Path(folder))
            command = PROJECTS[name].command("score", f"--audit={sample}", "--fail-under=0")
            done = subprocess.run(command, cwd=project, env=environment(), stdout=subprocess.PIPE, text=True)
        print(f"{name}:\n{done.stdout[done.stdout.rfind('Total') :]}", flush=True)
        codes.append(done.returncode)
    return max(codes)


if __name__ == "__main__":
    raise SystemExit(main())
