import json
import os
import subprocess
import sys
import textwrap
from difflib import unified_diff

import pytest
from hypothesis import settings

settings.register_profile("harness", derandomize=True, deadline=None, database=None)
settings.load_profile("harness")


def pytest_configure(config):
    config.addinivalue_line("markers", "numeric: needs numpy or torch, so tox runs it with the T5 tests")
    config.addinivalue_line("markers", "versions: depends on the versions of Python, pytest or Hypothesis")


class Project:
    """A small project on disk, used as a user would use it."""

    def __init__(self, root):
        self.root = root
        # Outside the project, so that the tree stays as the test wrote it.
        self.report_path = root.parent / "report.json"
        ours = ("GITHUB_", "PYTEST_", "PYTHONDONTWRITEBYTECODE")
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(ours)}
        # A project names the plugins it wants with -p, so installed ones neither slow nor shuffle it.
        self.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(
                content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()
            )
        return self

    def patch(self, name, path, old, new, headers=""):
        """Add a named mutant that puts `new` in place of `old`."""
        text = (self.root / path).read_text(encoding="utf-8-sig")
        assert text.count(old) == 1
        lines, mutated = text.splitlines(keepends=True), text.replace(old, new).splitlines(keepends=True)
        diff = "".join(unified_diff(lines, mutated, f"a/{path}", f"b/{path}"))
        return self.write({f"mutants/{name}.patch": (f"{headers}\n\n{diff}" if headers else diff).encode()})

    def start(self, *args, cwd=".", **options):
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "caughtby", *args],
            cwd=self.root / cwd,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            **options,
        )

    def run(self, *args, cwd="."):
        with self.start(*args, cwd=cwd) as process:
            try:
                out, err = process.communicate(timeout=300)
            finally:
                process.kill()
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def report(self, command, *args, cwd="."):
        """The Stryker report of a run, and the finished process."""
        self.report_path.unlink(missing_ok=True)
        done = self.run(command, "--json", str(self.report_path), *args, cwd=cwd)
        assert done.returncode in (0, 1), done.stdout + done.stderr
        return json.loads(self.report_path.read_text(encoding="utf-8")), done

    def git(self, *args):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.run(
            ["git", *identity, *args], cwd=self.root, check=True, capture_output=True, text=True
        ).stdout


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project").write({"pyproject.toml": ""})
