"""Where a job says what happens, at once, so that nothing is lost if its process dies."""

import errno
import os
from os import _exit, getpid, write  # as they are now, before a test can replace them

import msgspec

from caughtby.engine.messages import FULL_DISK, Failed, Finished, Started, Tried

_encode = msgspec.json.Encoder().encode


class Journal:
    def __init__(self, path: str) -> None:
        self._file = os.open(path, os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0))
        self.take_over()

    def take_over(self) -> None:
        """Call in a fork of ours."""
        self._pid = getpid()

    def log(self, event: Started | Failed | Tried | Finished) -> None:
        if getpid() != self._pid:  # a test forked, and the copy has strayed back into pytest
            _exit(0)
        line = _encode(event) + b"\n"
        try:
            written = write(self._file, line)
        except OSError as error:
            _exit(FULL_DISK if error.errno in (errno.ENOSPC, errno.EDQUOT) else 1)
        if written < len(line):
            _exit(FULL_DISK)
