"""Running git, and what has changed since a git ref."""

import codecs
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from caughtby.model.errors import UsageError
from caughtby.project.files import MAX_FILE_BYTES

_HUNK = re.compile(rb"@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@")
# Each of these overrides a setting that would alter the diff or its form.
_DIFF = (
    *("-c", "core.quotepath=true", "diff", "--relative", "--unified=0", "--inter-hunk-context=0", "--text"),
    *("--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"),
    *("--find-renames", "-l1000", "--diff-algorithm=myers", "--indent-heuristic", "--ignore-submodules"),
    "--ignore-cr-at-eol",
)
_PYTHON = ("--", "*.py")
_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard")
# Git sets these for its hooks. They describe the outer repository only.
_LOCATION = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_SUBMODULE_MODE = b"160000 "
_DEEPEN = "The clone is shallow: run `git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout."


class Commit(NamedTuple):
    id: str
    parents: list[str]
    subject: str


def changed_lines(root: Path, ref: str) -> dict[str, set[int]]:
    """The new and edited lines of Python files, by path relative to `root`.

    Compares the working tree, with its untracked files and submodules, to the commit where HEAD left `ref`.
    """
    changed: dict[str, set[int]] = {}
    for prefix, git, base in _repositories(root, "", merge_base(root, ref)):
        changed |= {prefix + path: lines for path, lines in _added_lines(git(*_DIFF, base, *_PYTHON)).items()}
        for name in _names(git(*_UNTRACKED, *_PYTHON)):
            if (root / prefix / name).is_file():
                with (root / prefix / name).open("rb") as file:
                    changed[prefix + name] = set(range(1, len(file.read(MAX_FILE_BYTES).splitlines()) + 1))
    return changed


def changed_files(root: Path, ref: str) -> set[str]:
    """Files of any kind that were edited, added or removed, compared as in `changed_lines`."""
    return {
        prefix + name
        for prefix, git, base in _repositories(root, "", merge_base(root, ref))
        for listing in (("diff", "--name-only", "-z", "--relative", "--no-renames", base, "--"), _UNTRACKED)
        for name in _names(git(*listing))
    }


def earlier_contents(root: Path, commit: str) -> dict[str, Callable[[], bytes | None]]:
    """For each file that differs in the working tree, tracked or not, a way to read it as it was."""
    readers: dict[str, Callable[[], bytes | None]] = {}
    for prefix, git, base in _repositories(root, "", commit):
        # `git diff` would write to the index if a file had only been touched.
        counts = git("diff-index", "--numstat", "-z", "--relative", "--ignore-submodules", base, "--")
        for name in (*(entry.split("\t", 2)[2] for entry in _names(counts)), *_names(git(*_UNTRACKED))):
            readers[prefix + name] = partial(content_at, root / prefix, base, name, inner=bool(prefix))
    return readers


def changed_between(root: Path, first: str, second: str) -> list[str]:
    return _names(_git(root, "diff-tree", "-r", "--name-only", "-z", "--relative", first, second, "--"))


def content_at(root: Path, commit: str, path: str, *, inner: bool = False) -> bytes | None:
    """As a checkout would write it. None if the commit has no such file."""
    if not _git(root, "--literal-pathspecs", "ls-tree", commit, "--", path, inner=inner):
        return None
    return _git(root, "cat-file", "--filters", f"{commit}:./{path}", inner=inner)


def read_commit(root: Path, ref: str, flag: str) -> Commit:
    """One with a parent to compare it to. `flag` is the option that named it."""
    id = _commit_named(root, ref, flag)
    parents = _git(root, "rev-parse", f"{id}^@").decode().split()
    if not parents:
        remedy = _DEEPEN if _is_shallow(root) else "Name the commit that made the fix."
        raise UsageError(
            f"{flag}: {ref!r} has no parent, so there is no earlier code to go back to. {remedy}"
        )
    subject = _git(root, "rev-list", "-1", "--format=%s", "--encoding=UTF-8", id, "--").partition(b"\n")[2]
    return Commit(id, parents, subject.decode(errors="replace").strip())


def ignore_rule(file: Path) -> str:
    """The rule by which git ignores a file, existing or not, as `FILE:LINE:PATTERN`. Empty if none does."""
    file = Path(os.path.realpath(file))
    folder = next(parent for parent in file.parents if parent.is_dir())  # it may be in a submodule
    path = f"./{file.relative_to(folder).as_posix()}"
    # With --verbose, a `!pattern` that takes the file back in counts as a match too.
    if not shutil.which("git") or run_git(folder, "check-ignore", "--quiet", path, inner=True).returncode:
        return ""
    found = run_git(folder, "-c", "core.quotepath=false", "check-ignore", "--verbose", path, inner=True)
    return os.fsdecode(found.stdout).rpartition("\t")[0]


def _repositories(root: Path, prefix: str, base: str) -> Iterator[tuple[str, Callable[..., bytes], str]]:
    """The repository at `prefix` and those inside it: each one's prefix, its git, and what to compare to."""
    git = partial(_git, root / prefix, inner=bool(prefix))
    yield prefix, git, base
    staged = git("ls-files", "-z", "--stage").split(b"\0")
    paths = {os.fsdecode(entry.partition(b"\t")[2]) for entry in staged if entry.startswith(_SUBMODULE_MODE)}
    paths.update(name[:-1] for name in _names(git(*_UNTRACKED)) if name.endswith("/"))
    for path in sorted(paths - {".", "./"}):
        if (root / prefix / path / ".git").exists():  # or it is not checked out
            entry = git("--literal-pathspecs", "ls-tree", base, "--", path)
            pinned = entry.split()[2].decode() if entry.startswith(_SUBMODULE_MODE) else ""
            folder = root / prefix / path
            if not pinned or run_git(folder, "cat-file", "-e", pinned, inner=True).returncode:
                # It is new, or too shallow to tell what changed. Against the empty tree, everything has.
                pinned = _git(folder, "hash-object", "-t", "tree", "--stdin", inner=True).decode().strip()
            yield from _repositories(root, f"{prefix}{path}/", pinned)


def _names(listing: bytes) -> list[str]:
    return [os.fsdecode(name) for name in listing.split(b"\0") if name]


def merge_base(root: Path, ref: str, flag: str = "--since") -> str:
    """The commit where HEAD left `ref`. `flag` is the option that named it."""
    base = run_git(root, "merge-base", _commit_named(root, ref, flag), "HEAD").stdout.decode().strip()
    if not base:
        remedy = _DEEPEN if _is_shallow(root) else "Name a commit that this branch grew from."
        raise UsageError(f"{flag}: {ref!r} and HEAD have no commit in common. {remedy}")
    return base


def _commit_named(root: Path, ref: str, flag: str) -> str:
    def resolve(name: str) -> str:
        found = run_git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", name)
        return found.stdout.decode().strip()

    # In two steps, as a suffix would become part of a search like :/text.
    commit = resolve(resolve(ref.replace("\0", " ")) + "^{commit}")
    if not re.fullmatch(r"[0-9a-f]{40,64}", commit):
        remedy = (
            _DEEPEN if _is_shallow(root) else "Name a branch, tag or commit, and fetch it if it is remote."
        )
        raise UsageError(f"{flag}: git knows no commit {ref!r}. {remedy}")
    return commit


def _is_shallow(root: Path) -> bool:
    return _git(root, "rev-parse", "--is-shallow-repository").strip() == b"true"


def _added_lines(diff: bytes) -> dict[str, set[int]]:
    changed: dict[str, set[int]] = {}
    path, in_header = "", False
    for line in diff.split(b"\n"):
        if line.startswith(b"diff --git "):
            in_header = True
        elif in_header and line.startswith(b"+++ "):  # after the header, this would be an added "++ "
            name = line[4:].removesuffix(b"\t")
            if name.startswith(b'"'):
                name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
            path, in_header = os.fsdecode(name.removeprefix(b"b/")), False
        elif (hunk := _HUNK.match(line)) and hunk[2] != b"0":
            first = int(hunk[1])
            changed.setdefault(path, set()).update(range(first, first + int(hunk[2] or 1)))
    return changed


def _git(root: Path, *args: str, inner: bool = False) -> bytes:
    done = run_git(root, *args, inner=inner)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip()
        raise UsageError(f"This needs a git repository that it can read at {root}. git said: {cause}")
    return done.stdout


def run_git(root: Path, *args: str, inner: bool = False) -> subprocess.CompletedProcess[bytes]:
    """With `inner`, git finds the repository from `root` alone, whatever the environment names."""
    env = {
        name: value
        for name, value in os.environ.items()
        if name != "GIT_DIFF_OPTS" and not name.endswith("_PATHSPECS") and not (inner and name in _LOCATION)
    }
    try:
        return subprocess.run(
            ["git", "--no-optional-locks", *args],
            cwd=root,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except OSError as error:
        raise UsageError(
            f"Cannot run git, which --since, --fix and `add` need: {error.strerror}. Install git."
        ) from None


def tracked_files(repository: Path) -> set[str]:
    """Empty where there is no git, or no checkout."""
    with suppress(UsageError):
        return set(map(os.fsdecode, run_git(repository, "ls-files", "-z").stdout.split(b"\0"))) - {""}
    return set()
