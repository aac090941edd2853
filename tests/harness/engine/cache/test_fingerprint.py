"""Every change that a verdict could depend on shows, and the litter of tools does not."""

import os
import sys

import pytest

from caughtby.engine.cache import fingerprint
from caughtby.engine.cache.fingerprint import digest_without, stamp_of, stamps_in, surroundings


@pytest.fixture
def root(project):
    files = {"a.py": "a = 1", "data/b.txt": "b", ".git/index": "1", ".venv/pyvenv.cfg": "", "../outside": ""}
    project.write({**files, ".git/objects/1": "", "__pycache__/a.pyc": ""})
    (project.root / "link").symlink_to("../outside")
    return project.root.resolve()


@pytest.mark.parametrize(
    ("path", "counts"),
    [
        *((path, True) for path in ("a.py", "data/b.txt", "new", ".git/HEAD", ".git/index", "../outside")),
        *((path, True) for path in ("logs/1", "__pycache__/f.nbi")),
        *((path, False) for path in (".git/objects/2", ".git/FETCH_HEAD", ".venv/c.py", ".caughtby/store")),
        *((path, False) for path in ("data/__pycache__/b.pyc", ".pytest_cache/v")),
    ],
)
def test_which_files_count(project, root, path, counts):
    before = stamps_in(root)
    project.write({path: "changed"})
    assert (stamps_in(root) != before) is counts


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda root: (root / "data/b.txt").unlink(), id="removed"),
        pytest.param(lambda root: (root / "a.py").rename(root / "b.py"), id="renamed"),
        pytest.param(lambda root: (root / "a.py").chmod(0o700), id="mode"),
        pytest.param(lambda root: (root / "empty").mkdir(), id="empty folder"),
        pytest.param(lambda root: os.utime(root / "data/b.txt", (1, 1)), id="time of data"),
    ],
)
def test_changes_other_than_writing_count(root, change):
    before = digest_without(stamps_in(root), [])
    change(root)
    assert digest_without(stamps_in(root), []) != before


@pytest.mark.parametrize("path", ["a.py", ".git/index"])
def test_code_and_the_index_count_by_content_and_not_by_time(root, path):
    before, file = stamps_in(root), root / path
    os.utime(file, (1, 1))
    assert stamps_in(root) == before
    file.write_text(file.read_text().replace("1", "2"))
    os.utime(file, (1, 1))
    assert stamps_in(root) != before


def test_a_file_that_is_left_out_takes_its_new_folders_with_it_but_not_its_neighbours(project, root):
    before = digest_without(stamps_in(root), ["out/new/report"])
    project.write({"out/new/report": ""})
    assert digest_without(stamps_in(root), ["out/new/report"]) == before
    project.write({"out/new/other": ""})
    assert digest_without(stamps_in(root), ["out/new/report"]) != before


def test_a_folder_is_stamped_by_its_names_and_a_missing_file_by_nothing(project, root):
    before = stamp_of(str(root / "data"))
    project.write({"data/b.txt": "changed"})
    assert stamp_of(str(root / "data")) == before
    project.write({"data/c.txt": ""})
    assert stamp_of(str(root / "data")) != before
    assert stamp_of(str(root / "absent")) == stamp_of("\0") == ""


@pytest.fixture
def around(project, root, monkeypatch):
    project.write({"../library/c.py": "", ".venv/site-packages/d.py": ""})
    folders = root, root.parent / "library", root / ".venv/site-packages"

    def measure():
        with monkeypatch.context() as patch:
            patch.setattr(sys, "path", list(map(str, folders)))
            return surroundings(root)

    return measure


@pytest.mark.parametrize(
    ("path", "counts"),
    [
        ("../library/c.py", True),
        (".venv/site-packages/d.py", True),
        (".venv/site-packages/new/e.py", True),
        (".venv/site-packages/__pycache__/d.nbi", False),
        ("a.py", False),
    ],
)
def test_the_surroundings_hold_what_can_be_imported_besides_the_project(project, around, path, counts):
    before = around()
    project.write({path: "changed"})
    assert (around() != before) is counts


@pytest.mark.parametrize(("name", "counts"), [("SOME_SETTING", True), ("OLDPWD", False), ("SHLVL", False)])
def test_the_surroundings_hold_the_variables_but_not_the_shells_own(around, monkeypatch, name, counts):
    before = around()
    monkeypatch.setenv(name, "changed")
    assert (around() != before) is counts


def test_with_too_many_files_there_is_no_fingerprint(root, around, monkeypatch):
    count = len(stamps_in(root))
    monkeypatch.setattr(fingerprint, "MAX_FILES", count)
    assert stamps_in(root) and around()
    monkeypatch.setattr(fingerprint, "MAX_FILES", count - 1)
    assert stamps_in(root) is None
    monkeypatch.setattr(fingerprint, "MAX_FILES", 1)
    assert around() is None
