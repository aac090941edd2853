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


def changed_lines(root: Path, ref: str) -> dict[str, set[int]]:
    """The new and edited lines of Python files, by path relative to `root`.

    Compares the working tree, with its untracked files and submodules, to the commit where HEAD left `ref`.
    """
    changed: dict[str, set[int]] = {}
    for prefix, git, base in _repositories(root, "", _merge_base(root, ref)):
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
        for prefix, git, base in _repositories(root, "", _merge_base(root, ref))
        for listing in (("diff", "--name-only", "-z", "--relative", "--no-renames", base, "--"), _UNTRACKED)
        for name in _names(git(*listing))
    }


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


def _merge_base(root: Path, ref: str) -> str:
    is_shallow = _git(root, "rev-parse", "--is-shallow-repository").strip() == b"true"
    deepen = "The clone is shallow: run `git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout."
    found = run_git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", ref.replace("\0", " "))
    commit = found.stdout.decode().strip()
    if not re.fullmatch(r"[0-9a-f]{40,64}", commit):
        remedy = deepen if is_shallow else "Name a branch, tag or commit, and fetch it if it is remote."
        raise UsageError(f"--since: git knows no commit {ref!r}. {remedy}")
    base = run_git(root, "merge-base", commit, "HEAD").stdout.decode().strip()
    if not base:
        remedy = deepen if is_shallow else "Name a commit that this branch grew from."
        raise UsageError(f"--since: {ref!r} and HEAD have no commit in common. {remedy}")
    return base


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
        raise UsageError(f"--since needs a git repository that it can read at {root}. git said: {cause}")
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
            f"Cannot run git, which --since and `add` need: {error.strerror}. Install git."
        ) from None


def tracked_files(repository: Path) -> set[str]:
    """Empty where there is no git, or no checkout."""
    with suppress(UsageError):
        return set(map(os.fsdecode, run_git(repository, "ls-files", "-z").stdout.split(b"\0"))) - {""}
    return set()
