"""Compares caughtby's verdicts on a generated project with those of a copy, an edit and a fresh pytest.

Only the text of each mutant comes from caughtby.
"""

import json
import os
import random
import re
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from difflib import unified_diff

from tests.harness.engine.verdicts.project_generator import LIBRARY, GeneratedProject

UNUSED_PLUGINS = "cacheprovider doctest junitxml pastebin faulthandler unittest stepwise legacypath"
PYTEST = [sys.executable, "-B", "-m", "pytest", "-q", "-rfE", "--tb=no", "--assert=plain"]
PYTEST += [f"-pno:{plugin}" for plugin in UNUSED_PLUGINS.split()]
CHECKED_MUTANTS = 6
# Left to itself, caughtby compares values only in projects with far more tests than these.
ALWAYS_COMPARING = """
import sys, caughtby.cli, caughtby.engine.verdict.narrowing as narrowing
narrowing.WORTH_WATCHING = narrowing.WORTH_A_RUN = 0
sys.exit(caughtby.cli.main())
"""


@dataclass
class Truth:
    passed: bool
    imported: bool
    failing: set[str]


def write(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_text() != text:
            path.write_text(text)


def mutated_source(source, mutant):
    lines = source.splitlines(keepends=True)
    start, end = (
        len("".join(lines[: at["line"] - 1])) + at["column"] - 1
        for at in (mutant["location"]["start"], mutant["location"]["end"])
    )
    return source[:start] + mutant.get("replacement", "") + source[end:]


def diff(old, new, context=1000):
    """With all of the file around it by default, as two features can be alike."""
    lines = (text.splitlines(keepends=True) for text in (old, new))
    return "".join(unified_diff(*lines, "a/app.py", "b/app.py", n=context))


class Trial:
    """One seed, in an empty folder. `wrong` describes each disagreement; `totals` counts the comparisons."""

    def __init__(self, seed, folder):
        self.rng, self.folder, self.root = random.Random(seed), folder, folder / "project"
        self.program = ["-c", ALWAYS_COMPARING] if seed % 2 else ["-m", "caughtby"]
        self.wrong, self.totals, self.truths = [], Counter(), {}
        write(folder, {"library/library.py": LIBRARY})
        self.project = GeneratedProject(self.rng)
        while not self.record():
            self.project = GeneratedProject(self.rng)

    def run(self, edits):
        """Stops at the first disagreement, so that the project on disk shows it."""
        self.save()
        sources = self.compare_score("cold")
        if not self.wrong:
            self.compare_score("unchanged", cached=True)
        if not self.wrong:
            self.compare_check(sources)
        for _ in range(edits):
            if self.wrong:
                break
            kind, record_again = self.project.edit()
            if record_again or not self.truth(self.saved["app.py"]).passed:
                self.record()
            self.save()
            self.compare_score(f"after the edit '{kind}'")
        return self

    def environment(self, temp):
        ours = ("GITHUB_", "PYTEST_", "PYTHONDONTWRITEBYTECODE", "LENIENT", "LEVEL")
        env = {key: value for key, value in os.environ.items() if not key.startswith(ours)}
        paths = filter(None, [env.get("PYTHONPATH"), str(self.folder / "library")])
        env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": os.pathsep.join(paths)}
        temp.mkdir(exist_ok=True)
        return env | {"TMPDIR": str(temp)} | self.project.variables()

    def fresh_pytest(self, files):
        scratch = self.folder / "oracle"
        shutil.rmtree(scratch, ignore_errors=True)
        write(scratch / "project", files)
        env = self.environment(scratch / "temp")
        return subprocess.run(
            PYTEST, cwd=scratch / "project", env=env, capture_output=True, text=True, timeout=300
        )

    def record(self):
        """Take the expected values from the unmutated code. False if it raises."""
        if self.fresh_pytest(self.project.files(recording=True)).returncode:
            return False
        self.project.expect((self.folder / "oracle/project/recorded").read_text().splitlines())
        return True

    def save(self):
        self.saved, self.truths = self.project.files(), {}
        if "data/lenient.txt" not in self.saved:
            (self.root / "data/lenient.txt").unlink(missing_ok=True)
        write(self.root, self.saved)

    def truth(self, source):
        if source not in self.truths:
            done = self.fresh_pytest(self.saved | {"app.py": source})
            failing = set(re.findall(r"(?m)^(?:FAILED|ERROR) (\S+::\S+)", done.stdout))
            self.truths[source] = Truth(done.returncode == 0, done.returncode in (0, 1), failing)
        return self.truths[source]

    def caughtby(self, stage, command, codes=(0, 1)):
        """The mutants of the report, each with its source."""
        report = self.folder / "report.json"
        report.unlink(missing_ok=True)
        done = subprocess.run(
            [sys.executable, "-P", *self.program, command, "--jobs", "1", "--json", str(report)],
            cwd=self.root,
            env=self.environment(self.folder / "temp"),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=900,
        )
        self.totals["runs"] += 1
        if done.returncode not in codes:
            self.wrong.append(f"{stage}: {command} exits {done.returncode}, not in {codes}\n{done.stderr}")
        if self.wrong or done.returncode not in (0, 1):
            return []
        file = json.loads(report.read_text(encoding="utf-8"))["files"]["app.py"]
        mutants = (mutant for mutant in file["mutants"] if mutant["status"] != "Ignored")
        return [(mutant, mutated_source(file["source"], mutant)) for mutant in mutants]

    def compare_score(self, stage, *, cached=False):
        passes = self.truth(self.project.source).passed
        self.totals["failing suites"] += not passes
        mutants = self.caughtby(stage, "score", (0, 1) if passes else (3,))
        for mutant, source in mutants:
            truth = self.truth(source)
            named = set(mutant.get("killedBy", ()))
            self.compare(f"{stage}, score", mutant, source, named <= truth.failing or not truth.imported)
        if cached and not all(mutant["caughtby"]["cached"] for mutant, _ in mutants):
            self.wrong.append(f"{stage}: the stored verdicts were not used")
        return [source for _, source in mutants]

    def compare_check(self, sources):
        sources = [source for source in sources if self.truth(source).imported]
        chosen = self.rng.sample(sources, min(CHECKED_MUTANTS, len(sources)))
        patches = {f"mutants/m{n}.patch": diff(self.project.source, text) for n, text in enumerate(chosen)}
        write(self.root, patches)
        mutants = self.caughtby("cold", "check")
        if not self.wrong and sorted(source for _, source in mutants) != sorted(chosen):
            self.wrong.append("cold: check reports other mutants than it was given")
        for mutant, source in mutants:
            named = set(mutant.get("killedBy", ()))
            self.compare("cold, check", mutant, source, named == self.truth(source).failing)
        if not self.wrong:
            shutil.rmtree(self.root / "mutants")

    def compare(self, stage, mutant, source, right_tests):
        truth = self.truth(source)
        self.totals.update(["verdicts", mutant["status"], f"route {mutant['caughtby']['route']}"])
        if not right_tests or mutant["status"] not in (
            ("Survived", "NoCoverage") if truth.passed else ("Killed",)
        ):
            self.wrong.append(
                f"{stage}: {mutant['id']} is {mutant['status']} {sorted(mutant.get('killedBy', ()))} "
                f"by route {mutant['caughtby']['route']}, but a fresh pytest "
                f"{'passes' if truth.passed else f'fails {sorted(truth.failing)}'}\n"
                f"{diff(self.project.source, source, context=1)}"
            )
