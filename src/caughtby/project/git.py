"""Running git, and what has changed since a git ref."""

import codecs
import os
import re
import subprocess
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


def changed_lines(root: Path, ref: str) -> dict[str, set[int]]:
    """The new and edited lines of Python files, by path relative to `root`.

    Compares the working tree, untracked files included, with the commit where HEAD left `ref`.
    """
    changed = _added_lines(_git(root, *_DIFF, _merge_base(root, ref), *_PYTHON))
    for name in _git(root, "ls-files", "-z", "--others", "--exclude-standard", *_PYTHON).split(b"\0"):
        path = os.fsdecode(name)
        if (root / path).is_file():
            with (root / path).open("rb") as file:
                changed[path] = set(range(1, len(file.read(MAX_FILE_BYTES).splitlines()) + 1))
    return changed


def changed_files(root: Path, ref: str) -> set[str]:
    """Files of any kind that were edited, added or removed, compared as in `changed_lines`."""
    tracked = _git(
        root, "diff", "--name-only", "-z", "--relative", "--no-renames", _merge_base(root, ref), "--"
    )
    untracked = _git(root, "ls-files", "-z", "--others", "--exclude-standard")
    return {os.fsdecode(name) for name in (tracked + untracked).split(b"\0") if name}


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


def _git(root: Path, *args: str) -> bytes:
    done = run_git(root, *args)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip()
        raise UsageError(f"--since needs a git repository that it can read at {root}. git said: {cause}")
    return done.stdout


def run_git(root: Path, *args: str) -> subprocess.CompletedProcess[bytes]:
    env = {
        name: value
        for name, value in os.environ.items()
        if name != "GIT_DIFF_OPTS" and not name.endswith("_PATHSPECS")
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
