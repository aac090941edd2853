"""The edits that git sees in the working tree, and taking them back out of it."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from caughtby.model.errors import UsageError
from caughtby.model.mutant import Edit, SourceFile
from caughtby.mutants.named.edits import changes_code, edit_between
from caughtby.project.files import read_bytes, read_source, write_atomically
from caughtby.project.git import run_git


class UncommittedEdit(Struct, frozen=True):
    edit: Edit
    before: bytes
    now: bytes
    staged: bool


def find_changes(root: Path, paths: Sequence[str]) -> list[UncommittedEdit]:
    """The unstaged edits to these files, for what is staged is then work to keep. Else the staged ones."""
    _git(root, "rev-parse", "--show-toplevel")  # outside a repository, `git diff` would not say so
    unstaged = _changes(root, paths, staged=False)
    if found := [change for change in unstaged if changes_code(change.edit)]:
        return found
    found = [change for change in _changes(root, paths, staged=True) if changes_code(change.edit)]
    twice = {change.edit.file.path for change in unstaged if change.before != change.now}
    for path in twice.intersection(change.edit.file.path for change in found):
        raise UsageError(
            f"The edit to {path} is staged, but its comments have changed since. `git add` it again."
        )
    return found


def uncommitted(root: Path, below: Sequence[str]) -> list[str]:
    """The files below these paths that are new, changed or deleted, staged or not."""
    listings = (
        ("ls-files", "--others", "--modified", "--exclude-standard"),
        ("diff", "--name-only", "--relative", "--cached"),
    )
    return sorted({path for command in listings for path in _paths(root, *command, "-z", "--", *below)})


def put_back(root: Path, changes: Sequence[UncommittedEdit]) -> None:
    """The index goes first: if this is interrupted, what is left is an ordinary unstaged edit."""
    if staged := [change.edit.file.path for change in changes if change.staged]:
        _git(root, "reset", "--quiet", "--", *staged)
    for change in changes:
        path = root / change.edit.file.path
        if read_bytes(path) != change.now:
            raise UsageError(f"{path} was saved again just now, so it is left as it is. The patch is stored.")
        write_atomically(path, change.before)


def _changes(root: Path, paths: Sequence[str], *, staged: bool) -> list[UncommittedEdit]:
    listing = ("diff", "--name-only", "-z", "--relative", "--no-renames", "--diff-filter=M")
    changes = []
    for path in sorted(set(paths).intersection(_paths(root, *listing, *(["--cached"] if staged else [])))):
        now, before = (
            read_bytes(root / path),
            _git(root, "cat-file", "--filters", f"{'HEAD' * staged}:./{path}"),
        )
        original, edited = decoded(path, before), decoded(path, now)
        # A patch does not hold an editor's change of all line ends or of the BOM, so that stays in the file.
        if original.encode(original.text) == before and edited.encode(edited.text) == now:
            original = replace(original, newline=edited.newline)
            if {edited.encoding, original.encoding} == {"utf-8", "utf-8-sig"}:
                original = replace(original, encoding=edited.encoding)
            restored = original.encode(original.text)
        else:
            restored = before
        changes.append(UncommittedEdit(edit_between(original, edited.text), restored, now, staged))
    return changes


def decoded(path: str, data: bytes) -> SourceFile:
    """As `read_source` would read a file with this content."""
    with TemporaryDirectory() as folder:
        write_atomically(Path(folder, path), data)
        return read_source(Path(folder), path)


def _paths(root: Path, *args: str) -> list[str]:
    return [os.fsdecode(name) for name in _git(root, *args).split(b"\0") if name]


def _git(root: Path, *args: str) -> bytes:
    done = run_git(root, "--literal-pathspecs", *args)
    if done.returncode:
        cause = os.fsdecode(done.stderr).partition("\n")[0]
        raise UsageError(
            f"`caughtby add` asks git what you changed, and git said: {cause}\n"
            "Commit the correct source before you make the mistake, or give a diff with --patch FILE."
        )
    return done.stdout
