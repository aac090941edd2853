"""Taking an edit out of a git working tree. test_add.py does this through the command."""

import pytest

from caughtby.model.errors import UsageError
from caughtby.mutants.named.worktree import find_changes, put_back, uncommitted

# Git would take the first name for an option and the second for a pattern.
NAMES = ["-a b.py", "[c].py", "c.py"]


@pytest.fixture
def repo(project):
    """The project is a folder of its repository."""
    project.git("init")
    project.root /= "inner"
    project.write(dict.fromkeys(NAMES, "x = 1\n") | {".gitignore": "*.log\n"}).git("add", ".")
    project.git("commit", "-m", "Start")
    return project


def found(repo):
    changes = find_changes(repo.root, NAMES)
    return [
        (change.edit.file.path, change.edit.file.text, change.edit.text, change.staged) for change in changes
    ]


def test_an_unstaged_edit_is_the_mistake_and_what_is_staged_is_kept(repo):
    repo.write({"c.py": "x = 2\n", "other.py": "", ".gitignore": ""}).git("add", ".")
    repo.write({"c.py": "x = 3\n", "-a b.py": "x = 1  # only a comment\n", "other.py": "y = 1\n"})
    (repo.root / "[c].py").unlink()
    assert found(repo) == [("c.py", "x = 2\n", "x = 3\n", False)]
    put_back(repo.root, find_changes(repo.root, NAMES))
    assert (repo.root / "c.py").read_text() == repo.git("show", ":./c.py") == "x = 2\n"


def test_staged_edits_leave_the_index_and_nothing_else_does(repo):
    repo.write({"-a b.py": "x = 2\n", "[c].py": "x = 3\n", "c.py": "x = 1  # kept\n"}).git("add", ".")
    assert found(repo) == [("-a b.py", "x = 1\n", "x = 2\n", True), ("[c].py", "x = 1\n", "x = 3\n", True)]
    put_back(repo.root, find_changes(repo.root, NAMES))
    assert repo.git("status", "--short", ".") == "M  c.py\n"


def test_a_staged_edit_with_newer_comments_is_refused(repo):
    repo.write({"c.py": "x = 2\n"}).git("add", ".")
    repo.write({"c.py": "x = 2  # newer\n"})
    with pytest.raises(UsageError, match=r"c\.py is staged, but its comments have changed"):
        found(repo)


def test_a_file_that_was_saved_again_is_left(repo):
    changes = find_changes(repo.write({"c.py": "x = 2\n"}).root, NAMES)
    with pytest.raises(UsageError, match="saved again"):
        put_back(repo.write({"c.py": "x = 3\n"}).root, changes)
    assert (repo.root / "c.py").read_text() == "x = 3\n"


@pytest.mark.parametrize(
    ("before", "edited", "restored"),
    [
        (b"x = 1\ny = 1\n", b"\xef\xbb\xbfx = 2\r\ny = 1\r\n", b"\xef\xbb\xbfx = 1\r\ny = 1\r\n"),
        (b"x = 1\r\ny = 1\n", b"x = 2\r\ny = 1\r\n", b"x = 1\r\ny = 1\n"),
        (b"x = 1\ny = 1\n", b"x = 2\r\ny = 1\n", b"x = 1\ny = 1\n"),
    ],
    ids=["editor_changed_all_ends_and_the_bom", "mixed_before", "mixed_now"],
)
def test_line_ends_after_putting_back(repo, before, edited, restored):
    repo.write({"c.py": before}).git("add", ".")
    put_back(repo.root, find_changes(repo.write({"c.py": edited}).root, NAMES))
    assert (repo.root / "c.py").read_bytes() == restored


def test_what_git_converts_on_checkout_is_converted_again(repo):
    repo.write({".gitattributes": "*.py eol=crlf\n", "c.py": b"x = 2\r\ny = 1\n"})
    put_back(repo.root, find_changes(repo.root, NAMES))
    assert (repo.root / "c.py").read_bytes() == b"x = 1\r\n"


def test_uncommitted_files(repo):
    repo.write({"c.py": "x = 2\n", "sub/staged.py": ""}).git("add", ".")
    repo.write({"-a b.py": "x = 2\n", "sub/né w.py": "", "sub/run.log": "", "elsewhere.py": ""})
    assert uncommitted(repo.root, ["-a b.py", "sub"]) == ["-a b.py", "sub/né w.py", "sub/staged.py"]


def test_outside_a_repository_git_is_quoted(project, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(project.root.parent))
    monkeypatch.setenv("LC_ALL", "C")
    with pytest.raises(UsageError, match=r"git said: fatal: not a git repository.*\nCommit the correct"):
        find_changes(project.root, NAMES)
