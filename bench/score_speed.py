"""Times `caughtby score` beside stock mutmut on the same mutants, cold and again, and compares verdicts."""

import argparse
import json
import os
import statistics
import tempfile
from pathlib import Path

import stock_mutmut
from measure import measure, verdict_on
from workloads import WORKLOADS, Workload


def compare(name: str, workload: Workload, jobs: int, repeats: int) -> bool:
    cold, again = [], []
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        command = workload.command(
            "score",
            "--operators=mutmut",
            "--accepted=",
            "--fail-under=0",
            f"--jobs={jobs}",
            f"--json={report}",
        )
        for repeat in range(repeats):
            project = workload.unpack(Path(folder, str(repeat)))
            cold.append(measure(command, project).seconds)
            again.append(measure(command, project).seconds)
        files = json.loads(report.read_text(encoding="utf-8"))["files"].values()
        ours = {m["id"]: m["status"] in ("Killed", "Timeout") for file in files for m in file["mutants"]}
        our_cold, our_again = statistics.median(cold), statistics.median(again)
        print(f"\n{name}: {len(ours)} mutants, {jobs} jobs")
        print(
            f"caughtby: {our_cold:.2f} s cold, {our_again:.2f} s again; {sum(ours.values())} caught",
            flush=True,
        )
        project = workload.unpack(Path(folder, "mutmut"))
        stock_mutmut.configure(workload, project)
        their_cold = stock_mutmut.run(project, jobs).seconds
        theirs = stock_mutmut.caught(workload, project)
        their_again = stock_mutmut.run(project, jobs).seconds
    print(f"mutmut: {their_cold:.2f} s cold, {their_again:.2f} s again; {sum(theirs.values())} caught")
    for mutant in sorted(mutant for mutant in ours if ours[mutant] != theirs[mutant]):
        print(f"  only {'caughtby' if ours[mutant] else 'mutmut'} says caught: {mutant}")
    met = verdict_on("cold, times faster", their_cold / our_cold, at_least=10 if workload.torch else 5)
    return verdict_on("again, times faster", their_again / our_again, at_least=5) and met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), metavar="|".join(WORKLOADS))
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=3, help="of caughtby's runs; the median counts")
    args = parser.parse_args()
    results = [compare(name, WORKLOADS[name], args.jobs, args.repeats) for name in args.workloads]
    return 0 if all(results) else 1


if __name__ == "__main__":
    raise SystemExit(main())
