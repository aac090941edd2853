"""Landlock, with which any process can limit where it and its children may write."""

import os
import stat
import struct
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from caughtby.worker.files import linux

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_OLDEST_VERSION = 3  # of Linux 6.2; before it, a file could still be truncated
_CHANGE_FILE = 1 << 1 | 1 << 14  # write, truncate
_CHANGE_FOLDER = (1 << 14) - (1 << 4)  # remove, make and move entries of every kind


def is_available() -> bool:
    with suppress(OSError):
        if sys.platform == "linux":
            return linux.call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION) >= _OLDEST_VERSION
    return False


class Rules:
    """Allows any change beneath `paths`, and writing to the files that exist beneath `files_in`."""

    def __init__(self, paths: Iterable[str], files_in: Iterable[str] = ()) -> None:
        handled = struct.pack("=Q", _CHANGE_FILE | _CHANGE_FOLDER)
        self._ruleset = linux.call("syscall", _CREATE_RULESET, handled, len(handled), 0)
        for path in paths:
            self._allow(path, _CHANGE_FILE | _CHANGE_FOLDER)
        for path in files_in:
            self._allow(path, _CHANGE_FILE)

    def enforce(self) -> None:
        """On this process and all that it starts, for good."""
        linux.forbid_new_privileges()
        linux.call("syscall", _RESTRICT_SELF, self._ruleset, 0)
        os.close(self._ruleset)

    def _allow(self, path: str, rights: int) -> None:
        with suppress(FileNotFoundError, PermissionError):
            handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            if not stat.S_ISDIR(os.fstat(handle).st_mode):
                rights &= _CHANGE_FILE
            with suppress(OSError):  # it takes no rules, so it stays closed
                rule = struct.pack("=Qi", rights, handle)
                linux.call("syscall", _ADD_RULE, self._ruleset, _PATH_BENEATH, rule, 0)
            os.close(handle)


def all_but(folder: str) -> Iterator[str]:
    """Paths that cover everything else. A rule for a parent would cover the folder too."""
    for inner in (Path(folder), *Path(folder).parents[:-1]):
        with suppress(PermissionError):
            yield from (str(entry) for entry in inner.parent.iterdir() if entry != inner)


def needed_for(written: Iterable[str], repository: str) -> list[str]:
    """The folders that must be open for these paths to be made, replaced or removed.

    A write failed if its folder does not exist, or holds the repository, so it needs nothing.
    """
    parents = {Path(os.path.realpath(path)).parent for path in written}
    folders = {
        at
        for at in parents
        if at.is_dir() and not (Path(repository).is_relative_to(at) or at.is_relative_to(repository))
    }
    return sorted(str(folder) for folder in folders if folders.isdisjoint(folder.parents))
