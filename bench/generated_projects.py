"""Compares every verdict on random projects, cold and after random edits, with a fresh pytest's."""

import argparse
import itertools
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.harness.engine.verdicts.fresh_pytest_trial import Trial


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=1, help="start no project after this; 0 tries one")
    parser.add_argument("--seed", type=int, default=0, help="of the first project; the others count up")
    parser.add_argument("--edits", type=int, default=2, help="random edits to each project")
    args = parser.parse_args()
    deadline, totals, failed = time.monotonic() + 60 * args.minutes, Counter(), []
    for seed in itertools.count(args.seed):
        folder = Path(tempfile.mkdtemp(prefix=f"generated-{seed}-"))
        trial = Trial(seed, folder).run(args.edits)
        totals += trial.totals + Counter(projects=1)
        print(f"seed {seed}: {trial.totals['verdicts']} verdicts, {len(trial.wrong)} wrong", flush=True)
        if trial.wrong:
            failed.append(seed)
            print(*trial.wrong, sep="\n")
            print(f"Kept {trial.root}. It needs PYTHONPATH={folder / 'library'}", end="")
            print(*(f" {name}={value}" for name, value in trial.project.variables().items()), flush=True)
        else:
            shutil.rmtree(folder)
        if time.monotonic() >= deadline:
            break
    print(", ".join(f"{name}: {count}" for name, count in sorted(totals.items())))
    print(f"Failing seeds: {failed or 'none'}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
