"""Without Landlock, only the copy itself keeps a job from writing to the repository."""

import os
from pathlib import Path

import pytest

from caughtby.engine.processes import repository_copy
from caughtby.engine.processes.repository_copy import RepositoryCopy
from caughtby.model.errors import UsageError


@pytest.fixture
def root(project):
    project.write({"pkg/a.py": "a", ".venv/pyvenv.cfg": "", "node_modules/b.js": "", "../outside/c": "c"})
    return project.root.resolve()


def code_in(run):
    (run / "code").mkdir(exist_ok=True)
    return run / "code"


def copy_of(root, data=None):
    (run := root.parent / "run").mkdir()
    RepositoryCopy(root, run / "copy", data and run / data, code_in(run), link_environments=False)
    return run / "copy"


def ways_back(copy, root):
    aims = {path: Path(os.path.realpath(path)) for path in copy.rglob("*")}
    return [path for path, aim in aims.items() if aim.is_relative_to(root) or root.is_relative_to(aim)]


@pytest.mark.parametrize(
    "aim", ["a.py", "../pkg/a.py", "../../project/pkg/a.py", "{root}/pkg/a.py", "../../alias/pkg/a.py"]
)
def test_a_link_within_the_repository_leads_within_the_copy(root, aim):
    (root.parent / "alias").symlink_to(root)
    (root / "pkg/link").symlink_to(aim.format(root=root))
    copy = copy_of(root)
    assert (copy / "pkg/link").resolve() == copy / "pkg/a.py"


@pytest.mark.parametrize(
    "aim", ["..", "../..", "{root}", "{root}/..", "{root}/absent", "{root}/.venv", "link"]
)
def test_no_link_leads_back(root, aim):
    (root / "pkg/link").symlink_to(aim.format(root=root))
    assert ways_back(copy_of(root), root) == []


def test_no_link_leads_back_by_way_of_another(root):
    (root.parent / "outside/back").symlink_to(root)
    (root / "out").symlink_to("../outside")
    (root / "link").symlink_to("out/back/pkg/a.py")
    assert ways_back(copy_of(root), root) == []


def test_a_link_to_elsewhere_still_leads_there(root):
    (root / "link").symlink_to("../outside/c")
    assert (copy_of(root) / "link").read_text() == "c"


@pytest.mark.parametrize("linked", [False, True])
def test_environments_are_empty_unless_links_to_them_are_safe(root, tmp_path, linked):
    copy = RepositoryCopy(root, tmp_path / "copy", None, code_in(tmp_path), link_environments=linked)
    assert sorted(copy.environments) == [".venv", "node_modules"]
    assert [any((tmp_path / "copy" / name).iterdir()) for name in copy.environments] == [linked, linked]


def test_large_data_is_a_link_to_a_read_only_twin(root):
    (root / "large").write_bytes(content := bytes(2 << 20))
    copy = copy_of(root, "data")
    assert (copy / "large").is_symlink() and (copy / "large").read_bytes() == content
    assert not (copy / "large").stat().st_mode & 0o222
    assert not (copy / "large").samefile(root / "large")
    assert ways_back(copy, root) == []


def test_a_commit_in_the_copy_of_a_worktree_stays_there(project, root):
    project.git("init")
    project.git("commit", "--allow-empty", "-m", "first")
    project.git("worktree", "add", "../worktree")
    in_copy = "-C", str(copy_of(root.parent / "worktree", "data"))
    project.git(*in_copy, "commit", "--allow-empty", "-m", "second")
    assert project.git(*in_copy, "log", "--format=%s").split() == ["second", "first"]
    assert project.git("log", "--all", "--format=%s").split() == ["first"]


def test_a_commit_in_the_copy_of_an_inner_worktree_stays_there(project, root):
    project.git("init")
    project.git("commit", "--allow-empty", "-m", "first")
    project.git("worktree", "add", "inner")
    project.git("-C", str(copy_of(root) / "inner"), "commit", "--allow-empty", "-m", "second")
    assert project.git("log", "--all", "--format=%s").split() == ["first"]


def test_too_many_files_are_refused(root, monkeypatch):
    monkeypatch.setattr(repository_copy, "MAX_FILES", 1)
    with pytest.raises(UsageError, match="has over 1 files"):
        copy_of(root)
