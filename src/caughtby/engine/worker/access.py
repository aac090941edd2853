"""Tells by access times which files of the copy were read, even by C code or a subprocess."""

import os
from pathlib import Path

from caughtby.project.layout import walk

_NEVER = 10**9  # nanoseconds; older than any file, so that even `relatime` records the next read


class AccessTimes:
    def __init__(self, tree: str) -> None:
        found = walk(Path(tree))
        self._files = {path: entry.path for path, entry in found if entry.is_file(follow_symlinks=False)}
        for file in self._files.values():
            _reset(file)
        self._works = False
        if sample := next(filter(os.path.getsize, self._files.values()), None):
            with open(sample, "rb") as file_read:
                file_read.read(1)
            self._works = os.stat(sample).st_atime_ns > _NEVER
            _reset(sample)

    def read_since_last(self) -> set[str]:
        """All of them, where it cannot be told."""
        read = set()
        for path, file in self._files.items():
            if not self._works or not os.path.exists(file):
                read.add(path)
            elif os.stat(file).st_atime_ns > _NEVER:
                read.add(path)
                _reset(file)
        return read


def _reset(file: str) -> None:
    os.utime(file, ns=(_NEVER, os.stat(file).st_mtime_ns))
