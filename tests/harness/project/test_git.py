"""`--since`: the changed lines, and the mutants on them."""

import pytest

from caughtby.model.errors import UsageError
from caughtby.mutants.automatic.generate import generate
from caughtby.project.git import changed_files, changed_lines
from caughtby.project.settings import Settings
from caughtby.project.store import Store

LINES = "a = 1\nb = 2\nc = 3\nd = 4\ne = 5\n"


def commit(project, files):
    project.write(files).git("add", ".")
    project.git("commit", "--message=change")


@pytest.fixture
def repo(project):
    project.git("init", "--initial-branch=main")
    commit(project, {"a.py": LINES, ".gitignore": "ignored.py\n"})
    return project


def test_committed_staged_unsaved_and_untracked_changes_since_the_branch_point(repo):
    repo.git("branch", "work")
    commit(repo, {"a.py": LINES.replace("5", "50")})
    repo.git("switch", "work")
    commit(repo, {"a.py": LINES.replace("1", "10")})
    repo.write({"staged.py": "s = 1\n"}).git("add", ".")
    repo.write({"a.py": LINES.replace("1", "10").replace("3", "30"), "new.py": "x\ny", "ignored.py": "z"})
    assert changed_lines(repo.root, "main") == {"a.py": {1, 3}, "staged.py": {1}, "new.py": {1, 2}}


def test_moving_deleting_and_new_line_ends_change_no_line(repo):
    commit(repo, {"gone.py": "x = 1\n", "crlf.py": "y = 1\n"})
    repo.git("mv", "a.py", "b.py")
    repo.git("rm", "gone.py")
    repo.write({"b.py": LINES.replace("c = 3\n", ""), "crlf.py": b"y = 1\r\n"})
    assert changed_lines(repo.root, "HEAD") == {}


@pytest.mark.parametrize("name", ["plain.py", "with space.py", "é ü.py", "b/b.py"])
def test_a_subfolder_odd_names_and_the_users_git_settings(repo, name):
    commit(repo, {f"sub/{name}": LINES, ".gitattributes": "*.py -diff\n"})
    for setting in (
        *("diff.noprefix=true", "diff.mnemonicPrefix=true", "core.quotepath=false", "diff.external=false"),
        *("color.ui=always", "diff.context=9", "diff.interHunkContext=9"),
    ):
        repo.git("config", *setting.split("="))
    repo.write({f"sub/{name}": LINES.replace("a = 1", "++ b/other.py").replace("3", "30"), "a.py": "x\n"})
    assert changed_lines(repo.root / "sub", "HEAD") == {name: {1, 3}}


@pytest.mark.parametrize("ref", ["nowhere", "--output=written", "--all", "HEAD..HEAD", "^HEAD", "a\0b"])
def test_a_bad_ref_is_named_and_stays_text(repo, ref):
    with pytest.raises(UsageError, match="git knows no commit"):
        changed_lines(repo.root, ref)
    assert repo.git("status", "--porcelain") == ""


def test_a_shallow_clone_is_told_how_to_deepen(repo, tmp_path):
    commit(repo, {"a.py": "a = 2\n"})
    repo.git("clone", "--depth=1", repo.root.as_uri(), str(tmp_path / "clone"))
    with pytest.raises(UsageError, match="fetch-depth: 0"):
        changed_lines(tmp_path / "clone", "HEAD~1")


def test_no_repository_and_no_git(project, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(project.root.parent))
    with pytest.raises(UsageError, match="needs a git repository"):
        changed_lines(project.root, "HEAD")
    monkeypatch.setenv("PATH", str(project.root))
    with pytest.raises(UsageError, match="Install git"):
        changed_lines(project.root, "HEAD")


def test_a_mutant_is_in_when_its_node_overlaps_a_changed_line(repo):
    commit(repo, {"b.py": "f(\n    1,\n    b,\n)\ng(2)\n"})
    repo.write({"b.py": "f(\n    1,\n    c,\n)\ng(2)\n"})
    found = generate(Settings(root=repo.root, source=(".",), since="HEAD"), Store(repo.root, enabled=False))
    assert [each.title for each in found] == [
        "f( 1, c, ) -> pass",
        "1 -> None",
        "drop 1",
        "drop c",
        "c -> None",
    ]


def add_submodule(outer, path):
    inner = type(outer)(outer.root / path).write({"m.py": LINES})
    inner.git("init")
    commit(inner, {})
    outer.git("submodule", "add", f"./{path}", path)
    commit(outer, {})
    return inner


def test_changes_in_a_submodule_count_however_far_they_are_committed(repo, monkeypatch):
    inner = add_submodule(repo, "lib/sub")
    repo.git("tag", "start")
    assert changed_lines(repo.root, "start") == {}
    commit(inner, {"m.py": LINES.replace("1", "10")})
    commit(repo, {})
    repo.git("config", "diff.ignoreSubmodules", "all")
    commit(inner, {"m.py": LINES.replace("1", "10").replace("2", "20")})
    inner.write({"m.py": LINES.replace("1", "10").replace("2", "20").replace("4", "40"), "new.py": "x\n"})
    assert changed_lines(repo.root / "lib", "start") == {"sub/m.py": {1, 2, 4}, "sub/new.py": {1}}
    monkeypatch.setenv("GIT_INDEX_FILE", str(repo.root / ".git/index"))  # as in a hook
    assert changed_lines(repo.root, "start") == {"lib/sub/m.py": {1, 2, 4}, "lib/sub/new.py": {1}}
    assert changed_files(repo.root, "start") == {"lib/sub/m.py", "lib/sub/new.py"}


def test_a_new_submodule_is_changed_throughout_and_a_nested_one_is_followed(repo):
    repo.git("tag", "start")
    nested = add_submodule(add_submodule(repo, "sub"), "deep")
    commit(repo, {})
    nested.write({"m.py": LINES.replace("3", "30")})
    assert changed_lines(repo.root, "HEAD") == {"sub/deep/m.py": {3}}
    assert changed_lines(repo.root, "start") == {
        "sub/m.py": {1, 2, 3, 4, 5},
        "sub/deep/m.py": {1, 2, 3, 4, 5},
    }


def test_an_untracked_repository_counts_and_a_submodule_that_is_not_checked_out_does_not(repo):
    add_submodule(repo, "sub")
    repo.git("submodule", "deinit", "--force", "sub")
    repo.write({"loose/m.py": "x = 1\n"}).git("init", "loose")
    assert changed_lines(repo.root, "HEAD") == {"loose/m.py": {1}}
