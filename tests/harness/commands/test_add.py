import os
import subprocess
import sys

import pytest

from caughtby.commands import add
from caughtby.model.errors import UsageError
from caughtby.mutants.named.load import load_named
from caughtby.project.settings import load_settings

SHAPES = "def area(w, h):\n    return w * h\n\n\ndef fence(w, h):\n    return 2 * (w + h)\n"
WRONG = SHAPES.replace("w * h", "w + h")
TESTS = """
    from pkg.shapes import area, fence

    def test_area():
        assert area(2, 3) == 6

    def test_square():
        assert area(2, 2) == 4 and fence(2, 2) == 8
    """


@pytest.fixture
def repo(project):
    project.write(
        {
            "pyproject.toml": '[tool.caughtby]\nsource = ["pkg"]\npythonpath = ["."]\njobs = 1\n',
            "pkg/__init__.py": "UNIT = 1\n",
            "pkg/shapes.py": SHAPES,
            "tests/test_shapes.py": TESTS,
        }
    )
    project.git("init")
    project.git("add", ".")
    project.git("commit", "-m", "Start")
    return project


def store(repo, name="m", only=(), force=False, **headers):
    settings = load_settings({}, repo.root)
    return add.store(settings, name, add.from_working_tree(settings, only), headers, force=force)


def stored(repo):
    [mutant] = load_named(load_settings({}, repo.root))
    return mutant


def edits(repo):
    return {edit.file.path: edit.mutated for edit in stored(repo).edits}


def read(repo, path):
    return (repo.root / path).read_bytes().decode()


def test_an_edit_becomes_a_patch_with_measured_claims(repo):
    repo.write({"pkg/shapes.py": WRONG})
    done = repo.run(
        "add", "area/s01-sum", "--title", "Sum", "--pitfall", "1", "--symptom", "small", cwd="pkg"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    headers = "Title: Sum\nPitfall: 1\nSymptom: small\nCaught-by: test_area\n\n--- a/pkg/shapes.py\n"
    assert read(repo, "mutants/area/s01-sum.patch").startswith(headers)
    assert repo.git("status", "--short") == "?? mutants/\n"
    repo.git("apply", "mutants/area/s01-sum.patch")
    assert read(repo, "pkg/shapes.py") == WRONG


def test_a_mistake_that_nothing_catches_is_stored_and_explained(repo):
    repo.write({"pkg/shapes.py": SHAPES.replace("(w + h)", "(w + w)")})
    done = repo.run("add", "m")
    assert done.returncode == 1, done.stdout + done.stderr
    assert "No test catches it" in done.stdout and "def test_" in done.stdout
    assert (read(repo, "pkg/shapes.py"), stored(repo).claims) == (SHAPES, ())


def test_the_patch_outlives_a_suite_that_fails(repo):
    repo.write({"pkg/shapes.py": WRONG, "tests/test_new.py": "def test_new():\n    assert False\n"})
    done = repo.run("add", "m")
    assert done.returncode == 3 and "--claims" in done.stdout
    assert edits(repo) == {"pkg/shapes.py": WRONG}


def test_a_patch_file_needs_no_git_and_its_false_claims_go(project):
    project.write({"pkg/shapes.py": SHAPES, "tests/test_shapes.py": TESTS})
    project.patch("../draft", "pkg/shapes.py", "w * h", "w + h", "Source: a review\nCaught-by: test_square")
    done = project.run("add", "m", "--patch", "draft.patch", "--source", "pkg", "--pythonpath", ".")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "as they do not catch it: test_square" in done.stdout
    assert read(project, "mutants/m.patch").startswith("Source: a review\nCaught-by: test_area\n")


def test_an_automatic_mutant_is_promoted(repo):
    report, _ = repo.report("score")
    mutant = next(m for m in report["files"]["pkg/shapes.py"]["mutants"] if ":area:" in m["id"])
    assert repo.run("add", "m", "--from", mutant["id"]).returncode == 0
    assert stored(repo).title == mutant["description"] and "test_area" in stored(repo).claims


def test_what_the_patch_does_not_hold_stays(repo):
    others = {
        "tests/test_shapes.py": "# a new test\n",
        "pkg/__init__.py": "UNIT = 1  # metres\n",
        "pkg/draft.py": "x = 1\n",
    }
    repo.write(others | {"pkg/shapes.py": WRONG})
    store(repo)
    assert edits(repo) == {"pkg/shapes.py": WRONG}
    assert {path: read(repo, path) for path in others} == others


def test_only_takes_one_file(repo):
    repo.write({"pkg/shapes.py": WRONG, "pkg/__init__.py": "UNIT = 2\n"})
    store(repo, only=["pkg/shapes.py"])
    assert (list(edits(repo)), read(repo, "pkg/__init__.py")) == (["pkg/shapes.py"], "UNIT = 2\n")


def test_staged_work_is_kept_under_an_unstaged_mistake(repo):
    repo.write({"pkg/shapes.py": SHAPES + "NEW = 1\n"}).git("add", ".")
    repo.write({"pkg/shapes.py": WRONG + "NEW = 1\n"})
    store(repo)
    assert read(repo, "pkg/shapes.py") == repo.git("show", ":pkg/shapes.py") == SHAPES + "NEW = 1\n"
    assert edits(repo) == {"pkg/shapes.py": WRONG + "NEW = 1\n"}


def test_a_staged_mistake_leaves_the_index_too(repo):
    repo.write({"pkg/shapes.py": WRONG, "tests/test_new.py": ""}).git("add", ".")
    store(repo)
    assert repo.git("status", "--short") == "A  tests/test_new.py\n?? mutants/\n"
    assert edits(repo) == {"pkg/shapes.py": WRONG}


@pytest.mark.parametrize("autocrlf", ["true", "input", "false"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_line_ends_and_the_bom_come_back_as_they_were(repo, autocrlf, newline):
    repo.git("config", "core.autocrlf", autocrlf)
    right, wrong = (("\ufeff" + text.replace("\n", newline)).encode() for text in (SHAPES, WRONG))
    repo.write({"pkg/shapes.py": right}).git("commit", "-am", "Save")
    repo.write({"pkg/shapes.py": wrong})
    store(repo)
    assert (repo.root / "pkg/shapes.py").read_bytes() == right
    assert edits(repo) == {"pkg/shapes.py": WRONG}


def test_a_project_below_the_top_of_its_repository(repo):
    (repo.root / ".git").rename(repo.root.parent / ".git")
    repo.git("add", "--all", "..")
    repo.git("commit", "-m", "Move")
    store(repo.write({"pkg/shapes.py": WRONG}))
    assert (read(repo, "pkg/shapes.py"), edits(repo)) == (SHAPES, {"pkg/shapes.py": WRONG})


@pytest.mark.parametrize(
    ("name", "source", "why"),
    [
        ("m", SHAPES, "no edit"),
        ("m", SHAPES + "# note\n", "no edit"),
        ("m", SHAPES + "def (\n", "does not compile"),
        ("../m", WRONG, "no name"),
        (".m", WRONG, "no name"),
        ("taken", WRONG, "--force"),
        ("mutants/TAKEN.patch", WRONG, "--force"),
        ("taken.diff/m", WRONG, "Cannot write"),
    ],
)
def test_a_refusal_loses_nothing(repo, name, source, why):
    repo.write({"pkg/shapes.py": source, "mutants/taken.diff": "mine"})
    with pytest.raises(UsageError, match=why):
        store(repo, name)
    assert (read(repo, "pkg/shapes.py"), read(repo, "mutants/taken.diff")) == (source, "mine")
    assert os.listdir(repo.root / "mutants") == ["taken.diff"]


def test_without_git_it_says_what_to_do(project):
    project.env["GIT_CEILING_DIRECTORIES"] = str(project.root.parent)
    done = project.write({"pkg/shapes.py": WRONG}).run("add", "m")
    assert done.returncode == 2 and "--patch FILE" in done.stderr
    assert read(project, "pkg/shapes.py") == WRONG


def test_force_keeps_the_headers_and_a_copy(repo):
    repo.patch("m", "pkg/shapes.py", "w * h", "w", "Title: Old\nReviewed: yes")
    old = read(repo, "mutants/m.patch")
    replaced = store(repo.write({"pkg/shapes.py": WRONG}), force=True, Title="New").replaced
    assert replaced.read_text() == old
    assert read(repo, "mutants/m.patch").startswith("Title: New\nReviewed: yes\n")
    assert edits(repo) == {"pkg/shapes.py": WRONG}


DIES_AT_A_WRITE = """
import os, sys
from caughtby.cli import main
left = int(sys.argv[1])
def die(event, args):
    global left
    if event == "os.rename" and args[1].startswith(os.getcwd()) and (left := left - 1) < 0:
        os._exit(9)
sys.addaudithook(die)
main(["add", "m"])
"""


@pytest.mark.parametrize("writes", [0, 1, 2])
def test_after_a_kill_at_any_write_a_second_run_finishes_the_job(repo, writes):
    wrong = {"pkg/__init__.py": "UNIT = 2\n", "pkg/shapes.py": WRONG}
    repo.write(wrong)
    assert subprocess.run([sys.executable, "-c", DIES_AT_A_WRITE, str(writes)], cwd=repo.root).returncode == 9
    store(repo)
    assert edits(repo) == wrong
    assert repo.git("diff") == ""


def test_a_file_saved_again_meanwhile_is_not_put_back(repo):
    settings = load_settings({}, repo.write({"pkg/shapes.py": WRONG}).root)
    draft = add.from_working_tree(settings, ())
    repo.write({"pkg/shapes.py": WRONG + "LATER = 1\n"})
    with pytest.raises(UsageError, match="saved again"):
        add.store(settings, "m", draft, {}, force=False)
    assert read(repo, "pkg/shapes.py") == WRONG + "LATER = 1\n"


@pytest.mark.parametrize(
    ("file", "pattern"),
    [(".gitignore", "mutants/"), (".git/info/exclude", "*.patch"), ("mutants/.gitignore", "*")],
)
def test_a_patch_that_git_would_ignore_is_refused_with_the_rule(repo, file, pattern):
    done = repo.write({file: f"*.log\n{pattern}\n", "pkg/shapes.py": WRONG}).run("add", "area/m")
    assert done.returncode == 2
    assert f"{file}:2:{pattern}" in done.stderr and "--mutants" in done.stderr
    assert read(repo, "pkg/shapes.py") == WRONG
    assert not (repo.root / "mutants/area").exists()


def test_a_rule_that_takes_patches_back_in_is_no_obstacle(repo):
    store(repo.write({".gitignore": "mutants/*\n!mutants/*.patch\n", "pkg/shapes.py": WRONG}))
    assert edits(repo) == {"pkg/shapes.py": WRONG}
