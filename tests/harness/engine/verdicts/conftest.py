"""Tiny projects, each judged by the default route and by a fresh pytest for every mutant.

A project is `calc.py` and `test_calc.py` unless it says otherwise. A mutant is named by what it changes:
a pair is (old, new), and the number 11 stands for the edit from 11 to 12, which is also an automatic mutant.
"""

import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import psutil
import pytest

SOURCE = """
    def low():
        return 11

    def high():
        return 21
"""
TESTS = """
    def test_low():
        assert calc.low() == 11

    def test_high():
        assert calc.high() > 0
"""
# A mutant that most of the later tests reach gets all of them, which would hide the faults of shortcuts.
BALLAST = {"test_z_ballast.py": "import time\n\ndef test_ballast():\n    time.sleep(0.025)\n"}
DETECTED, SURVIVED = {"Killed", "Timeout"}, {"Survived", "NoCoverage"}


@dataclass
class Judged:
    path: str
    mutated: str
    status: str
    killers: set[str]
    route: str
    cached: bool
    reason: str


def _judged(path, source, mutant):
    lines = source.split("\n")
    start, end = (
        sum(len(line) + 1 for line in lines[: at["line"] - 1]) + at["column"] - 1
        for at in (mutant["location"]["start"], mutant["location"]["end"])
    )
    return Judged(
        path,
        source[:start] + mutant.get("replacement", "") + source[end:],
        mutant["status"],
        set(mutant.get("killedBy", ())),
        mutant["caughtby"]["route"],
        mutant["caughtby"]["cached"],
        mutant.get("statusReason", ""),
    )


def _pair(edit):
    return (str(edit), str(edit + 1)) if isinstance(edit, int) else edit


class Situation:
    def __init__(self, project):
        self.project, self.root, self.env = project, project.root, project.env
        self.path = "calc.py"
        self.outside = self.root.parent / "outside"  # with --writable, a project's code can leave word there
        self.outside.mkdir()
        self.env["OUTSIDE"] = str(self.outside)
        self.temp = self.root.parent / "temp"
        self.temp.mkdir()
        self.env["TMPDIR"] = str(self.temp)
        self.output = ""
        self.operators = "-flow"  # most situations turn on one expression; test_flow_mutants.py has the rest

    def write(self, source=SOURCE, tests=TESTS, files=None, *, path="calc.py", module="calc", ini=""):
        """The tests get `pytest`, and the source as `calc`."""
        self.path, files = path, {path: source, **(files or {})}
        if tests:
            files["test_calc.py"] = self.test_file(tests, module)
        if ini:
            files["pytest.ini"] = f"[pytest]\n{ini}\n"
        self.project.write(files)
        return self

    @staticmethod
    def test_file(tests=TESTS, module="calc"):
        return f"import pytest\nimport {module} as calc\n{dedent(tests)}"

    def edit(self, path, old, new):
        text = (self.root / path).read_text(encoding="utf-8")
        assert text.count(old) == 1
        self.project.write({path: text.replace(old, new).encode()})

    def import_from(self, folder):
        self.env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(folder), self.env.get("PYTHONPATH")]))

    def name(self, *edits):
        for old, new in map(_pair, edits):
            self.project.patch(re.sub(r"\W+", "-", f"to {new}")[:60], self.path, old, new)
        return self

    def judge(self, command, *args, cwd="."):
        chosen = [f"--operators={self.operators}"] if command == "score" else []
        report, done = self.project.report(command, "--jobs", "1", *chosen, *args, cwd=cwd)
        self.output = done.stdout + done.stderr
        return {
            mutant["id"]: _judged(path, file["source"], mutant)
            for path, file in report["files"].items()
            for mutant in file["mutants"]
        }

    def statuses(self, command, *args):
        """In the order of the source for `score`, and of the patches' names for `check`."""
        return [mutant.status for mutant in self.judge(command, *args).values()]

    def agree(self, *args, caught=None, missed=(21,), cwd=".", score=True, spawns=False):
        """Both commands must agree with a fresh pytest on every automatic mutant, and on those named here.

        `caught` maps a mutant to the names of all the tests that fail on it. Returns the matrix by mutant,
        and sets `routes` to those that `score` took. No mutant may need a new interpreter unless `spawns`.
        """
        caught = {11: ["test_low"]} if caught is None else caught
        self.project.write(BALLAST)
        args, original = ("--no-cache", *args), self._text(self.path)
        texts = {edit: original.replace(*_pair(edit)) for edit in (*caught, *missed)}
        scored = self.judge("score", *args, cwd=cwd).values() if score else ()
        scored = [mutant for mutant in scored if mutant.status != "Ignored"]
        for index, mutant in enumerate(scored):
            self.project.patch(f"automatic-{index}", mutant.path, self._text(mutant.path), mutant.mutated)
        self.name(*(edit for edit, text in texts.items() if all(text != other.mutated for other in scored)))
        before = self.snapshot()
        spawned = self.judge("check", *args, "--isolation", "spawn", cwd=cwd)
        fast = self.judge("check", *args, cwd=cwd)
        assert self.snapshot() == before

        truth = {mutant.mutated: mutant for mutant in spawned.values()}
        for edit, text in texts.items():
            names = {killer.rpartition("::")[2] for killer in truth[text].killers}
            assert (edit, names) == (edit, set(caught.get(edit, ()))), truth[text]
            assert truth[text].status in (DETECTED if edit in caught else SURVIVED), truth[text]
        for name, mutant in fast.items():
            assert (mutant.status, mutant.killers) == (spawned[name].status, spawned[name].killers), mutant
        for mutant in scored:
            expected = truth[mutant.mutated]
            # A mutant that fails on import is broken if it is named, and caught if it is automatic.
            assert mutant.status in ({expected.status} if expected.status in SURVIVED else DETECTED), mutant
            assert mutant.killers <= expected.killers or not expected.killers, mutant
        by_text = {mutant.mutated: mutant.route for mutant in scored}
        self.routes = {edit: by_text.get(text) for edit, text in texts.items()}
        assert any(mutant.route == "spawn" for mutant in (*scored, *fast.values())) == spawns, self.output
        return {edit: next(m for m in fast.values() if m.mutated == text) for edit, text in texts.items()}

    def snapshot(self):
        paths = (path for path in self.root.rglob("*") if ".caughtby" not in path.parts)
        return {path: path.is_file() and path.read_bytes() for path in paths}

    def processes(self):
        """Those that work in the project or in a copy of it."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if Path(process.cwd()).is_relative_to(self.root.parent):
                    found.append(process)
        return found

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def _text(self, path):
        return (self.root / path).read_text(encoding="utf-8-sig")


@pytest.fixture
def situation(project):
    return Situation(project)
