"""Times a cold `caughtby check` beside the copy-patch-pytest loop, and compares what they find."""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

from by_hand import loop
from measure import measure, verdict_on
from workloads import WORKLOADS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chapter", action="store_true", help="only span corruption and buckets: 16 mutants")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    workload = WORKLOADS["chapter" if args.chapter else "impl"]
    with tempfile.TemporaryDirectory() as folder:
        project, report = workload.unpack(Path(folder)), Path(folder, "report.json")
        patches = sorted(
            project.glob("mutants/*/s[0-9][0-9]-*.patch" if args.chapter else "mutants/**/*.patch")
        )
        ids = [patch.relative_to(project / "mutants").with_suffix("").as_posix() for patch in patches]
        command = workload.command("check", *ids, f"--jobs={args.jobs}", f"--json={report}")
        ours = measure(command, project).seconds
        print(f"caughtby check, {len(patches)} mutants, {args.jobs} jobs: {ours:.1f} s", flush=True)
        started = time.perf_counter()
        unmutated, *failing = loop(project, patches, workload.tests, args.jobs)
        theirs = time.perf_counter() - started
        files = json.loads(report.read_text(encoding="utf-8"))["files"].values()
    killers = {mutant["id"]: set(mutant.get("killedBy", ())) for file in files for mutant in file["mutants"]}
    same = sum(killers[name] == tests for name, tests in zip(ids, failing, strict=True))
    caught = sum(bool(killers[name]) == bool(tests) for name, tests in zip(ids, failing, strict=True))
    print(f"copy, patch, pytest: {theirs:.1f} s; same verdict for {caught}, same failing tests for {same}")
    met = verdict_on("times faster", theirs / ours, at_least=5 if args.chapter else 10)
    return 0 if met and not unmutated and caught == len(ids) else 1


if __name__ == "__main__":
    raise SystemExit(main())
