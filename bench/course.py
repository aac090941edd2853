"""Times a cold `caughtby check` of generated courses beside the copy-patch-pytest loop. Exits 1 on a miss.

The loop is given the easiest case: a tree that holds only the chapter at hand, so that its time for each
chapter does not depend on the size of the course. It runs the first --loop chapters and is scaled from there.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from difflib import unified_diff
from pathlib import Path

from by_hand import loop
from measure import measure, verdict_on

from caughtby.mutants.named.course import SOLUTION_MARKER
from caughtby.project.files import write_atomically

FUNCTIONS = 4
LINEAR_SLACK = 1.25  # a chapter of the larger course may take this much longer than one of the smaller
FUNCTION = '''\
def window_{n}(values, width):
    """The capped sums of each run of `width` values."""
    # SOLUTION-BEGIN {chapter}
    if width < 1:
        raise ValueError("width {n}")
    sums = []
    for start in range(len(values) - width + 1):
        sums.append(min(sum(values[start : start + width]), {cap}))
    return sums
    # SOLUTION-END
'''
MISTAKES = [
    ("width < 1", "width < 0"),
    ("width + 1)", "width)"),
    ("start + width]", "start + 1]"),
    ("min(", "max("),
]
TESTS = """
def test_example_{n}():
    # KIND: unit
    # CATCHES: {ids[1]}, {ids[2]}, {ids[3]}
    assert window_{n}([1, 2, 3], 2) == [3, 5]


def test_one_sum_for_each_start_{n}():
    # KIND: property
    # CATCHES: {ids[1]}
    for length in range(3, 40):
        assert len(window_{n}(list(range(length)), 3)) == length - 2


def test_no_width_{n}():
    # KIND: boundary
    # CATCHES: {ids[0]}
    with pytest.raises(ValueError):
        window_{n}([1], 0)
"""
# The loop's pytest loads Hypothesis, so the course does too and both sides pay for it.
CONFTEST = 'from hypothesis import settings\n\nsettings.register_profile("course", deadline=None)\n'


def chapter_files(number: int) -> dict[str, str]:
    chapter, unit = f"c{number:03}", f"python/school/topic_{number}.py"
    functions = [FUNCTION.format(n=n, chapter=chapter, cap=100 + number) for n in range(FUNCTIONS)]
    reference = "\n\n".join(functions)
    names = ", ".join(f"window_{n}" for n in range(FUNCTIONS))
    tests = [f"import pytest\nfrom school.topic_{number} import {names}\n"]
    manifest = "# mid\tunit\ttier\toperator\tline\trequired\tpublic\tprivate\n"
    files = {f"ref/{unit}": reference, "tests/conftest.py": CONFTEST}
    for n, function in enumerate(functions):
        ids = [f"s{len(MISTAKES) * n + k + 1:02}" for k in range(len(MISTAKES))]
        tests.append(TESTS.format(n=n, ids=ids))
        for mid, (old, new) in zip(ids, MISTAKES, strict=True):
            sides = reference, reference.replace(function, function.replace(old, new))
            lines = (SOLUTION_MARKER.sub("", side).splitlines(keepends=True) for side in sides)
            files[f"mutants/{chapter}/{mid}.patch"] = "".join(unified_diff(*lines, f"a/{unit}", f"b/{unit}"))
            manifest += f"{mid}\t{unit}\tsemantic\tpitfall-{n}\t1\ty\t(hidden)\t{new}\n"
    return files | {
        f"mutants/{chapter}/manifest.tsv": manifest,
        f"tests/{chapter}/test_it.py": "\n".join(tests),
    }


def time_check(folder: Path, chapters: int, jobs: int) -> tuple[float, dict[str, set[str]]]:
    course, report = folder / f"course-{chapters}", folder / "report.json"
    for number in range(chapters):
        for path, text in chapter_files(number).items():
            write_atomically(course / path, text)
    command = [
        sys.executable,
        "-m",
        "caughtby",
        "check",
        "--source=ref",
        f"--jobs={jobs}",
        f"--json={report}",
    ]
    seconds = measure(command, course).seconds
    files = json.loads(report.read_text(encoding="utf-8"))["files"].values()
    return seconds, {mutant["id"]: set(mutant["killedBy"]) for file in files for mutant in file["mutants"]}


def time_loop(folder: Path, chapters: int, jobs: int) -> tuple[float, dict[str, set[str]]]:
    seconds, killers = 0.0, {}
    for number in range(chapters):
        project = folder / f"alone-{number}"
        for path, text in chapter_files(number).items():
            write_atomically(project / path.removeprefix("ref/"), SOLUTION_MARKER.sub("", text))
        patches, started = sorted(project.glob("mutants/*/*.patch")), time.perf_counter()
        unmutated, *failing = loop(
            project, patches, ["-o", "pythonpath=python", "--rootdir=.", "tests"], jobs
        )
        seconds += time.perf_counter() - started
        if unmutated:
            raise SystemExit(f"The loop fails on the unmutated code: {unmutated}")
        killers |= {
            f"{patch.parent.name}/{patch.stem}": tests for patch, tests in zip(patches, failing, strict=True)
        }
    return seconds, killers


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chapters", type=int, nargs="+", default=[20, 200])
    parser.add_argument("--loop", type=int, default=20, help="how many chapters the loop really runs")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # it would slow only the loop
    met, per_chapter = [], []
    with tempfile.TemporaryDirectory() as folder:
        theirs, expected = time_loop(Path(folder), args.loop, args.jobs)
        print(f"copy, patch, pytest, {args.loop} chapters, {args.jobs} jobs: {theirs:.1f} s", flush=True)
        for chapters in args.chapters:
            ours, killers = time_check(Path(folder), chapters, args.jobs)
            both = killers.keys() & expected.keys()
            same = sum(killers[id] == expected[id] for id in both)
            print(f"caughtby check, {chapters} chapters: {ours:.1f} s")
            print(f"same failing tests as the loop: {same} of {len(both)} mutants")
            per_chapter.append(ours / chapters)
            met += [
                0 < same == len(both),
                verdict_on("times faster", theirs / args.loop / per_chapter[-1], at_least=10),
            ]
    growth = per_chapter[-1] / per_chapter[0]
    met.append(verdict_on("time for each chapter, last course over first", growth, at_most=LINEAR_SLACK))
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
