"""The GitHub Action's scripts, run on checkouts like those that actions/checkout makes."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PYTHON = sys.executable  # what install.sh hands on; empty leaves out --python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the action is for Linux runners")


class Job:
    """A pull request adds proposed.py, while main gains landed.py. Only old.py has a test."""

    def __init__(self, origin):
        self.origin, self.git = origin, origin.git
        self.workspace = origin.root.parent / "work space"
        self.summary = origin.root.parent / "summary.md"
        self.git("init", "--initial-branch=main")
        origin.write({"test_old.py": "import old\n\ndef test_old():\n    assert old.f() is True\n"})
        self.commit("old.py")
        self.git("switch", "--create", "topic")
        self.commit("proposed.py")
        self.git("switch", "main")
        self.commit("landed.py")
        self.git("switch", "--create", "merge")
        self.git("merge", "--no-ff", "--message=Merge", "topic")

    def commit(self, name):
        self.origin.write({name: "def f():\n    return True\n"})
        self.git("add", ".")
        self.git("commit", f"--message=Add {name}")

    def check_out(self, branch, depth=1):
        url = self.origin.root.as_uri()
        self.git("clone", f"--depth={depth}", f"--branch={branch}", url, str(self.workspace))

    def run(self, script, **variables):
        return subprocess.run(
            ["bash", ROOT / "action" / script],
            cwd=self.workspace,
            env=self.origin.env | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def score(self, event, since="auto", fail_under="", args=""):
        return self.run(
            "score.sh",
            GITHUB_ACTIONS="true",
            GITHUB_EVENT_NAME=event,
            GITHUB_SHA=self.git("rev-parse", "merge" if event == "pull_request" else "main").strip(),
            GITHUB_STEP_SUMMARY=str(self.summary),
            GITHUB_WORKSPACE=str(self.workspace),
            CAUGHTBY_COMMAND=str(Path(sys.executable).with_name("caughtby")),
            CAUGHTBY_PYTHON=PYTHON,
            CAUGHTBY_SINCE=since,
            CAUGHTBY_FAIL_UNDER=fail_under,
            CAUGHTBY_ARGS=args,
        )

    def listed(self, event, **inputs):
        done = self.score(event, args="--list", **inputs)
        assert done.returncode == 0, done.stdout + done.stderr
        return set(re.findall(r"\w+\.py", done.stdout))


@pytest.fixture
def job(project):
    return Job(project)


def test_a_pull_request_fails_the_gate_on_its_own_lines_only(job):
    job.check_out("merge")
    done = job.score("pull_request", fail_under="100")
    assert done.returncode == 1, done.stdout + done.stderr
    assert set(re.findall(r"^::warning file=([^,]+)", done.stdout, re.MULTILINE)) == {"proposed.py"}
    summary = job.summary.read_text()
    assert "FAILED" in summary and "proposed.py" in summary and "landed.py" not in summary
    assert (job.workspace / ".caughtby/cache.sqlite").is_file()


def test_a_push_scores_everything_and_arguments_stay_text(job):
    job.check_out("main")
    name = "a b; $(touch one) `touch two` 'c' \"d\" * $HOME.json"
    done = job.score("push", fail_under="50", args=f"--json\n\n  {name}\n")
    assert done.returncode == 0, done.stdout + done.stderr
    assert set(json.loads((job.workspace / name).read_text())["files"]) == {"old.py", "landed.py"}
    assert not (job.workspace / "one").exists() and not (job.workspace / "two").exists()
    assert "landed.py" in job.summary.read_text()


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("since", "no commit '1; touch made $(touch made)'"), ("fail_under", "bad value for fail-under")],
)
def test_an_input_with_shell_syntax_reaches_caughtby_as_text(job, name, complaint):
    job.check_out("main")
    done = job.score("push", **{name: "1; touch made $(touch made)"})
    assert done.returncode == 2 and complaint in done.stderr
    assert not (job.workspace / "made").exists()


def test_an_empty_since_scores_all_of_a_pull_request(job):
    job.check_out("merge")
    assert job.listed("pull_request", since="") == {"old.py", "landed.py", "proposed.py"}


def test_a_checkout_with_the_parent_needs_no_fetch(job):
    job.check_out("merge", depth=2)
    job.git("-C", str(job.workspace), "remote", "remove", "origin")
    assert job.listed("pull_request") == {"proposed.py"}


def test_a_failed_fetch_names_the_remedy(job):
    job.check_out("merge")
    job.git("-C", str(job.workspace), "remote", "remove", "origin")
    done = job.score("pull_request")
    assert done.returncode == 2 and "fetch-depth: 2" in done.stdout


def test_a_checkout_of_the_branch_itself_needs_since(job):
    job.check_out("topic", depth=2)
    done = job.score("pull_request")
    assert done.returncode == 2 and "not the pull request's merge commit" in done.stdout
    assert job.listed("pull_request", since="HEAD~") == {"proposed.py"}


def test_installing_refuses_a_missing_python(job):
    job.check_out("main")
    done = job.run("install.sh", CAUGHTBY_PYTHON="absent/python; touch made")
    assert done.returncode == 2 and "Found no Python" in done.stdout
    assert not (job.workspace / "made").exists()


def test_each_step_hands_its_script_every_input_through_the_environment():
    steps = [step for step in (ROOT / "action.yml").read_text().split("- name:") if " run:" in step]
    assert len(steps) == 2
    for step in steps:
        settings, command = step.split(" run:")
        script = re.fullmatch(r'bash "\$GITHUB_ACTION_PATH/([\w/.]+)"', command.strip())
        assert script, command
        read = set(re.findall(r"CAUGHTBY_\w+", (ROOT / script[1]).read_text()))
        assert set(re.findall(r"(CAUGHTBY_\w+):", settings)) == read
