"""Tells whether anything has changed that a verdict could depend on."""

import itertools
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from caughtby.project.layout import TOOL_FOLDERS, is_environment, is_installed
from caughtby.project.store import digest

MAX_FILES = 150_000  # beyond this, looking would take longer than a user would wait for "nothing changed"
_NOT_LOOKED_AT = TOOL_FOLDERS - {".git", "__pycache__"}
_GITS_OWN_BUSINESS = {"objects", "logs", "FETCH_HEAD", "ORIG_HEAD", "index.lock", "gc.log"}
_OF_THE_SHELL = {"_", "OLDPWD", "PWD", "SHLVL"}

Stamps = dict[str, object]


def stamps_in(repository: Path) -> Stamps | None:
    """By path; None if there are too many."""
    stamps: Stamps = {}
    for path, entry in itertools.islice(_walk(str(repository), ""), MAX_FILES + 1):
        stamps[path] = stamp_of(entry.path) if entry.is_symlink() or not entry.is_dir() else True
        if path.endswith((".py", ".git/index")) and entry.is_file():  # these are often saved unchanged
            with suppress(OSError):
                stamps[path] = entry.stat().st_mode, digest(Path(entry.path).read_bytes())
    return stamps if len(stamps) <= MAX_FILES else None


def stamp_of(path: str) -> str:
    """Follows a link. Nobody can set the time of a file's last change back."""
    try:
        found = os.stat(path)
    except OSError, ValueError:
        return ""
    if stat.S_ISDIR(found.st_mode):
        with suppress(OSError):
            return digest(ascii(sorted(os.listdir(path))))
    return f"{found.st_mode} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"


def surroundings(repository: Path) -> str | None:
    """A digest of the variables, Python and all that can be imported; None if that is too much."""
    own = (os.path.dirname(os.__file__), f"{repository}{os.sep}")
    folders = (os.path.realpath(entry) + os.sep for entry in sys.path)
    others = sorted({folder for folder in folders if "-packages" in folder or not folder.startswith(own)})
    entries = (entry for folder in others for _, entry in _walk(folder, "", installed=is_installed(folder)))
    files = [
        (entry.path, stamp_of(entry.path))
        for entry in itertools.islice(entries, MAX_FILES + 1)
        if not entry.is_dir()
    ]
    variables = sorted(item for item in os.environ.items() if item[0] not in _OF_THE_SHELL)
    everything = sys.version, sys.executable, str(repository), others, sorted(files), variables
    return digest(ascii(everything)) if len(files) <= MAX_FILES else None


def digest_without(stamps: Stamps, left_out: Iterable[str]) -> str:
    """A folder that holds something says nothing more by being there."""
    skipped = set(left_out)
    skipped |= {folder.as_posix() for path in skipped for folder in Path(path).parents}
    return digest(ascii(sorted(item for item in stamps.items() if item[0] not in skipped)))


def _walk(folder: str, below: str, *, installed: bool = False) -> Iterator[tuple[str, os.DirEntry[str]]]:
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    in_git = below.startswith(".git/")
    for entry in entries:
        name = entry.name
        if name in _NOT_LOOKED_AT or name.endswith(".pyc") or (in_git and name in _GITS_OWN_BUSINESS):
            continue
        if not entry.is_dir(follow_symlinks=False):
            yield below + name, entry
        elif name == "__pycache__":
            yield from (
                () if installed else _walk(entry.path, f"{below}{name}/")
            )  # numba keeps its cache there
        elif installed or not is_environment(entry.path):
            yield below + name, entry
            yield from _walk(entry.path, f"{below}{name}/", installed=installed)
