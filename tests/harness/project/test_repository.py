import pytest

from caughtby.project.repository import find_repository

GIT = {".git/HEAD": ""}
SUBMODULE, WORKTREE = "gitdir: ../.git/modules/a\n", "gitdir: ../.git/worktrees/a\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        pytest.param({}, "a/b", id="no checkout"),
        pytest.param(GIT, ".", id="monorepo"),
        pytest.param({"a/.hg/requires": ""}, "a", id="mercurial"),
        pytest.param({**GIT, "a/.git/HEAD": ""}, "a", id="a clone in a clone"),
        pytest.param({**GIT, "a/.git": SUBMODULE}, ".", id="submodule"),
        pytest.param({**GIT, "a/.git": SUBMODULE, "a/b/.git": SUBMODULE}, ".", id="nested submodules"),
        pytest.param({"a/.git": SUBMODULE}, "a", id="a submodule on its own"),
        pytest.param({**GIT, "a/.git": WORKTREE}, "a", id="worktree"),
        pytest.param({"../.git/HEAD": "", "../pytest.ini": ""}, "a/b", id="home under git"),
        pytest.param({"../../.git/HEAD": ""}, "a/b", id="git above home"),
        pytest.param({"pytest.ini": "", "a/.git/HEAD": ""}, ".", id="settings above the checkout"),
        pytest.param(
            {"a/tox.ini": "[pytest]", "a/b/pyproject.toml": ""}, "a", id="settings above the project"
        ),
        pytest.param({"a/tox.ini": "[tox]"}, "a/b", id="another tool's settings"),
        pytest.param({"pytest.ini": "", "a/setup.cfg": "[tool:pytest]"}, "a", id="the nearest settings"),
        pytest.param({"pyproject.toml": "", "a/setup.py": ""}, ".", id="pyproject before setup.py"),
    ],
)
def test_the_repository_of_a_project(project, tmp_path, monkeypatch, files, expected):
    home = tmp_path / "home"
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    project.root = home / "code"
    project.write({"a/b/module.py": "", **files})
    assert find_repository(project.root / "a/b") == project.root / expected
