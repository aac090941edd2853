"""Whatever a job does to a copy, the next job starts from the same files."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caughtby.worker.files.cleanup import remove
from caughtby.worker.files.copy import Copy

FILES = ["a.py", "pkg/b.py", "pkg/deep/c.txt"]
PATHS = [*FILES, "pkg", "pkg/deep", "empty", "link", "new", "pkg/new", "empty/new"]


def write(root, paths, text="old"):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(f"{text} {path}")
        os.utime(root / path, (1, 1))
    return root


def contents(root):
    return {
        path.relative_to(root): (
            path.lstat().st_mode,
            path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in root.rglob("*")
    }


def change(how, path, outside):
    if how in ("remove", "file", "folder", "link"):
        remove(path)
    match how:
        case "file":
            path.write_text("new")
        case "folder":
            (path / "inner").mkdir(parents=True)
        case "link":
            path.symlink_to(outside)
        case "rewrite" if not path.is_symlink():
            path.write_bytes(path.read_bytes().upper())
        case "chmod" if not path.is_symlink():
            path.chmod(0o700)
        case "rename":
            path.rename(path.with_name("new"))


HOW = st.sampled_from(["remove", "file", "folder", "link", "rewrite", "chmod", "rename"])


@settings(max_examples=80)
@given(
    st.lists(st.lists(st.tuples(HOW, st.sampled_from(PATHS)), min_size=1, max_size=5), min_size=1, max_size=3)
)
def test_after_any_changes_the_folder_equals_its_origin_again(jobs):
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch).resolve()
        origin, outside = write(top / "origin", FILES), write(top / "outside", ["b.py", "new", "deep/c.txt"])
        (origin / "empty").mkdir()
        (origin / "link").symlink_to("a.py")
        before = contents(origin), contents(outside)
        copy = Copy(str(folder := top / "copy"), str(origin))
        for changes in jobs:
            for how, path in changes:
                if (folder / path).parent.resolve().is_relative_to(folder):
                    with suppress(OSError):
                        change(how, folder / path, outside)
            assert copy.restore()
            assert (contents(folder), contents(outside)) == before
        assert contents(origin) == before[0]


@pytest.fixture
def copy(tmp_path):
    origins = write(tmp_path / "first", FILES), write(tmp_path / "second", ["a.py"], "covering")
    return Copy(str(tmp_path / "copy"), *map(str, origins))


def test_a_copy_that_was_removed_comes_back_with_the_later_origin_on_top(copy):
    before = contents(folder := Path(copy.folder))
    shutil.rmtree(folder)
    assert copy.restore()
    assert contents(folder) == before
    assert (folder / "a.py").read_text() == "covering a.py"


def test_files_that_were_put_in_are_taken_out(copy):
    before = contents(folder := Path(copy.folder))
    copy.put({"a.py": b"edited", "more/d.py": b"added"}, 5)
    assert [(folder / path).read_text() for path in ("a.py", "more/d.py")] == ["edited", "added"]
    assert copy.restore()
    assert contents(folder) == before


def test_new_bytecode_stays(copy):
    folder = write(Path(copy.folder), ["__pycache__/a.pyc", "__pycache__/other"])
    assert copy.restore()
    assert os.listdir(folder / "__pycache__") == ["a.pyc"]


def test_a_kept_change_stays_and_its_loss_is_reported(copy):
    folder = write(Path(copy.folder), ["made"])
    copy.keep_changes()
    (folder / "a.py").unlink()
    assert copy.restore()
    (folder / "made").unlink()
    assert not copy.restore()


def test_a_folder_gets_its_own_mode_back(tmp_path):
    (write(tmp_path / "origin", FILES) / "pkg").chmod(0o751)
    copy = Copy(str(tmp_path / "copy"), str(tmp_path / "origin"))
    shutil.rmtree(tmp_path / "copy/pkg")
    assert copy.restore()
    assert contents(tmp_path / "copy") == contents(tmp_path / "origin")
